import pytest
import torch
from torch_geometric.data import Batch

from references.encoders import candidate_loss
from references.graph_baselines import GIN
from tests.support.method_cases import (
    Case,
    assert_same_loss,
    build_test_method,
    create_graph_case,
    perturb_parameters,
)
from weakgraph.bench.training.loop import train_epochs
from weakgraph.methods.baselines.gin import GINClassifier
from weakgraph.methods.graph.items import GraphItems
from weakgraph.methods.specs import Outline


def add_edge_features(case):
    for graph in case.data:
        graph.edge_attr = torch.randn(graph.num_edges, 3)
    data = Batch.from_data_list(case.data)
    return Case(
        GraphItems.from_edge_index(data.x, data.edge_index, data.ptr, edge_attr=data.edge_attr), case.data
    )


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(
    ("has_edge_features", "edge_features", "expected_layer"),
    [(False, True, "GINConv"), (True, True, "GINEConv"), (True, False, "GINConv")],
)
def test_gin_matches_reference(directed, has_edge_features, edge_features, expected_layer):
    case = create_graph_case(directed=directed)
    case = add_edge_features(case) if has_edge_features else case
    method, task = build_test_method("gin", case, width=8, dropout=0, edge_features=edge_features)
    reference, rows = GIN(perturb_parameters(method)), torch.randperm(12)[:9]
    assert {type(conv).__name__ for conv in reference.convs} == {expected_layer}
    (batch, data), candidates = case.batches(rows), task.candidates[rows]
    assert_same_loss(
        method.loss(batch, rows, candidates), method, candidate_loss(reference(data), candidates), reference
    )
    torch.testing.assert_close(method.eval().predict(batch), reference.eval()(data))


def test_gin_requests_edge_features_unless_disabled():
    outline = Outline("graph", 5, 2, False, edge_features=3)
    assert GINClassifier.list_edge_inputs(outline, GINClassifier.Params()) == {"edge_attr"}
    assert GINClassifier.list_edge_inputs(outline, GINClassifier.Params(edge_features=False)) == set()


def test_gin_halves_learning_rate_every_50_epochs():
    method, task = build_test_method("gin", create_graph_case(), width=2, layers=1, lr=0.04)
    rates = [method._param_groups[0]["lr"] for _ in train_epochs(method, task)]
    assert rates == [0.04] * 49 + [0.02] * 50 + [0.01]
