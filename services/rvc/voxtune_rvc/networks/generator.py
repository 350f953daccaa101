"""The generator: content features and pitch in, one speaker's voice out."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from voxtune_common.vits.attention import Encoder
from voxtune_common.vits.convs import LEAKY_SLOPE
from voxtune_common.vits.hifigan import DecoderShape, HifiGan
from voxtune_common.vits.latent import Flow, Gaussian, PosteriorEncoder
from voxtune_common.vits.segments import slice_segments
from voxtune_rvc.architecture import REFINEGAN, Architecture
from voxtune_rvc.networks.excitation import excitation
from voxtune_rvc.networks.refinegan import NoiseLike, RefineGan

ATTENTION_WINDOW = 10
FLOW_LAYERS = 3
PRIOR_TEMPERATURE = 0.66666
PIECE_FRAMES, LENGTH_STEP = 500, 50


def coarse_pitch(f0: Tensor) -> Tensor:
    """Bins 1 to 255, evenly spaced in mels from 50 to 1100 Hz. Unvoiced frames get 1."""
    low, high = math.log1p(50 / 700), math.log1p(1100 / 700)
    return (1 + 254 * (torch.log1p(f0 / 700) - low) / (high - low)).clamp(1, 255).round().long()


class Conditioning(NamedTuple):
    """What is said and by whom, at 100 frames a second. A generator without pitch ignores f0 and coarse."""

    features: Tensor  # [batch, frames, width]
    f0: Tensor  # [batch, frames] in Hz, 0 where unvoiced
    coarse: Tensor  # [batch, frames]
    mask: Tensor  # [batch, 1, frames]
    speaker: Tensor  # [batch]


class Noise(NamedTuple):
    """Standard normal draws. They are inputs so that a pass can be replayed."""

    latent: Tensor  # [batch, channels, frames]
    source: Tensor  # [batch, decoded samples, 1]
    # RefineGAN adds noise within its layers, too much of it to draw ahead.
    like: NoiseLike = torch.randn_like


class Reconstruction(NamedTuple):
    audio: Tensor
    flowed: Tensor
    posterior: Gaussian
    prior: Gaussian


class PriorEncoder(nn.Module):
    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.emb_phone = nn.Linear(size.feature_width, size.hidden_channels)
        self.emb_pitch = nn.Embedding(256, size.hidden_channels) if size.variant.pitch else None
        self.encoder = Encoder(
            size.hidden_channels,
            size.filter_channels,
            heads=size.heads,
            layers=size.encoder_layers,
            kernel=size.encoder_kernel,
            window=ATTENTION_WINDOW,
            dropout=0.0,
        )
        self.proj = nn.Conv1d(size.hidden_channels, 2 * size.latent_channels, 1)

    def forward(self, features: Tensor, coarse: Tensor, mask: Tensor) -> Gaussian:
        x = self.emb_phone(features)
        if self.emb_pitch is not None:
            x = x + self.emb_pitch(coarse)
        x = F.leaky_relu(x * math.sqrt(x.shape[-1]), LEAKY_SLOPE)
        return Gaussian.from_halves(self.proj(self.encoder(x.transpose(1, 2), mask)) * mask)


class SineSource(nn.Module):
    def __init__(self, sample_rate: int, hop: int) -> None:
        super().__init__()
        self.sample_rate = sample_rate
        self.hop = hop
        self.l_linear = nn.Linear(1, 1)

    def excitation(self, f0: Tensor, noise: Tensor) -> Tensor:
        """Each frame's pitch holds for all of its samples."""
        f0 = f0.float()[..., None]
        return excitation(f0 / self.sample_rate * torch.arange(1, self.hop + 1, device=f0.device), f0 > 0, noise)

    def forward(self, f0: Tensor, noise: Tensor) -> Tensor:
        """[batch, samples, 1]."""
        return torch.addcmul(self.l_linear.bias, self.excitation(f0, noise), self.l_linear.weight).tanh()


class Decoder(HifiGan):
    """HiFi-GAN, with the sine source added at every resolution if the voice follows pitch."""

    def __init__(self, size: Architecture) -> None:
        shape = DecoderShape(
            size.upsample_rates,
            size.upsample_kernels,
            size.decoder_channels,
            size.resblock_kernels,
            size.resblock_dilations,
        )
        super().__init__(size.latent_channels, shape, cond_channels=size.speaker_channels)
        self.m_source = SineSource(size.variant.sample_rate, size.hop) if size.variant.pitch else None
        self.reach = shape.reach
        self.noise_convs = nn.ModuleList()
        for stage, width in enumerate(shape.stage_channels if size.variant.pitch else ()):
            stride = math.prod(size.upsample_rates[stage + 1 :])
            self.noise_convs.append(nn.Conv1d(1, width, 2 * stride if stride > 1 else 1, stride, stride // 2))

    def source(self, f0: Tensor, noise: Tensor) -> Tensor | None:
        """[batch, 1, samples]."""
        return None if self.m_source is None else self.m_source(f0, noise).transpose(1, 2)

    def render(self, latent: Tensor, speaker: Tensor, source: Tensor | None, noise_like: NoiseLike) -> Tensor:
        return self(latent, speaker, None if source is None else (conv(source) for conv in self.noise_convs))


def pieces(frames: int, reach: int) -> Iterator[tuple[slice, range]]:
    """Each piece of a long input, with at least `reach` frames of context, and the frames that it is decoded for.

    They have only a few lengths. On a CPU, torch keeps a compiled transposed convolution for each length that it has
    seen, and those for a window of 40 s take over 100 MB.
    """
    # The context is decoded twice, so it should be a small share of a piece.
    most = max(PIECE_FRAMES, 16 * reach)
    for first in range(0, frames, most):
        own = range(first, min(first + most, frames))
        length = min(math.ceil(len(own) / LENGTH_STEP) * LENGTH_STEP + 2 * reach, frames)
        start = min(max(first - reach, 0), frames - length)
        yield slice(start, start + length), own


def _within(signal: Tensor, margin: int) -> Tensor:
    return signal[..., margin : signal.shape[-1] - margin]


class Voice(nn.Module):
    """The part of the generator that converts, which is all that an exported file holds."""

    def __init__(self, size: Architecture) -> None:
        super().__init__()
        self.size = size
        self.enc_p = PriorEncoder(size)
        self.dec = RefineGan(size) if size.variant.vocoder == REFINEGAN else Decoder(size)
        self.flow = Flow(
            size.latent_channels, size.hidden_channels, layers=FLOW_LAYERS, cond_channels=size.speaker_channels
        )
        self.emb_g = nn.Embedding(size.speakers, size.speaker_channels)

    def speaker_vector(self, speaker: Tensor) -> Tensor:
        return self.emb_g(speaker)[..., None]

    def latent(self, conditioning: Conditioning, noise: Tensor) -> Tensor:
        prior = self.enc_p(conditioning.features, conditioning.coarse, conditioning.mask)
        flowed = prior.sample(PRIOR_TEMPERATURE * noise) * conditioning.mask
        return self.flow.inverse(flowed, conditioning.mask, self.speaker_vector(conditioning.speaker))

    def speak(self, conditioning: Conditioning, noise: Noise, margin: int = 0) -> Tensor:
        """Audio, [batch, 1, frames * hop], but for `margin` frames at each end, which are only context."""
        latent = self.latent(conditioning, noise.latent) * conditioning.mask
        speaker, source = self.speaker_vector(conditioning.speaker), self.dec.source(conditioning.f0, noise.source)
        hop, audio, unheard = self.size.hop, [], max(margin - self.dec.reach, 0)
        latent, source = _within(latent, unheard), None if source is None else _within(source, unheard * hop)
        for piece, own in pieces(latent.shape[-1], self.dec.reach):
            start, end = piece.start, piece.stop
            part = None if source is None else source[..., start * hop : end * hop]
            rendered = self.dec.render(latent[..., start:end], speaker, part, noise.like)
            audio.append(rendered[..., (own.start - start) * hop : (own.stop - start) * hop])
        return _within(torch.cat(audio, dim=-1), (margin - unheard) * hop)

    def draw_noise(self, rows: int, frames: int, draws: torch.Generator) -> Noise:
        """Noise for `speak`. It is drawn on the CPU, so that a seed means the same on every device.

        Only that within RefineGAN's layers, some 20 million numbers for each second, is drawn on the device.
        """
        device = self.emb_g.weight.device
        noise = Noise(
            torch.randn(rows, self.size.latent_channels, frames, generator=draws).to(device),
            torch.randn(rows, frames * self.size.hop, 1, generator=draws).to(device),
        )
        if not isinstance(self.dec, RefineGan):
            return noise
        there = torch.Generator(device).manual_seed(int(torch.randint(2**62, (), generator=draws)))
        return noise._replace(like=lambda x: torch.randn(x.shape, generator=there, device=device, dtype=x.dtype))


class Generator(Voice):
    """A voice with the posterior encoder that training needs."""

    def __init__(self, size: Architecture) -> None:
        super().__init__(size)
        self.enc_q = PosteriorEncoder(
            size.bins,
            size.latent_channels,
            size.hidden_channels,
            layers=size.posterior_layers,
            cond_channels=size.speaker_channels,
        )

    def forward(self, conditioning: Conditioning, spectrogram: Tensor, starts: Tensor, noise: Noise) -> Reconstruction:
        """Encode whole clips, and decode one window of each from frame `starts`."""
        speaker = self.speaker_vector(conditioning.speaker)
        prior = self.enc_p(conditioning.features, conditioning.coarse, conditioning.mask)
        posterior = self.enc_q(spectrogram, conditioning.mask, speaker)
        latent = posterior.sample(noise.latent) * conditioning.mask
        window, f0 = (slice_segments(x, starts, self.size.segment_frames) for x in (latent, conditioning.f0))
        audio = self.dec.render(window, speaker, self.dec.source(f0, noise.source), noise.like)
        return Reconstruction(audio, self.flow(latent, conditioning.mask, speaker), posterior, prior)
