from dataclasses import replace

import pytest
import torch

from references import graphlora as references
from tests.methods.prompting.support import ITEMS, to_full_graph
from tests.support.method_cases import (
    assert_same_loss,
    build_test_method,
    create_node_case,
    create_random_encoder,
    perturb_parameters,
)
from weakgraph.bench.planning.planner import create_plan
from weakgraph.bench.preparation.jobs import resolve_trial_inputs
from weakgraph.bench.training.trial import run_trial
from weakgraph.methods.prompting.graphlora import mmd, transfer
from weakgraph.methods.prompting.graphlora.transfer import GraphLoRATransfer, TransferParams


def build_transfer(case, architecture="gat"):
    _, task = build_test_method(
        "graphlora-transfer", case, create_random_encoder(case, architecture, layers=2).freeze()
    )
    source = GraphLoRATransfer.prepare_source(create_node_case(case.graphs.features).graphs)
    task = replace(task, train=ITEMS, candidates=task.candidates[ITEMS], prepared=task.prepared | source)
    method = GraphLoRATransfer(task, TransferParams(rank=3))
    perturb_parameters(method.prompt)
    return method, task


@pytest.mark.parametrize("architecture", ["gat", "gcn"])
@pytest.mark.parametrize("features", [30, 300])
@pytest.mark.parametrize("directed", [False, True])
def test_transfer_matches_reference(monkeypatch, architecture, features, directed):
    monkeypatch.setattr(mmd, "PAGERANK_STEPS", 400)
    case = create_node_case(features, directed)
    (method, task), data = build_transfer(case, architecture), to_full_graph(case)
    reference = references.GraphLoRATransfer(method, references.compute_pair_weights(data))
    batch = method.batches(case.graphs).batch(ITEMS)
    actual = method.loss(batch, torch.arange(6), task.candidates)
    assert_same_loss(actual, method, reference.loss(data, task.candidates), reference)
    torch.testing.assert_close(method.eval().predict(batch), reference.eval()(data))


def test_structure_aware_mmd_loss_matches_reference_over_blocks():
    z, source, gamma = torch.randn(300, 5, requires_grad=True), torch.randn(200, 5) + 1, torch.rand(300, 300)
    blocks = [gamma[block][:, block] for block in torch.arange(300).split(128)]
    within = torch.cat([torch.nn.functional.pad(block, (0, 128 - len(block))) for block in blocks])
    losses = []
    for compute_loss, weights in ((mmd.structure_aware_mmd_loss, within), (references.smmd_loss, gamma)):
        torch.manual_seed(1)
        losses.append(compute_loss(z, source, weights))
    torch.testing.assert_close(*losses)
    torch.testing.assert_close(*(torch.autograd.grad(loss, z) for loss in losses))


def test_compute_pair_weights_returns_diagonal_blocks(monkeypatch):
    monkeypatch.setattr(mmd, "BLOCK_SIZE", 16)
    case = create_node_case()
    actual = mmd.compute_pair_weights(case.graphs.adjacency, 40)
    expected = references.compute_pair_weights(to_full_graph(case))
    for block in torch.arange(40).split(16):
        torch.testing.assert_close(actual[block, : len(block)], expected[block][:, block], atol=1e-3, rtol=0)


def test_transfer_samples_large_graph_with_labeled_nodes(monkeypatch):
    monkeypatch.setattr(transfer, "MAX_PAIRED_NODES", 30)
    monkeypatch.setattr(transfer, "NUM_SAMPLED_NODES", 16)
    case = create_node_case()
    method, task = build_transfer(case)
    first, second = method._sample_nodes(), method._sample_nodes()
    assert len(first.unique()) == 16 and torch.isin(ITEMS, first).all() and not torch.equal(first, second)
    assert method.loss(method.batches(case.graphs).batch(ITEMS), torch.arange(6), task.candidates).isfinite()


def test_source_encoder_aligns_features_for_encoder_methods():
    torch.set_default_dtype(torch.float32)
    target = to_full_graph(create_node_case(features=30)).update({"y": torch.arange(40) % 2})
    encoder = {
        "objective": "graphcl",
        "source": "digits-knn",
        "width": 8,
        "params": {"epochs": 1, "most_items": 32},
    }
    sweep = {"datasets": [target], "encoders": encoder, "shots": 3, "seeds": 1, "params": {"epochs": 2}}
    plan = create_plan(sweep | {"methods": ["graphlora-transfer", "linear-probe", "smoothed-features"]})
    transferred, probe, plain = (resolve_trial_inputs(cell.inputs) for cell in plan.cells)
    assert transferred.prepared["source"].shape == (1797, 30)
    assert probe.dataset.fingerprint == transferred.dataset.fingerprint != plain.dataset.fingerprint
    assert ["SVD" in cell.info.note for cell in plan.cells] == [True, True, False]
    # With as many components as features, the SVD only rotates the row-normalised features.
    rows = torch.nn.functional.normalize(plain.dataset.x, p=1)
    torch.testing.assert_close(probe.dataset.x @ probe.dataset.x.T, rows @ rows.T)
    assert run_trial(plan.cells[0].defaults, transferred).status == "ok"
