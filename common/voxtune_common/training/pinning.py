"""Pinned memory, from which copies to and from a GPU need not wait. Where it cannot be had, ordinary memory does."""

import contextlib
import sys
import threading
from collections.abc import Iterator

from torch import Tensor

from voxtune_common.training.devices import reported

# One for the process, as the system's limit is.
_off = threading.Event()


@contextlib.contextmanager
def pinning(allowed: bool) -> Iterator[None]:
    if not allowed:
        _off.set()
    try:
        yield
    finally:
        _off.clear()


def pinned(tensor: Tensor) -> Tensor:
    """WSL pins little, and words its refusal as a lack of the GPU's own memory."""
    if _off.is_set():
        return tensor
    try:
        return tensor.pin_memory()
    except RuntimeError as refusal:
        _off.set()
        print(f"Memory could not be pinned ({reported(refusal)}), so ordinary memory is used.", file=sys.stderr)
        return tensor


def pinned_bytes(size: int) -> int:
    """torch's allocator rounds each block up to a power of two."""
    return 1 << (size - 1).bit_length() if size else 0
