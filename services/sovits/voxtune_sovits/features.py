"""What the two stages read of a clip: phonemes, BERT features, semantic tokens, spectrograms and a speaker vector."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from voxtune.errors import InvalidInput
from voxtune.files import sealed, unsealed
from voxtune_common.networks.cpu_linear import speed_up_linears
from voxtune_common.training.weights import same_every_time
from voxtune_sovits import frozen
from voxtune_sovits.architecture import FLOW_FRAMINGS, SAMPLE_RATE
from voxtune_sovits.networks import signals
from voxtune_sovits.networks.prior import Tokenizer
from voxtune_sovits.networks.speaker import SpeakerNetwork
from voxtune_sovits.sources import Weights
from voxtune_sovits.text.phonemes import Phonemes

if TYPE_CHECKING:
    from voxtune_common.audio import Audio

# Part of the key of cached features: raise it whenever the same clip may give other features.
FEATURE_VERSION = 1
HUBERT_RATE = 16_000
# The published models were trained on the tokens of audio at this scale.
HUBERT_TRAINING_GAIN = 1145.14
SILENT_PEAK, LOUDEST_PEAK = 1e-4, 2.2


class Unusable(InvalidInput):
    """Audio or text that gives no features. The message is alike for like cases, so that they can be counted."""


def _resampled(samples: np.ndarray, rate: int, wanted: int) -> Tensor:
    # Imported here, so that a step can be benchmarked on a machine without the audio libraries.
    from voxtune_common.audio import resample

    return torch.tensor(resample(samples, rate, wanted))


def at_rate(wave: Tensor, rate: int) -> Tensor:
    return _resampled(wave.cpu().numpy(), SAMPLE_RATE, rate)


def wave_of(audio: "Audio") -> Tensor:
    """At 32 kHz, which is what every `wave` here has."""
    wave = _resampled(audio.samples, audio.rate, SAMPLE_RATE)
    if not wave.abs().max() > SILENT_PEAK:
        raise Unusable("it is silent")
    return wave


def levelled(wave: Tensor) -> Tensor:
    """Halfway between the clip as it is and the clip with its peak at 0.95, as the published models had theirs."""
    peak = wave.abs().max()
    if peak > LOUDEST_PEAK:
        raise Unusable(f"its peak is over {LOUDEST_PEAK} times full scale")
    blend = wave * (0.475 / peak + 0.5)
    return blend / blend.abs().max().clamp(min=1)


def _read_tokens(path: Path) -> np.ndarray | None:
    """None unless they are whole. Another process may be writing them."""
    data = unsealed(path.read_bytes()) if path.exists() else None
    return None if data is None else np.frombuffer(data, np.int64).copy()


class Extractor:
    """Loads each network when it is first needed, and runs it in fp32: HuBERT overflows in half precision."""

    def __init__(self, weights: Weights, device: torch.device, kept: Path | None = None) -> None:
        """Tokens are left in the folder `kept`, so that the second stage need not run HuBERT again."""
        self._weights = weights
        self._kept = kept
        self._device = device

    @cached_property
    def hubert(self) -> nn.Module:
        speed_up_linears(network := frozen.load_hubert(self._weights.smoke).to(self._device))
        return network

    @cached_property
    def _tokenizer(self) -> Tokenizer:
        return self._weights.tokenizer().to(self._device)

    # Building these two on first use must not take random numbers from a seeded synthesis.
    @cached_property
    @same_every_time()
    def _bert(self) -> frozen.Bert:
        speed_up_linears(network := frozen.Bert(self._weights.smoke).to(self._device))
        return network

    @cached_property
    @same_every_time()
    def _speaker_network(self) -> SpeakerNetwork:
        return frozen.load_speaker_network(self._weights.smoke).to(self._device)

    @cached_property
    def _spectrogram(self) -> signals.Spectrogram:
        return signals.frame_spectrogram().to(self._device)

    @cached_property
    def _flow_spectrogram(self) -> signals.Spectrogram:
        return signals.flow_spectrogram(FLOW_FRAMINGS[self._weights.version]).to(self._device)

    def tokens(self, wave: Tensor, frames: int | None = None) -> Tensor:
        """HuBERT gives a frame less than the spectrogram has. With `frames`, its last one is repeated to make it up.

        Clips go through one at a time, because its first layer is normalised over time and padding would change them.
        """
        name = f"{self._weights.version}-{FEATURE_VERSION}-{hashlib.sha256(wave.cpu().numpy().tobytes()).hexdigest()}"
        if (encoded := _read_tokens(self._kept / name) if self._kept else None) is None:
            encoded = self._encode(wave)
            if self._kept:
                (self._kept / name).write_bytes(sealed(encoded.tobytes()))
        return torch.from_numpy(encoded[1 : 1 + (frames or encoded[0]) // 2]).to(self._device)

    def _encode(self, wave: Tensor) -> np.ndarray:
        """The number of HuBERT's frames, then the tokens of those and of two repeats of the last."""
        content = self.hubert(at_rate(wave, HUBERT_RATE).to(self._device)[None]).last_hidden_state.mT
        if not content.isfinite().all():
            raise Unusable("HuBERT's features of it are not finite")
        tokens = self._tokenizer.tokenize(F.pad(content, (0, 2), mode="replicate"))[0]
        return np.array([content.shape[2], *tokens.tolist()], np.int64)

    def bert(self, phonemes: Phonemes) -> Tensor:
        """[phonemes, width]: in Mandarin the vector of each one's character, and elsewhere zeros."""
        width = self._weights.stage1_config.bert_width
        return torch.cat(
            [
                self._bert(span.text).repeat_interleave(torch.tensor(span.word2ph, device=self._device), dim=0)
                if span.word2ph
                else torch.zeros(len(span.symbols), width, device=self._device)
                for span in phonemes.spans
            ]
        )

    def speaker(self, wave: Tensor) -> Tensor:
        return self._speaker_network.embed(wave, SAMPLE_RATE)

    def spectrogram(self, wave: Tensor) -> Tensor:
        """[1, bins, frames]."""
        return self._spectrogram.linear(wave.to(self._device)[None])

    def flow_mel(self, wave: Tensor) -> Tensor:
        """[frames, mels], normalised."""
        samples = at_rate(wave, FLOW_FRAMINGS[self._weights.version].sample_rate).to(self._device)
        return signals.normalise_mel(self._flow_spectrogram.log_mel(samples[None])[0].T)
