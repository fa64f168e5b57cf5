"""A user's PyG objects: containers, attributes and candidate sets."""

from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Batch, Data, HeteroData
from torch_geometric.loader import DataLoader
from torch_geometric.utils import from_networkx

from tests.support.data.pyg_graphs import (
    MASKS,
    PATH,
    Y,
    create_graph,
    create_graphs,
    create_mask,
    plan_dataset,
    sample_sets,
)
from tests.support.data.raw_files import SINGLE_EDGE, create_pairs
from tests.support.datasets import create_source, load_test_dataset, to_source_order
from weakgraph.bench.data.loading import load_dataset, load_preprocessor, load_with_preprocessor
from weakgraph.bench.data.options import DatasetOptions
from weakgraph.bench.data.readers.pyg.reader import read_pyg_objects
from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.bench.tasks.task import sample_task
from weakgraph.bench.utils.errors import InputError

ONE_HOT = torch.eye(3)[Y]


class FileDataset(torch.utils.data.Dataset):
    def __len__(self):
        return 6

    def __getitem__(self, index):
        if index >= 6:
            raise FileNotFoundError(index)
        return create_graphs()[index]


def create_batch_with_late_labels():
    batch = Batch.from_data_list([Data(graph.x, graph.edge_index) for graph in create_graphs()])
    batch.y, batch.num_nodes = Y.new_tensor([0, 1] * 3), len(batch.x)
    return batch


def create_manual_batch():
    batch = Batch.from_data_list(create_graphs())
    order = torch.arange(batch.num_nodes).roll(-2)
    edge_index = order.argsort()[batch.edge_index]
    return Batch(x=batch.x[order], edge_index=edge_index, y=batch.y, batch=batch.batch[order])


def create_networkx_data():
    graph = nx.path_graph(4)
    columns = {"mass": [1.5, 2.5, 3.5, 4.5], "region": [7, 9, 7, 7], "species": ["oak", "elm", "?", "oak"]}
    for name, values in (columns | {"fold": ["train", "val", "", "test"], "age": [1, 2, 3, 4]}).items():
        nx.set_node_attributes(graph, dict(enumerate(values)), name)
    return from_networkx(graph)


def test_read_pyg_list_equals_batch():
    graphs = create_pairs(y=torch.tensor([[5], [3], [-1]]), split=torch.tensor([[0], [2], [-1]]))
    dataset = load_test_dataset(graphs, "srp-paper")
    assert (dataset.level, dataset.class_names) == ("graph", ("3", "5"))
    assert to_source_order(dataset, dataset.labels) == [1, 0, -1]
    assert to_source_order(dataset, dataset.split) == [0, 2, -1]
    assert to_source_order(dataset, dataset.x[::2, 0]) == [2, 3, 4]
    assert dataset.edge_index.T.tolist() == [[0, 1], [2, 3], [4, 5]]
    assert load_test_dataset(Batch.from_data_list(graphs), "srp-paper").fingerprint == dataset.fingerprint
    assert (
        load_with_preprocessor(create_source(graphs[0]), load_preprocessor(create_source(graphs), "strict"))[
            0
        ].num_items
        == 1
    )


def test_read_pyg_candidates_with_optional_ground_truth():
    sets = torch.tensor([[1, 1, 0], [0, 0, 1], [0, 1, 1]])
    without_truth, with_truth = (
        load_test_dataset(create_pairs(candidates=sets)),
        load_test_dataset(create_pairs(candidates=sets, y=[0, 2, 1])),
    )
    assert to_source_order(without_truth, without_truth.candidates.long()) == sets.tolist()
    assert (to_source_order(without_truth, without_truth.labels), without_truth.has_ground_truth) == (
        [-1, 2, -1],
        False,
    )
    assert (to_source_order(with_truth, with_truth.labels), with_truth.has_ground_truth) == ([0, 2, 1], True)


@pytest.mark.parametrize("sets", [ONE_HOT + ONE_HOT.roll(1, 1), ONE_HOT, ONE_HOT.roll(1, 1)])
def test_read_pyg_empty_candidate_row_is_unlabeled(sets):
    sets = sets * create_mask(0, 30)[:, None]
    dataset = load_test_dataset(create_graph(candidates=sets))
    assert sorted(index for part in sample_sets(dataset) for index in part) == [*range(30)]
    assert to_source_order(dataset, sample_task(dataset, TaskSpec()).candidates) == sets.bool().tolist()
    assert to_source_order(dataset, dataset.labels) == Y[:30].tolist() + [-1] * 30


@pytest.mark.parametrize("sets", [ONE_HOT + ONE_HOT.roll(1, 1), ONE_HOT, ONE_HOT.roll(1, 1)])
def test_read_pyg_uses_y_only_for_test_items(sets):
    sets = sets * create_mask(6, 24)[:, None]
    dataset = load_test_dataset(create_graph(candidates=sets, **MASKS))
    assert sample_sets(dataset) == [[*range(6, 18)], [*range(18, 24)], [*range(40, 60)]]
    assert dataset.has_ground_truth
    assert to_source_order(dataset, dataset.labels)[40:] == Y[40:].tolist()
    assert to_source_order(dataset, dataset.trainable_mask) == create_mask(6, 24).tolist()
    unsplit = plan_dataset(create_graph(candidates=sets, **MASKS), split="random")
    assert unsplit.fingerprint == load_test_dataset(create_graph(candidates=sets)).fingerprint


def test_read_pyg_excludes_y_from_training_in_every_split():
    train = torch.stack([create_mask(0, 40), create_mask(20, 60)], 1)
    dataset = load_test_dataset(
        create_graph(candidates=ONE_HOT * create_mask(0, 50)[:, None], train_mask=train, test_mask=~train)
    )
    assert sample_sets(dataset)[2] == [*range(40, 60)]
    train, validation, _ = sample_sets(dataset, seed=1)
    assert sorted(train + validation) == [*range(20, 50)]


@pytest.mark.parametrize(
    "create_container",
    [FileDataset, create_batch_with_late_labels, create_manual_batch, lambda: DataLoader(create_graphs(), 4)],
)
def test_read_pyg_accepts_any_container(create_container):
    assert load_test_dataset(create_container()).fingerprint == load_test_dataset(create_graphs()).fingerprint


@pytest.mark.filterwarnings("ignore:Sparse")
def test_read_pyg_accepts_numpy_edges_and_adjacency():
    adjacency = torch.zeros(60, 60).index_put(tuple(PATH), torch.tensor(1.0))
    for attributes in (
        {"edge_index": PATH.numpy()},
        {"edge_index": None, "adj_t": adjacency.T.contiguous().to_sparse_csr()},
        {"edge_index": None, "adj": adjacency},
    ):
        assert read_pyg_objects(create_graph(**attributes)).edge_index.tolist() == PATH.tolist()


def test_read_pyg_counts_isolated_nodes():
    assert read_pyg_objects(create_graph(x=None, edge_index=PATH[:, :40])).num_nodes == 60


def test_read_pyg_applies_options():
    options = DatasetOptions(
        columns={"label": "species", "split": "fold"},
        feature_columns=("mass", "region"),
        categorical_columns=("region",),
        unlabeled_values=("?",),
    )
    dataset = load_dataset(replace(create_source(create_networkx_data()), options=options), "strict")
    assert to_source_order(dataset, dataset.x[:, 1:]) == [[1, 0], [0, 1], [1, 0], [1, 0]]
    assert (dataset.class_names, to_source_order(dataset, dataset.labels)) == (("elm", "oak"), [1, 0, -1, 1])
    assert to_source_order(dataset, dataset.split) == [0, 1, -1, 2]
    assert "not used: age" in dataset.notes
    ignored = read_pyg_objects(
        create_graph(pos=ONE_HOT, **MASKS), options=DatasetOptions(ignore_columns=("pos", *MASKS))
    )
    assert (ignored.attribute_names, ignored.split, ignored.notes) == (["x0", "x1"], None, [])
    with pytest.raises(InputError, match=r"`feature_columns` names 'mas'.*mass"):
        read_pyg_objects(create_networkx_data(), options=DatasetOptions(feature_columns=("mas",)))


@pytest.mark.parametrize(
    ("y", "unlabeled", "class_names", "labels"),
    [
        ([-1, 1, 1], None, ["-1", "1"], [0, 1, 1]),
        ([-1, 1, np.nan], None, ["-1", "1"], [0, 1, -1]),
        ([-1, 0, 1], None, ["0", "1"], [-1, 0, 1]),
        ([-1, 0, 1], (), ["-1", "0", "1"], [0, 1, 2]),
        ([255, 0, 1], ("255",), ["0", "1"], [-1, 0, 1]),
    ],
)
def test_read_pyg_finds_unlabeled_values(y, unlabeled, class_names, labels):
    raw = read_pyg_objects(create_graphs(3, y=y), options=DatasetOptions(unlabeled_values=unlabeled))
    assert (raw.class_names, raw.labels.tolist()) == (class_names, labels)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([Data(edge_index=PATH[:, :1], y=0), *create_graphs()], "Graph 0 has no x"),
        (create_networkx_data(), "no x.*mass, region.*feature_columns"),
        (create_graphs(3, 3, y=torch.eye(3)), "y has a value per node"),
        (create_graphs(3, 3, candidates=torch.ones(3, 3, 2)), r"candidates has shape \[3, 2\] in graph 0"),
        (create_graphs(3, 3, train_mask=torch.eye(3).bool()), "train_mask has a value per node"),
        ([*create_graphs(), create_graph(edge_index=PATH.T)], r"Graph 6: edge_index has shape \[59, 2\]"),
        ([*create_graphs(), None], "element 6 has type NoneType"),
        (pd.DataFrame({"a": [1]}), "DataFrame"),
        (create_graph(train_mask=create_mask(0, 9), test_mask=create_mask(7, 20)), "overlap in 2 items"),
        (create_graph(val_mask=create_mask(0, 9)), "val_mask needs a train_mask"),
        (create_graph(train_mask=torch.tensor([3, 60])), "index 60"),
        (create_graph(train_mask=create_mask(0, 9)[:50]), r"train_mask has shape \[50\]"),
        (create_graph(candidates=ONE_HOT * 2 - 1), "0 or 1, not -1"),
    ],
)
def test_read_pyg_rejects_invalid_input(data, message):
    with pytest.raises(InputError, match=message):
        read_pyg_objects(data)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (create_pairs(), "neither y nor candidates"),
        (create_pairs(y=[0.5, 1, 2]), "must be integer classes, not 0.5"),
        (create_pairs(y=torch.ones(3, 2)), "one class per item"),
        (create_pairs(y=[0, 1, None]), "Graph 2 has no y"),
        (create_pairs(y=[0, 1, 1], split=[0, 1, 3]), "split must be 0"),
        (create_pairs(y=[0, 1, 1])[0], "one row per node"),
        (Data(torch.ones(2, 1), SINGLE_EDGE + 1, y=torch.arange(2)), "node that graph 0 does not have"),
        (Data(torch.ones(2, 1), y=torch.arange(2)), "needs an edge_index"),
        (HeteroData(), "not HeteroData"),
        ([], "PyG Data"),
    ],
)
def test_load_dataset_rejects_invalid_objects(data, message):
    with pytest.raises(InputError, match=message):
        load_test_dataset(data)
