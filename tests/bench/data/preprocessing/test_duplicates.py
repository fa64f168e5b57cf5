"""Detection of duplicate graphs."""

from dataclasses import replace

import networkx as nx
import torch
from torch_geometric.data import Data

from tests.support.data.pyg_graphs import create_copies, create_featureless_graphs, sample_originals
from tests.support.datasets import create_source, load_test_dataset, to_source_order
from weakgraph.bench.data.loading import load_dataset


def test_find_duplicates_matches_isomorphism_on_trees():
    trees = list(nx.nonisomorphic_trees(8))
    reordered = [nx.Graph(sorted(tree.edges, reverse=True)) for tree in trees]
    dataset = load_test_dataset(create_featureless_graphs(trees + reordered, [0, 1] * 23))
    first_copy = to_source_order(dataset, dataset.first_copy)
    assert first_copy[:23] == first_copy[23:]
    assert len(set(first_copy)) == 23


def test_find_duplicates_compares_feature_positions():
    path = torch.tensor([[0, 1], [1, 2]])
    graphs = [Data(torch.eye(3)[:, [node]], path, y=node) for node in range(3)]
    assert load_test_dataset(graphs[:2]).first_copy is None
    first, middle, last = to_source_order(dataset := load_test_dataset(graphs), dataset.first_copy)
    assert first == last != middle


def test_build_dataset_fingerprint_changes_only_with_split():
    for graphs, is_equal in (
        (create_copies(), False),
        (create_copies(num_copies=1), True),
        (create_copies(get_label=lambda index: index % 2 if index < 60 else -1), True),
    ):
        builtin = load_dataset(replace(create_source(graphs), is_builtin=True), "strict")
        assert (load_test_dataset(graphs).fingerprint == builtin.fingerprint) == is_equal
        assert (sample_originals(load_test_dataset(graphs)) == sample_originals(builtin)) == is_equal
