import pytest
import torch
from torch_geometric.data import Data

from references import propagation as reference
from tests.support.method_cases import (
    Case,
    assert_same_loss,
    build_test_method,
    perturb_parameters,
    sample_edges,
)
from weakgraph.methods.baselines.grand import compute_consistency_loss
from weakgraph.methods.graph.subgraphs import SubgraphItems

TRAIN = torch.tensor([7, 2, 30, 11, 5])


def build_grand(sparse, directed=False, **params):
    x = torch.rand(40, 300) * (torch.rand(40, 300) < 0.05) if sparse else torch.randn(40, 6)
    data = Data(x, sample_edges(40, 60, directed))
    case = Case(SubgraphItems.from_edge_index(x, data.edge_index), [])
    method, task = build_test_method("grand", case, **params)
    perturb_parameters(method)
    return method, method.batches(case.graphs).batch(TRAIN), task.candidates[TRAIN], data


@pytest.mark.parametrize("batch_norm", [False, True])
@pytest.mark.parametrize(("sparse", "directed"), [(False, False), (True, True)])
def test_grand_matches_reference(sparse, directed, batch_norm):
    params = {"steps": 3, "views": 3, "consistency_weight": 0.7, "temperature": 0.3, "node_dropout": 0.4}
    method, batch, candidates, data = build_grand(
        sparse, directed, batch_norm=batch_norm, dropout=0, feature_dropout=0, **params
    )
    assert method.normalizes_rows == sparse
    expected = reference.GRAND(method, data)
    with torch.random.fork_rng():
        loss = method.loss(batch, TRAIN, candidates)
    assert_same_loss(loss, method, expected.loss(TRAIN, candidates), expected)
    torch.testing.assert_close(method.eval().predict(batch), expected.eval()()[TRAIN])


@pytest.mark.parametrize("sparse", [False, True])
@pytest.mark.parametrize("name", ["dropout", "feature_dropout"])
def test_compute_views_samples_dropout_per_view(name, sparse):
    method, batch, _, _ = build_grand(sparse, **{"dropout": 0, "feature_dropout": 0, name: 0.5})
    assert not torch.allclose(*method.compute_views(batch, torch.ones(40, 2)).unbind(1))
    assert torch.allclose(*method.eval().compute_views(batch, torch.ones(40, 2)).unbind(1))


def test_batches_normalizes_rows_like_the_training_graph():
    method, batch, _, data = build_grand(sparse=True, feature_norm="none")
    torch.testing.assert_close(batch.x.dense(), data.x)
    method.load_state_dict(build_grand(sparse=True)[0].state_dict())
    dense_graphs = SubgraphItems.from_edge_index(data.x + 1, data.edge_index)
    torch.testing.assert_close(method.batches(dense_graphs).x.sum(1), torch.ones(40))


def test_compute_consistency_loss_is_finite_at_a_low_temperature():
    logits = torch.tensor([0.6, 0.4]).log().view(2, 1, 1)
    assert compute_consistency_loss(logits, 1e-4).item() == pytest.approx(2 * 0.4**2)
