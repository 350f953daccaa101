"""HiFi-GAN's residual blocks for inference on a CPU, where they are most of a voice's work."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from voxtune_common.networks.cpu_linear import is_plain
from voxtune_common.vits.convs import NormedConv
from voxtune_common.vits.hifigan import HifiGan, ResidualBlock, mean_of_blocks

# A stretch of this many numbers stays in the processor's cache from one convolution to the next.
STRETCH_NUMBERS = 2**19


class FusedStage:
    """The mean of a stage's blocks. With the channels last, oneDNN need not lay the signal out for each convolution."""

    def __init__(self, blocks: Sequence[ResidualBlock]) -> None:
        self._blocks = blocks
        self._reach = max(sum(conv.padding[0] for conv in (*block.convs1, *block.convs2)) for block in blocks)
        self._pairs = [
            list(zip(map(_arguments, block.convs1), map(_arguments, block.convs2), strict=True)) for block in blocks
        ]

    def __call__(self, x: Tensor) -> Tensor:
        # A single sample has no layout, which oneDNN refuses.
        if not is_plain(x) or x.shape[-1] == 1:
            return mean_of_blocks(self._blocks, x)
        result, length = torch.empty_like(x), max(STRETCH_NUMBERS // x.shape[1], self._reach)
        for start in range(0, x.shape[-1], length):
            before = min(start, self._reach)
            stretch = self._stretch(x[:, :, None, start - before : start + length + self._reach])
            result[..., start : start + length] = stretch[:, :, 0, before : before + length]
        return result

    def _stretch(self, signal: Tensor) -> Tensor:
        convolve, signal = torch.ops.mkldnn._convolution_pointwise, signal.contiguous(memory_format=torch.channels_last)
        total = torch.zeros_like(signal)
        for block, pairs in zip(self._blocks, self._pairs, strict=True):
            x = signal
            for dilated, usual in pairs:
                inner = convolve(F.leaky_relu(x, block.slope), *dilated, "leaky_relu", [block.slope], "")
                x = convolve.binary(inner, x, *usual, "add", 1.0, None, [], None)
            total += x
        return total.div_(len(self._blocks))


def _arguments(conv: nn.Module) -> tuple[object, ...]:
    """Of a convolution in two dimensions, over a signal that is one row high."""
    assert isinstance(conv, NormedConv)
    kernel = conv.kernel().detach()[:, :, None].contiguous(memory_format=torch.channels_last)
    return kernel, conv.bias, [0, *conv.padding], [1, 1], [1, *conv.dilation], 1


def fuse_blocks(network: nn.Module) -> None:
    """Call it once the network is on its device. Its weights must not change after that."""
    for decoder in network.modules():
        if isinstance(decoder, HifiGan) and decoder.conv_pre.weight.is_cpu and torch.backends.mkldnn.is_available():
            decoder.fused = [FusedStage(decoder.blocks_of(stage)) for stage in range(len(decoder.ups))]
