"""RefineGAN, as Applio has it: a U-Net that takes the sine source down to the frame rate, and refines it back up."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from voxtune_common.vits.convs import NormedConv, same_conv
from voxtune_common.vits.hifigan import ResidualBlock
from voxtune_rvc.architecture import Architecture
from voxtune_rvc.networks.excitation import excitation

SLOPE = 0.2
KERNEL = 7
# The low-pass filter before each step down, known as "kaiser_best".
_ZERO_CROSSINGS, _ROLLOFF, _KAISER_BETA = 64, 0.9475937167399596, 14.769656459379492

# Standard normal noise of a tensor's shape.
NoiseLike = Callable[[Tensor], Tensor]


def decimate(x: Tensor, factor: int) -> Tensor:
    """What torchaudio's `resample` gives, without its copies from the host, which a CUDA graph cannot hold."""
    half, channels = math.ceil(_ZERO_CROSSINGS * factor / _ROLLOFF), x.shape[1]
    crossings = torch.arange(-half, half + 1, device=x.device) * (_ROLLOFF / factor)
    crossings = crossings.clamp(-_ZERO_CROSSINGS, _ZERO_CROSSINGS)
    window = torch.i0(_KAISER_BETA * (1 - (crossings / _ZERO_CROSSINGS).square()).sqrt())
    taps = crossings.sinc() * window / window[half] * (_ROLLOFF / factor)
    return F.conv1d(x, taps.to(x.dtype).expand(channels, 1, -1), stride=factor, padding=half, groups=channels)


class GlidingSource(nn.Module):
    """The pitch glides from frame to frame, also to and from the zero of an unvoiced one."""

    def __init__(self, sample_rate: int, hop: int) -> None:
        super().__init__()
        self.sample_rate = sample_rate
        self.hop = hop
        self.merge = nn.ModuleList([nn.Linear(1, 1, bias=False)])

    def forward(self, f0: Tensor, noise: Tensor) -> Tensor:
        """[batch, samples, 1]."""
        pitch = F.interpolate(f0.float()[:, None], f0.shape[1] * self.hop, mode="linear").view(*f0.shape, self.hop)
        signal = excitation((pitch / self.sample_rate).cumsum(-1), pitch > 0, noise)
        return (signal * self.merge.get_parameter("0.weight")).tanh()


class AddedNoise(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.full((channels,), 1e-4))

    def forward(self, x: Tensor, noise_like: NoiseLike) -> Tensor:
        return F.leaky_relu_(torch.addcmul(x, noise_like(x), self.weight[:, None]), SLOPE)


class Branch(nn.Sequential):
    def __init__(self, channels: int, kernel: int, dilations: Sequence[int]) -> None:
        super().__init__(AddedNoise(channels), ResidualBlock(channels, kernel, dilations, SLOPE), AddedNoise(channels))

    def forward(self, x: Tensor, noise_like: NoiseLike = torch.randn_like) -> Tensor:
        before, block, after = self
        return after(block(before(x, noise_like)), noise_like)


class UpStage(nn.Module):
    def __init__(self, in_channels: int, channels: int, size: Architecture) -> None:
        super().__init__()
        self.input_conv = same_conv(in_channels, channels, KERNEL)
        nn.init.normal_(self.input_conv.weight, std=0.01)
        shapes = zip(size.resblock_kernels, size.resblock_dilations, strict=True)
        self.blocks = nn.ModuleList(Branch(channels, kernel, dilations) for kernel, dilations in shapes)

    def forward(self, x: Tensor, noise_like: NoiseLike) -> Tensor:
        x = self.input_conv(x)
        outputs = (branch(x, noise_like) for branch in self.blocks)
        return sum(outputs, next(outputs)) / len(self.blocks)


class RefineGan(nn.Module):
    # In frames: 77 through the low-pass filters, and 13 through the convolutions.
    reach = 96

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.rates = size.upsample_rates
        widths = [size.decoder_channels >> stage for stage in range(1, len(self.rates) + 1)]
        self.m_source = GlidingSource(size.variant.sample_rate, size.hop)
        self.pre_conv = NormedConv(same_conv(1, widths[-1] // 2, KERNEL))
        self.downsample_blocks = nn.ModuleList(
            NormedConv(same_conv(width // 2, width, KERNEL)) for width in reversed(widths)
        )
        self.mel_conv = NormedConv(same_conv(size.latent_channels, widths[0], KERNEL))
        self.cond = nn.Conv1d(size.speaker_channels, widths[0], 1)
        self.upsample_conv_blocks = nn.ModuleList(UpStage(2 * width + width // 2, width, size) for width in widths)
        self.conv_post = NormedConv(same_conv(widths[-1], 1, KERNEL, bias=False))

    def source(self, f0: Tensor, noise: Tensor) -> Tensor:
        """[batch, 1, samples]."""
        return self.m_source(f0, noise).transpose(1, 2)

    def render(self, latent: Tensor, speaker: Tensor, source: Tensor | None, noise_like: NoiseLike) -> Tensor:
        x, skips = self.pre_conv(source), []
        for conv, rate in zip(self.downsample_blocks, reversed(self.rates), strict=True):
            skips.append(F.leaky_relu_(x, SLOPE))
            x = conv(decimate(skips[-1], rate))
        x = torch.cat([self.mel_conv(latent) + self.cond(speaker), x], dim=1)
        for stage, rate in zip(self.upsample_conv_blocks, self.rates, strict=True):
            x = F.interpolate(F.leaky_relu(x, SLOPE), scale_factor=rate, mode="linear")
            x = stage(torch.cat([x, skips.pop()], dim=1), noise_like)
        # A wave in bf16 has 8 bits, and the mel loss would be mostly that rounding's noise.
        with torch.autocast(x.device.type, enabled=False):
            return self.conv_post(F.leaky_relu(x, SLOPE).to(self.cond.weight.dtype)).tanh()
