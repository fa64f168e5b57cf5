"""Dropout, batch norm and parameter initialization."""

from functools import cache

import torch
from torch import Tensor, nn
from torch.nn import functional as F


@cache
def _build_mask_table(device: torch.device, dtype: torch.dtype) -> Tensor:
    """Return the eight bits of each byte value, doubled: the masks for a dropout rate of 0.5."""
    return (2 * (torch.arange(256)[:, None] >> torch.arange(8) & 1)).to(device, dtype)


def dropout(h: Tensor, rate: float, training: bool) -> Tensor:
    """Apply dropout, using 16 random bits per element instead of a float, and one if `rate` is 0.5."""
    if not training or rate == 0:
        return h
    random_words = torch.empty(
        h.numel() // (64 if rate == 0.5 else 4) + 1, dtype=torch.int64, device=h.device
    )
    random_words.random_(-(2**63), None)
    if rate == 0.5:
        mask = _build_mask_table(h.device, h.dtype).index_select(0, random_words.view(torch.uint8).int())
    else:
        threshold = min(round(rate * 2**16), 2**16 - 1)
        mask = (
            (random_words.view(torch.int16) >= threshold - 2**15)
            .to(h.dtype)
            .mul_(2**16 / (2**16 - threshold))
        )
    return h * mask.view(-1)[: h.numel()].view_as(h)


class Dropout(nn.Dropout):
    """`nn.Dropout` with the cheaper masks of `dropout`."""

    def forward(self, input: Tensor) -> Tensor:
        return dropout(input, self.p, self.training)


def create_glorot_normal(num_rows: int, num_columns: int) -> nn.Parameter:
    """Return a Glorot-normal parameter of shape [num_rows, num_columns], which may be empty."""
    matrix = nn.Parameter(torch.empty(num_rows, num_columns))
    if matrix.numel():
        nn.init.xavier_normal_(matrix)
    return matrix


class BatchNorm(nn.BatchNorm1d):
    """`nn.BatchNorm1d` that normalizes a batch of one row with the running statistics."""

    def forward(self, input: Tensor) -> Tensor:
        if len(input) > 1:
            return super().forward(input)
        return F.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias, eps=self.eps)
