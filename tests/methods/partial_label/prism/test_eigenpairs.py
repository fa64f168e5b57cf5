import torch
from torch_geometric.data import Data

from references import prism as prism_reference
from tests.support.method_cases import create_case, create_graph_case, sample_edges
from weakgraph.methods.partial_label.prism import eigenpairs


def test_prepare_eigenpairs_on_degenerate_graphs():
    two_edges = Data(x=torch.zeros(4, 5), edge_index=torch.tensor([[0, 2], [1, 3]]))
    actual = eigenpairs.prepare_eigenpairs(create_case([*create_graph_case().data[:2], two_edges]).graphs)
    expected = torch.tensor([[1.0, 0, 0, 0], [1, 1, 1, 1], [0, 0, 2, 2]])
    torch.testing.assert_close(actual["values"][:, :4], expected)


def test_prepare_eigenpairs_sparse_solver_matches_dense(monkeypatch):
    graphs = create_case(
        [Data(x=torch.zeros(60, 1), edge_index=sample_edges(60, 240, directed=False))]
    ).graphs
    expected = eigenpairs.prepare_eigenpairs(graphs)
    monkeypatch.setattr(eigenpairs, "_MAX_DENSE_NODES", 20)
    torch.testing.assert_close(eigenpairs.prepare_eigenpairs(graphs), expected)


def test_prepare_eigenpairs_partial_solver_matches_reference():
    graph = Data(x=torch.zeros(120, 1), edge_index=sample_edges(120, 600, directed=False))
    actual = eigenpairs.prepare_eigenpairs(create_case([graph]).graphs)
    values, vectors = prism_reference.compute_eigenpairs(graph, 16)
    torch.testing.assert_close(actual["values"][0], values)
    torch.testing.assert_close(actual["magnitudes"], vectors.abs().sort(0, descending=True).values)
