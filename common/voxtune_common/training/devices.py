"""Sets torch up for the device that a child was given."""

import contextlib
from collections.abc import Iterator

import torch

from voxtune.v1.hardware_pb2 import DeviceKind

# Only CUDA's allocator has an exception of its own.
OUT_OF_MEMORY_TEXTS = ("can't allocate memory", "not enough memory", "out of memory", "ALLOC_FAILED")


def device_type(kind: DeviceKind) -> str:
    return DeviceKind.Name(kind).removeprefix("DEVICE_KIND_").lower()


def tune(device: torch.device, memory_limit_bytes: int) -> None:
    if device.type != "cuda":
        return
    torch.set_float32_matmul_precision("high")
    if memory_limit_bytes:
        # Without a cap, Windows spills into RAM and crawls instead of failing.
        total = torch.cuda.get_device_properties(device).total_memory
        torch.cuda.set_per_process_memory_fraction(min(1.0, memory_limit_bytes / total), device)


@contextlib.contextmanager
def fixed_shapes() -> Iterator[None]:
    """A search for the fastest convolution pays in updates. Elsewhere each clip's length would start another."""
    before, torch.backends.cudnn.benchmark = torch.backends.cudnn.benchmark, True
    try:
        yield
    finally:
        torch.backends.cudnn.benchmark = before


@contextlib.contextmanager
def memory_errors() -> Iterator[None]:
    """Turns every allocator's way of running out into MemoryError."""
    try:
        yield
    except RuntimeError as error:
        if isinstance(error, torch.OutOfMemoryError) or any(text in str(error) for text in OUT_OF_MEMORY_TEXTS):
            raise MemoryError(str(error)) from error
        raise
