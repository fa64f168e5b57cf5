"""`label-propagation` and `poisson`."""

import pytest
import torch
from torch_geometric.data import Data

from references import propagation as reference
from tests.support.method_cases import NUM_CLASSES, sample_edges
from weakgraph import bench
from weakgraph.methods import METHODS, make_method
from weakgraph.methods.base.method import create_task
from weakgraph.methods.graph.subgraphs import SubgraphItems
from weakgraph.methods.specs import Outline

NAMES = ("label-propagation", "poisson")


def compute_logits(name, data, train, candidates, **params):
    graphs = SubgraphItems.from_edge_index(data.x, data.edge_index)
    method = make_method(name, graphs, train, candidates, **params)
    assert list(method.fit(create_task(type(method), graphs, train, candidates))) == [None]
    assert not list(method.parameters())
    return method.predict(method.batches(graphs).batch(torch.arange(data.num_nodes)))


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("name", "params"), [(NAMES[0], {"teleport": 0.3}), (NAMES[1], {})])
def test_fit_matches_reference(name, params, directed):
    data, train = Data(torch.randn(40, 1), sample_edges(40, 120, directed)), torch.arange(3, 15)
    candidates = (torch.eye(NUM_CLASSES)[train % NUM_CLASSES] + (torch.rand(12, NUM_CLASSES) < 0.3)).sign()
    actual = compute_logits(name, data, train, candidates, steps=7, **params)
    y = reference.build_label_matrix(40, train, candidates)
    arguments = reference.get_undirected_edges(data), y, train, METHODS[name].Params(steps=7, **params)
    if name == "poisson":
        torch.testing.assert_close(actual, reference.solve_poisson(*arguments))
    else:
        scores = reference.propagate_labels(*arguments)
        torch.testing.assert_close(actual.exp(), scores / scores.sum(1, keepdim=True))


@pytest.mark.parametrize("name", NAMES)
def test_fit_ignores_self_loops_and_duplicates_of_a_symmetric_graph(name):
    edges, x = torch.tensor([[0, 1, 1, 2], [1, 0, 2, 1]]), torch.ones(3, 1)
    redundant_edges = torch.cat([edges, torch.tensor([[0, 1, 2], [1, 0, 2]])], 1)
    actual, expected = (
        compute_logits(name, Data(x, edge_index), torch.tensor([0, 2]), torch.eye(2))
        for edge_index in (redundant_edges, edges)
    )
    torch.testing.assert_close(actual, expected)


@pytest.mark.parametrize("name", NAMES)
def test_predict_is_uniform_on_unreached_nodes(name):
    # Node 2 is labeled and isolated, nodes 3 and 4 form an unlabeled component, and node 5 is isolated.
    data = Data(torch.ones(6, 1), torch.tensor([[0, 1, 3, 4], [1, 0, 4, 3]]))
    logits = compute_logits(name, data, torch.tensor([0, 2]), torch.eye(3)[1:])
    assert logits.argmax(1).tolist() == [1, 1, 2, 0, 0, 0]
    torch.testing.assert_close(logits[3:].softmax(1), torch.full((3, 3), 1 / 3))


@pytest.mark.parametrize("name", [*NAMES, "grand"])
def test_refusal_rejects_graph_tasks(name):
    method = METHODS[name]
    assert "node tasks only" in method.refusal(Outline("graph", 4, 3, False), method.Params())
    assert method.refusal(Outline("node", 4, 3, False), method.Params()) is None


@pytest.mark.parametrize(
    ("dataset", "expected"),
    [("Cora", [0.713, 0.710]), ("CiteSeer", [0.499, 0.511]), ("PubMed", [0.712, 0.733])],
)
def test_fit_reaches_known_accuracy_on_public_split(mirror, dataset, expected):
    torch.set_default_dtype(torch.float32)
    assert [bench.fit(dataset, name, split="public").record.accuracy for name in NAMES] == expected
