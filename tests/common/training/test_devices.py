"""The messages are those of torch 2.11 and the libraries that it calls."""

import pytest
import torch

from voxtune_common.training.devices import device_errors
from voxtune_common.transient import DeviceFault


@pytest.mark.parametrize(
    ("error", "becomes"),
    [
        (torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB."), MemoryError),
        (torch.AcceleratorError("CUDA error: out of memory"), MemoryError),
        (RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`"), MemoryError),
        (RuntimeError("FIND was unable to find an engine to execute this computation"), MemoryError),
        (RuntimeError("Unable to find a valid cuDNN algorithm to run convolution"), MemoryError),
        (RuntimeError("cuDNN error: CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED"), MemoryError),
        (RuntimeError("cuFFT error: CUFFT_INTERNAL_ERROR"), MemoryError),
        (RuntimeError('NVML_SUCCESS == r INTERNAL ASSERT FAILED at "CUDACachingAllocator.cpp"'), MemoryError),
        (torch.AcceleratorError("device-side assert triggered"), DeviceFault),
        (RuntimeError("CUDA error: CUBLAS_STATUS_EXECUTION_FAILED when calling `cublasSgemm`"), DeviceFault),
        (RuntimeError("cuDNN error: CUDNN_STATUS_EXECUTION_FAILED"), DeviceFault),
        (RuntimeError("Triton Error [CUDA]: device kernel image is invalid"), DeviceFault),
        (RuntimeError("mat1 and mat2 shapes cannot be multiplied"), RuntimeError),
    ],
    ids=str,
)
def test_a_lack_of_memory_is_told_from_other_errors_of_the_gpu(error, becomes):
    with pytest.raises(becomes) as raised, device_errors():
        raise error
    assert raised.type is becomes
