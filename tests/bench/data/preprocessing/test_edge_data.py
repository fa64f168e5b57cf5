from collections import defaultdict

import pytest
import torch

from weakgraph.bench.data.preprocessing.edge_data import align_edge_values
from weakgraph.bench.data.preprocessing.edges import transform_edges


def compute_expected(edges, values, num_nodes, rule):
    """Return sorted (source, target, value) triples."""
    listed = [(*edge, value) for edge, value in zip(edges.T.tolist(), values, strict=True)]
    copies = defaultdict(list)
    for source, target, value in listed:
        copies[source, target].append(value)
    means = {edge: sum(group) / len(group) for edge, group in copies.items()}
    if rule == "as-given":
        return sorted(listed)
    if rule == "self-loops":
        loops = [(node, node, means.get((node, node), -1)) for node in range(num_nodes)]
        return sorted(loops + [edge for edge in listed if edge[0] != edge[1]])
    both = {(target, source): value for (source, target), value in means.items()} | means
    return sorted((*edge, value) for edge, value in both.items() if edge[0] != edge[1])


@pytest.mark.parametrize("rule", ["as-given", "self-loops", "undirected-simple"])
@pytest.mark.parametrize("num_edges", [0, 1, 10, 60])
def test_align_edge_values_matches_a_dictionary_implementation(rule, num_edges):
    generator = torch.Generator().manual_seed(num_edges)
    edges = torch.randint(7, (2, num_edges), generator=generator)
    # Multiples of 60 have an exact mean.
    values = 60.0 * torch.randint(100, (num_edges, 1), generator=generator)
    edge_index = transform_edges(edges, 7, rule)
    aligned, _ = align_edge_values(values, edges, edge_index, 7, rule, -1)
    actual = sorted(zip(*edge_index.tolist(), aligned[:, 0].tolist(), strict=True))
    assert actual == compute_expected(edges, values[:, 0].tolist(), 7, rule)


def test_align_edge_values_counts_only_disagreements():
    edges = torch.tensor([[0, 0, 0, 1, 1, 2, 3, 3], [1, 1, 1, 2, 2, 3, 2, 4]])
    values = torch.tensor([0.1, 0.1, 0.1, 1, 2, 3, 4, 5], dtype=torch.float32)[:, None]
    rule = "undirected-simple"
    aligned, counts = align_edge_values(values, edges, transform_edges(edges, 5, rule), 5, rule, 1)
    assert aligned[:, 0].tolist() == [float(values[0])] * 2 + [1.5, 1.5, 3, 4, 5, 5]
    assert list(counts.values()) == [1, 1]
