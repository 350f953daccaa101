"""What the generator is trained on, beside the discriminator's verdict."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn

from voxtune_common.vits.losses import MEL_WEIGHT, kl_divergence, mel_distance
from voxtune_common.vits.segments import slice_segments
from voxtune_common.vits.spectrogram import Spectrogram, mel_bank
from voxtune_rvc.architecture import Architecture
from voxtune_rvc.networks.generator import Conditioning, Generator, Noise

_EPSILON = 1e-6
# 15, on logarithms to base 10.
_MULTISCALE_WEIGHT = 15 / math.log(10)


class GeneratorOutput(NamedTuple):
    """One window of each clip, [batch, 1, samples], as recorded and as generated; and each whole clip's KL."""

    real: Tensor
    fake: Tensor
    kl: Tensor


class Objective(nn.Module):
    def __init__(self, size: Architecture, multiscale: bool = False) -> None:
        super().__init__()
        self.size = size
        rate = size.variant.sample_rate
        self.spectrogram = Spectrogram(
            size.n_fft, size.hop, mel_bank(rate, size.n_fft, size.mel_bands), epsilon=_EPSILON
        )
        self.scales = nn.ModuleList(
            Spectrogram(32 << n, 8 << n, mel_bank(rate, 32 << n, 5 << n), epsilon=_EPSILON, centred=True)
            for n in range(7 if multiscale else 0)
        )

    def reconstruct(
        self, generator: Generator, conditioning: Conditioning, wave: Tensor, starts: Tensor, noise: Noise
    ) -> GeneratorOutput:
        """wave: [batch, frames * hop or more]. Only the spectrogram's last frames read the samples beyond."""
        spectrogram = self.spectrogram.linear(wave)[..., : conditioning.f0.shape[1]]
        result = generator(conditioning, spectrogram, starts, noise)
        real = slice_segments(wave[:, None], starts * self.size.hop, self.size.segment_frames * self.size.hop)
        return GeneratorOutput(
            real, result.audio, kl_divergence(result.flowed, result.posterior, result.prior, conditioning.mask)
        )

    def plain_mel_loss(self, real: Tensor, fake: Tensor) -> Tensor:
        return MEL_WEIGHT * _mel_gap(self.spectrogram, real, fake)

    def mel_loss(self, real: Tensor, fake: Tensor) -> Tensor:
        """Weighted, for each row."""
        if not self.scales:
            return self.plain_mel_loss(real, fake)
        return _MULTISCALE_WEIGHT * torch.stack([_mel_gap(scale, real, fake) for scale in self.scales]).sum(0)


def _mel_gap(spectrogram: nn.Module, real: Tensor, fake: Tensor) -> Tensor:
    assert isinstance(spectrogram, Spectrogram)
    return mel_distance(spectrogram.log_mel(real), spectrogram.log_mel(fake))
