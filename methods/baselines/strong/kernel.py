"""A Gaussian kernel between graphs, with a feature map of bounded size."""

import math

import torch
from torch import Tensor, nn

from weakgraph.methods.baselines.strong.graph_network import max_pool
from weakgraph.methods.graph.batch import Batch

NUM_DIRECTIONS = 512
FREQUENCY = 2.0
"""In radians per root-mean-square distance of the nodes' features from their mean."""
MAX_LANDMARKS = 2048
JITTER = 1e-3
"""Added to the diagonal of the landmarks' kernel matrix, which duplicate graphs would make singular."""


class GraphKernel(nn.Module):
    """The kernel exp(−‖s − s′‖²) between graph signatures s.

    A signature has three parts of equal variance. Two are means of random Fourier features (Rahimi and Recht,
    NeurIPS 2007): of the nodes, and of the nodes with their two-hop neighborhoods. The third is the maximum
    of the nodes' random projections. The kernel is evaluated against a sample of the training graphs, the
    landmarks, as in Nyström's method (Williams and Seeger, NeurIPS 2000). It is exact if every training graph
    is a landmark.
    """

    directions: Tensor
    phases: Tensor
    scales: Tensor
    centre: Tensor
    landmarks: Tensor

    def __init__(self, variances: Tensor) -> None:
        """`variances` holds the variance of each node feature, `[num_features]`."""
        super().__init__()
        frequency = FREQUENCY / variances.sum().clamp(min=1e-6).sqrt()
        self.register_buffer(
            "directions", frequency * variances.new_empty(5 * len(variances), NUM_DIRECTIONS).normal_()
        )
        self.register_buffer("phases", variances.new_empty(NUM_DIRECTIONS).uniform_(0, 2 * math.pi))
        for name in ("scales", "centre", "landmarks"):
            self.register_buffer(name, None)

    def compute_signatures(self, batch: Batch) -> Tensor:
        """Return the signatures, `[num_graphs, 3, NUM_DIRECTIONS]`."""
        x = batch.x.dense()
        neighbor_mean = batch.neighbour_mean @ x
        # Neighbor means vary less than nodes, so the concatenation has about twice a node's variance.
        neighborhood = torch.cat([x, neighbor_mean, batch.neighbour_mean @ neighbor_mean], 1) / 2**0.5
        node_basis, neighborhood_basis, max_basis = self.directions.split(
            [x.shape[1], 3 * x.shape[1], x.shape[1]]
        )
        parts = (
            batch.readout @ torch.addmm(self.phases, x, node_basis).cos_(),
            batch.readout @ torch.addmm(self.phases, neighborhood, neighborhood_basis).cos_(),
            max_pool(x @ max_basis, batch),
        )
        return torch.stack(parts, 1)

    def fit(self, signatures: Tensor) -> tuple[Tensor, Tensor]:
        """Fit to the training graphs' signatures. Return Φ and M, where Φ Φᵀ ≈ K and Φ = self(graphs) M."""
        variances, self.centre = torch.var_mean(signatures, 0, correction=0)
        self.scales = (3 * variances.sum(1, keepdim=True) + 1e-6).rsqrt()
        landmark_index = torch.randperm(len(signatures), device=signatures.device)[:MAX_LANDMARKS]
        self.landmarks = self._standardize(signatures[landmark_index])
        similarities = self._compute_similarities(signatures)
        identity = torch.eye(len(landmark_index), device=signatures.device)
        factor = torch.linalg.cholesky(similarities[landmark_index] + JITTER * identity, upper=True)
        whitening = torch.linalg.solve_triangular(factor, identity, upper=True)
        return similarities @ whitening, whitening

    def _standardize(self, signatures: Tensor) -> Tensor:
        return ((signatures - self.centre) * self.scales).flatten(1)

    def _compute_similarities(self, signatures: Tensor) -> Tensor:
        return torch.cdist(self._standardize(signatures), self.landmarks).square_().neg_().exp_()

    def forward(self, batch: Batch) -> Tensor:
        """Return the kernel between each graph and each landmark, `[num_graphs, num_landmarks]`."""
        return self._compute_similarities(self.compute_signatures(batch))
