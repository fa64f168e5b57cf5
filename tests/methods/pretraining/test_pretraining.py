import pytest
import torch
from torch_geometric.data import Data

from references import pretraining as references
from references.encoders import LAYERS, Encoder
from references.prompts import get_self_loop_edges
from tests.support.method_cases import (
    assert_same_loss,
    create_case,
    create_graph_case,
    create_node_case,
    create_random_encoder,
    perturb_parameters,
)
from weakgraph.methods.encoders.base import build_encoder
from weakgraph.methods.graph.augmentations import sample_segment_mask
from weakgraph.methods.pretraining import edge_prediction
from weakgraph.methods.pretraining.base import OBJECTIVES, pretrain
from weakgraph.methods.specs import EncoderShape

ITEMS = torch.tensor([7, 0, 3, 1, 11, 5])
BUILTIN_OBJECTIVES = ["graphcl", "simgrace", "dgi", "graphmae", "edge-prediction"]


def build_objective(name, case, architecture="gcn", **params):
    return perturb_parameters(
        OBJECTIVES[name](create_random_encoder(case, architecture), OBJECTIVES[name].Params(**params))
    )


def call_seeded(function, *arguments):
    torch.manual_seed(1)
    return function(*arguments)


@pytest.mark.parametrize("architecture", ["gcn", "gin"])
@pytest.mark.parametrize(
    ("name", "reference_class", "params"),
    [("dgi", references.DGI, {}), ("graphmae", references.GraphMAE, {"replace": 0.3})],
)
def test_node_objective_matches_reference(case, architecture, name, reference_class, params):
    objective, (batch, data) = build_objective(name, case, architecture, **params), case.batches(ITEMS)
    reference = reference_class(objective)
    assert_same_loss(
        call_seeded(objective.loss, batch), objective, call_seeded(reference.loss, data), reference
    )


def test_graphcl_matches_reference(case):
    objective, (batch, data) = build_objective("graphcl", case, drop=0.3), case.batches(ITEMS)
    reference, view = (
        references.GraphCL(objective),
        data.subgraph(~call_seeded(sample_segment_mask, batch.ptr, batch.owner, 0.3)),
    )
    assert view.num_nodes < data.num_nodes
    assert_same_loss(call_seeded(objective.loss, batch), objective, reference.loss(data, view), reference)


def test_simgrace_matches_reference(case):
    objective, (batch, data) = build_objective("simgrace", case, "gin"), case.batches(ITEMS)
    reference, actual = references.SimGRACE(objective), objective.loss(batch)
    assert_same_loss(actual, objective, reference.loss(data, Encoder(objective.perturbed)), reference)


def test_simgrace_resamples_scaled_noise_at_every_step():
    case = create_node_case(features=300)
    objective, noises = build_objective("simgrace", case, perturbation=0.3), []
    weight = objective.encoder.layers[0].input_weight
    for _ in range(2):
        objective.loss(case.graphs.batch(ITEMS))
        noises.append((objective.perturbed.layers[0].input_weight - weight) / weight.std())
    assert noises[0].std().item() == pytest.approx(0.3, rel=0.05)
    assert (noises[0] * noises[1]).mean().abs() < 0.01


@pytest.mark.parametrize("style", ["pairs", "triples"])
def test_edge_prediction_matches_reference(monkeypatch, case, style):
    objective, (batch, data) = build_objective("edge-prediction", case, style=style), case.batches(ITEMS)
    scored_pairs, score_pairs = [], edge_prediction._score_pairs

    def record_pairs(vectors, first, second):
        scored_pairs.append(torch.stack([first, second]))
        return score_pairs(vectors, first, second)

    monkeypatch.setattr(edge_prediction, "_score_pairs", record_pairs)
    reference, actual = references.EdgePrediction(objective), objective.loss(batch)
    positives, negatives = scored_pairs if style == "pairs" else reversed(scored_pairs)
    edges = set(map(tuple, get_self_loop_edges(data).flip(0).T.tolist()))
    assert set(map(tuple, positives.T.tolist())) <= edges
    is_negative = torch.tensor([tuple(pair) not in edges for pair in negatives.T.tolist()])
    if style == "pairs":
        expected = reference.loss(data, negatives[:, is_negative])
    else:
        expected = reference.triple_loss(data, *positives[:, is_negative], negatives[1, is_negative])
    assert_same_loss(actual, objective, expected, reference)


@pytest.mark.parametrize("name", BUILTIN_OBJECTIVES)
@pytest.mark.parametrize("architecture", LAYERS)
def test_pretrain_is_deterministic_and_updates_encoder(name, architecture):
    """Twelve graphs in batches of eleven leave a last batch of one."""
    graphs, shape = create_graph_case().graphs, EncoderShape(architecture, 5, 8)
    params, progress = OBJECTIVES[name].Params(epochs=1, batch_size=11), []
    weights = pretrain(name, shape, graphs, params, 1, progress.append)
    torch.testing.assert_close(weights, pretrain(name, shape, graphs, params, 1), rtol=0, atol=0)
    initial, trained = call_seeded(build_encoder, shape), build_encoder(shape, weights)
    assert not torch.equal(initial.layers[0].input_weight, trained.layers[0].input_weight)
    assert progress == [1]


@pytest.mark.parametrize("name", BUILTIN_OBJECTIVES)
def test_pretrain_handles_single_node_graphs(name):
    graphs = [Data(x=torch.randn(1, 5), edge_index=torch.zeros(2, 0, dtype=torch.long)) for _ in range(3)]
    params = OBJECTIVES[name].Params(epochs=2, batch_size=2)
    weights = pretrain(name, EncoderShape("gin", 5, 8), create_case(graphs).graphs, params, 0)
    assert all(tensor.isfinite().all() for tensor in weights.values())
