from dataclasses import replace

import pytest
import torch
from torch_geometric.utils import to_undirected

from tests.support.method_cases import create_node_case, sample_edges
from weakgraph.methods.graph import subgraphs
from weakgraph.methods.graph.subgraphs import SubgraphItems


def list_item_contents(batches):
    """Return each item's features and adjacency, independent of batching."""
    return [
        (batch.x.dense()[start:end].tolist(), batch.adjacency.to_dense()[start:end, start:end].tolist())
        for batch in batches
        for start, end in zip(batch.ptr, batch.ptr[1:], strict=False)
    ]


@pytest.mark.parametrize("max_nodes", [None, 5])
@pytest.mark.parametrize("max_cached_edges", [10, 10_000])
def test_subgraph_items_are_independent_of_batching(monkeypatch, max_nodes, max_cached_edges):
    graphs, items = replace(create_node_case().graphs, max_nodes=max_nodes), torch.randperm(40)[:25]
    expected = list_item_contents(graphs.batch(item) for item in items.split(1))
    monkeypatch.setattr(subgraphs, "MAX_EXPANDED_EDGES", 100)
    monkeypatch.setattr(subgraphs, "MAX_CACHED_EDGES", max_cached_edges)
    chunks = list(graphs.chunks(items))
    assert len(chunks) > 1
    assert torch.equal(torch.cat([chunk.items for chunk in chunks]), items)
    assert (
        list_item_contents(chunks) == list_item_contents([graphs.cache_items(items).batch(items)]) == expected
    )


def test_subgraph_items_prioritize_center_and_neighbors():
    edge_index = sample_edges(200, 1000, directed=False)
    graphs = SubgraphItems.from_edge_index(torch.arange(200.0)[:, None], edge_index, max_nodes=12)
    batch = graphs.batch(torch.arange(200))
    assert batch.sizes.max() == 12
    for center, nodes in enumerate(batch.x.dense().flatten().split(batch.sizes.tolist())):
        sampled, neighborhood = (
            set(nodes.tolist()),
            {center, *edge_index[0, edge_index[1] == center].tolist()},
        )
        assert center in sampled
        assert sampled <= neighborhood or neighborhood <= sampled
    # Sampling is not biased by node index.
    assert 90 < batch.x.dense().mean() < 110


def test_subgraph_items_sample_hub_neighbors_uniformly():
    leaves = torch.arange(1, 300)
    ring = torch.stack([leaves, leaves % 299 + 1])
    edge_index = to_undirected(torch.cat([torch.stack([leaves * 0, leaves]), ring], 1))
    graphs = SubgraphItems.from_edge_index(torch.arange(300.0)[:, None], edge_index, max_nodes=20)
    batch, dense_adjacency = graphs.batch(torch.arange(300)), graphs.adjacency.to_dense()
    nodes = batch.x.dense().flatten().long()
    assert (batch.sizes == 20).all()
    for center, (members, edges) in enumerate(list_item_contents([graphs.batch(torch.arange(6))])):
        members = torch.tensor(members).flatten().long()
        assert {0, center} <= set(members.tolist())
        assert dense_adjacency[members][:, members].tolist() == edges
    assert 5 <= nodes.bincount()[1:].min() <= nodes.bincount()[1:].max() <= 45
