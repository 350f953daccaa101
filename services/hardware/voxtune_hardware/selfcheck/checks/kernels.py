"""A product, a convolution and an FFT, which are one each of cuBLAS, cuDNN and cuFFT, against the CPU's values."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from voxtune.internal.v1.selfcheck_pb2 import CheckResult
from voxtune.v1.settings_pb2 import PRECISION_BF16, PRECISION_FP16, PRECISION_FP32
from voxtune_common.hardware.precision import choose_precision, precision_name
from voxtune_common.training import devices
from voxtune_common.training.step.stepper import HALF_TYPES
from voxtune_hardware.selfcheck.bench import Bench, CheckFailed, passed

# Of the largest value: about ten times what rounding gives. Jobs let fp32 use TF32, which has as many digits as fp16.
TOLERANCES = {PRECISION_FP32: 5e-3, PRECISION_FP16: 5e-3, PRECISION_BF16: 4e-2}

Kernel = Callable[..., Tensor]
KERNELS: dict[str, tuple[Kernel, Sequence[tuple[int, ...]]]] = {
    "product": (torch.matmul, [(512, 512), (512, 512)]),
    "convolution": (torch.conv1d, [(4, 64, 1024), (64, 64, 7)]),
    # Spectrograms are always made in fp32.
    "FFT": (lambda signal: torch.fft.rfft(signal.float()).abs(), [(16, 2048)]),
}


def run(bench: Bench) -> CheckResult:
    devices.tune(bench.device, 0)
    precisions, errors = dict.fromkeys((PRECISION_FP32, choose_precision(bench.cards[0]).value)), {}
    for precision in precisions:
        for name, (kernel, shapes) in KERNELS.items():
            error = _error(kernel, shapes, HALF_TYPES.get(precision, torch.float32), bench.device)
            errors[f"{name.lower()}_{precision_name(precision)}_error"] = error
            if not error <= TOLERANCES[precision]:
                raise CheckFailed(f"The {name} in {precision_name(precision)} is off the CPU's by {error:.1%}.")
    formats = " and ".join(map(precision_name, precisions))
    within = f"within {max(errors.values()):.2%} of the CPU's"
    return passed(f"A product, a convolution and an FFT, with their gradients, in {formats}: {within}.", **errors)


def _error(kernel: Kernel, shapes: Sequence[tuple[int, ...]], dtype: torch.dtype, device: torch.device) -> float:
    generator = torch.Generator().manual_seed(0)
    inputs = [torch.randn(shape, generator=generator).to(dtype) for shape in shapes]
    expected = _with_gradients(kernel, [each.double() for each in inputs])
    found = _with_gradients(kernel, [each.to(device, copy=True) for each in inputs])
    errors = [
        (got.cpu() - wanted).abs().max() / wanted.abs().max() for got, wanted in zip(found, expected, strict=True)
    ]
    return float(torch.stack([error.double() for error in errors]).max())


def _with_gradients(kernel: Kernel, inputs: Sequence[Tensor]) -> list[Tensor]:
    result = kernel(*(each.requires_grad_() for each in inputs))
    # So small that no gradient overflows fp16.
    return [result.detach(), *torch.autograd.grad(result, inputs, result.detach() / 64)]
