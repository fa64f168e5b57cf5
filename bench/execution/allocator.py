"""Tunes glibc's allocator, so that a training step does not page-fault on memory that it just freed."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3


def configure_allocator() -> None:
    """Let glibc cache 256 MB of freed blocks, each up to 32 MB, instead of returning them to the system."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_TRIM_THRESHOLD, 2**28)
        mallopt(M_MMAP_THRESHOLD, 2**25)
