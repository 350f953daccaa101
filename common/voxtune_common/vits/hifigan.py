"""The HiFi-GAN decoder."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from voxtune_common.vits.convs import LEAKY_SLOPE, NormedConv, same_conv


@dataclass(frozen=True)
class DecoderShape:
    upsample_rates: tuple[int, ...]
    upsample_kernels: tuple[int, ...]
    channels: int = 512
    resblock_kernels: tuple[int, ...] = (3, 7, 11)
    resblock_dilations: tuple[tuple[int, ...], ...] = ((1, 3, 5),) * 3

    @property
    def stage_channels(self) -> list[int]:
        return [self.channels >> stage for stage in range(1, len(self.upsample_rates) + 1)]

    @property
    def reach(self) -> int:
        """No sample depends on a frame that is further from it than this many."""
        blocks = zip(self.resblock_kernels, self.resblock_dilations, strict=True)
        block = max(kernel // 2 * (sum(dilations) + len(dilations)) for kernel, dilations in blocks)
        per_frame = [math.prod(self.upsample_rates[: stage + 1]) for stage in range(len(self.upsample_rates))]
        stages = sum((kernel + block) / rate for kernel, rate in zip(self.upsample_kernels, per_frame, strict=True))
        # The first convolution reaches three frames, and the last less than one.
        return 4 + math.ceil(stages)


class ResidualBlock(nn.Module):
    def __init__(self, channels: int, kernel: int, dilations: Sequence[int], slope: float = LEAKY_SLOPE) -> None:
        super().__init__()
        self.slope = slope
        self.convs1 = nn.ModuleList(NormedConv(same_conv(channels, channels, kernel, step)) for step in dilations)
        self.convs2 = nn.ModuleList(NormedConv(same_conv(channels, channels, kernel)) for _ in dilations)

    def forward(self, x: Tensor) -> Tensor:
        for dilated, plain in zip(self.convs1, self.convs2, strict=True):
            x = x + plain(F.leaky_relu_(dilated(F.leaky_relu(x, self.slope)), self.slope))
        return x


def mean_of_blocks(blocks: Sequence[nn.Module], x: Tensor) -> Tensor:
    outputs = (block(x) for block in blocks)
    return sum(outputs, next(outputs)) / len(blocks)


class HifiGan(nn.Module):
    def __init__(
        self, in_channels: int, shape: DecoderShape, *, cond_channels: int = 0, post_bias: bool = False
    ) -> None:
        super().__init__()
        widths = shape.stage_channels
        self.blocks_per_stage = len(shape.resblock_kernels)
        self.conv_pre = same_conv(in_channels, shape.channels, 7)
        self.ups = nn.ModuleList(
            NormedConv(nn.ConvTranspose1d(2 * width, width, kernel, rate, padding=(kernel - rate) // 2))
            for width, rate, kernel in zip(widths, shape.upsample_rates, shape.upsample_kernels, strict=True)
        )
        self.resblocks = nn.ModuleList(
            ResidualBlock(width, kernel, dilations)
            for width in widths
            for kernel, dilations in zip(shape.resblock_kernels, shape.resblock_dilations, strict=True)
        )
        self.conv_post = same_conv(widths[-1], 1, 7, bias=post_bias)
        self.cond = nn.Conv1d(cond_channels, shape.channels, 1) if cond_channels else None
        # For inference, what may stand in for each stage's blocks.
        self.fused: Sequence[Callable[[Tensor], Tensor]] = ()

    def blocks_of(self, stage: int) -> list[ResidualBlock]:
        first = stage * self.blocks_per_stage
        return cast(list[ResidualBlock], list(self.resblocks)[first : first + self.blocks_per_stage])

    def forward(self, latent: Tensor, cond: Tensor | None = None, sources: Iterator[Tensor] | None = None) -> Tensor:
        """Audio, [batch, 1, samples]. `sources` yields one signal to add after each upsampling."""
        x = self.conv_pre(latent)
        if self.cond is not None:
            x = x + self.cond(cond)
        for stage, upsample in enumerate(self.ups):
            x = upsample(F.leaky_relu(x, LEAKY_SLOPE))
            if sources is not None:
                x = x + next(sources)
            x = self.fused[stage](x) if self.fused else mean_of_blocks(self.blocks_of(stage), x)
        # The published weights were trained with this one slope at 0.01.
        x = F.leaky_relu(x, 0.01)
        # A wave in bf16 has 8 bits, and the mel loss would be mostly that rounding's noise.
        with torch.autocast(x.device.type, enabled=False):
            return self.conv_post(x.to(self.conv_post.weight.dtype)).tanh()
