"""From clips to training examples: slices of audio with their content features and pitch, aligned to the frame."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import soxr
import torch

from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.rvc_pb2 import RvcSettings
from voxtune_common.audio.signal import Audio
from voxtune_common.training.recipe import Earlier, Example, Rejected, digest_of, nothing_earlier
from voxtune_rvc import slicing
from voxtune_rvc.architecture import CONTENT_RATE, FRAMES_PER_SECOND, Architecture
from voxtune_rvc.frozen import PitchTracker
from voxtune_rvc.networks.content import ContentModel

# Raise this whenever the same clips and settings would give other examples.
VERSION = 3

SHORTEST_SECONDS = 0.2
SILENT_PEAK = 1e-3
# Pauses are found at a fixed level, which would swallow the speech of a recording much quieter than this.
_LEAST_PEAK_FOR_CUTTING = 0.25
# The content model gives up to this many frames fewer than the audio has.
_LOST_FRAMES = 4
_SLICES_AT_ONCE = 32
_ROWS_AT_ONCE = 8


def _resampled(samples: np.ndarray, from_rate: int, to_rate: int) -> np.ndarray:
    """As in Applio's preparation, whose length is rounded up. A lower quality moves samples by up to 0.002."""
    if from_rate == to_rate:
        return samples
    length = math.ceil(len(samples) * (to_rate / from_rate))
    resampled = soxr.resample(samples, from_rate, to_rate, quality="VHQ")[:length]
    return np.pad(resampled, (0, length - len(resampled)))


@dataclass(frozen=True, eq=False)
class Slice:
    clip: Clip
    speaker: int
    wave: np.ndarray

    @cached_property
    def digest(self) -> str:
        return digest_of(self.wave, self.speaker)


@dataclass(frozen=True)
class Extractor:
    size: Architecture
    settings: RvcSettings
    # Empty if everyone is speaker 0.
    speakers: Mapping[str, int]
    content: ContentModel
    track_pitch: PitchTracker | None
    notify: Callable[[str], None]
    earlier: Earlier = nothing_earlier

    def examples(self, clips: Iterable[tuple[Clip, Audio]], silent_slices: int) -> Iterator[Example | Rejected]:
        pending: list[Slice] = []
        seen: set[int] = set()
        padded = 0
        for clip, audio in clips:
            slices = self._slices(clip, audio)
            if isinstance(slices, Rejected):
                yield slices
                continue
            padded += sum(len(each.wave) < self._least_samples for each in slices)
            first = slices[0]
            if first.speaker not in seen:
                seen.add(first.speaker)
                slices += [Slice(clip, first.speaker, np.zeros_like(first.wave))] * silent_slices
            pending += slices
            if len(pending) >= _SLICES_AT_ONCE:
                yield from self._extract(pending)
                pending = []
        yield from self._extract(pending)
        if padded:
            seconds = self._least_samples / self.size.variant.sample_rate
            self.notify(f"{padded} slices were shorter than a training window, and were padded to {seconds:g} s.")

    @property
    def _least_samples(self) -> int:
        # RMVPE mirrors its input up to 32 frames, which takes more than 16.
        return (max(self.size.segment_frames, 16) + _LOST_FRAMES) * self.size.hop

    def _slices(self, clip: Clip, audio: Audio) -> list[Slice] | Rejected:
        if self.speakers and clip.speaker not in self.speakers:
            return Rejected(clip, "the model has no voice for its speaker")
        if not np.isfinite(audio.samples).all():
            return Rejected(clip, "it holds samples that are not finite")
        if audio.seconds < SHORTEST_SECONDS:
            return Rejected(clip, f"it is shorter than {SHORTEST_SECONDS} s")
        rate = self.size.variant.sample_rate
        wave = _resampled(audio.samples.astype(np.float64), audio.rate, rate)
        if self.settings.high_pass:
            wave = slicing.remove_rumble(wave, rate)
        peak = np.abs(wave).max()
        if peak < SILENT_PEAK:
            return Rejected(clip, "it is silent")
        if peak > slicing.MAX_PEAK:
            return Rejected(clip, f"its peak is more than {slicing.MAX_PEAK} times full scale")
        audible = wave * max(1, _LEAST_PEAK_FOR_CUTTING / peak)
        waves = [
            wave[start:end]
            for piece in slicing.spoken_pieces(audible, rate)
            for start, end in slicing.overlapping_slices(piece, rate, self.settings.slice_seconds)
            # Levelling a slice of nothing but room noise would make it as loud as speech.
            if end - start >= SHORTEST_SECONDS * rate and np.abs(audible[start:end]).max() > slicing.QUIET_RMS
        ]
        if not waves:
            return Rejected(clip, f"it has no sound that lasts {SHORTEST_SECONDS} s")
        levelled = map(slicing.level, waves) if self.settings.normalize else waves
        return [Slice(clip, self.speakers.get(clip.speaker, 0), each) for each in levelled]

    def _extract(self, slices: Sequence[Slice]) -> Iterator[Example | Rejected]:
        """Only slices of one length share a batch, since padding would change their features."""
        by_length: dict[int, list[Slice]] = defaultdict(list)
        for each in slices:
            by_length[max(len(each.wave), self._least_samples)].append(each)
        for length, alike in by_length.items():
            for first in range(0, len(alike), _ROWS_AT_ONCE):
                batch = alike[first : first + _ROWS_AT_ONCE]
                known = [self.earlier(each.digest) for each in batch]
                new = self._extract_batch([each for each, old in zip(batch, known, strict=True) if not old], length)
                for each, old in zip(batch, known, strict=True):
                    yield replace(old, clip=each.clip, digest=each.digest) if old else next(new)

    def _extract_batch(self, slices: Sequence[Slice], length: int) -> Iterator[Example | Rejected]:
        waves = [np.pad(each.wave, (0, length - len(each.wave))) for each in slices]
        rate = self.size.variant.sample_rate
        narrow = np.stack([_resampled(wave, rate, CONTENT_RATE) for wave in waves], dtype=np.float32)
        device = next(self.content.parameters()).device
        # Computed in fp32, where HuBERT does not overflow; only stored in half.
        features = self.content(torch.from_numpy(narrow).to(device)).half().cpu()
        frames = 2 * features.shape[1]
        pitches = self.track_pitch(narrow) if self.track_pitch else np.zeros((len(slices), frames), np.float32)
        for each, wave, content, f0 in zip(slices, waves, features, pitches, strict=True):
            tensors = {
                "wave": torch.from_numpy(self._with_overhang(wave, frames)),
                "content": content,
                "f0": torch.from_numpy(f0[:frames] * wave.any()),
                "speaker": torch.tensor(each.speaker),
            }
            if all(tensor.isfinite().all() for tensor in tensors.values()):
                yield Example(tensors, frames / FRAMES_PER_SECOND, each.clip, each.digest)
            else:
                yield Rejected(each.clip, "its content features or pitch are not finite")

    def _with_overhang(self, wave: np.ndarray, frames: int) -> np.ndarray:
        """The spectrogram's last frames reach past the end, and would take a cut there for a click."""
        overhang = (self.size.n_fft - self.size.hop) // 2
        return np.pad(wave, (0, overhang), "reflect")[: frames * self.size.hop + overhang].astype(np.float32)
