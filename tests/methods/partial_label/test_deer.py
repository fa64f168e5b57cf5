import torch

from tests.support.method_cases import build_test_method, create_graph_case
from weakgraph.methods.partial_label.deer import compute_divergences


def test_compute_divergences_is_squared_mmd():
    views = torch.randn(3, 4, 5)
    normalized = views / views.norm(dim=2, keepdim=True)
    all_views = normalized.flatten(0, 1)
    bandwidth = sum((a - b).square().sum() for a in all_views for b in all_views) / (12 * 12 - 12)

    def compute_mean_kernel(i, j):
        return (
            sum(
                torch.exp(-(a - b).square().sum() / bandwidth)
                for a in normalized[:, i]
                for b in normalized[:, j]
            )
            / 9
        )

    expected = [
        [
            compute_mean_kernel(i, i) + compute_mean_kernel(j, j) - 2 * compute_mean_kernel(i, j)
            for j in range(4)
        ]
        for i in range(4)
    ]
    torch.testing.assert_close(compute_divergences(views), torch.tensor(expected))


def test_select_pseudo_labels_breaks_ties_uniformly():
    deer, _ = build_test_method("deer", create_graph_case())
    frequencies = (
        deer.select_pseudo_labels(torch.tensor([[0.2, 0.4, 0, 0.4]]).repeat(2000, 1)).bincount() / 2000
    )
    torch.testing.assert_close(frequencies, torch.tensor([0, 0.5, 0, 0.5]), atol=0.04, rtol=0)
