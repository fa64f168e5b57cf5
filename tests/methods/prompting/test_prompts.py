from dataclasses import replace

import pytest
import torch

from references.encoders import LAYERS
from tests.methods.prompting.support import ITEMS, REFERENCES, assert_matches_reference
from tests.support.method_cases import (
    CASES,
    build_test_method,
    create_node_case,
    create_random_encoder,
    perturb_parameters,
)
from weakgraph.methods.base.method import METHODS
from weakgraph.methods.encoders import gin
from weakgraph.methods.specs import EncoderShape, Outline

PAIRINGS = [
    (name, architecture)
    for name in REFERENCES
    for architecture in LAYERS
    if not (name.startswith("edgeprompt") and architecture == "graphormer")
]


@pytest.mark.parametrize(("name", "architecture"), PAIRINGS)
@pytest.mark.parametrize("kind", ["graphs", "directed nodes with sparse features"])
def test_prompt_matches_reference(kind, name, architecture):
    assert_matches_reference(CASES[kind](), name, architecture)


@pytest.mark.parametrize("name", REFERENCES)
def test_prompt_matches_reference_with_drifting_batch_norm(case, name):
    assert_matches_reference(case, name, "gin", batch_norm_drifts=True)


def test_edgeprompt_plus_matches_reference_with_chunked_messages(monkeypatch, case):
    monkeypatch.setattr(gin, "MESSAGE_BUDGET", 100)
    assert_matches_reference(case, "edgeprompt-plus", "gin")


@pytest.mark.parametrize("name", [*REFERENCES, "srp"])
@pytest.mark.parametrize("architecture", ["gcn", "gin", "gat"])
def test_node_readout_matches_full_graph(name, architecture):
    case = create_node_case(directed=True)
    method, _ = build_test_method(
        name, case, create_random_encoder(case, architecture, layers=2).freeze(), readout="node"
    )
    perturb_parameters(method.prompt)
    seed_items = method.eval().batches(case.graphs)
    batch, full_batch = seed_items.batch(ITEMS), seed_items.batch(torch.arange(40))
    assert batch.num_nodes < full_batch.num_nodes
    torch.testing.assert_close(method.predict(batch), method.predict(full_batch)[ITEMS])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("gpf", 30 + 36),
        ("gpf-plus", 2 * 20 * 30 + 20 + 36),
        ("edgeprompt", 30 + 8 + 36),
        ("edgeprompt-plus", 10 * (3 * 30 + 1) + 10 * (3 * 8 + 1) + 36),
        ("graphlora", 8 * (30 + 8) + 8 * (8 + 8) + 36),
        ("all-in-one", 10 * 30 + 36),
        ("graphprompt", 8),
        ("gppt", 4 * 4 * 8),
    ],
)
def test_method_has_expected_trainable_parameter_count(name, expected):
    """The linear head has 36 parameters."""
    case = create_node_case(features=30)
    method, _ = build_test_method(name, case, create_random_encoder(case, "gcn", layers=2).freeze())
    assert sum(p.numel() for p in method.parameters() if p.requires_grad) == expected


def create_outline(architecture, **changes):
    return replace(Outline("node", 30, 4, False, EncoderShape(architecture, 30)), **changes)


@pytest.mark.parametrize(
    ("name", "params", "outline", "reason"),
    [
        ("edgeprompt", {}, create_outline("graphormer"), "sends none"),
        ("edgeprompt-plus", {}, create_outline("graphormer", level="graph"), "sends none"),
        ("edgeprompt", {"readout": "node"}, create_outline("gps"), "readout: subgraph"),
        ("srp", {"readout": "node"}, create_outline("graphormer"), "readout: subgraph"),
        ("gppt", {}, create_outline("gps"), "readout: subgraph"),
        ("graphlora-transfer", {}, create_outline("gat"), "source"),
        ("graphlora-transfer", {}, create_outline("gin", level="graph", transferred=True), "node tasks"),
        ("graphlora-transfer", {}, create_outline("gps", transferred=True), "all pairs"),
    ],
)
def test_refusal_reports_unsupported_task(name, params, outline, reason):
    assert reason in METHODS[name].refusal(outline, METHODS[name].Params(**params))


@pytest.mark.parametrize(
    ("architecture", "is_searched"), [("gat", True), ("gps", False), ("graphormer", False)]
)
def test_unused_lists_readout_for_global_attention(architecture, is_searched):
    method = METHODS["gpf"]
    assert method.refusal(create_outline(architecture), method.Params()) is None
    assert ("readout" not in method.unused(create_outline(architecture), method.Params())) == is_searched
