"""Keeps the orchestrator's memory near what it uses.

glibc gives each thread an arena and keeps what was freed there, so buffers that pass through many threads add up.
"""

import ctypes
import platform

M_MMAP_THRESHOLD, M_ARENA_MAX = -3, -8


def return_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_ARENA_MAX, 2)
        libc.mallopt(M_MMAP_THRESHOLD, 2**19)
