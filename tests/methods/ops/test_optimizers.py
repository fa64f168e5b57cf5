import subprocess
import sys
from functools import partial

import pytest
import torch

from weakgraph.methods.ops.optimizers import Adam


@pytest.mark.parametrize(("weight_decay", "decoupled"), [(0, False), (0.1, False), (0.1, True)])
def test_adam_matches_torch_under_a_scheduler(weight_decay, decoupled):
    results = []
    for optimizer_class in (
        partial(Adam, decoupled=decoupled),
        torch.optim.AdamW if decoupled else torch.optim.Adam,
    ):
        torch.manual_seed(0)
        first, second = torch.nn.Linear(3, 2), torch.nn.Linear(3, 2)
        parameters = [*first.parameters(), *second.parameters()]
        optimizer = optimizer_class(parameters, 0.1, weight_decay=weight_decay)
        schedule = torch.optim.lr_scheduler.ExponentialLR(optimizer, 0.5)
        for step in range(4):
            optimizer.zero_grad()
            (first if step % 2 else second)(torch.randn(5, 3)).square().sum().backward()
            optimizer.step()
            schedule.step()
        results.append(parameters)
    torch.testing.assert_close(*results)


def test_adam_skips_an_overflow_under_a_gradient_scaler():
    weights = torch.nn.Parameter(torch.ones(2, dtype=torch.float32))
    optimizer, scaler = Adam([weights], 0.1), torch.amp.GradScaler("cpu")
    scaler.scale((weights * torch.inf).sum()).backward()
    scaler.step(optimizer)
    assert weights.tolist() == [1, 1]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("amsgrad", [False, True])
def test_adam_equals_fused_torch_adam_bitwise(dtype, amsgrad):
    results = []
    for optimizer_class in (Adam, partial(torch.optim.Adam, fused=True)):
        torch.manual_seed(0)
        weights = torch.nn.Parameter(torch.randn(5, 7, dtype=dtype))
        optimizer = optimizer_class([{"params": [weights], "amsgrad": amsgrad}], 0.1, weight_decay=0.01)
        for _ in range(3):
            weights.grad = torch.randn_like(weights)
            optimizer.step()
        results.append((weights, optimizer.state_dict()["state"]))
    torch.testing.assert_close(*results, rtol=0, atol=0)


def test_adam_does_not_import_the_compiler():
    script = """
import sys, torch
from weakgraph.methods.ops.optimizers import Adam
weights = torch.ones(2, requires_grad=True)
optimizer = Adam([weights], 0.1)
optimizer.zero_grad()
weights.sum().backward()
optimizer.step()
print("torch._dynamo" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
