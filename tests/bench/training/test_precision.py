import pytest
import torch
from torch.nn import functional as F

from weakgraph import bench
from weakgraph.bench.planning.planner import create_plan
from weakgraph.methods.encoders import gin
from weakgraph.methods.ops import precision

PRODUCTS = {
    "linear": lambda h, weight, bias: F.linear(h, weight, bias),
    "matmul": lambda h, weight, bias: h @ weight.T + bias,
    "addmm": lambda h, weight, bias: torch.addmm(bias, h, weight.T),
    "addmm_": lambda h, weight, bias: bias.repeat(len(h), 1).addmm_(h, weight.T),
}


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("name", PRODUCTS)
def test_bfloat16_products_round_large_products_and_return_float32(monkeypatch, name, native):
    monkeypatch.setattr(precision, "supports_bfloat16", lambda device: native)
    torch.manual_seed(0)
    operands = [torch.randn(shape, requires_grad=True) for shape in ((300, 128), (128, 128), (128,))]
    exact = PRODUCTS[name](*operands)
    with precision.BFloat16Products():
        rounded, small = PRODUCTS[name](*operands), PRODUCTS[name](operands[0][:5], *operands[1:])
    torch.testing.assert_close(small, exact[:5], rtol=1e-4, atol=1e-4)
    results = ([out, *torch.autograd.grad(out.square().sum(), operands[:2])] for out in (rounded, exact))
    for actual, expected in zip(*results, strict=True):
        assert actual.dtype == torch.float32
        assert 1e-4 < (actual - expected).norm() / expected.norm() < 1e-2


def test_fit_in_bfloat16_approximates_float32_under_other_keys():
    keys = {"shots": 3, "params": {"epochs": 2}}
    exact, rounded = (
        bench.fit("digits", "cc", precision=name, **keys).record.curves["loss"]
        for name in ("float32", "bfloat16")
    )
    assert rounded != exact
    assert rounded == pytest.approx(exact, rel=0.05)
    first, second = (
        create_plan({"datasets": "digits", "methods": "cc", "seeds": 1, "precision": name}).cells[0].info
        for name in ("float32", "bfloat16")
    )
    assert first.trial_keys != second.trial_keys and first.entry_key != second.entry_key
    assert "bfloat16" in second.note


def test_fit_in_bfloat16_supports_checkpointed_messages(monkeypatch):
    monkeypatch.setattr(gin, "MESSAGE_BUDGET", 20_000)
    monkeypatch.setattr(precision, "MIN_MULTIPLICATIONS", 1)
    encoder = {"objective": "random", "width": 16, "layers": 2}
    keys = {"encoder": encoder, "shots": 3, "params": {"epochs": 1}, "precision": "bfloat16"}
    assert bench.fit("digits", "edgeprompt-plus", **keys).record.curves["loss"][0] > 0
