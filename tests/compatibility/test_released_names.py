"""The Python and plugin API of release 0.3.0. Users' programs depend on these names: never rename one."""

import inspect
from annotationlib import Format
from collections import Counter
from operator import attrgetter

import pytest
import torch
from torch import nn

from tests.golden.cases import NODES, NUM_CLASSES, NUM_ITEMS
from weakgraph import bench, methods

EXPORTS = {
    bench: "InputError check fit load_tables predict register_dataset run",
    methods: """ENCODERS METHODS OBJECTIVES Adapter AdapterParams Batch Classifier Encoder EncoderShape Field
        Items Layer LowRank Messages Method NetworkMethod NetworkParams Objective ObjectiveParams Outline
        Params Prompt Rows Task among_candidates build_encoder candidate_loss contrastive_loss drop_nodes
        from_pyg make_method normalise pretrained_encoder""",
}
# Positional parameters in order, then "*" and the keyword-only ones.
SIGNATURES = {
    "bench.run": "sweep out",
    "bench.load_tables": "folder",
    "bench.fit": "dataset method * seed encoder device",
    "bench.check": "file",
    "bench.predict": "folder data * dataset shots noise entry all_labels save plugins",
    "bench.register_dataset": "name * level credit",
    "methods.from_pyg": "data subgraph_limit",
    "methods.make_method": "name graphs train candidates encoder",
    "methods.pretrained_encoder": "graphs objective shape seed",
    "methods.EncoderShape": "architecture features width layers",
    "methods.Classifier": "features classes width",
    "methods.Rows": "values",
    "methods.LowRank": "rows factors",
    "methods.Messages": "weights anchors",
    "methods.Method": "task params",
    "methods.Method.loss": "self batch rows candidates",
    "methods.Method.predict": "self batch",
    "methods.Method.after_step": "self batch rows candidates",
    "methods.Method.after_epoch": "self epochs_done",
    "methods.Method.batches": "self graphs",
    "methods.Method.prepare": "graphs encoder",
    "methods.Method.refusal": "outline params",
    "methods.Method.unused": "outline params",
    "methods.Items.batch": "self items",
    "methods.Prompt.features": "self x",
    "methods.Prompt.messages": "self layer h edges",
    "methods.Prompt.output": "self layer h batch",
    "methods.Objective": "encoder params",
    "methods.Objective.loss": "self batch",
}
ATTRIBUTES = {
    "method": """Params params version loads_versions space uses_encoder trains_encoder optimizer confidences
        prompt head encoder.nodes encoder.freeze encoder.shape.architecture encoder.shape.features
        encoder.shape.width encoder.shape.layers prompt.is_local""",
    "params": "epochs lr weight_decay batch_size",
    "task": "graphs.level graphs.features graphs.batch train candidates unlabelled classes encoder prepared",
    "batch": """x.dense x.map x.constant adjacency.col adjacency.row normalised neighbour_mean readout items
        owner degree""",
    "outline": "level features classes ambiguous encoder transferred",
    "record": """status train_seconds validation accuracy covering_rate macro_f1 auroc disambiguation
        test_chosen_accuracy commonest_candidate mean_candidates train_items validation_items test_items epoch
        trainable_parameters curves error traceback""",
}
RUN_OPTIONS = {"workers": 1, "address": "auto", "tracking_uri": "sqlite:///mlflow.db", "retry_failed": True}
RUN_OPTIONS |= {
    "time_limit": 5,
    "cpus_per_trial": 1,
    "gpus_per_trial": 0,
    "memory_per_trial": 1,
    "quiet": True,
}
ENCODER = {"objective": "dgi", "width": 8, "source": "digits-knn", "params": {"epochs": 1, "most_items": 16}}


@pytest.fixture(scope="module")
def probe():
    """Train a method that overrides every released hook. Return its arguments and its call counts."""
    objects, calls = {}, Counter()

    class ProbePrompt(methods.Prompt):
        def __init__(self, shape):
            super().__init__()
            self.on_features = nn.Parameter(torch.zeros(shape.features, shape.features))
            self.on_messages = nn.Parameter(torch.zeros(1, shape.features))
            self.on_output = nn.Parameter(torch.zeros(1, shape.width))

        def features(self, x):
            return methods.LowRank(x, (self.on_features,))

        def messages(self, layer, h, edges):
            return methods.Messages(None, self.on_messages) if layer == 0 else None

        def output(self, layer, h, batch):
            return methods.LowRank(methods.Rows(batch.degree[:, None]), (self.on_output,))

    @methods.METHODS.register("probe")
    class Probe(methods.Adapter):
        def __init__(self, task, params):
            super().__init__(task, params)
            self.prompt = ProbePrompt(self.encoder.shape)
            objects.update(task=task, params=params)

        @classmethod
        def refusal(cls, outline, params):
            objects["outline"] = outline
            return "probe rejects lr=0.5" if params.lr == 0.5 else None

        @classmethod
        def unused(cls, outline, params):
            return {"weight_decay"}

        @classmethod
        def prepare(cls, graphs, encoder):
            return {"num_items": torch.tensor(len(graphs))}

        @classmethod
        def prepare_source(cls, graphs):
            return {"num_source_items": torch.tensor(len(graphs))}

        def batches(self, graphs):
            calls["batches"] += 1
            return super().batches(graphs)

        def optimizer(self):
            calls["optimizer"] += 1
            return super().optimizer()

        def after_step(self, batch, rows, candidates):
            calls["after_step"] += 1
            objects["batch"] = batch

        def after_epoch(self, epochs_done):
            calls["after_epoch"] += 1

        def confidences(self):
            calls["confidences"] += 1
            return objects["task"].candidates

    params = {"epochs": 2, "batch_size": 8}
    trained = bench.fit(
        NODES, "probe", seed=1, encoder=ENCODER, device="cpu", shots=4, noise=0.4, params=params
    )
    return objects | {"method": trained.method, "record": trained.record}, calls


@pytest.mark.parametrize("module", EXPORTS, ids=attrgetter("__name__"))
def test_package_exports_the_released_names(module):
    assert [name for name in EXPORTS[module].split() if not hasattr(module, name)] == []
    assert set(EXPORTS[module].split()) <= set(module.__all__)


@pytest.mark.parametrize("name", SIGNATURES)
def test_signature_accepts_the_released_parameters(name):
    package, _, path = name.partition(".")
    function = attrgetter(path)({"bench": bench, "methods": methods}[package])
    signature = inspect.signature(function, annotation_format=Format.STRING)
    positional, _, keywords = map(str.split, SIGNATURES[name].partition("*"))
    assert list(signature.parameters)[: len(positional)] == positional
    assert set(keywords) <= set(signature.parameters)
    signature.bind(*positional, **dict.fromkeys(keywords))


@pytest.mark.parametrize("owner", ATTRIBUTES)
def test_object_has_the_released_attributes(probe, owner):
    objects, _ = probe
    paths = ATTRIBUTES[owner].split()
    assert len(attrgetter(*paths)(objects[owner])) == len(paths)


def test_fit_calls_the_released_hooks(probe):
    objects, calls = probe
    assert (calls["optimizer"], calls["after_step"], calls["after_epoch"]) == (1, 4, 2)
    assert calls["batches"] and calls["confidences"]
    prepared = {name: int(count) for name, count in objects["task"].prepared.items()}
    assert prepared == {"num_items": NUM_ITEMS, "num_source_items": 1797}
    for name, parameter in objects["method"].prompt.named_parameters():
        assert parameter.any(), f"{name} received no gradient."


@pytest.mark.usefixtures("probe")
def test_fit_raises_a_refusal_as_a_value_error():
    with pytest.raises(bench.InputError, match=r"probe rejects lr=0\.5") as raised:
        bench.fit(NODES, "probe", params={"lr": 0.5})
    assert isinstance(raised.value, ValueError)


@pytest.mark.usefixtures("probe")
def test_unused_removes_a_parameter_from_the_search():
    """`fit` rejects a search, unless no parameter is left in it."""
    keys = {"encoder": {"objective": "random", "width": 8}, "search": {"trials": 2}, "params": {"epochs": 1}}
    trained = bench.fit(NODES, {"name": "probe", "space": {"weight_decay": [0.1, 0.2]}}, **keys)
    assert trained.method.params.weight_decay == 0
    with pytest.raises(bench.InputError, match="search"):
        bench.fit(NODES, {"name": "probe", "space": {"lr": [0.1, 0.2]}}, **keys)


def test_batch_attributes_keep_their_meaning(probe):
    batch = probe[0]["batch"]
    x, (source, target) = batch.x.dense(), (batch.adjacency.col, batch.adjacency.row)
    torch.testing.assert_close(batch.adjacency @ x, torch.zeros_like(x).index_add(0, target, x[source]))
    torch.testing.assert_close(batch.degree, target.bincount(minlength=len(x)).float())
    scale = (1 + batch.degree[:, None]).rsqrt()
    torch.testing.assert_close(batch.normalised @ x, scale * (batch.adjacency @ (scale * x) + scale * x))
    means = torch.stack([x[batch.owner == index].mean(0) for index in range(len(batch.items))])
    torch.testing.assert_close(batch.readout @ x, means)
    torch.testing.assert_close((batch.x @ x.T).dense(), x @ x.T)


def test_network_method_needs_only_a_loss():
    @methods.METHODS.register("network-probe")
    class NetworkProbe(methods.NetworkMethod):
        def loss(self, batch, rows, candidates):
            return methods.candidate_loss(self.network(batch), candidates)

    trained = bench.fit(NODES, "network-probe", params={"epochs": 10, "width": 16, "lr": 0.01})
    assert trained.record.accuracy > 2 / NUM_CLASSES


def test_run_accepts_the_released_options():
    """Options are validated before the sweep, so the unknown method is reported only if they are valid."""
    sweep = {"datasets": "digits-knn", "methods": "missing-method"}
    with pytest.raises(bench.InputError, match="missing-method"):
        bench.run(sweep, **RUN_OPTIONS)
    with pytest.raises(bench.InputError, match="missing_option"):
        bench.run(sweep, missing_option=1)
