import pytest
import torch
from torch_geometric.data import Data

from references import prism as prism_reference
from tests.methods.partial_label.comparison import assert_same_training, build_deterministic_method
from tests.support.method_cases import create_case, sample_edges
from weakgraph.methods.base.method import Task
from weakgraph.methods.ops.losses import normalise
from weakgraph.methods.partial_label.prism import eigenpairs, relations
from weakgraph.methods.partial_label.prism.method import PRISM


def create_simple_spectrum_case():
    """Return graphs with distinct eigenvalues, whose eigenvectors all solvers agree on up to sign."""
    graphs = [Data(x=torch.randn(1, 5), edge_index=torch.empty(2, 0, dtype=torch.long))]
    while len(graphs) < 12:
        num_nodes = 3 + len(graphs)
        graph = Data(
            x=torch.randn(num_nodes, 5), edge_index=sample_edges(num_nodes, 2 * num_nodes, directed=True)
        )
        if prism_reference.compute_eigenpairs(graph, num_nodes)[0].diff().min() > 1e-3:
            graphs.append(graph)
    return create_case(graphs)


BASE_PARAMS = {"spatial_neighbours": 2, "spectral_neighbours": 3, "prototype_momentum": 0.7, "bands": 6}
BASE_PARAMS |= {"relations": "batch", "start": "prediction", "first_band": True, "warmup": 0.1}


@pytest.mark.parametrize(
    "params",
    [
        {},
        {"inference": "both"},
        {"noise": 0},
        {"noise": 0, "inference": "both"},
        {"relations": "training-set"},
        {"relations": "training-set", "substructures": False},
        {"start": "uniform", "first_band": False, "confident_prototypes": True},
        {"spatial": False},
        {"spectral": False},
        {"propagation": False},
    ],
    ids=str,
)
def test_prism_matches_reference(monkeypatch, params):
    monkeypatch.setattr(relations, "MAX_BLOCK_PAIRS", 60)
    case = create_simple_spectrum_case()
    method, task = build_deterministic_method("prism", case, **BASE_PARAMS | params)
    if method.disambiguator.has_spectral_view:
        # With few active hidden units, many bands are parallel, and ties between neighbors are arbitrary.
        method.disambiguator.spectral.rho.weight.data *= 10
    assert_same_training(method, prism_reference.PRISM(method, task.candidates), case, task)
    assert torch.equal(method.confidences(), normalise(task.candidates)) == (params.get("noise") == 0)


def test_prism_is_invariant_to_eigenvector_signs(monkeypatch):
    case = create_simple_spectrum_case()
    method, task = build_deterministic_method("prism", case, inference="both")
    reference, solve = prism_reference.PRISM(method, task.candidates), prism_reference.compute_eigenpairs

    def solve_with_random_signs(graph, num_bands):
        values, vectors = solve(graph, num_bands)
        return values, vectors * torch.randn(len(values)).sign()

    monkeypatch.setattr(prism_reference, "compute_eigenpairs", solve_with_random_signs)
    batch, data = case.batches(task.train)
    torch.testing.assert_close(method.eval().predict(batch).softmax(1), reference.eval()(data).softmax(1))


def test_prism_matches_without_prepared_eigenpairs(case, monkeypatch):
    results, train, test_items = [], torch.tensor([9, 2, 5, 7]), torch.tensor([11, 0, 4])
    for max_nodes in (10**6, 0):
        monkeypatch.setattr(eigenpairs, "MAX_PREPARED_NODES", max_nodes)
        torch.manual_seed(0)
        candidates = torch.tensor([[1.0, 1, 0], [0, 1, 1], [1, 0, 1], [1, 1, 1]])
        task = Task(case.graphs, train, candidates, train, None, PRISM.prepare(case.graphs, None))
        assert bool(task.prepared) == bool(max_nodes)
        method = PRISM(task, PRISM.Params(width=8, inference="both"))
        loss = method.loss(case.graphs.batch(train[1:]), torch.arange(1, 4), candidates[1:])
        results.append((loss, method.eval().predict(case.graphs.batch(test_items))))
    torch.testing.assert_close(*results)
