import pytest
import torch
from sklearn.neighbors import NearestNeighbors
from torch_geometric.data import Data

from references import propagation as reference
from tests.support.method_cases import (
    Case,
    assert_same_loss,
    build_test_method,
    create_random_encoder,
    perturb_parameters,
    sample_edges,
)
from weakgraph.methods.graph.subgraphs import SubgraphItems
from weakgraph.methods.ops.csr import CSRMatrix
from weakgraph.methods.prompting import uniprompt
from weakgraph.methods.specs import EncoderShape, Outline

TRAIN = torch.tensor([7, 2, 30])


def build_uniprompt(layers=2, sparse=False, directed=False, **params):
    x = torch.rand(40, 300) * (torch.rand(40, 300) < 0.1) if sparse else torch.randn(40, 6)
    data = Data(x, sample_edges(40, 30, directed))
    case = Case(SubgraphItems.from_edge_index(x, data.edge_index), [])
    encoder = create_random_encoder(case, "gcn", layers).freeze()
    return *build_test_method("uniprompt", case, encoder, **params), data


@pytest.mark.parametrize("layers", [1, 2, 3])
@pytest.mark.parametrize(("sparse", "directed"), [(False, False), (True, True)])
def test_uniprompt_matches_reference_over_several_epochs(layers, sparse, directed):
    method, task, data = build_uniprompt(layers, sparse, directed, neighbors=3, momentum=0.8)
    expected, candidates = reference.UniPrompt(method, data), task.candidates[TRAIN]
    batch = method.batches(task.graphs).batch(TRAIN)
    for _ in range(3):
        perturb_parameters(method.head)
        method.w.data.normal_(1, 0.2)
        loss = method.loss(batch, TRAIN, candidates)
        assert_same_loss(loss, method, expected.loss(TRAIN, candidates), expected)
        torch.testing.assert_close(method.predict(batch), expected()[TRAIN])


def test_fit_trains_the_edge_weights_without_weight_decay():
    method, task, _ = build_uniprompt(epochs=1, lr=0.01, weight_decay=1.0)
    list(method.fit(task))
    assert method.w.shape == (40, 39)
    assert method.w.min() < 0.995 and method.w.max() > 1.005


@pytest.mark.parametrize("convert", [torch.clone, CSRMatrix.from_dense])
def test_find_nearest_neighbors_matches_scikit_learn(monkeypatch, convert):
    monkeypatch.setattr(uniprompt, "SIMILARITIES_PER_BLOCK", 7 * 30)
    x = torch.randn(30, 8) * torch.rand(30, 1)
    expected = NearestNeighbors(n_neighbors=4, metric="cosine").fit(x).kneighbors(return_distance=False)
    assert uniprompt.find_nearest_neighbors(convert(x), 4).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("level", "architecture", "reason"),
    [("graph", "gcn", "node tasks only"), ("node", "gin", "the gin encoder does not take")],
)
def test_refusal_names_the_cause(level, architecture, reason):
    outline = Outline(level, 4, 3, False, EncoderShape(architecture, 4))
    assert reason in uniprompt.UniPrompt.refusal(outline, uniprompt.UniPromptParams())
