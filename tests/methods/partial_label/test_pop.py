import pytest
import torch

from tests.support.method_cases import build_test_method, create_graph_case


def build_pop(**params):
    """Return a method whose items have all 4 classes as candidates."""
    return build_test_method("pop", create_graph_case(), noise=1, width=8, epochs=10, **params)


def finish_epoch(method, confidences):
    method.q[:] = torch.tensor(confidences)
    method.after_epoch(method.epochs_done + 1)


def test_pop_removes_by_the_mean_of_five_epochs_after_warmup():
    method, _ = build_pop(warmup=0.6, threshold=0.2)
    # Over epochs 2 to 6 the means are 0.68, 0.18, 0.12 and 0.02, and 0.2 × 0.68 is 0.136.
    for confidences in [[0.0, 0.0, 1.0, 0.0], [0.0, 0.9, 0.1, 0.0], *[[0.9, 0.0, 0.1, 0.0]] * 3]:
        finish_epoch(method, confidences)
    assert method.remaining.all()
    finish_epoch(method, [0.7, 0.0, 0.2, 0.1])
    assert method.remaining[0].tolist() == [1, 1, 0, 0]
    assert method.q[0].tolist() == pytest.approx([1, 0, 0, 0])
    assert method.threshold == 0.2


def test_pop_never_restores_a_candidate():
    method, task = build_pop(warmup=0, threshold=0.1)
    finish_epoch(method, [0.6, 0.38, 0.01, 0.01])
    method.loss(task.graphs.batch(task.train), task.train, task.candidates)
    assert method.q[:, :2].all() and not method.q[:, 2:].any()
    assert task.candidates.all()


def test_pop_raises_threshold_to_its_limit_while_nothing_is_removed():
    method, _ = build_pop(warmup=0, threshold=0.1, threshold_growth=0.5)
    thresholds = []
    for _ in range(5):
        finish_epoch(method, [0.25] * 4)
        thresholds.append(method.threshold)
    assert thresholds == pytest.approx([0.15, 0.225, 0.3375, 0.4, 0.4])
