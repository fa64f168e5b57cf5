"""The embedded digits datasets."""

import torch

from tests.support.datasets import load_test_dataset


def get_summary(dataset):
    return dataset.level, dataset.num_items, dataset.num_classes, dataset.x.shape[1]


def test_read_digits_sizes_and_edges():
    graph_task, node_task = load_test_dataset("digits"), load_test_dataset("digits-knn")
    assert get_summary(graph_task) == ("graph", 1797, 10, 3)
    assert get_summary(node_task) == ("node", 1797, 10, 64)
    source, target = node_task.labels[node_task.edge_index]
    assert (source == target).float().mean() > 0.95
    pixels = load_test_dataset("digits", "srp-paper")
    source, target = (pixels.x[pixels.edge_index, 1:] * 7).round()
    assert ((source - target).abs().amax(1) == 1).all()
    assert torch.equal(*torch.bucketize(pixels.edge_index, pixels.ptr, right=True))
