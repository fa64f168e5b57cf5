"""PyG graphs with masks and with duplicates."""

from zipfile import ZipFile

import torch
from torch_geometric.data import Data
from torch_geometric.datasets import TUDataset
from torch_geometric.utils import from_networkx

from tests.support.datasets import load_test_dataset
from weakgraph.bench.data.download import fetch_file
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.schemas.records import TaskSpec
from weakgraph.bench.tasks.task import sample_task


def get_download(name, mirror_path):
    """Return a cached download of the dataset."""
    load_test_dataset(name)
    return fetch_file(mirror_path, "", None)


def load_pyg_tu(name, directory):
    with ZipFile(get_download(name, f"tu/{name}.zip")) as archive:
        archive.extractall(directory / name)
    (directory / name / name).rename(directory / name / "raw")
    return TUDataset(str(directory), name, use_node_attr=True)


def create_copies(num_distinct=60, num_copies=3, get_label=lambda index: index % 2):
    """Graph i is a copy of graph i % distinct, with its nodes permuted."""
    generator = torch.Generator().manual_seed(0)
    features = torch.randn(num_distinct, 5, 2, generator=generator)
    path = torch.tensor([[0, 1, 2, 3], [1, 2, 3, 4]])
    orders = [torch.randperm(5, generator=generator) for _ in range(num_distinct * num_copies)]
    return [
        Data(features[index % num_distinct][order], order.argsort()[path], y=get_label(index))
        for index, order in enumerate(orders)
    ]


def create_featureless_graphs(graphs, labels):
    return [from_networkx(graph).update({"y": label}) for graph, label in zip(graphs, labels, strict=True)]


def sample_originals(dataset, num_distinct=60, **task):
    sampled = sample_task(dataset, TaskSpec(**task))
    return [
        (dataset.origin[items] % num_distinct).tolist()
        for items in (sampled.train, sampled.validation, sampled.test)
    ]


NODE_INDICES = torch.arange(60)
Y = NODE_INDICES % 3
PATH = torch.stack([NODE_INDICES[:-1], NODE_INDICES[1:]])


def create_graph(**attributes):
    x = torch.randn(60, 2, generator=torch.Generator().manual_seed(0))
    return Data(**{"x": x, "edge_index": PATH, "y": Y} | attributes)


def create_graphs(count=6, size=None, **attributes):
    graphs = []
    for index in range(count):
        num_nodes = size or 2 + index % 3
        x, extra = torch.full((num_nodes, 1), index + 0.5), {k: v[index] for k, v in attributes.items()}
        graphs.append(Data(**{"x": x, "edge_index": PATH[:, : num_nodes - 1], "y": index % 2} | extra))
    return graphs


def create_mask(start, stop):
    return (start <= NODE_INDICES) & (stop > NODE_INDICES)


def sample_sets(dataset, **task):
    """Return the training, validation and test sets as sorted indices into the source."""
    sampled = sample_task(dataset, TaskSpec(**task))
    return [
        sorted(dataset.origin[items].tolist()) for items in (sampled.train, sampled.validation, sampled.test)
    ]


def plan_dataset(data, **sweep):
    return create_plan({"datasets": [data], "methods": "cc", "seeds": 1} | sweep).cells[0].inputs.dataset


MASKS = {"train_mask": create_mask(0, 18), "val_mask": create_mask(18, 30), "test_mask": create_mask(40, 60)}
