"""Tells glibc, and no other C library, what to do with freed memory, and oneDNN how much to keep."""

import ctypes
import os
import platform
from collections.abc import Mapping

# Of glibc's mallopt, and the most that it allows for the second.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX, LARGEST_HEAP_BLOCK = -1, -3, -8, 32 << 20


def keep_freed_memory() -> None:
    """Or glibc hands each update's activations back to the system, and the next update faults them in again."""
    _set({M_MMAP_THRESHOLD: LARGEST_HEAP_BLOCK, M_TRIM_THRESHOLD: -1})


def return_freed_memory() -> None:
    """Or each thread's arena keeps what was freed there, and buffers that pass through many threads add up."""
    _set({M_ARENA_MAX: 2, M_MMAP_THRESHOLD: 2**19})


def keep_fewer_kernels() -> None:
    """oneDNN compiles a kernel of about half a megabyte for each new length, and would keep 1,024. Call it first."""
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "256")


def _set(options: Mapping[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        for option, value in options.items():
            libc.mallopt(option, value)
