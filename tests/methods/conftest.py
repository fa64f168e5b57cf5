import pytest
import torch

from tests.support.method_cases import CASES


@pytest.fixture(autouse=True)
def seeded_double_precision():
    """In float64 a method and its reference agree to seven digits, which exposes small errors."""
    torch.manual_seed(0)
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.fixture(params=CASES)
def case(request, seeded_double_precision):
    return CASES[request.param]()
