"""Sets torch up for the device that a child was given."""

import contextlib
import re
import traceback
from collections.abc import Iterator

import torch

from voxtune.v1.hardware_pb2 import DeviceKind
from voxtune_common.transient import DeviceFault

# Only CUDA's allocator has an exception of its own. The last five are how cuDNN, cuFFT and a MIG slice run out.
OUT_OF_MEMORY_TEXTS = (
    *("can't allocate memory", "not enough memory", "out of memory", "ALLOC_FAILED"),
    *("ALLOCATION_FAILED", "unable to find an engine", "Unable to find a valid cuDNN algorithm"),
    *("CUFFT_INTERNAL_ERROR", "NVML_SUCCESS == r"),
)
# The libraries raise a plain RuntimeError, with their name in it.
CUDA_LIBRARIES = re.compile("cuda|cudnn|cublas|cufft|cusolver|cusparse|triton", re.IGNORECASE)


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
    """Turns every way of running out of memory into MemoryError."""
    try:
        yield
    except RuntimeError as error:
        if is_out_of_memory(error):
            raise MemoryError(str(error)) from error
        raise


@contextlib.contextmanager
def device_errors() -> Iterator[None]:
    """As `memory_errors`, and turns CUDA's other errors into DeviceFault."""
    try:
        with memory_errors():
            yield
    except RuntimeError as error:
        if isinstance(error, torch.AcceleratorError) or CUDA_LIBRARIES.search(str(error)):
            raise DeviceFault(f"The GPU gave an error ({reported(error)}).") from error
        raise


def is_out_of_memory(error: BaseException) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or any(text in str(error) for text in OUT_OF_MEMORY_TEXTS)


def reported(error: BaseException) -> str:
    """Puts the traceback in the log, and returns a line for a notice."""
    traceback.print_exception(error)
    first_line = str(error).strip().partition("\n")[0]
    return f"{type(error).__name__}: {first_line[:200].rstrip('.')}"
