import random
from collections import Counter
from itertools import pairwise

import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.utils import to_undirected

from references import augmentations as reference
from tests.support.method_cases import create_case, create_node_case
from weakgraph.methods.graph.augmentations import drop_nodes, remove_self_loops, repeat_batch, sample_view


def create_indexed_graph(num_nodes, edges):
    """Return a graph whose feature is the node index, which identifies the nodes of a view."""
    edge_index = to_undirected(torch.tensor(edges, dtype=torch.long).view(-1, 2).T, num_nodes=num_nodes)
    return Data(x=torch.arange(float(num_nodes))[:, None], edge_index=edge_index)


def create_ring(num_nodes):
    return create_indexed_graph(num_nodes, [(node, (node + 1) % num_nodes) for node in range(num_nodes)])


def create_batch(graphs):
    return create_case(graphs).graphs.batch(torch.arange(len(graphs)))


def list_graph_contents(batch):
    """Return each graph's node indices, with −1 for a masked node, and its edges."""
    x = [int(value) if value.is_integer() else -1 for value in batch.x.dense()[:, 0].tolist()]
    row, col, starts = (
        batch.adjacency.row.tolist(),
        batch.adjacency.col.tolist(),
        batch.adjacency.ptr.tolist(),
    )
    return [
        (
            tuple(x[start:end]),
            frozenset((col[e] - start, row[e] - start) for e in range(starts[start], starts[end])),
        )
        for start, end in pairwise(batch.ptr.tolist())
    ]


@pytest.mark.parametrize(
    ("operation", "expected"),
    [
        ("drop-nodes", [(1, 0), (9, 0), (9, 16), (27, None)]),
        ("drop-edges", [(1, 0), (9, 0), (10, 18), (30, 54)]),
        ("mask-features", [(1, 0), (9, 0), (10, 20), (30, 60)]),
        ("subgraph", [(1, 0), (1, 0), (10, 20), (28, 54)]),
        ("one-hop-subgraph", [(1, 0), (1, 0), (3, 4), (3, 4)]),
    ],
)
def test_sample_view_node_and_edge_counts(operation, expected):
    view = list_graph_contents(
        sample_view(
            create_batch(
                [create_indexed_graph(1, []), create_indexed_graph(9, []), create_ring(10), create_ring(30)]
            ),
            [operation],
            0.1,
        )
    )
    for (nodes, edges), (node_count, edge_count) in zip(view, expected, strict=True):
        assert len(nodes) == node_count
        assert edge_count in (len(edges), None)
    masked = [nodes.count(-1) for nodes, _ in view]
    assert masked == ([0, 0, 1, 3] if operation == "mask-features" else [0] * 4)


@pytest.mark.parametrize(
    "operations", [*([name] for name in reference.OPERATIONS), [*reference.OPERATIONS]], ids=str
)
def test_sample_view_matches_reference_distribution(operations):
    random.seed(0)
    # A triangle with a tail, and an isolated node: sampling by node and by edge differ here.
    graph, num_samples = create_indexed_graph(6, [(0, 1), (0, 2), (1, 2), (2, 3), (3, 4), (1, 3)]), 2000
    fraction = 0.1 if operations == ["drop-edges"] else 0.6 if len(operations) == 1 else 0.16
    actual = Counter(
        list_graph_contents(
            sample_view(repeat_batch(create_batch([graph]), num_samples), operations, fraction)
        )
    )
    reference_views = reference.sample_view([graph] * num_samples, operations, fraction)
    expected = Counter(list_graph_contents(create_batch(reference_views.to_data_list())))
    assert len(actual) > 3
    for view in actual | expected:
        assert abs(actual[view] - expected[view]) < 4 * (actual[view] + expected[view]) ** 0.5


def test_sample_view_masks_with_gaussian_noise():
    batch = repeat_batch(create_batch([create_ring(10)]), 2000)
    x = sample_view(batch, ["mask-features"], 0.5).x.dense()
    std, mean = torch.std_mean(x[x != batch.x.dense()])
    assert (mean, std) == pytest.approx((0.5, 0.5), abs=0.02)


@pytest.mark.parametrize("features", [30, 300])
def test_sample_view_masks_a_node_in_one_subgraph_only(features):
    batch = create_node_case(features).graphs.batch(torch.arange(40))
    before, after = batch.x.dense().clone(), sample_view(batch, ["mask-features"], 0.3).x.dense()
    assert torch.equal(batch.x.dense(), before)
    assert torch.equal(batch.owner[(before != after).any(1)].bincount(minlength=40), batch.sizes * 3 // 10)


def test_augmentations_preserve_graphs_at_fraction_zero(case):
    items = torch.arange(12)
    batch = case.graphs.batch(items)
    for view, num_repeats in [
        (repeat_batch(batch, 2), 2),
        (drop_nodes(batch, 0), 1),
        (sample_view(batch, ["drop-nodes", "drop-edges", "mask-features"], 0), 1),
    ]:
        assert torch.equal(view.items, items.repeat(num_repeats))
        assert torch.equal(view.sizes, batch.sizes.repeat(num_repeats))
        assert torch.equal(view.x.dense(), batch.x.dense().repeat(num_repeats, 1))
        assert torch.equal(
            view.adjacency.to_dense(), torch.block_diag(*[batch.adjacency.to_dense()] * num_repeats)
        )


def test_remove_self_loops_keeps_other_edges():
    view = remove_self_loops(create_batch([create_indexed_graph(3, [(0, 0), (0, 1), (2, 2)])]))
    assert list_graph_contents(view) == [((0, 1, 2), {(0, 1), (1, 0)})]
