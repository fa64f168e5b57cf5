"""The comparison that every reference test relies on must be able to fail."""

from copy import deepcopy

import pytest
import torch
from torch import nn

from tests.support.method_cases import assert_same_loss


@pytest.mark.parametrize("permutation", [[1, 0, 2, 3], [2, 3, 0, 1]], ids=["elements", "parameters"])
def test_assert_same_loss_rejects_permuted_gradients(permutation):
    def compute_loss(model, gradient):
        values = torch.cat([model.weight.flatten(), model.bias])
        return (values - values.detach()) @ gradient

    module, gradient = nn.Linear(1, 2), torch.arange(4.0)
    reference = deepcopy(module)
    assert_same_loss(compute_loss(module, gradient), module, compute_loss(reference, gradient), reference)
    with pytest.raises(AssertionError, match=r"weight|bias"):
        reference_loss = compute_loss(reference, gradient[permutation])
        assert_same_loss(compute_loss(module, gradient), module, reference_loss, reference)
