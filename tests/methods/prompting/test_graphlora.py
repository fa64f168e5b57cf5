import pytest
import torch

from references import graphlora
from tests.methods.prompting.support import ITEMS, assert_matches_reference
from tests.support.method_cases import (
    build_test_method,
    create_graph_case,
    create_node_case,
    create_random_encoder,
)
from weakgraph.methods.prompting.graphlora import method as graphlora_method


@pytest.mark.parametrize("architecture", ["gcn", "gin"])
@pytest.mark.parametrize("create_case", [create_node_case, create_graph_case])
def test_graphlora_skips_structure_loss_on_large_graphs(monkeypatch, create_case, architecture):
    monkeypatch.setattr(graphlora_method, "MAX_STRUCTURE_NODES", 5)
    monkeypatch.setattr(graphlora.GraphLoRA, "structure_loss", lambda *_: 0)
    assert_matches_reference(create_case(), "graphlora", architecture)


def test_graphlora_starts_as_frozen_encoder_with_bounded_gradients(case):
    method, task = build_test_method("graphlora", case, create_random_encoder(case, "gcn").freeze())
    batch = case.graphs.batch(ITEMS)
    torch.testing.assert_close(method.predict(batch), method.head(method.encoder(batch)))
    method.loss(batch, ITEMS, task.candidates[ITEMS]).backward()
    assert 0 < method.prompt.factors[-1].b.grad.abs().max() < 100
