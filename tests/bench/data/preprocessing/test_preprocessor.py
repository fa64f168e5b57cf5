"""The protocols' feature and edge rules, and the item order."""

import torch
from torch_geometric.data import Data

from tests.support.datasets import load_test_dataset, to_source_order

EDGE_INDEX = torch.tensor([[0, 0, 1, 2, 3], [1, 1, 0, 3, 3]])


def create_graph(x=None, num_nodes=8, edge_index=EDGE_INDEX):
    return Data(x=x, edge_index=edge_index, y=torch.arange(num_nodes) % 2, num_nodes=num_nodes)


def list_edges(dataset):
    return sorted(dataset.origin[dataset.edge_index].T.tolist())


def test_fit_features_standardizes_nonbinary_columns():
    x = torch.tensor([[0, 1, 0, 0, 1, 1, 0, 1], [0, 0, 0, 0, 0, 0, 0, 800], [3] * 8]).T.float()
    dataset = load_test_dataset(create_graph(x))
    actual = dataset.x[dataset.origin.argsort()]
    assert torch.equal(actual[:, 0], x[:, 0])
    torch.testing.assert_close(actual[:, 1], (x[:, 1] - 100) / x[:, 1].std())
    assert not actual[:, 2].any()


def test_fit_features_preserves_word_counts():
    counts = torch.eye(8).repeat(1, 10) * 3
    dataset = load_test_dataset(create_graph(counts))
    assert to_source_order(dataset, dataset.x) == counts.tolist()
    torch.testing.assert_close(load_test_dataset(create_graph(-counts)).x.std(0), torch.ones(80))


def test_fit_features_falls_back_to_clamped_degrees():
    star = load_test_dataset(
        create_graph(num_nodes=100, edge_index=torch.stack([torch.zeros(99).long(), torch.arange(1, 100)]))
    )
    assert to_source_order(star, star.x.argmax(1)) == [64] + [1] * 99
    assert "there are no features, so each node's degree is used" in star.notes


def test_fit_features_under_each_protocol(mirror):
    strict, published = load_test_dataset("ENZYMES"), load_test_dataset("ENZYMES", features="srp-paper")
    torch.testing.assert_close(strict.x[:, :18].std(0), torch.ones(18))
    assert torch.equal(strict.x[:, 18:], published.x)
    assert torch.equal(strict.labels, published.labels)
    assert strict.fingerprint != published.fingerprint
    torch.testing.assert_close(load_test_dataset("Letter-high", "prism-paper").x.std(0), torch.ones(2))


def test_transform_edges_under_each_protocol():
    strict = load_test_dataset(create_graph())
    assert list_edges(strict) == [[0, 1], [1, 0], [2, 3], [3, 2]]
    assert strict.notes[:3] == (
        "one-way edges made two-way: 1",
        "repeated edges merged: 1",
        "self-loops removed: 1",
    )
    assert list_edges(load_test_dataset(create_graph(), "srp-paper")) == EDGE_INDEX.T.tolist()
    loops = [[node, node] for node in range(8)]
    assert list_edges(load_test_dataset(create_graph(), "prism-paper")) == sorted(
        EDGE_INDEX.T.tolist()[:4] + loops
    )


def test_build_dataset_order_ignores_labels_and_name():
    data = create_graph(num_nodes=200)
    data.y = data.y.sort().values
    first = load_test_dataset({"name": "a", "data": data})
    assert first.labels.diff().count_nonzero() > 60
    assert load_test_dataset({"name": "b", "data": data}).fingerprint == first.fingerprint
    data.y = data.y.flip(0)
    second = load_test_dataset(data)
    assert torch.equal(first.origin, second.origin)
    assert first.fingerprint != second.fingerprint
