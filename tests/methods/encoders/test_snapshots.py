"""No cached value outlives the weights that it was computed from."""

from copy import deepcopy

import pytest
import torch

from tests.support.method_cases import (
    GRAPH_ONLY_METHODS,
    build_test_method,
    create_graph_case,
    create_node_case,
    create_random_encoder,
    perturb_parameters,
)
from weakgraph import bench
from weakgraph.bench.training.loop import train_epochs
from weakgraph.methods.base.adapter import Adapter
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.encoders.base import build_encoder
from weakgraph.methods.ops import precision
from weakgraph.methods.ops.optimizers import Adam
from weakgraph.methods.ops.snapshots import WeightSnapshot, assume_weights_unchanged
from weakgraph.methods.prompting.graphprompt import compute_class_means
from weakgraph.methods.specs import EncoderShape

ARCHITECTURES = ["gcn", "gin", "sage", "gat", "gps", "graphormer"]
ITEMS = torch.tensor([3, 0, 11, 7])


def copy_unfrozen(encoder):
    """Return an encoder with the same weights that was never frozen, and so caches nothing."""
    copy = build_encoder(encoder.shape, encoder.state_dict()).train(encoder.training)
    copy.dropout_rate = encoder.dropout_rate
    return copy


def update_through_data(encoder):
    for parameter in encoder.parameters():
        parameter.data.lerp_(torch.randn_like(parameter), 0.1)


def replace_data(encoder):
    for parameter in encoder.parameters():
        parameter.data = parameter + 0.1 * torch.randn_like(parameter)


def step_fused_adam(encoder):
    for parameter in encoder.requires_grad_(True).parameters():
        parameter.grad = torch.randn_like(parameter)
    Adam(encoder.parameters(), lr=0.1).step()
    encoder.requires_grad_(False)


UPDATES = {
    "in place": perturb_parameters,
    "through data": update_through_data,
    "replaced data": replace_data,
    "fused adam": step_fused_adam,
    "load_state_dict": lambda encoder: encoder.load_state_dict(
        perturb_parameters(copy_unfrozen(encoder)).state_dict()
    ),
    "frozen again": lambda encoder: perturb_parameters(encoder).freeze(),
}


@pytest.mark.parametrize("update", UPDATES)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_encoder_follows_updated_weights(architecture, update):
    case = create_graph_case()
    encoder = deepcopy(create_random_encoder(case, architecture).freeze().eval())
    batches = [case.graphs.batch(ITEMS), case.graphs.cache_items(ITEMS).batch(ITEMS)]
    before = [encoder(batch) for batch in batches]
    UPDATES[update](encoder)
    expected = copy_unfrozen(encoder)(case.graphs.batch(ITEMS))
    for batch, stale in zip(batches, before, strict=True):
        assert not torch.allclose(stale, expected)
        torch.testing.assert_close(encoder(batch), expected)


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_encoder_follows_each_single_tensor(architecture):
    case = create_graph_case()
    encoder, batch = create_random_encoder(case, architecture, layers=2).eval(), case.graphs.batch(ITEMS)
    for tensor in encoder.state_dict().values():
        encoder.freeze()(batch)
        tensor.data += 1
        torch.testing.assert_close(encoder(batch), copy_unfrozen(encoder)(case.graphs.batch(ITEMS)))


def test_encoder_follows_one_entry_of_a_large_weight():
    torch.set_default_dtype(torch.float32)
    case = create_graph_case(features=200)
    encoder, batch = build_encoder(EncoderShape("gcn", 200, 64, 1)).freeze().eval(), case.graphs.batch(ITEMS)
    assert encoder(batch) is encoder(batch)
    encoder.layers[0].linear.weight.data[-1, -1] += 1
    torch.testing.assert_close(encoder(batch), copy_unfrozen(encoder)(batch))


@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_encoder_caches_while_frozen(architecture):
    case = create_graph_case()
    encoder, batch = create_random_encoder(case, architecture).freeze().eval(), case.graphs.batch(ITEMS)
    assert encoder(batch) is encoder(batch)


@pytest.mark.parametrize("prefix", ["", "layers.0", "layers.2"])
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_encoder_unfrozen_copy_trains_like_one_never_frozen(architecture, prefix):
    case = create_graph_case()
    graphs, frozen = case.graphs.cache_items(ITEMS), create_random_encoder(case, architecture).freeze().eval()
    actual, expected, batch = (
        deepcopy(frozen),
        copy_unfrozen(frozen).requires_grad_(False),
        graphs.batch(ITEMS),
    )
    actual(batch)
    for encoder in (actual, expected):
        trained = encoder.get_submodule(prefix).requires_grad_(True)
        optimizer = Adam(trained.parameters(), lr=0.01)
        if encoder is actual:
            encoder.train()
        else:
            trained.train()
        for _ in range(2):
            optimizer.zero_grad()
            encoder(batch).sin().sum().backward()
            optimizer.step()
    torch.testing.assert_close(actual.state_dict(), expected.state_dict(), atol=1e-5, rtol=0)
    torch.testing.assert_close(actual.eval()(batch), expected.eval()(batch), atol=1e-4, rtol=0)


def test_encoder_uses_batch_statistics_if_batch_norm_is_put_in_training_mode():
    case = create_graph_case()
    encoder, batch = create_random_encoder(case, "gin").freeze().eval(), case.graphs.batch(ITEMS)
    encoder(batch)
    expected = copy_unfrozen(encoder)
    for module in (encoder, expected):
        module.layers[0].train()
    torch.testing.assert_close(encoder(batch), expected(batch))


def test_encoder_reuses_no_output_after_it_is_moved():
    case = create_graph_case()
    encoder = create_random_encoder(case, "gcn").freeze().eval()
    assert encoder.validate_snapshot() is not None
    assert deepcopy(encoder).to("meta").validate_snapshot() is None
    assert deepcopy(encoder).bfloat16().validate_snapshot() is None


def test_encoder_reuses_no_bfloat16_output_in_full_precision(monkeypatch):
    torch.set_default_dtype(torch.float32)
    monkeypatch.setattr(precision, "MIN_MULTIPLICATIONS", 1)
    case = create_graph_case()
    encoder, batch = create_random_encoder(case, "gcn").freeze().eval(), case.graphs.batch(ITEMS)
    with precision.BFloat16Products():
        rounded = encoder(batch)
        assert encoder(batch) is rounded
    expected = encoder(case.graphs.batch(ITEMS))
    assert not torch.equal(rounded, expected)
    assert torch.equal(encoder(batch), expected)


@pytest.mark.parametrize("name", ["srp", "gppt", "graphprompt", "all-in-one", "strong"])
@pytest.mark.parametrize("create_case", [create_graph_case, create_node_case])
def test_predict_follows_a_loaded_state(create_case, name):
    case = create_case(features=30)
    encoder = None if name == "strong" else create_random_encoder(case, "gcn").freeze()
    method = build_test_method(name, case, encoder)[0].eval()
    graphs = method.batches(case.graphs)
    batch = graphs.batch(ITEMS)
    for _ in range(2):
        method.predict(batch)
    state = {name: tensor for name, tensor in method.state_dict().items() if tensor.is_floating_point()}
    method.load_state_dict({name: t * (0.5 + torch.rand_like(t)) for name, t in state.items()}, strict=False)
    assert torch.equal(method.predict(batch), method.predict(graphs.batch(ITEMS)))


@pytest.mark.parametrize("update", ["through data", "frozen again"])
def test_graphprompt_recomputes_prototypes_after_an_encoder_update(update):
    case = create_graph_case()
    method, task = build_test_method("graphprompt", case, create_random_encoder(case, "gcn").freeze())
    UPDATES[update](method.encoder)
    method.after_epoch(1)
    embeddings = copy_unfrozen(method.encoder)(case.graphs.batch(task.train))
    torch.testing.assert_close(method.means, compute_class_means(embeddings, task.candidates))


def test_strong_averages_weights_that_were_replaced():
    method, _ = build_test_method("strong", create_node_case(), epochs=1)
    method.after_step(None, None, None)
    network = method.recipe.network
    network.load_state_dict(perturb_parameters(deepcopy(network)).state_dict(), assign=True)
    method.after_step(None, None, None)
    torch.testing.assert_close(method.average.state_dict(), network.state_dict())


def test_assume_weights_unchanged_compares_once_per_context():
    encoder = create_random_encoder(create_graph_case(), "gcn").freeze()
    snapshot = encoder.validate_snapshot()
    with assume_weights_unchanged():
        assert encoder.validate_snapshot() is snapshot is not None
        perturb_parameters(encoder)
        assert encoder.validate_snapshot() is snapshot
    assert encoder.validate_snapshot() is None
    with assume_weights_unchanged():
        assert [encoder.validate_snapshot() for _ in range(2)] == [None, None]


@pytest.mark.parametrize(
    ("name", "architecture", "drifts", "create_case"),
    [
        *((name, "gcn", False, create_node_case) for name in METHODS if name not in GRAPH_ONLY_METHODS),
        *(
            (name, "gin", True, create_node_case)
            for name in METHODS
            if METHODS[name].uses_encoder and name != "uniprompt"
        ),
        *((name, "gps", False, create_graph_case) for name in ("srp", "graphprompt", "strong", "gin")),
    ],
)
def test_built_in_method_never_invalidates_a_snapshot(monkeypatch, name, architecture, drifts, create_case):
    """This is the precondition of `assume_weights_unchanged`."""
    valid_snapshots, validate = set(), WeightSnapshot.validate

    def validate_and_record(snapshot, weights):
        result = validate(snapshot, weights)
        assert result is snapshot or snapshot not in valid_snapshots
        valid_snapshots.add(result)
        return result

    monkeypatch.setattr(WeightSnapshot, "validate", validate_and_record)
    case, encoder = create_case(), None
    if METHODS[name].uses_encoder:
        encoder = create_random_encoder(case, architecture, layers=2)
        if not METHODS[name].trains_encoder:
            encoder.freeze(drifts)
    method, task = build_test_method(name, case, encoder, epochs=3)
    if name == "graphlora-transfer":
        task.prepared.update(method.prepare_source(case.graphs))
    graphs, state = method.batches(case.graphs), deepcopy(method.state_dict())
    batch = graphs.batch(ITEMS)
    for _ in train_epochs(method, task):
        method.eval().predict(batch)
    method.load_state_dict(state)
    method.predict(batch)


def test_fit_scores_an_unfrozen_copy_like_fine_tune(monkeypatch):
    def initialize_with_copy(self, task, params):
        Adapter.__init__(self, task, params)
        self.encoder = deepcopy(task.encoder).requires_grad_(True)

    def fit(**keys):
        encoder = {"objective": "random", "width": 16, "layers": 2}
        params = {"epochs": 6, "lr": 0.05}
        return bench.fit("digits-knn", "fine-tune", encoder=encoder, shots=3, params=params, **keys).record

    torch.set_default_dtype(torch.float32)
    expected = fit()
    monkeypatch.setattr(METHODS["fine-tune"], "trains_encoder", False)
    monkeypatch.setattr(METHODS["fine-tune"], "__init__", initialize_with_copy)
    for audit in (False, True):
        actual = fit(audit=audit)
        assert (actual.curves["validation"], actual.accuracy) == (
            expected.curves["validation"],
            expected.accuracy,
        )
