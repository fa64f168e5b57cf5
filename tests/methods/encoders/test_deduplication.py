"""Node deduplication and cached items change no result."""

from dataclasses import replace

import pytest
import torch
from torch_geometric.data import Data

from tests.support.method_cases import (
    build_test_method,
    compute_case_gradients,
    create_case,
    create_node_case,
    create_random_encoder,
    perturb_parameters,
    sample_edges,
)
from weakgraph.methods.encoders.hooks import Prompt
from weakgraph.methods.graph.deduplication import deduplicate_by_layer
from weakgraph.methods.graph.subgraphs import SeedNodeItems
from weakgraph.methods.ops.lazy_features import LowRank, Rows

PROMPTS = ["srp", "gpf", "gpf-plus", "edgeprompt", "edgeprompt-plus", "graphlora", "fine-tune"]
ARCHITECTURES = ["gcn", "gin", "sage", "gat"]


def create_molecule_case(directed=False):
    """Return small graphs with two node types, so that many neighborhoods are equal or nearly equal."""
    sizes = [2, 3, 4, 5] * 25
    return create_case(
        [
            Data(x=torch.eye(2)[torch.randint(2, (n,))], edge_index=sample_edges(n, n - 1, directed))
            for n in sizes
        ]
    )


TASKS = {
    "molecules": create_molecule_case,
    "directed molecules": lambda: create_molecule_case(True),
    "subgraphs": create_node_case,
}


def create_plain_and_reused_batches(graphs):
    plain, reused = (graphs.batch(torch.arange(len(graphs))) for _ in range(2))
    reused.is_reused = True
    return plain, reused


@pytest.mark.parametrize("architecture", ARCHITECTURES)
@pytest.mark.parametrize("name", PROMPTS)
@pytest.mark.parametrize("task", TASKS)
def test_deduplication_preserves_predictions(task, name, architecture):
    case = TASKS[task]()
    encoder = create_random_encoder(case, architecture)
    method = perturb_parameters(
        build_test_method(name, case, encoder if name == "fine-tune" else encoder.freeze())[0]
    ).eval()
    plain, reused = create_plain_and_reused_batches(case.graphs)
    assert deduplicate_by_layer(reused, 1, encoder.locality == "neighbors-and-degrees")
    with torch.no_grad():
        for _ in range(2):
            torch.testing.assert_close(method.predict(reused), method.predict(plain))


def test_deduplication_distinguishes_global_degrees():
    case = create_node_case()
    graphs = SeedNodeItems(torch.ones_like(case.graphs.x), case.graphs.adjacency, num_hops=3)
    method = perturb_parameters(
        build_test_method("srp", case, create_random_encoder(case, "gin").freeze())[0]
    ).eval()
    plain, reused = (graphs.batch(torch.arange(3)) for _ in range(2))
    reused.is_reused = True
    with torch.no_grad():
        torch.testing.assert_close(method.predict(reused), method.predict(plain))


def test_deduplication_is_disabled_for_a_nonlocal_prompt():
    class GraphSizePrompt(Prompt):
        def output(self, layer, h, batch):
            return LowRank(Rows(batch.sizes[batch.owner, None].double()), (torch.ones(1, 8),))

    case = create_molecule_case()
    encoder = create_random_encoder(case, "gcn").freeze().eval()
    plain, reused = create_plain_and_reused_batches(case.graphs)
    torch.testing.assert_close(encoder(reused, GraphSizePrompt()), encoder(plain, GraphSizePrompt()))


def test_encoder_calls_a_hook_assigned_to_a_prompt_instance():
    case, prompt, layers = create_molecule_case(), Prompt(), []
    prompt.messages = lambda layer, h, edges: layers.append(layer)
    encoder = create_random_encoder(case, "gcn").freeze()
    encoder(create_plain_and_reused_batches(case.graphs)[0], prompt)
    assert layers == list(range(len(encoder.layers)))


@pytest.mark.parametrize("architecture", [*ARCHITECTURES, "gps"])
@pytest.mark.parametrize("name", PROMPTS[:-1])
def test_cache_items_preserves_loss_and_gradients(case, name, architecture):
    method, task = build_test_method(name, case, create_random_encoder(case, architecture).freeze())
    perturb_parameters(method.prompt)
    cached = case.graphs.cache_items(torch.tensor([9, 7, 0, 3, 1, 11, 5]))
    assert cached.full_batch.is_reused
    for items in (torch.tensor([3, 0, 11]), torch.tensor([5, 3, 9, 1])):
        results = []
        for graphs in (cached, case.graphs):
            loss = method.train().loss(graphs.batch(items), items, task.candidates[items])
            results.append((loss, compute_case_gradients(loss, method)))
        torch.testing.assert_close(*results)


def test_batch_view_with_replaced_features_skips_the_parent_cache(case):
    encoder, items = create_random_encoder(case, "gcn").freeze(), torch.tensor([3, 0, 11])
    cached, assigned, plain = (
        graphs.batch(items) for graphs in (*[case.graphs.cache_items(items)] * 2, case.graphs)
    )
    assigned.x = plain.x = Rows(2 * plain.x.dense())
    for batch in (assigned, replace(cached, x=plain.x)):
        torch.testing.assert_close(encoder.nodes(batch), encoder.nodes(plain))
