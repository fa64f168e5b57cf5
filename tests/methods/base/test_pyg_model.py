import copy
import sys
from types import ModuleType

import pytest
import torch
from pydantic import ValidationError
from torch import nn
from torch.nn import functional as F
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GCN, GCNConv, GraphSAGE, Sequential, global_add_pool

from tests.support.plugins import restore_registries  # noqa: F401
from weakgraph import bench
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.utils.errors import InputError
from weakgraph.methods import METHODS, Outline, from_pyg, make_method, register_model

NUM_NODES = 90


@pytest.fixture(autouse=True)
def single_precision(seeded_double_precision):
    torch.set_default_dtype(torch.float32)


def create_graph(num_nodes=NUM_NODES, seed=0):
    generator, nodes = torch.Generator().manual_seed(seed), torch.arange(num_nodes)
    pairs = torch.stack([nodes, (nodes + 3) % num_nodes])
    y = nodes % 3
    x = torch.randn(num_nodes, 5, generator=generator) + F.one_hot(y, 5)
    return Data(x=x, edge_index=torch.cat([pairs, pairs.flip(0)], 1), y=y)


def register(model_class):
    register_model("custom")(lambda in_channels, out_channels: model_class(in_channels, out_channels))


class NodeModel(nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.conv, self.calls = GCNConv(in_channels, out_channels), []

    def forward(self, x, edge_index):
        self.calls.append((self.training, len(x)))
        return self.conv(x, edge_index)


class GraphModel(NodeModel):
    def forward(self, x, edge_index, batch):
        return global_add_pool(self.conv(x, edge_index), batch)


def test_register_model_trains_like_a_handwritten_loop():
    register_model("custom")(lambda in_channels, out_channels: GCN(in_channels, 8, 3, out_channels))
    data, train = create_graph(), torch.arange(0, 80, 2)
    graphs, candidates = from_pyg(data), F.one_hot(data.y[train]).float()
    method = make_method("custom", graphs, train, candidates)
    expected = copy.deepcopy(method.model)
    batch = method.batches(graphs).batch(train)
    for model, compute_loss in (
        (method, lambda: method.loss(batch, torch.arange(len(train)), candidates)),
        (expected, lambda: F.cross_entropy(expected(data.x, data.edge_index)[train], data.y[train])),
    ):
        optimizer = torch.optim.SGD(model.parameters(), 0.5)
        for _ in range(5):
            optimizer.zero_grad()
            compute_loss().backward()
            optimizer.step()
    torch.testing.assert_close(method.predict(batch), expected(data.x, data.edge_index)[train])


def test_register_model_makes_one_whole_graph_pass_per_step_and_evaluation():
    register(NodeModel)
    result = bench.fit(create_graph(), "custom", params={"epochs": 2})
    assert result.record.train_items > METHODS["custom"].Params().batch_size
    assert result.method.model.calls == [(True, NUM_NODES), (False, NUM_NODES)] * 2 + [(False, NUM_NODES)]


def test_planner_reports_batch_size_as_unused_on_nodes():
    register(NodeModel)
    with pytest.warns(bench.PlanWarning, match="custom on .* does not use `batch_size`"):
        bench.fit(create_graph(), "custom", params={"epochs": 1, "batch_size": 4})


def test_register_model_passes_mini_batches_of_graphs():
    register(GraphModel)
    data, items = [create_graph(size, size) for size in range(7, 13)], torch.tensor([4, 0, 3])
    graphs = from_pyg(data)
    method = make_method("custom", graphs, items, torch.eye(3))
    expected = Batch.from_data_list([data[item] for item in items])
    torch.testing.assert_close(
        method.predict(graphs.batch(items)), method.model(expected.x, expected.edge_index, expected.batch)
    )


def test_register_model_isolates_the_dataset_from_in_place_changes():
    class InPlaceModel(NodeModel):
        def forward(self, data):
            return self.conv(data.x.add_(1), data.edge_index)

    register(InPlaceModel)
    data, items = create_graph(), torch.arange(3)
    graphs, original = from_pyg(data), data.x.clone()
    method = make_method("custom", graphs, items, torch.eye(3))
    batch = method.batches(graphs).batch(items)
    assert torch.equal(method.predict(batch), method.predict(batch))
    assert torch.equal(graphs.x, original)


def test_register_model_uses_the_given_loss():
    register_model("custom", loss=lambda logits, candidates: (logits * 0).sum() + candidates.sum())(NodeModel)
    record = bench.fit(create_graph(), "custom", shots=2, params={"epochs": 1}).record
    assert record.curves["loss"] == [6]


def test_register_model_derives_typed_parameters_from_the_signature():
    @register_model("custom", space={"width": [4, 8]}, epochs=7, dropout=0.25)
    def build(in_channels, out_channels, width: int = 4, dropout=0.5, heads: int = None, act=F.relu, lr=0.2):  # noqa: RUF013
        return nn.Linear(in_channels, out_channels)

    method = METHODS["custom"]
    assert method.Params().model_dump() == {
        **{"epochs": 7, "lr": 0.2, "weight_decay": 5e-4, "batch_size": 32},
        **{"width": 4, "dropout": 0.25, "heads": None},
    }
    assert method.space.keys() == {"lr", "weight_decay", "width"}
    for invalid in ({"width": "wide"}, {"epochs": 0}, {"act": "relu"}):
        with pytest.raises(ValidationError):
            method.Params(**invalid)


@pytest.mark.parametrize(
    ("build", "defaults", "message"),
    [
        (lambda num_features: None, {}, "'num_features' needs a default value"),
        (lambda in_channels: None, {"epoch": 3}, "'epoch' is not a parameter"),
    ],
)
def test_register_model_rejects_invalid_arguments(build, defaults, message):
    with pytest.raises(TypeError, match=message):
        register_model("custom", **defaults)(build)


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (GraphModel.forward, r"a row of logits per node, .* returned shape \[1, 3\]"),
        (lambda self, x, edge_index: (self.conv(x, edge_index), x), "returned tuple"),
        (lambda self, x, edge_index: self.conv(x, edge_index).softmax(1), "returns probabilities"),
        (lambda self, x, adj: x, r"takes \(x, adj\)"),
    ],
)
def test_planner_rejects_an_unusable_forward(forward, message):
    register(type("Model", (NodeModel,), {"forward": forward}))
    with pytest.raises(InputError, match=message):
        bench.fit(create_graph(), "custom")


@pytest.mark.parametrize("generates_forward", [False, True])
def test_register_model_runs_each_trials_own_sequential(monkeypatch, generates_forward):
    # PyG generates `forward` if it can import the caller's file by name, and then sets it on the class.
    monkeypatch.setattr(Sequential, "forward", Sequential.forward)
    if generates_forward:
        monkeypatch.setitem(sys.modules, "test_pyg_model", ModuleType("test_pyg_model"))

    @register_model("custom")
    def build(in_channels, out_channels, depth=1):
        layers = [(nn.Linear(in_channels, in_channels), "x -> x") for _ in range(depth)]
        return Sequential(
            "x, edge_index",
            [
                (GCNConv(in_channels, in_channels), "x, edge_index -> x"),
                *layers[1:],
                nn.Linear(in_channels, out_channels),
            ],
        )

    for depth in (1, 3, 2):
        model = bench.fit(create_graph(), "custom", params={"epochs": 1, "depth": depth}).method.model
        assert all(parameter.grad is not None for parameter in model.parameters())
        assert ("forward" in vars(model)) == generates_forward


def create_graphs(count):
    return [create_graph(6, seed).update({"y": torch.tensor([seed % 3])}) for seed in range(count)]


def test_register_model_never_trains_on_a_last_batch_of_one():
    class CountingModel(GraphModel):
        def forward(self, x, edge_index, batch):
            self.calls += [len(batch.unique())] * self.training
            return super().forward(x, edge_index, batch)

    register(CountingModel)
    result = bench.fit(create_graphs(30), "custom", shots=3, params={"epochs": 1, "batch_size": 4})
    assert result.method.model.calls == [4, 5]


def test_planner_rejects_cached_layers_on_graphs():
    class CachedModel(GraphModel):
        def __init__(self, in_channels, out_channels):
            super().__init__(in_channels, out_channels)
            self.conv.cached = True

    register(CachedModel)
    with pytest.raises(InputError, match="cached=True"):
        bench.fit(create_graphs(30), "custom")


@pytest.mark.parametrize(("model_class", "expected"), [(GCN, {"edge_weight"}), (GraphSAGE, set())])
def test_list_edge_inputs_omits_what_a_pyg_model_ignores(model_class, expected):
    register_model("custom", hidden_channels=8, num_layers=2)(model_class)
    method = METHODS["custom"]
    assert method.list_edge_inputs(Outline("node", 5, 3, False), method.Params()) == expected


def test_register_model_accepts_loosely_typed_signatures():
    @register_model("custom", space={"dropout": {"low": 0.0, "high": 0.8}})
    def build(in_channels, out_channels, dropout=0, width=4, act: nn.Module | None = None):
        return nn.Sequential(nn.Linear(in_channels, width), nn.Linear(width, out_channels))

    sweep = {"datasets": [create_graph()], "methods": "custom", "search": {"trials": 3}, "seeds": 1}
    (cell,) = create_plan(sweep).cells
    assert type(cell.defaults.params["width"]) is int
    assert "act" not in cell.defaults.params
    assert 0 < cell.search.suggest_params(1, [(cell.defaults.params, 0.5)])["dropout"] < 0.8
