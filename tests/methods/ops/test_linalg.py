"""Results do not depend on which of the valid decompositions LAPACK returns."""

import pytest
import torch

from weakgraph.methods.baselines.strong.node_features import fit_principal_components
from weakgraph.methods.graph.subgraphs import SubgraphItems
from weakgraph.methods.ops.linalg import canonicalize_signs

FEATURES = {
    "distinct singular values": lambda: torch.randn(40, 6),
    "repeated singular values": lambda: torch.eye(8).repeat(5, 1),
    "fewer nodes than features": lambda: torch.randn(5, 9),
}


def test_canonicalize_signs_makes_the_largest_entry_positive():
    actual = canonicalize_signs(torch.tensor([[0.6, 0.8], [-0.8, 0.6]]))
    assert torch.equal(actual, torch.tensor([[-0.6, 0.8], [0.8, 0.6]]))


@pytest.mark.parametrize("error", [-1e-12, 1e-12])
def test_canonicalize_signs_resolves_a_tie_by_position(error):
    basis = torch.tensor([[-0.5], [0.5 + error]], dtype=torch.float64)
    assert canonicalize_signs(basis).sign().flatten().tolist() == [1, -1]


@pytest.mark.parametrize("features", FEATURES)
def test_principal_components_are_the_same_for_every_valid_svd(monkeypatch, features):
    graphs = SubgraphItems.from_edge_index(FEATURES[features](), torch.tensor([[0, 1], [1, 0]]))

    def compute_rotated_svd(x, num_components, niter):
        """Decompose `x` in random coordinates, which changes every arbitrary choice."""
        rotation = torch.linalg.qr(torch.randn(x.shape[1], x.shape[1], dtype=x.dtype)).Q
        u, s, vt = torch.linalg.svd(x @ rotation, full_matrices=False)
        return u, s, rotation @ vt.T

    expected = fit_principal_components(graphs)["basis"]
    assert torch.linalg.matrix_rank(expected) >= 4
    monkeypatch.setattr(torch, "svd_lowrank", compute_rotated_svd)
    for _ in range(3):
        torch.testing.assert_close(fit_principal_components(graphs)["basis"], expected, atol=1e-5, rtol=0)
