"""Whisper's log-mel spectrogram, and the examples made of it."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from voxtune_common.training.batches import collate
from voxtune_common.training.recipe import Batch, Example
from voxtune_common.vits.spectrogram import mel_bank
from voxtune_funasr.whisper.bases import SAMPLE_RATE, WINDOW_SECONDS
from voxtune_funasr.whisper.long_form import JoinedWindow
from voxtune_funasr.whisper.network import Whisper

N_FFT = 400
HOP = 160
FRAMES_PER_SECOND = SAMPLE_RATE // HOP
# Frames after a clip's end whose analysis window still reaches into it.
TRAILING_FRAMES = 3
DYNAMIC_RANGE_DECADES = 8


def log_mel(samples: Tensor, bins: int, window_seconds: int = WINDOW_SECONDS) -> Tensor:
    """[bins, frames] of 16 kHz samples with silence after them to fill the window."""
    padded = functional.pad(samples, (0, window_seconds * SAMPLE_RATE - len(samples)))
    spectrum = torch.stft(padded, N_FFT, HOP, window=torch.hann_window(N_FFT), return_complex=True)[:, :-1]
    power = (spectrum.real.square() + spectrum.imag.square()).contiguous()
    decades = (mel_bank(SAMPLE_RATE, N_FFT, bins) @ power).clamp(min=1e-10).log10()
    return decades.clamp(min=decades.max() - DYNAMIC_RANGE_DECADES) / 4 + 1


def encode(network: Whisper, samples: Tensor, window_seconds: int = WINDOW_SECONDS) -> Tensor:
    """The encoder's states, [1, positions, width], on the network's device."""
    mel = log_mel(samples, network.size.num_mel_bins, window_seconds)
    states: Tensor = network.encoder(mel[None].to(network.encoder.conv1.weight))
    return states


def stored_mel(samples: Tensor, bins: int, window_seconds: int = WINDOW_SECONDS) -> dict[str, Tensor]:
    """A log-mel as [frames, bins] without its padding, which is one value throughout and often most of it."""
    mel = log_mel(samples, bins, window_seconds).T.half()
    return {"mel": mel[: len(samples) // HOP + TRAILING_FRAMES].contiguous(), "silence": mel.min()}


def window_features(window: JoinedWindow, bins: int, network: Whisper | None) -> dict[str, Tensor]:
    """Its stored log-mel or, given a network, its encoder's states."""
    features = stored_mel(torch.from_numpy(window.samples), bins)
    if window.pads_features:
        features["silence"] = torch.zeros((), dtype=torch.half)
    if network is None:
        return features
    mel = restored_mel(collate([Example(features, WINDOW_SECONDS)], {}), WINDOW_SECONDS)
    return {"states": network.encoder(mel.to(network.encoder.conv1.weight))[0].half().cpu()}


def restored_mel(batch: Batch, window_seconds: int) -> Tensor:
    """Undoes `stored_mel` for a batch: [batch, bins, frames]."""
    frames = window_seconds * FRAMES_PER_SECOND
    mel = functional.pad(batch["mel"], (0, 0, 0, frames - batch["mel"].size(1))).mT
    frame_mask = torch.arange(frames, device=mel.device) < batch["mel_lengths"][:, None, None]
    return torch.where(frame_mask, mel, batch["silence"][:, None, None]).float()


def packed_windows(clips: Sequence[Tensor], count: int) -> list[Tensor]:
    """Up to `count` full windows of speech, drawn from all over these clips."""
    window = WINDOW_SECONDS * SAMPLE_RATE
    stride = max(1, sum(map(len, clips)) // (count * window))
    return list(torch.cat(list(clips[::stride])).split(window)[:count])
