"""Checks that a trained model can be rebuilt from its state, and on which graphs it is valid."""

from dataclasses import replace

import torch
from torch import Tensor

from weakgraph.bench.data.dataset import Dataset
from weakgraph.bench.prediction.model import Model, hash_graphs
from weakgraph.bench.schemas.records import TrialSpec
from weakgraph.bench.training.checkpoint import StateError, are_logits_close, check_restored_logits
from weakgraph.bench.training.inputs import TrialInputs
from weakgraph.bench.training.trial import TrainingResult
from weakgraph.bench.utils.errors import InputError

MIN_AGREEMENT = 0.9
"""The fraction of predictions that must survive a permutation. A hub's sampled subgraph may change."""


def permute_items(dataset: Dataset) -> tuple[Dataset, Tensor]:
    """Return the dataset with its last items moved to the front, and each item's original index."""
    shift = min(7, dataset.num_items - 1)
    node_shift = shift if dataset.level == "node" else int(dataset.ptr[-1] - dataset.ptr[-1 - shift])
    sizes = dataset.ptr.diff().roll(shift)
    permuted = replace(
        dataset,
        x=dataset.x.roll(node_shift, 0),
        edge_index=(dataset.edge_index + node_shift) % len(dataset.x),
        ptr=torch.cat([dataset.ptr[:1], sizes.cumsum(0)]),
        fingerprint=f"{dataset.fingerprint} renumbered",
    )
    return permuted, torch.arange(dataset.num_items).roll(shift)


def export_model(spec: TrialSpec, inputs: TrialInputs, result: TrainingResult) -> Model:
    """Return the model of a finished trial. One that depends on item indices is tied to its graphs.

    Raises:
        InputError: If the method's state does not reproduce its predictions.
    """
    model, method, dataset = Model.from_training_result(spec, inputs, result), result.method, inputs.dataset
    has_custom_state = method.overrides("fit") or method.overrides("before_training")
    if not (has_custom_state or method.is_transductive or result.graphs.is_full_batch):
        return model
    expected = result.logits(torch.arange(dataset.num_items))
    try:
        check_restored_logits(
            model.compute_logits(dataset), expected, "when the model was rebuilt from its state"
        )
    except (StateError, AttributeError) as error:
        raise InputError(f"{spec.method} cannot be saved or applied to other data: {error}") from error
    if not method.is_transductive:
        permuted, items = permute_items(dataset)
        if are_logits_close(model.compute_logits(permuted), expected[items]).float().mean() >= MIN_AGREEMENT:
            return model
    return replace(model, graph_hash=hash_graphs(dataset, model.select_edge_inputs(dataset)))
