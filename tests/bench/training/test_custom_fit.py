"""Methods that override `Method.fit`: selection, conformance, saving and hidden labels."""

from pathlib import Path

import pytest
import torch
from torch.nn import functional as F

from tests.bench.training.test_hidden_labels import (
    depends_on_hidden_labels,
    mock_results,
    plan_in_memory_sweep,
)
from tests.methods.base.test_pyg_model import NUM_NODES, create_graph
from tests.support.plugins import restore_registries  # noqa: F401
from weakgraph import bench
from weakgraph.bench.conformance.toy_data import create_toy_data
from weakgraph.bench.training.checkpoint import StateError
from weakgraph.bench.utils.errors import InputError
from weakgraph.methods import METHODS, Method, register_model, use_whole_graph

PLUGIN = str(Path(__file__).parents[2] / "support" / "custom_methods.py")


class FeatureArgmax(Method):
    """Predicts well with `sign` 1, and badly with -1."""

    def batches(self, graphs):
        return use_whole_graph(graphs)

    def predict(self, batch):
        return self.sign * batch.x.dense()[batch.items, :3]


def fit_method(fit, base=FeatureArgmax, **keys):
    METHODS.register("custom")(type("Custom", (base,), {"fit": fit}))
    return bench.fit(create_graph(), "custom", **keys)


def test_fit_restores_attributes_of_the_best_yield():
    def fit(self, task):
        for self.sign in (-1, 1, -1):
            yield None if self.sign < 0 else 0.5

    result = fit_method(fit)
    assert (result.record.epoch, result.method.sign) == (2, 1)
    assert result.record.curves.keys() == {"epoch", "validation"}


def test_fit_restores_an_attribute_that_a_later_stage_changed():
    class Initialized(FeatureArgmax):
        def __init__(self, task, params):
            super().__init__(task, params)
            self.sign = 1

    def fit(self, task):
        yield
        self.sign = -1
        yield

    assert fit_method(fit, Initialized).method.sign == 1


def test_fit_resumes_with_the_modes_that_it_set():
    def fit(self, task):
        self.sign, self.frozen = 1, torch.nn.Dropout().eval()
        yield
        self.modes = [self.training, self.frozen.training]
        yield

    assert fit_method(fit).method.modes == [True, False]


def test_fit_fails_if_predict_reads_state_that_is_not_restored():
    signs = []

    class Hidden(FeatureArgmax):
        sign = property(lambda self: signs[-1])

    def fit(self, task):
        for sign in (1, -1):
            signs.append(sign)
            yield

    with pytest.raises(StateError, match="after epoch 1 was restored"):
        fit_method(fit, Hidden)


@pytest.mark.parametrize(
    ("fit", "error", "message"),
    [
        (lambda self, task: None, TypeError, "must be a generator"),
        (lambda self, task: iter([]), TypeError, "without a yield"),
        (lambda self, task: iter([torch.nan]), FloatingPointError, "diverged"),
    ],
)
def test_fit_errors_name_the_cause(fit, error, message):
    with pytest.raises(error, match=message):
        fit_method(fit)


def test_predict_with_too_few_columns_fails():
    class TwoColumns(FeatureArgmax):
        def predict(self, batch):
            return batch.x.dense()[batch.items, :2]

    with pytest.raises(ValueError, match="a column per class"):
        fit_method(lambda self, task: iter([None]), TwoColumns)


def test_check_passes_every_kind_of_plugin():
    findings = bench.check(PLUGIN)
    assert {(finding.name, finding.check) for finding in findings if finding.status != "passed"} == {
        ("stock-gcn", "graph tasks"),
        ("stock-gin", "node tasks"),
    }


@pytest.mark.parametrize("method", ["stock-gcn", "sgd", "two-stage"])
def test_selection_is_independent_of_hidden_labels(method):
    assert not depends_on_hidden_labels(methods=method, plugins=PLUGIN, encoders=None, audit=True)


def test_to_pyg_holds_no_labels():
    graphs = bench.fit(create_graph(), "cc", params={"epochs": 1}).graphs
    assert set(graphs.to_pyg().keys()) == {"x", "edge_index"}
    assert set(graphs.batch(torch.arange(2)).to_pyg().keys()) <= {
        "x",
        "edge_index",
        "batch",
        "ptr",
        "root_n_id",
    }


@pytest.mark.parametrize("method", ["stock-gin", "sgd", "forest", "two-stage"])
def test_saved_model_predicts_new_graphs_without_fitting(monkeypatch, tmp_path, method):
    data = create_toy_data("graph", False, False)
    mock_results(
        monkeypatch, plan_in_memory_sweep(data, methods=method, plugins=PLUGIN, params={"epochs": 3})
    )
    expected = bench.predict(tmp_path, data, save=tmp_path / "model").filter(like="p_")
    monkeypatch.setattr(METHODS[method], "fit", None)
    actual = bench.predict(tmp_path / "model", data[10:]).filter(like="p_")
    assert actual.to_numpy() == pytest.approx(expected[10:].to_numpy(), abs=1e-4)


class StoredScores(FeatureArgmax):
    def fit(self, task):
        self.scores = task.graphs.x[:, :3].clone()
        yield

    def predict(self, batch):
        return self.scores[batch.items]


class NodeEmbedding(torch.nn.Embedding):
    def forward(self, x):
        return F.log_softmax(self.weight[: len(x)], 1)


@pytest.mark.parametrize(
    "register",
    [
        lambda: METHODS.register("custom")(StoredScores),
        lambda: register_model("custom")(lambda out_channels: NodeEmbedding(NUM_NODES, out_channels)),
    ],
)
def test_saved_transductive_model_applies_only_to_its_graph(monkeypatch, tmp_path, register):
    register()
    data = create_graph()
    mock_results(monkeypatch, plan_in_memory_sweep(data, methods="custom", params={"epochs": 3}))
    expected = bench.predict(tmp_path, data, save=tmp_path / "model")
    assert bench.predict(tmp_path / "model", data)["class"].equals(expected["class"])
    with pytest.raises(InputError, match="transductive"):
        bench.predict(tmp_path / "model", create_graph(seed=1))


def test_predict_does_not_save_state_that_it_cannot_restore(monkeypatch, tmp_path):
    class Closure(FeatureArgmax):
        def fit(self, task):
            self.classify = lambda x: x[:, :3]
            yield

        def predict(self, batch):
            return self.classify(batch.x.dense()[batch.items])

    METHODS.register("custom")(Closure)
    mock_results(monkeypatch, plan_in_memory_sweep(data := create_graph(), methods="custom", params={}))
    with pytest.raises(InputError, match=r"cannot be saved .* 'classify'"):
        bench.predict(tmp_path, data, save=tmp_path / "model")
    assert not (tmp_path / "model").exists()
