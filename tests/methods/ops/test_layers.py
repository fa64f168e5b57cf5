import pytest
import torch

from weakgraph.methods.ops.layers import dropout


@pytest.mark.parametrize("rate", [0.5, 0.3, 0.05])
def test_dropout_rate_and_scale(rate):
    output = dropout(torch.ones(4001, 67), rate, training=True)
    assert output.unique().tolist() == pytest.approx([0, 1 / (1 - rate)], rel=1e-4)
    assert ((output == 0).double().mean(0) - rate).abs().max() < 0.04
    assert torch.equal(dropout(output, rate, training=False), output)
