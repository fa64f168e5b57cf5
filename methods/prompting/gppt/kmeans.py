"""k-means in torch, on the points' device and with torch's global generator."""

import torch
from torch import Tensor

MAX_ITERATIONS = 100


def initialize_centroids(points: Tensor, num_clusters: int) -> Tensor:
    """Sample centroids as in k-means++. They repeat if there are too few distinct points."""
    centroids, min_distances = [], points.new_ones(len(points))
    for _ in range(num_clusters):
        centroids.append(points[int(torch.multinomial(min_distances.cpu() + 1e-30, 1))])
        squared_distances = (points - centroids[-1]).square().sum(1)
        min_distances = squared_distances if len(centroids) == 1 else min_distances.minimum(squared_distances)
    return torch.stack(centroids)


def fit_kmeans(points: Tensor, centroids: Tensor) -> Tensor:
    """Run Lloyd's algorithm from `centroids`. The centroid of an empty cluster does not move."""
    for _ in range(MAX_ITERATIONS):
        assignment = torch.addmm(centroids.square().sum(1), points, centroids.T, alpha=-2).argmin(1)
        counts = assignment.bincount(minlength=len(centroids))[:, None]
        sums = torch.zeros_like(centroids).index_add_(0, assignment, points)
        centroids, previous = torch.where(counts > 0, sums / counts, centroids), centroids
        if torch.allclose(centroids, previous):
            break
    return centroids
