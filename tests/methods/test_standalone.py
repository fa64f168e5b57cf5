import pytest
import torch

from tests.support.method_cases import (
    GRAPH_ONLY_METHODS,
    NUM_CLASSES,
    create_graph_case,
    create_node_case,
    create_random_encoder,
)
from weakgraph.methods import METHODS, EncoderShape, make_method, pretrained_encoder

TRAIN = torch.arange(8)
BUILTIN_METHODS = [name for name in METHODS if METHODS[name].__module__.startswith("weakgraph.methods.")]


@pytest.fixture
def candidates():
    candidates = torch.eye(NUM_CLASSES)[TRAIN % NUM_CLASSES]
    candidates[0, 1] = 1
    return candidates


@pytest.mark.parametrize("name", BUILTIN_METHODS)
def test_make_method_builds_builtin_method(name, candidates):
    case, keywords = create_graph_case() if name in GRAPH_ONLY_METHODS else create_node_case(), {}
    if METHODS[name].uses_encoder:
        keywords["encoder"] = create_random_encoder(case, "gcn", layers=2)
    if METHODS[name].overrides("prepare_source"):
        keywords["source"] = create_node_case().graphs
    method = make_method(name, case.graphs, TRAIN, candidates, **keywords)
    assert type(method) is METHODS[name] and method.training
    batch = method.batches(case.graphs).batch(TRAIN)
    if method.overrides("loss"):
        assert method.loss(batch, TRAIN, candidates).isfinite()
    with torch.no_grad():
        assert method.eval().predict(batch).shape == (len(TRAIN), NUM_CLASSES)


def test_make_method_trains_graphlora_transfer_with_source(candidates):
    source, target = create_node_case().graphs, create_node_case().graphs
    encoder = pretrained_encoder(source, "graphcl", EncoderShape("gcn", source.features, 16), epochs=1)
    method = make_method(
        "graphlora-transfer", target, TRAIN, candidates, encoder, source=source, rank=4, class_weight=5
    )
    torch.testing.assert_close(method.prepared["source"].unique(dim=0), source.x.unique(dim=0))
    batch, optimizer = method.batches(target).batch(TRAIN), method.optimizer()
    for _ in range(60):
        optimizer.zero_grad()
        method.loss(batch, TRAIN, candidates).backward()
        optimizer.step()
    assert candidates[TRAIN, method.eval().predict(batch).argmax(1)].all()
    torch.testing.assert_close(method.encoder.state_dict(), encoder.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("name", "has_encoder", "source_features", "message"),
    [
        ("srp", False, None, "needs an encoder"),
        ("cc", True, None, "takes no encoder"),
        ("graphlora-transfer", True, None, "requires an encoder with a `source`"),
        ("graphlora-transfer", True, 7, "has 7 features and the encoder takes 30"),
        ("cc", False, 30, "has 30 features and encoder=None"),
    ],
)
def test_make_method_rejects_invalid_encoder_or_source(
    name, has_encoder, source_features, message, candidates
):
    case = create_node_case(features=30)
    encoder = create_random_encoder(case, "gcn") if has_encoder else None
    source = create_node_case(source_features).graphs if source_features else None
    with pytest.raises(ValueError, match=message):
        make_method(name, case.graphs, TRAIN, candidates, encoder, source=source)


def test_make_method_rejects_mismatched_candidates(candidates):
    with pytest.raises(ValueError, match=r"got shape \[7, 4\] for 8 training items"):
        make_method("cc", create_node_case().graphs, TRAIN, candidates[1:])
