import pytest
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.utils import k_hop_subgraph

from weakgraph.methods.graph.augmentations import remove_self_loops, repeat_batch, sample_view
from weakgraph.methods.graph.subgraphs import SeedNodeItems
from weakgraph.methods.graph.whole_graph import use_whole_graph
from weakgraph.methods.standalone import from_pyg

SEEDS = range(6)


def sample_graph(num_nodes, num_edges, is_symmetric, first_id=0):
    """Return a multigraph with self-loops. `x` and each directed edge's data identify them."""
    edge_index = torch.randint(num_nodes, (2, num_edges))
    if is_symmetric:
        edge_index = torch.cat([edge_index, edge_index.flip(0)], 1)
    return Data(
        x=torch.arange(first_id, first_id + num_nodes).float()[:, None],
        edge_index=edge_index,
        edge_attr=torch.rand(edge_index.shape[1], 3).float(),
        edge_weight=torch.rand(edge_index.shape[1]).float(),
    )


def sample_graphs(seed):
    torch.manual_seed(seed)
    return [sample_graph(1 + index, 3 * index, seed % 2, 100 * index) for index in range(8)]


def list_edges(data):
    """Return (source's id, target's id, features, weight) of each edge, sorted."""
    endpoints = data.x[:, 0][data.edge_index].T
    return sorted(torch.cat([endpoints, data.edge_attr, data.edge_weight[:, None]], 1).tolist())


@pytest.mark.parametrize("seed", SEEDS)
def test_graph_items_batches_equal_pyg_batches(seed):
    graphs = sample_graphs(seed)
    items, index = from_pyg(graphs), torch.randperm(8)[:5]
    expected = list_edges(Batch.from_data_list([graphs[i] for i in index]))
    assert items.num_edge_features == 3
    assert list_edges(items.batch(index).to_pyg()) == expected
    assert list_edges(items.cache_items(torch.randperm(8)).batch(index).to_pyg()) == expected
    assert sorted(edge for chunk in items.chunks(index, 6) for edge in list_edges(chunk.to_pyg())) == expected
    assert list(map(list_edges, items.to_pyg())) == list(map(list_edges, graphs))


@pytest.mark.parametrize("seed", SEEDS)
def test_node_items_batches_equal_pyg_subgraphs(seed):
    torch.manual_seed(seed)
    graph = sample_graph(20, 40, seed % 2)
    items, index = from_pyg(graph), torch.randperm(20)[:6]
    subgraphs = [graph.subgraph(k_hop_subgraph(int(i), 2, graph.edge_index, num_nodes=20)[0]) for i in index]
    expected = list_edges(Batch.from_data_list(subgraphs))
    seed_items = SeedNodeItems(items.x, items.adjacency, 2, edge_data=items.edge_data)
    receptive_field = graph.subgraph(k_hop_subgraph(index, 2, graph.edge_index, num_nodes=20)[0])
    for batches, edges in [
        ([items.batch(index)], expected),
        ([items.cache_items(torch.randperm(20)).batch(index)], expected),
        (list(items.chunks(index, 15)), expected),
        ([seed_items.batch(index)], list_edges(receptive_field)),
        ([use_whole_graph(items).batch(index)], list_edges(graph)),
    ]:
        converted = [batch.to_pyg() for batch in batches]
        assert sorted(edge for data in converted for edge in list_edges(data)) == edges
        assert torch.cat([data.x[data.root_n_id, 0] for data in converted]).tolist() == index.tolist()
    assert list_edges(items.to_pyg()) == list_edges(graph)


@pytest.mark.parametrize("seed", SEEDS)
def test_augmentations_keep_the_data_of_the_remaining_edges(seed):
    batch = from_pyg(sample_graphs(seed)).batch(torch.randperm(8))
    data, node_mask = batch.to_pyg(), torch.rand(batch.num_nodes) < 0.7
    edges = list_edges(data)
    graph = Data(data.x, data.edge_index, data.edge_attr, edge_weight=data.edge_weight)
    assert list_edges(batch.select_subgraph(node_mask).to_pyg()) == list_edges(graph.subgraph(node_mask))
    assert list_edges(remove_self_loops(batch).to_pyg()) == [edge for edge in edges if edge[0] != edge[1]]
    assert list_edges(repeat_batch(batch, 3).to_pyg()) == sorted(3 * edges)
    view = sample_view(batch, ["drop-nodes", "drop-edges", "subgraph", "one-hop-subgraph"], 0.3)
    assert set() < set(map(tuple, list_edges(view.to_pyg()))) < set(map(tuple, edges))


def test_to_pyg_returns_none_without_edge_data():
    items = from_pyg([Data(graph.x, graph.edge_index) for graph in sample_graphs(0)])
    data = items.batch(torch.arange(3)).to_pyg()
    assert (data.edge_attr, data.edge_weight, items.edge_attr, items.num_edge_features) == (
        None,
        None,
        None,
        0,
    )


def test_to_pyg_does_not_alias_the_edge_data():
    items, index = use_whole_graph(from_pyg(sample_graphs(0)[5])), torch.arange(2)
    expected = list_edges(items.batch(index).to_pyg())
    items.batch(index).to_pyg().edge_attr.zero_()
    items.to_pyg().edge_weight.zero_()
    assert list_edges(items.batch(index).to_pyg()) == expected
