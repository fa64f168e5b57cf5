"""Two datasets that need no download, derived from scikit-learn's 8 × 8 handwritten digits."""

import numpy as np
import torch
from sklearn.datasets import load_digits

from weakgraph.bench.data.raw_graphs import RawGraphs
from weakgraph.bench.data.readers.encoding import from_arrays
from weakgraph.methods.ops.csr import counts_to_ptr

NUM_NEIGHBORS = 6
MAX_INTENSITY = 16


def read_digits() -> RawGraphs:
    """Return a graph per image: its nonzero pixels, 8-connected, with features (intensity, row, column)."""
    images, labels = load_digits(return_X_y=True)
    is_node = images > 0
    coordinates = np.stack(np.divmod(np.arange(64), 8), 1)
    source, target = np.nonzero(np.abs(coordinates[:, None] - coordinates).max(2) == 1)
    node_index = is_node.cumsum().reshape(is_node.shape) - 1
    image, pair = np.nonzero(is_node[:, source] & is_node[:, target])
    edge_index = np.stack([node_index[image, source[pair]], node_index[image, target[pair]]])
    x = np.column_stack([images[is_node] / MAX_INTENSITY, coordinates[np.nonzero(is_node)[1]] / 7])
    return from_arrays(x, edge_index, labels, counts_to_ptr(torch.from_numpy(is_node.sum(1))))


def read_digits_knn() -> RawGraphs:
    """Return the symmetrized k-nearest-neighbor graph of the images."""
    images, labels = load_digits(return_X_y=True)
    # Integer distances and a stable sort break ties identically on every machine.
    distances = (images**2).sum(1) - 2 * images @ images.T
    np.fill_diagonal(distances, np.inf)
    adjacency = np.zeros(distances.shape, dtype=bool)
    np.put_along_axis(adjacency, distances.argsort(1, kind="stable")[:, :NUM_NEIGHBORS], True, 1)
    return from_arrays(images / MAX_INTENSITY, np.stack(np.nonzero(adjacency | adjacency.T)), labels)
