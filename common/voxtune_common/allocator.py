"""Tells glibc what to do with freed memory. Other C libraries are left as they are."""

import ctypes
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


def _set(options: Mapping[int, int]) -> None:
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        for option, value in options.items():
            libc.mallopt(option, value)
