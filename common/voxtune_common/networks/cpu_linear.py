"""Faster linear layers for a CPU. They compute in fp32 what torch's own compute, up to rounding."""

import contextlib
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# Below this many multiplications, or with fewer rows or columns, oneDNN's call costs more than it saves.
LEAST_WORK, FEWEST_ROWS, FEWEST_COLUMNS = 2**22, 4, 64

_CPU_INFO = Path("/proc/cpuinfo")
# torch multiplies matrices with MKL, which leaves AVX-512 unused on AMD's processors. oneDNN uses it.
PREFERS_ONEDNN = (
    torch.backends.cpu.get_cpu_capability() == "AVX512"
    and _CPU_INFO.exists()
    and "AuthenticAMD" in _CPU_INFO.read_text()
)

_as_on_a_gpu = ContextVar("as_on_a_gpu", default=False)


@contextlib.contextmanager
def as_on_a_gpu() -> Iterator[None]:
    """Within it no tensor is plain, so a CPU takes none of its own ways through a step."""
    before = _as_on_a_gpu.set(True)
    try:
        yield
    finally:
        _as_on_a_gpu.reset(before)


def is_plain(tensor: Tensor) -> bool:
    """Whether it is in fp32 on a CPU, and nothing traces, fakes or casts what is done with it."""
    if torch.compiler.is_compiling() or type(tensor) is not Tensor or _as_on_a_gpu.get():
        return False
    return tensor.device.type == "cpu" and tensor.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")


def onednn_product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


class OneDnnProduct(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, rows: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        ctx.save_for_backward(rows if ctx.needs_input_grad[1] else None, weight)
        return onednn_product(rows, weight, bias)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (rows, weight), (to_rows, to_weight, to_bias) = ctx.saved_tensors, ctx.needs_input_grad
        return (
            onednn_product(gradient, weight.T) if to_rows else None,
            onednn_product(gradient.T, rows.T) if to_weight else None,
            gradient.sum(dim=0) if to_bias else None,
        )


def linear(states: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`torch.nn.functional.linear`, by the faster library."""
    if PREFERS_ONEDNN and is_plain(states) and min(weight.shape) >= FEWEST_COLUMNS:
        count = states.numel() // weight.shape[1]
        if count >= FEWEST_ROWS and count * weight.numel() >= LEAST_WORK:
            rows = states.reshape(count, -1).contiguous()
            return OneDnnProduct.apply(rows, weight, bias).view(*states.shape[:-1], -1)
    return F.linear(states, weight, bias)


class Linear(nn.Linear):
    """Takes over a layer's tensors, under the same names."""

    def __init__(self, plain: nn.Linear) -> None:
        super().__init__(plain.in_features, plain.out_features, device="meta")
        self.weight, self.bias = plain.weight, plain.bias

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


class HalfWeightLinear(nn.Module):
    """For inference one token at a time, which waits for the weights to come from memory. These are half the size."""

    def __init__(self, plain: nn.Linear) -> None:
        super().__init__()
        bias = None if plain.bias is None else plain.bias.detach()
        self._packed = torch.ops.quantized.linear_prepack_fp16(plain.weight.detach(), bias)

    def forward(self, states: Tensor) -> Tensor:
        return torch.ops.quantized.linear_dynamic_fp16(states, self._packed)


def speed_up_linears(network: nn.Module) -> None:
    """Call it once the network is on its device."""
    if PREFERS_ONEDNN:
        _replace(network, Linear, lambda layer: min(layer.weight.shape) >= FEWEST_COLUMNS)


def halve_linears(network: nn.Module) -> None:
    """Only those whose weights fp16 holds exactly, as it does any that were stored in it. The others are sped up."""
    if "fbgemm" in torch.backends.quantized.supported_engines:
        _replace(network, HalfWeightLinear, lambda layer: torch.equal(layer.weight.half().float(), layer.weight))
    speed_up_linears(network)


def _replace(network: nn.Module, by: Callable[[nn.Linear], nn.Module], suits: Callable[[nn.Linear], bool]) -> None:
    for name, layer in list(network.named_modules()):
        if name and type(layer) is nn.Linear and layer.weight.device.type == "cpu" and suits(layer):
            network.set_submodule(name, by(layer))
