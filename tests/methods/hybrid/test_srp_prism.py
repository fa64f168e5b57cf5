from dataclasses import replace

import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from references import srp_prism as srp_prism_reference
from references.encoders import extract_subgraph
from tests.support.method_cases import (
    NUM_CLASSES,
    Case,
    assert_same_loss,
    build_method,
    build_test_method,
    compute_case_gradients,
    create_graph_case,
    create_node_case,
    create_random_encoder,
    perturb_parameters,
)
from weakgraph.methods.base.method import Task
from weakgraph.methods.encoders.base import build_encoder
from weakgraph.methods.graph.items import GraphItems
from weakgraph.methods.graph.subgraphs import SubgraphItems
from weakgraph.methods.hybrid.srp_prism import SRPPRISM, compute_feature_view
from weakgraph.methods.specs import EncoderShape


def build_ring_case():
    """Return a node task and its whole graph. All 2-hop subgraphs differ, so no similarities are tied."""
    nodes, x = torch.arange(30), torch.randn(30, 20)
    edge_index = to_undirected(torch.stack([nodes, nodes.roll(1)]))
    case = Case(
        SubgraphItems.from_edge_index(x, edge_index),
        [extract_subgraph(x, edge_index, node) for node in range(30)],
    )
    return case, Data(x, edge_index)


@pytest.mark.parametrize(("level", "architecture"), [("node", "gcn"), ("graph", "gin")])
@pytest.mark.parametrize(
    "params",
    [
        {},
        {"feature_view": False},
        {"start": "prediction", "sharpness": 3},
        {"propagation": False},
        {"pool": 0},
    ],
    ids=str,
)
def test_srp_prism_matches_reference(level, architecture, params):
    case, whole_graph = build_ring_case() if level == "node" else (create_graph_case(), None)
    encoder = create_random_encoder(case, architecture, layers=2).freeze()
    _, task = build_test_method("srp", case, encoder)
    task = replace(task, train=task.train[1:9], candidates=task.candidates[1:9])
    defaults = {"pool": 15, "pool_batch": 3, "refresh": 2, "spatial_neighbours": 3, "pca_dim": 4, "ema": 0.3}
    method = build_method(SRPPRISM, task, **defaults | params)
    items = method.task.train
    graphs = [case.data[item] for item in items]
    view = (
        srp_prism_reference.compute_node_view(whole_graph, items)
        if level == "node"
        else srp_prism_reference.compute_graph_view(graphs)
    )
    reference = srp_prism_reference.SRPPRISM(method, task.prepared, graphs, task.candidates, view)
    torch.testing.assert_close(method.q, reference.q)

    for epoch in range(1, 5):
        perturb_parameters(method.prompt)  # The two implementations share the prompt and the head.
        rows = torch.randperm(len(task.train))[:5]
        torch.manual_seed(epoch)
        loss = method.train().loss(case.graphs.batch(task.train[rows]), rows, task.candidates[rows])
        torch.manual_seed(epoch)
        assert_same_loss(loss, method, reference.loss(rows), reference)
        method.eval().after_epoch(epoch)
        reference.after_epoch(epoch)
        torch.testing.assert_close(method.q, reference.q)
    batch, data = case.batches(task.unlabelled)
    torch.testing.assert_close(method.predict(batch), reference(data))


def test_srp_prism_equals_srp_without_ambiguity_or_pool():
    case, items = create_node_case(), torch.arange(10)
    encoder, results = create_random_encoder(case, "gcn").freeze(), []
    for name, params in (("srp", {}), ("srp-prism", {"pool": 0})):
        method, task = build_test_method(name, case, encoder, noise=0, **params)
        if results:
            method.load_state_dict(results[0][2], strict=False)
        else:
            perturb_parameters(method.prompt)
        loss = method.loss(case.graphs.batch(items), items, task.candidates[items])
        results.append((loss, compute_case_gradients(loss, method), method.state_dict()))
    torch.testing.assert_close(results[0][:2], results[1][:2])


def create_clustered_task():
    """Return four tight clusters of single-node graphs. Six per cluster have a true and a wrong candidate."""
    items = torch.arange(120)
    labels = items % NUM_CLASSES
    x = 3 * torch.eye(NUM_CLASSES)[labels] + 0.1 * torch.randn(120, NUM_CLASSES)
    graphs = GraphItems.from_edge_index(x, torch.empty(2, 0, dtype=torch.long), torch.arange(121))
    encoder, train = build_encoder(EncoderShape("gcn", NUM_CLASSES, 32, 2)).freeze(), items[:24]
    candidates = (
        torch.eye(NUM_CLASSES)[labels[:24]]
        + torch.eye(NUM_CLASSES)[(labels[:24] + 1 + train // 8) % NUM_CLASSES]
    )
    return Task(graphs, train, candidates, items, encoder, SRPPRISM.prepare(graphs, encoder)), labels


def test_srp_prism_disambiguates_and_labels_pool():
    task, labels = create_clustered_task()
    method = build_method(SRPPRISM, task)
    assert torch.equal(method.confidences().argmax(1), labels[:24])
    assert not (method.confidences() * (1 - task.candidates)).any()
    assert (method.q.argmax(1) == labels[method.task.train]).double().mean() > 0.9


def test_srp_prism_pool_respects_protocol():
    task, _ = create_clustered_task()
    method = build_method(SRPPRISM, replace(task, unlabelled=torch.arange(30)))
    assert sorted(method.task.train.tolist()) == list(range(30))


@pytest.mark.parametrize("params", [{}, {"substructures": True}, {"spectral": True}])
def test_srp_prism_does_not_propagate_from_pool(params):
    task, _ = create_clustered_task()
    method, propagated_rows = build_method(SRPPRISM, task, **params), []
    propagate_confidence = method.disambiguator.propagate_confidence

    def record_rows(statistics, extra_views):
        propagated_rows.append(statistics["rows"])
        return propagate_confidence(statistics, extra_views)

    method.disambiguator.propagate_confidence = record_rows
    assert method._compute_confidence().shape == (120, NUM_CLASSES)
    assert torch.equal(*propagated_rows, torch.arange(24))


def test_srp_prism_gives_absent_class_zero_confidence():
    task, _ = create_clustered_task()
    padded_task = replace(task, candidates=torch.nn.functional.pad(task.candidates, (0, 1)))
    assert not build_method(SRPPRISM, padded_task).q[:, -1].any()


def test_srp_prism_feature_view_compensates_for_random_embeddings():
    task, labels = create_clustered_task()
    accuracy = {}
    for has_view in (True, False):
        method = build_method(SRPPRISM, task, feature_view=has_view)
        method._compute_spatial_view = lambda batch: (None, *torch.randn(2, len(batch), NUM_CLASSES))
        accuracy[has_view] = (
            (method._compute_confidence().argmax(1) == labels[method.task.train]).double().mean()
        )
    assert accuracy[True] > accuracy[False] + 0.2


def test_compute_feature_view_is_scale_invariant():
    graphs = create_clustered_task()[0].graphs
    rescaled = replace(graphs, x=graphs.x * torch.logspace(-2, 3, NUM_CLASSES))
    expected, actual = (compute_feature_view(variant, torch.arange(120)) for variant in (graphs, rescaled))
    torch.testing.assert_close(actual @ actual.T, expected @ expected.T, atol=1e-3, rtol=1e-3)


def test_compute_feature_view_ignores_large_constant():
    graphs = create_clustered_task()[0].graphs
    padded = replace(graphs, x=torch.nn.functional.pad(graphs.x, (0, 1), value=1.7e14 / 3))
    expected, actual = (compute_feature_view(variant, torch.arange(120)) for variant in (graphs, padded))
    torch.testing.assert_close(actual @ actual.T, expected @ expected.T, atol=1e-2, rtol=1e-2)
