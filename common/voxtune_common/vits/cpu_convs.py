"""Wide convolutions as matrix products, for training on a CPU. They give torch's own results, up to rounding."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional as F

from voxtune_common.networks.cpu_linear import is_plain
from voxtune_common.vits.convs import NormedConv

# With AVX2, oneDNN's convolutions reach about two thirds of a matrix product's speed.
PREFERS_PRODUCTS = torch.backends.cpu.get_cpu_capability() == "AVX2"
# In a narrower one, copying the signal for each tap costs what the product saves.
FEWEST_CHANNELS = 512


def use_product(conv: NormedConv, fewest_channels: int = FEWEST_CHANNELS) -> None:
    """Only for a plain convolution along the last axis, as the discriminators' last layers are."""
    is_simple = conv.is_dense and set(conv.stride[:-1]) <= {1} and not any(conv.padding[:-1])
    if is_simple and min(conv.channels) >= fewest_channels:
        conv.convolve = partial(_convolve, conv.convolve, conv.stride[-1], int(conv.padding[-1]))


def _convolve(
    usual: Callable[..., Tensor], stride: int, padding: int, x: Tensor, kernel: Tensor, bias: Tensor | None
) -> Tensor:
    """The result has its channels last in memory, as the next such layer wants them."""
    size = kernel.shape[-1]
    if not is_plain(x) or kernel[0, 0].numel() != size:
        return usual(x, kernel, bias)
    padded = F.pad(x.movedim(1, -1), (0, 0, padding, padding))
    starts = padded.shape[-2] - size + 1
    taps = torch.stack([padded[..., tap : tap + starts : stride, :] for tap in range(size)], dim=-1)
    return F.linear(taps.flatten(-2), kernel.flatten(1), bias).movedim(-1, 1)
