"""The tensor cache. Entries are written atomically, and verified by checksum when read."""

import logging
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import uuid4

from filelock import FileLock
from safetensors import SafetensorError, safe_open

from weakgraph.bench.utils.directories import get_cache_directory

if TYPE_CHECKING:
    from torch import Tensor

logger = logging.getLogger(__name__)


def load_tensors(key: str) -> dict[str, Tensor] | None:
    """Return the tensors stored under `key`, or None if the entry is missing or corrupt."""
    try:
        with safe_open(_get_cache_path(key), "pt") as file:
            # Clone, so that no tensor depends on the memory-mapped file.
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
            return tensors if file.metadata() == _compute_checksum(tensors) else None
    except OSError, SafetensorError:
        return None


def save_tensors(key: str, tensors: dict[str, Tensor]) -> None:
    """Store `tensors` under `key`. A full or read-only cache only logs a warning."""
    from safetensors.torch import save_file

    # safetensors rejects tensors that share memory.
    copies = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    path = _get_cache_path(key)
    temporary_path = path.with_suffix(f".{uuid4().hex}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file(copies, temporary_path, _compute_checksum(copies))
        temporary_path.replace(path)
    except (OSError, SafetensorError) as error:
        # safetensors appends the path of its temporary file.
        _warn_once(
            get_cache_directory(), getattr(error, "strerror", None) or str(error).partition(" at path")[0]
        )
    finally:
        with suppress(OSError):
            temporary_path.unlink()


def load_or_compute_tensors(key: str, compute: Callable[[], dict[str, Tensor]]) -> dict[str, Tensor]:
    """Return cached tensors. On a miss, one process computes them while the others wait.

    Args:
        key: A hash of everything that determines the tensors.
        compute: Called without arguments on a miss. Its result is stored.

    Returns:
        The tensors by name.
    """
    if (tensors := load_tensors(key)) is not None:
        return tensors
    with lock_cache_key(key):
        if (tensors := load_tensors(key)) is None:
            tensors = compute()
            save_tensors(key, tensors)
    return tensors


@contextmanager
def lock_cache_key(key: str) -> Iterator[None]:
    """Exclude other processes from `key`. A cache that cannot be written needs no lock."""
    with ExitStack() as stack:
        with suppress(OSError):
            stack.enter_context(FileLock(get_cache_directory() / "locks" / f"{key}.lock"))
        yield


@cache
def _warn_once(directory: Path, cause: str) -> None:
    logger.warning(
        "Cannot write to the cache %s (%s), so later runs will repeat this work. "
        "Set WEAKGRAPH_CACHE to a writable directory with free space.",
        directory,
        cause,
    )


def get_tensor_bytes(tensor: Tensor) -> memoryview:
    """Return the raw bytes of a CPU tensor in row-major order."""
    import torch

    flat = tensor.contiguous().reshape(-1)
    return flat.view(torch.uint8).numpy().data if len(flat) else memoryview(b"")


def _get_cache_path(key: str) -> Path:
    return get_cache_directory() / "tensors" / f"{key}.safetensors"


def _compute_checksum(tensors: dict[str, Tensor]) -> dict[str, str]:
    crc = 0
    for name, tensor in sorted(tensors.items()):
        crc = zlib.crc32(f"{name}{tensor.dtype}{list(tensor.shape)}".encode(), crc)
        crc = zlib.crc32(get_tensor_bytes(tensor), crc)
    return {"crc32": str(crc)}
