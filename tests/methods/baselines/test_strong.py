from dataclasses import replace
from unittest.mock import Mock

import pytest
import torch
from torch_geometric.data import Data

from references import strong as references
from tests.support.method_cases import (
    assert_same_loss,
    build_method,
    build_test_method,
    create_case,
    create_graph_case,
    perturb_parameters,
    sample_edges,
)
from weakgraph.bench.training.loop import Predictor, train_epochs
from weakgraph.methods.base.method import Task
from weakgraph.methods.baselines.strong import kernel, node_features
from weakgraph.methods.baselines.strong.method import Strong
from weakgraph.methods.baselines.strong.ridge import RidgeRegression, compute_candidate_weights
from weakgraph.methods.graph.subgraphs import SubgraphItems
from weakgraph.methods.specs import Outline
from weakgraph.methods.standalone import make_method

DETERMINISTIC_PARAMS = {"width": 8, "epochs": 20, "dropout": 0, "feature_dropout": 0}
"""Dropout is off, because the method and its reference sample different masks."""
ABLATIONS = {
    "node": ["ridge_prior", "ridge_vote", "averaging", "smoothing", "self_training"],
    "graph": ["ridge_prior", "ridge_vote", "averaging", "counts"],
}


def sample_candidates(labels, num_classes, noise):
    return torch.maximum(torch.eye(num_classes)[labels], torch.rand(len(labels), num_classes) < noise)


def create_node_task(x, edge_index, candidates):
    """Create a task whose first `len(candidates)` nodes are labeled."""
    graphs, nodes = SubgraphItems.from_edge_index(x, edge_index), torch.arange(len(x))
    return Task(graphs, nodes[: len(candidates)], candidates, nodes, None, Strong.prepare(graphs, None))


def create_small_task(kind):
    """Return a task and the same data as PyG objects."""
    candidates = sample_candidates(torch.arange(10) % 3, 3, 0.4)
    if kind == "graph":
        data = create_graph_case().data
        for index, graph in enumerate(data):
            graph.x[:, 1 + index % 3] += 3
            graph.x[:, 0] = graph.x[:, 0] > 0
        return Task(create_case(data).graphs, torch.arange(10), candidates, torch.arange(11)), data
    x = (torch.rand(40, 300) < 0.05).double() if kind == "words" else torch.randn(40, 6)
    edge_index = sample_edges(40, 50, directed=False)
    return create_node_task(x, edge_index, candidates), Data(x, edge_index)


def predict_all(method, task):
    return Predictor(method.eval(), method.batches(task.graphs), torch.arange(len(task.graphs)))()


def train_strong(task, **params):
    method = build_method(Strong, task, **{"width": 8, "epochs": 20} | params)
    list(train_epochs(method, task))
    return method


@pytest.fixture
def exact_kernel(monkeypatch):
    monkeypatch.setattr(kernel, "JITTER", 0)


@pytest.mark.parametrize("kind", ["words", "node", "graph"])
def test_strong_loss_matches_reference(kind, exact_kernel):
    task, data = create_small_task(kind)
    method = perturb_parameters(build_method(Strong, task, **DETERMINISTIC_PARAMS))
    if kind == "graph":
        reference, reference_batch = (
            references.GraphReference(method, task, data),
            create_case(data).batches(task.train)[1],
        )
    else:
        reference, reference_batch = references.NodeReference(method, task, data), task.train
    torch.testing.assert_close(method.recipe.q, reference.q)
    torch.manual_seed(1)
    loss = method.loss(method.batches(task.graphs).batch(task.train), torch.arange(10), task.candidates)
    torch.manual_seed(1)
    assert_same_loss(loss, method, reference.loss(reference_batch, reference.q), reference)


@pytest.mark.parametrize(
    ("kind", "disabled"),
    [(kind, disabled) for kind, names in ABLATIONS.items() for disabled in (None, *names)],
)
def test_strong_training_matches_reference(kind, disabled, exact_kernel, monkeypatch):
    # A DataLoader also advances the generator, so random sampling is replaced by fixed values.
    monkeypatch.setattr(torch, "randn_like", torch.cos)
    task, data = create_small_task(kind)
    monkeypatch.setattr(torch, "randint", lambda high, size, device: torch.arange(*size) % high)
    method = build_method(Strong, task, **DETERMINISTIC_PARAMS, **({disabled: False} if disabled else {}))
    expected = list(references.train_epochs(method, task, data, torch.arange(len(task.graphs))))
    for _, logits in zip(train_epochs(method, task), expected, strict=True):
        torch.testing.assert_close(predict_all(method, task), logits, atol=1e-5, rtol=1e-5)


def test_strong_smooths_once(monkeypatch):
    monkeypatch.setattr(node_features, "smooth_features", smooth := Mock(wraps=node_features.smooth_features))
    train_strong(create_small_task("node")[0], epochs=2)
    assert smooth.call_count == 1


@pytest.mark.parametrize("kind", ["words", "graph"])
def test_strong_from_make_method_loads_a_checkpoint(kind):
    task, _ = create_small_task(kind)
    # The other graphs give other feature statistics, which the checkpoint must replace.
    trained, graphs = train_strong(task, epochs=2), create_small_task(kind)[0].graphs
    method = make_method("strong", graphs, task.train, task.candidates, width=8).eval()
    method.load_state_dict(trained.state_dict())
    items = torch.arange(len(graphs))
    torch.testing.assert_close(
        Predictor(method, method.get_items(graphs), items)(),
        predict_all(trained, replace(task, graphs=graphs)),
    )


def test_predict_leave_one_out_matches_refitting():
    x, y = torch.randn(7, 4), torch.randn(7, 2)
    others = ~torch.eye(7, dtype=torch.bool)
    expected = [x[row] @ RidgeRegression(x[rest], 0.5).solve(y[rest]) for row, rest in enumerate(others)]
    torch.testing.assert_close(RidgeRegression(x, 0.5).predict_leave_one_out(y), torch.stack(expected))


def test_compute_candidate_weights_recovers_labels():
    labels = torch.arange(120) % 4
    candidates = sample_candidates(labels, 4, 0.5)
    q = compute_candidate_weights(
        RidgeRegression(torch.eye(4)[labels] + 0.2 * torch.randn(120, 4), 1), candidates
    )
    assert (q.argmax(1) == labels).double().mean() > 0.95
    assert torch.equal(q > 0, candidates > 0)
    torch.testing.assert_close(q.sum(1), torch.ones(120))


def test_compute_candidate_weights_is_near_uniform_on_noise():
    candidates = sample_candidates(torch.arange(400) % 4, 4, 0.5)
    q = compute_candidate_weights(RidgeRegression(torch.randn(400, 4), 1), candidates)
    torch.testing.assert_close(q, candidates / candidates.sum(1, keepdim=True), atol=0.1, rtol=0)


@pytest.mark.parametrize(("is_homophilous", "noise"), [(True, 1.0), (False, 0.3)])
def test_strong_uses_edges_only_if_homophilous(is_homophilous, noise):
    labels, edge_index = (
        torch.arange(300) % 3,
        sample_edges(300, 3000 if is_homophilous else 450, directed=False),
    )
    if is_homophilous:
        edge_index = edge_index[:, labels[edge_index[0]] == labels[edge_index[1]]]
    x = torch.eye(3)[labels].repeat(1, 2) + noise * torch.randn(300, 6)
    task = create_node_task(x, edge_index, torch.eye(3)[labels[:30]])
    method = train_strong(task)
    assert (method.recipe.view[0] > method.recipe.view[-1]) == is_homophilous
    assert (predict_all(method, task).argmax(1) == labels).double().mean() > 0.9


def test_strong_self_training_preserves_class_imbalance():
    labels = (torch.arange(400) % 10 == 0).long()
    x = labels[:, None] + 0.7 * torch.randn(400, 6)
    task = create_node_task(x, sample_edges(400, 400, directed=False), torch.eye(2)[labels[:100]])
    assert 0.05 < predict_all(train_strong(task), task).argmax(1).double().mean() < 0.15


def test_strong_ignores_graphs_outside_unlabeled_set():
    task, data = create_small_task("graph")
    data[11].x += 100
    states = []
    for graphs in (task.graphs, create_case(data).graphs):
        torch.manual_seed(1)
        states.append(train_strong(replace(task, graphs=graphs), epochs=2).state_dict())
    torch.testing.assert_close(*states)


def test_strong_is_invariant_to_attribute_units():
    task, _ = create_small_task("graph")
    x = task.graphs.x.clone()
    x[:, 1:] = 1000 * x[:, 1:] + 50
    logits = []
    for variant in (task, replace(task, graphs=replace(task.graphs, x=x))):
        torch.manual_seed(1)
        logits.append(predict_all(train_strong(variant, epochs=2), variant))
    torch.testing.assert_close(*logits, atol=1e-5, rtol=1e-5)


def test_graph_kernel_limits_landmarks(monkeypatch):
    monkeypatch.setattr(kernel, "MAX_LANDMARKS", 5)
    method, task = build_test_method("strong", create_graph_case(), width=8)
    assert len(method.recipe.kernel.landmarks) == len(method.recipe.coefficients) == 5
    assert predict_all(method, task).isfinite().all()


@pytest.mark.parametrize("kind", ["node", "graph"])
@pytest.mark.parametrize("value", [0.0, 1.0, 7.3])
def test_strong_is_stable_on_constant_features(kind, value):
    torch.set_default_dtype(torch.float32)
    task, _ = create_small_task(kind)
    graphs = replace(task.graphs, x=torch.full_like(task.graphs.x, value))
    task = replace(task, graphs=graphs, prepared=Strong.prepare(graphs, None))
    assert predict_all(train_strong(task, epochs=2), task).abs().max() < 100


@pytest.mark.parametrize("level", ABLATIONS)
def test_strong_unused_lists_exactly_the_ineffective_parameters(level):
    task, _ = create_small_task(level)
    unused = Strong.unused(Outline(level, task.graphs.features, 3, ambiguous=True), Strong.Params())

    def train_and_predict(**params):
        torch.manual_seed(1)
        return predict_all(train_strong(task, **{"epochs": 12} | params), task)

    default_logits = train_and_predict()
    for name, value in Strong.Params():
        other = {bool: not value, int: 2, float: value / 2}[type(value)]
        assert torch.equal(train_and_predict(**{name: other}), default_logits) == (name in unused), name
