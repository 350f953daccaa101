"""Convert a recording of any length, one window at a time. Positions are samples at 16 kHz."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from scipy import signal
from torch import Tensor

from voxtune.errors import Diverged
from voxtune_rvc.architecture import CONTENT_RATE, FRAMES_PER_SECOND
from voxtune_rvc.disk_buffer import DiskBuffer, disk_buffer
from voxtune_rvc.frozen import PitchTracker
from voxtune_rvc.heap import trim_heap
from voxtune_rvc.inverted_lists import InvertedLists
from voxtune_rvc.loudness import follow_loudness, limit_peak
from voxtune_rvc.networks.content import ContentModel
from voxtune_rvc.networks.generator import Conditioning, Noise, Voice, coarse_pitch
from voxtune_rvc.retrieval import blend
from voxtune_rvc.slicing import Span, rumble_filter
from voxtune_rvc.windows import Windows

FRAME = CONTENT_RATE // FRAMES_PER_SECOND
INPUT_PEAK = 0.95
PROTECT_OFF = 0.5
# Frames of padding that are decoded: the content model leaves out a window's last few, and the next fades in over one.
KEPT_PADDING = 6

_FILTER_BLOCK = 20 * CONTENT_RATE
# The filter forgets a sample well within this, so blocks join up as if it had run over the whole.
_FILTER_MARGIN = CONTENT_RATE // 2


@dataclass(frozen=True)
class Options:
    speaker: int = 0
    pitch_shift: float = 0.0
    index_rate: float = 0.75
    protect: float = 0.33
    volume_envelope: float = 1.0


@dataclass(frozen=True)
class ConversionPipeline:
    voice: Voice
    content: ContentModel
    # None for a voice without pitch.
    track_pitch: PitchTracker | None
    index: InvertedLists | None
    windows: Windows
    # Noise for a number of frames.
    draw_noise: Callable[[int], Noise]
    dtype: torch.dtype = torch.float32

    def convert(self, recording: DiskBuffer, samples: int, options: Options) -> Iterator[np.ndarray]:
        """Blocks of `samples` in all, at the voice's rate, each as soon as its window is done."""
        rate = self.voice.size.variant.sample_rate
        with disk_buffer() as source:
            clean(recording, source)
            spoken = _first(samples, self._joined_windows(source, options))
            levelled = follow_loudness(source, CONTENT_RATE, spoken, samples, rate, options.volume_envelope)
            for block in limit_peak(levelled):
                trim_heap()
                yield block.astype(np.float32)

    def _joined_windows(self, source: DiskBuffer, options: Options) -> Iterator[np.ndarray]:
        """Each window's own frames; the last also has some of the padding after it."""
        hop, pad = self.voice.size.hop, self.windows.pad * CONTENT_RATE
        spans, overhang = window_spans(source, self.windows), None
        for span in spans:
            padded = source.read_mirrored(span.start - pad, span.end - pad)
            audio = self._speak(padded, options)[KEPT_PADDING * hop :]
            if overhang is not None:
                # The sine's phase starts anew in each window, which would click without a short fade.
                audio[:hop] += (overhang[:hop] - audio[:hop]) * np.linspace(1, 0, hop)
            if span is not spans[-1]:
                audio, overhang = np.split(audio, [max(len(padded) - 2 * pad - FRAME, 0) // FRAME * hop])
            yield audio

    @torch.inference_mode()
    def _speak(self, audio: np.ndarray, options: Options) -> np.ndarray:
        conditioning = self._conditioning(audio.astype(np.float32), options)
        noise = self.draw_noise(conditioning.features.shape[1])
        margin = self.windows.pad * FRAMES_PER_SECOND - KEPT_PADDING
        # A window that overflows in half precision gets a second try in fp32.
        for dtype in dict.fromkeys([self.dtype, torch.float32]):
            with torch.autocast(conditioning.features.device.type, dtype, enabled=dtype != torch.float32):
                spoken = self.voice.speak(conditioning, noise, margin).float()
            if spoken.isfinite().all():
                return spoken.flatten().cpu().numpy()
        raise Diverged("The voice produced numbers that are not finite. Its training may have diverged; try another.")

    def _conditioning(self, audio: np.ndarray, options: Options) -> Conditioning:
        device = self.voice.emb_g.weight.device
        original = self.content(torch.from_numpy(audio)[None].to(device))[0].cpu()
        features = original
        if self.index is not None and options.index_rate > 0:
            features = torch.from_numpy(blend(original.numpy(), self.index, options.index_rate))
        original, features = original.repeat_interleave(2, dim=0), features.repeat_interleave(2, dim=0)
        f0 = torch.zeros(len(features))
        if self.track_pitch is not None:
            f0 = torch.from_numpy(self.track_pitch(audio[None])[0, : len(features)]) * 2 ** (options.pitch_shift / 12)
            features = _protect_unvoiced(features, original, f0, options.protect)
        mask = torch.ones(1, len(features), dtype=torch.bool)
        fields = features, f0, coarse_pitch(f0), mask, torch.tensor(options.speaker)
        return Conditioning(*(field[None].to(device) for field in fields))


def _first(samples: int, blocks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    for block in blocks:
        yield block[:samples]
        samples = max(samples - len(block), 0)


def _protect_unvoiced(blended: Tensor, original: Tensor, f0: Tensor, protect: float) -> Tensor:
    """Keep consonants and breaths closer to the recording's, since the index smears them."""
    if protect >= PROTECT_OFF:
        return blended
    return torch.where(f0[:, None] < 1, torch.lerp(original, blended, protect), blended)


def clean(recording: DiskBuffer, cleaned: DiskBuffer) -> None:
    """Limit the peak and remove rumble, without shifting the phase."""
    gain = 1 / max(1.0, recording.peak / INPUT_PEAK)
    numerator, denominator = rumble_filter(CONTENT_RATE)
    for start in range(0, len(recording), _FILTER_BLOCK):
        before = min(start, _FILTER_MARGIN)
        block = recording.read(start - before, start + _FILTER_BLOCK + _FILTER_MARGIN)
        edge = min(3 * len(denominator), len(block) - 1)
        filtered = signal.filtfilt(numerator, denominator, gain * block, padlen=edge)
        cleaned.append(filtered[before : before + _FILTER_BLOCK])


def window_spans(source: DiskBuffer, windows: Windows) -> list[Span]:
    """The windows, as positions in the source after `windows.pad` has been added at both ends."""
    pad, query, center = (seconds * CONTENT_RATE for seconds in (windows.pad, windows.query, windows.center))
    cuts = [0]
    if len(source) + FRAME > windows.max * CONTENT_RATE:
        cuts += [_cut_within(source, near - query, near + query) for near in range(center, len(source), center)]
    inner = [Span(start, end + 2 * pad + FRAME) for start, end in pairwise(cuts)]
    return [*inner, Span(cuts[-1], len(source) + 2 * pad)]


def _cut_within(source: DiskBuffer, start: int, end: int) -> int:
    """The frame edge before the middle of the quietest 10 ms."""
    around = source.read_mirrored(start - FRAME // 2, min(end, len(source)) + FRAME // 2 - 1)
    sums = np.lib.stride_tricks.sliding_window_view(np.abs(around), FRAME).sum(axis=1)
    return (start + int(sums.argmin())) // FRAME * FRAME
