"""The discriminators: one on the raw wave, one for each period, and one for each resolution of a spectrogram."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from voxtune_common.vits.convs import LEAKY_SLOPE, NormedConv, same_conv

# Every layer's output; the last one holds the scores.
FeatureMaps = list[Tensor]
# FFT size, hop and window length.
Resolution = tuple[int, int, int]


def _feature_maps(x: Tensor, convs: nn.ModuleList, conv_post: nn.Module) -> FeatureMaps:
    maps = []
    for conv in convs:
        x = F.leaky_relu_(conv(x), LEAKY_SLOPE)
        maps.append(x)
    return [*maps, conv_post(x)]


class WaveDiscriminator(nn.Module):
    def __init__(self, narrowing: int) -> None:
        super().__init__()
        widths = [max(4, width // narrowing) for width in (16, 64, 256, 1024, 1024)]
        strided = [nn.Conv1d(a, b, 41, stride=4, padding=20, groups=a // 4) for a, b in pairwise(widths)]
        convs = [same_conv(1, widths[0], 15), *strided, same_conv(widths[-1], widths[-1], 5)]
        self.convs = nn.ModuleList(NormedConv(conv) for conv in convs)
        self.conv_post = NormedConv(same_conv(widths[-1], 1, 3))

    def forward(self, audio: Tensor) -> FeatureMaps:
        return _feature_maps(audio, self.convs, self.conv_post)


class TimeConv(NormedConv):
    """Convolves along the last axis of [batch, channels, period, time], with a kernel that is stored as a column.

    The original tools put time first, which leaves rows of 2 or 3 values that a CPU cannot vectorise.
    """

    def __init__(self, in_channels: int, out_channels: int, kernel: int, stride: int = 1) -> None:
        super().__init__(nn.Conv2d(in_channels, out_channels, (kernel, 1), (1, stride), padding=(0, kernel // 2)))

    def forward(self, x: Tensor) -> Tensor:
        return self.convolve(x, self.kernel().flatten(2)[:, :, None], self.bias)


class PeriodDiscriminator(nn.Module):
    def __init__(self, period: int, narrowing: int) -> None:
        super().__init__()
        self.period = period
        widths = [1, *(max(4, width // narrowing) for width in (32, 128, 512, 1024, 1024))]
        self.convs = nn.ModuleList(
            TimeConv(a, b, 5, stride) for (a, b), stride in zip(pairwise(widths), (3, 3, 3, 3, 1), strict=True)
        )
        self.conv_post = TimeConv(widths[-1], 1, 3)

    def forward(self, audio: Tensor) -> FeatureMaps:
        if missing := -audio.shape[-1] % self.period:
            audio = F.pad(audio, (0, missing), mode="reflect")
        phases = audio.unflatten(-1, (-1, self.period)).mT.contiguous()
        return [each.mT for each in _feature_maps(phases, self.convs, self.conv_post)]


class SpectrumDiscriminator(nn.Module):
    def __init__(self, resolution: Resolution, narrowing: int) -> None:
        super().__init__()
        self.resolution = resolution
        width = max(4, 32 // narrowing)
        convs = [
            nn.Conv2d(1, width, (3, 9), padding=(1, 4)),
            *(nn.Conv2d(width, width, (3, 9), stride=(1, 2), padding=(1, 4)) for _ in range(3)),
            nn.Conv2d(width, width, 3, padding=1),
        ]
        self.convs = nn.ModuleList(NormedConv(conv) for conv in convs)
        self.conv_post = NormedConv(nn.Conv2d(width, 1, 3, padding=1))

    def forward(self, audio: Tensor) -> FeatureMaps:
        n_fft, hop, length = self.resolution
        padded = F.pad(audio.float(), ((n_fft - hop) // 2,) * 2, mode="reflect")[:, 0]
        window = torch.ones(length, device=audio.device)
        spectrum = torch.stft(padded, n_fft, hop, length, window, center=False, return_complex=True)
        # Unlike a square root's, a norm's gradient is finite in silence.
        magnitudes = torch.linalg.vector_norm(torch.view_as_real(spectrum), dim=-1)
        return _feature_maps(magnitudes[:, None].to(audio.dtype), self.convs, self.conv_post)


class Discriminator(nn.Module):
    def __init__(self, periods: Sequence[int], narrowing: int = 1, resolutions: Sequence[Resolution] = ()) -> None:
        """`narrowing`, a power of two, divides every width; the published networks have 1."""
        super().__init__()
        self.discriminators = nn.ModuleList(
            [
                WaveDiscriminator(narrowing),
                *(PeriodDiscriminator(period, narrowing) for period in periods),
                *(SpectrumDiscriminator(resolution, narrowing) for resolution in resolutions),
            ]
        )

    def forward(self, audio: Tensor) -> list[FeatureMaps]:
        """audio: [batch, 1, samples]."""
        return [discriminator(audio) for discriminator in self.discriminators]
