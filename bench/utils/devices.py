"""Probes the GPU and classifies its errors. Imports no Ray."""

import torch

_OUT_OF_MEMORY_MARKERS = ("CUDA out of memory", "CUDA error: out of memory", "_STATUS_ALLOC_FAILED")


def probe_gpu() -> str | None:
    """Return why torch cannot use the current GPU, or None if it can."""
    return None if torch.cuda.is_available() else f"CUDA is not available to torch {torch.__version__}"


def is_gpu_out_of_memory(error_message: str | None) -> bool:
    """Return whether torch's allocator, the creation of a context or a CUDA library ran out of memory."""
    return any(marker in (error_message or "") for marker in _OUT_OF_MEMORY_MARKERS)
