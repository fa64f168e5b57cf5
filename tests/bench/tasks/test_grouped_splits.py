"""Splits that keep duplicate graphs together."""

from itertools import combinations

import networkx as nx
import pytest

from tests.support.data.pyg_graphs import create_copies, create_featureless_graphs, sample_originals
from tests.support.datasets import load_test_dataset
from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.bench.tasks.task import check_task


def count_overlap(sets):
    return sum(len(set(first) & set(second)) for first, second in combinations(sets, 2))


@pytest.mark.parametrize(
    ("task", "sizes"),
    [
        ({}, [126, 18, 36]),
        ({"shots": 5}, [10, 10, 36]),
        ({"protocol": "srp-paper", "shots": 5}, [10, 0, 72]),
        ({"protocol": "prism-paper"}, [144, 6, 30]),
    ],
)
def test_sample_task_keeps_copies_together(task, sizes):
    dataset = load_test_dataset(create_copies(), task.get("protocol", "strict"))
    for seed in range(3):
        sets = sample_originals(dataset, seed=seed, **task)
        assert (count_overlap(sets), [len(items) for items in sets]) == (0, sizes)
        assert len(set(sets[0])) == (10 if "shots" in task else sizes[0] // 3)
    assert "data: duplicate graphs, kept on one side of each split: 120 of 180." in check_task(
        dataset, TaskSpec(**task)
    )


@pytest.mark.parametrize("shots", [3, "all"])
def test_sample_task_groups_copies_with_different_labels(shots):
    dataset = load_test_dataset(create_copies(get_label=lambda index: index % 7 % 3))
    sets = sample_originals(dataset, shots=shots)
    assert count_overlap(sets) == 0
    assert len(sets[2]) == pytest.approx(36, abs=3)
    assert sets[2] == sample_originals(dataset)[2]


def test_sample_task_does_not_group_frequent_graphs():
    shapes = [nx.path_graph(4), nx.path_graph(5), nx.cycle_graph(4), nx.cycle_graph(5)]
    dataset = load_test_dataset(create_featureless_graphs(shapes * 25, [0, 0, 1, 1] * 25))
    assert [len(items) for items in sample_originals(dataset)] == [70, 10, 20]
    assert check_task(dataset, TaskSpec())[-1].endswith("may fall on both sides of a split: 96 of 100.")


def test_check_task_reports_copies_across_predefined_split():
    graphs = [graph.update({"split": 0 if index < 170 else 2}) for index, graph in enumerate(create_copies())]
    sets = sample_originals(dataset := load_test_dataset(graphs))
    assert (count_overlap(sets[:2]), sorted(sets[2])) == (0, [*range(50, 60)])
    assert check_task(dataset, TaskSpec())[-1].endswith("training or validation graph in its split: 10.")
    assert load_test_dataset(graphs, "srp-paper").groups is None
    graphs[0].split = 1
    assert load_test_dataset(graphs).groups is None


def test_check_task_reports_builtin_duplicates(mirror):
    assert check_task(load_test_dataset("MUTAG"), TaskSpec()) == [
        "MUTAG: duplicate graphs, which may fall on both sides of a split: 13 of 188."
    ]
