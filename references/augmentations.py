"""DEER's augmentations, one graph at a time."""

import random

import torch
from torch_geometric.data import Batch, Data


def sample_indices(size, fraction):
    return torch.randperm(size)[: int(fraction * size)]


def drop_nodes(graph, fraction):
    node_mask = torch.ones(graph.num_nodes, dtype=torch.bool)
    node_mask[sample_indices(graph.num_nodes, fraction)] = False
    return graph.subgraph(node_mask)


def drop_edges(graph, fraction):
    edge_mask = torch.ones(graph.num_edges, dtype=torch.bool)
    edge_mask[sample_indices(graph.num_edges, fraction)] = False
    return Data(x=graph.x, edge_index=graph.edge_index[:, edge_mask])


def mask_features(graph, fraction):
    x, masked = graph.x.clone(), sample_indices(graph.num_nodes, fraction)
    x[masked] = 0.5 + 0.5 * torch.randn(len(masked), x.shape[1])
    return Data(x=x, edge_index=graph.edge_index)


def sample_subgraph(graph, fraction, is_growing=True):
    neighbors = [[] for _ in range(graph.num_nodes)]
    for source, target in graph.edge_index.T.tolist():
        neighbors[target].append(source)
    start = random.randrange(graph.num_nodes)
    visited, frontier = {start}, neighbors[start]
    for _ in range(graph.num_nodes):
        choices = sorted(set(frontier) - visited) if is_growing else frontier
        if not choices or len(visited) > int((1 - fraction) * graph.num_nodes):
            break
        node = random.choice(choices)
        visited.add(node)
        if is_growing:
            frontier = choices + neighbors[node]
    return graph.subgraph(torch.tensor(sorted(visited)))


OPERATIONS = {
    "drop-nodes": drop_nodes,
    "drop-edges": drop_edges,
    "mask-features": mask_features,
    "subgraph": sample_subgraph,
    "one-hop-subgraph": lambda graph, fraction: sample_subgraph(graph, fraction, is_growing=False),
}


def sample_view(graphs, operations, fraction):
    return Batch.from_data_list([OPERATIONS[random.choice(operations)](graph, fraction) for graph in graphs])
