"""Small random tasks, as weakgraph items and as PyG graphs, and comparisons with reference forms."""

from dataclasses import dataclass

import torch
from torch_geometric.data import Batch, Data
from torch_geometric.utils import to_undirected

from references.encoders import extract_subgraph
from tests.support.gradients import (
    assert_same_gradients,
    compute_gradients,
    flatten_tensors,
    match_parameters,
)
from weakgraph.methods.base.method import METHODS, Task
from weakgraph.methods.encoders.base import build_encoder
from weakgraph.methods.graph.items import GraphItems, Items
from weakgraph.methods.graph.subgraphs import SubgraphItems
from weakgraph.methods.specs import EncoderShape

NUM_CLASSES = 4
GRAPH_ONLY_METHODS = ("gin", "wl-kernel")


@dataclass
class Case:
    graphs: Items
    data: list

    def batches(self, items):
        """Return `items` as a weakgraph batch and as a PyG batch."""
        return self.graphs.batch(items), Batch.from_data_list([self.data[item] for item in items])


def sample_edges(num_nodes, num_edges, directed):
    """Return a random edge index. A directed one has self-loops and duplicates, as real data does."""
    edge_index = torch.randint(num_nodes, (2, num_edges))
    return (
        edge_index
        if directed
        else to_undirected(edge_index[:, edge_index[0] != edge_index[1]], num_nodes=num_nodes)
    )


def create_case(data):
    batch = Batch.from_data_list(data)
    return Case(GraphItems.from_edge_index(batch.x, batch.edge_index, batch.ptr), data)


def create_graph_case(features=5, directed=False):
    """Return 12 graphs, including one with a single node and one without edges."""
    shapes = [(1, 0), (4, 0), *((size, 2 * size) for size in range(3, 13))]
    return create_case(
        [
            Data(x=torch.randn(num_nodes, features), edge_index=sample_edges(num_nodes, num_edges, directed))
            for num_nodes, num_edges in shapes
        ]
    )


def create_node_case(features=30, directed=False):
    """Return a task of 40 nodes. More than 256 features are sparse, like word counts."""
    x = torch.randn(40, features) * (torch.rand(40, features) < (0.05 if features > 256 else 1))
    edge_index = sample_edges(40, 50, directed)
    return Case(
        SubgraphItems.from_edge_index(x, edge_index),
        [extract_subgraph(x, edge_index, node) for node in range(40)],
    )


CASES = {
    "graphs": create_graph_case,
    "directed graphs": lambda: create_graph_case(directed=True),
    "nodes": create_node_case,
    "directed nodes with sparse features": lambda: create_node_case(300, directed=True),
}


@torch.no_grad()
def perturb_parameters(module):
    """Add noise to parameters and running statistics, since an initial zero or one could hide an error."""
    for parameter in module.parameters():
        parameter.add_(0.1 * torch.randn_like(parameter))
    for name, buffer in module.named_buffers():
        if "running" in name:
            buffer.add_(0.3 * torch.rand_like(buffer))
    return module


def create_random_encoder(case, architecture, layers=3):
    """Return an encoder without dropout, whose masks the reference would sample differently."""
    encoder = perturb_parameters(build_encoder(EncoderShape(architecture, case.graphs.features, 8, layers)))
    encoder.dropout_rate = 0.0
    return encoder


def build_method(method_class, task, **params):
    """Return a method that is ready to train, as the harness builds it."""
    method = method_class(task, method_class.Params(**params))
    method.before_training(task)
    return method


def build_test_method(name, case, encoder=None, noise=0.4, **params):
    """Return a method that trains on every item of `case`, and its task."""
    method, items = METHODS[name], torch.arange(len(case.graphs))
    candidates = (torch.rand(len(items), NUM_CLASSES) < noise).to(torch.get_default_dtype())
    candidates[items, items % NUM_CLASSES] = 1
    task = Task(case.graphs, items, candidates, items, encoder, method.prepare(case.graphs, encoder))
    return build_method(method, task, **params), task


def compute_case_gradients(loss, module):
    """Return all gradients as one vector, in the order of the module's parameters."""
    return flatten_tensors(compute_gradients(loss, module).values())


def assert_same_loss(loss, module, reference_loss, reference):
    """Compare the two losses, and the gradient of each parameter."""
    torch.testing.assert_close(loss, reference_loss)
    actual, expected = compute_gradients(loss, module), compute_gradients(reference_loss, reference)
    assert_same_gradients(actual, expected, match_parameters(module, reference))
