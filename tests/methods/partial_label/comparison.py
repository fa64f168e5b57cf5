"""Trains a partial-label method beside its reference implementation, and compares them at every step."""

import torch
from torch_geometric.data import Batch

from tests.support.gradients import assert_same_gradients, get_stored_gradients, match_parameters
from tests.support.method_cases import build_test_method, perturb_parameters


def build_deterministic_method(name, case, **params):
    """Disable dropout and feature noise, which the two implementations sample differently."""
    method, task = build_test_method(name, case, width=8, epochs=10, dropout=0, feature_noise=0, **params)
    return perturb_parameters(method), task


def to_pyg_batch(batch):
    edge_index = torch.stack([batch.adjacency.col, batch.adjacency.row])
    return Batch(x=batch.x.dense(), edge_index=edge_index, batch=batch.owner)


def share_views(method, reference):
    """Make `reference` replay the augmented views that `method` samples, in the same order."""
    augment_batch, views = method.augment_batch, []
    method.augment_batch = lambda batch: views.append(augment_batch(batch)) or views[-1]
    reference.augment_batch = lambda data, num_repeats=1: to_pyg_batch(views.pop(0))


def assert_same_training(method, reference, case, task):
    indices = match_parameters(method, reference)
    optimizers = [torch.optim.SGD(module.parameters(), 0.01) for module in (method, reference)]
    for epoch in range(1, 4):
        for rows in torch.randperm(len(task.train))[:12].split([9, 3]):
            (batch, data), candidates = case.batches(rows), task.candidates[rows]
            losses = method.loss(batch, rows, candidates), reference.loss(data, rows, candidates)
            for loss, optimizer in zip(losses, optimizers, strict=True):
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
            torch.testing.assert_close(*losses)
            assert_same_gradients(get_stored_gradients(method), get_stored_gradients(reference), indices)
            with torch.no_grad():
                method.after_step(batch, rows, candidates)
                reference.after_step(data, rows, candidates)
        with torch.no_grad():
            method.after_epoch(epoch)
            reference.after_epoch(epoch)
        if method.confidences() is not None:
            torch.testing.assert_close(method.confidences(), reference.q)
    torch.testing.assert_close(method.eval().predict(batch).softmax(1), reference.eval()(data).softmax(1))
