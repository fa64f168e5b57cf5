import torch

from weakgraph.methods.graph.items import build_adjacency
from weakgraph.methods.graph.receptive_field import extract_receptive_field


def test_extract_receptive_field_follows_incoming_edges_only():
    path = build_adjacency(torch.stack([torch.arange(5), torch.arange(1, 6)]), 6)
    field = extract_receptive_field(path, torch.tensor([4, 3, 4]), num_layers=2)
    assert field.nodes.tolist() == [3, 4, 2, 1]
    assert field.output_index.tolist() == [1, 0, 1]
    assert [adjacency.to_dense().tolist() for adjacency in field.adjacencies] == [
        [[0, 0, 1, 0], [1, 0, 0, 0], [0, 0, 0, 1]],
        [[0, 0, 1], [1, 0, 0]],
    ]
