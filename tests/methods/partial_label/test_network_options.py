import math
from dataclasses import replace

import pytest
import torch

from references import partial
from tests.support.method_cases import build_test_method, create_graph_case


@pytest.mark.parametrize(("schedule", "lr_factor"), [("constant", 1), ("cosine", (1 + math.sqrt(0.5)) / 2)])
def test_network_method_follows_lr_schedule(schedule, lr_factor):
    method, _ = build_test_method("cc", create_graph_case(), epochs=8, lr=0.02, schedule=schedule)
    optimizer = method.optimizer()
    method.after_epoch(2)
    assert optimizer.param_groups[0]["lr"] == pytest.approx(0.02 * lr_factor)


def test_network_method_standardizes_by_training_items():
    case = create_graph_case()
    case.graphs.x[:, 0] = 7
    method, task = build_test_method("cc", case, standardise=True)
    train = task.train[:6]
    method = type(method)(replace(task, train=train, candidates=task.candidates[:6]), method.params)
    x = method.batches(case.graphs).batch(train).x.dense()
    torch.testing.assert_close(x.mean(0), torch.zeros(5))
    torch.testing.assert_close(x.std(0, correction=0), torch.tensor([0.0, 1, 1, 1, 1]))


def test_network_method_adds_feature_noise_only_in_training():
    case = create_graph_case()
    method, task = build_test_method("cc", case, dropout=0, feature_noise=0.3)
    reference, (batch, data) = partial.CC(method, task.candidates), case.batches(task.train)
    torch.manual_seed(1)
    noisy = method.predict(batch)
    torch.manual_seed(1)
    torch.testing.assert_close(noisy, reference(data))
    assert not torch.allclose(noisy, method.predict(batch))
    assert torch.equal(method.eval().predict(batch), method.predict(batch))
