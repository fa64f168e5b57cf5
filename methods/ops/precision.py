"""Mixed precision for any method: large matrix products in bfloat16, and all else in float32."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode

MIN_MULTIPLICATIONS = 2**22
"""In a product with fewer multiplications, the conversions would cost more than they save."""


@cache
def supports_bfloat16(device: torch.device) -> bool:
    """Return whether `device` has native bfloat16 instructions."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def _is_large_product(left: Any, right: Any) -> bool:
    are_matrices = all(
        isinstance(operand, Tensor) and operand.dim() == 2 and operand.dtype == torch.float32
        for operand in (left, right)
    )
    return are_matrices and len(left) * right.numel() >= MIN_MULTIPLICATIONS


def _multiply_in_bfloat16(left: Tensor, right: Tensor) -> Tensor:
    # Emulated bfloat16 is ten times slower, and float32 on rounded operands yields the same sums.
    dtype = torch.bfloat16 if supports_bfloat16(left.device) else torch.float32
    return (left.bfloat16().to(dtype) @ right.bfloat16().to(dtype)).bfloat16().float()


class BFloat16Products(TorchFunctionMode):
    """A context that computes large matrix products in bfloat16. Unlike autocast, it returns float32."""

    def __torch_function__(
        self, function: Callable, types: Any, args: tuple = (), kwargs: dict | None = None
    ) -> Any:
        if kwargs:
            return function(*args, **kwargs)
        if function is F.linear and _is_large_product(*args[:2]):
            product = _multiply_in_bfloat16(args[0], args[1].T)
            return product if len(args) == 2 or args[2] is None else product.add_(args[2])
        if function in (Tensor.matmul, Tensor.__matmul__, torch.matmul) and _is_large_product(*args):
            return _multiply_in_bfloat16(*args)
        if function is torch.addmm and _is_large_product(*args[1:]):
            return _multiply_in_bfloat16(*args[1:]).add_(args[0])
        if function is Tensor.addmm_ and _is_large_product(*args[1:]):
            return args[0].add_(_multiply_in_bfloat16(*args[1:]))
        return function(*args)
