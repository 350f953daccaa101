"""Gives freed memory back to the system. Only glibc needs asking."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def trim_heap() -> None:
    """The holes that a window leaves do not fit the next, whose length differs. An hour's add up to a gigabyte."""
    if _GLIBC is not None:
        _GLIBC.malloc_trim(0)
