"""Cuts a long recording at its pauses, looking only a little way ahead."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np

from voxtune_common.audio import Samples
from voxtune_common.corpus.measures import SILENT_DB, frame_decibels
from voxtune_datasets.track import Track

# Kept on each side of the sound.
MARGIN_SECONDS = 0.2
# A pause this long always ends a clip. Shorter ones do when the clip would grow too long.
LONG_PAUSE_SECONDS = 1.0
# Less sound than this between two long pauses is a click.
CLICK_SECONDS = 0.1
SMOOTHING_SECONDS = 0.1
# So that the loudness of a recording is known before its opening is judged.
LOOKAHEAD_SECONDS = 30


class Detector(Protocol):
    frame_seconds: float
    # Frames that score more than this hold sound to keep.
    threshold: float

    def scores(self, samples: Samples) -> Samples:
        """A score for each frame that these samples complete."""


class EnergyDetector:
    """Quiet is below -42 dBFS, or lower in a recording that is quiet throughout."""

    HIGHEST_THRESHOLD = -42.0
    RANGE_DB = 30.0

    def __init__(self, rate: int) -> None:
        self._hop = rate // 50
        self._rest = np.zeros(0, np.float32)
        self.frame_seconds = self._hop / rate
        self.threshold = SILENT_DB

    def scores(self, samples: Samples) -> Samples:
        samples = np.concatenate([self._rest, samples])
        levels = frame_decibels(samples, self._hop)
        self._rest = samples[len(levels) * self._hop :]
        if len(levels):
            loud = float(np.percentile(levels, 95))
            self.threshold = max(self.threshold, min(loud - self.RANGE_DB, self.HIGHEST_THRESHOLD))
        return levels


def cut_at_pauses(track: Track, detector: Detector, max_seconds: float) -> Iterator[tuple[int, int]]:
    """The first sample and the end of each clip. The track holds its samples until the next is asked for."""

    def frames(seconds: float) -> int:
        return max(int(seconds / detector.frame_seconds), 1)

    def sample(frame: int) -> int:
        return round(frame * detector.frame_seconds * track.rate)

    margin, longest = frames(MARGIN_SECONDS), frames(max_seconds)
    arrived: list[Samples] = []
    track.subscribe(lambda block: arrived.append(detector.scores(block)))
    # scores[0] is the score of frame `position`.
    scores, position = np.zeros(0, np.float32), 0
    while True:
        track.discard_before(sample(position))
        track.decode_until(sample(position + longest + frames(LOOKAHEAD_SECONDS)))
        scores = np.concatenate([scores, *arrived])
        arrived.clear()
        sound = np.flatnonzero(scores > detector.threshold)
        if len(sound) == 0 and track.ended:
            return
        used = max(int(sound[0] if len(sound) else len(scores)) - margin, 0)
        if used == 0:
            used = _clip_length(scores, sound, longest, margin, frames(LONG_PAUSE_SECONDS), frames(SMOOTHING_SECONDS))
            if np.searchsorted(sound, used) >= frames(CLICK_SECONDS):
                yield sample(position), min(sample(position + used), track.length)
        scores, position = scores[used:], position + used


def _clip_length(scores: Samples, sound: np.ndarray, longest: int, margin: int, long_pause: int, smoothing: int) -> int:
    """In frames. sound: the frames above the threshold, the first of them within the margin."""
    starts, lengths = sound + 1, np.diff(sound, append=len(scores) + long_pause) - 1
    phrase_end = int(starts[np.argmax(lengths >= long_pause)])
    if phrase_end <= longest:
        return min(phrase_end + margin, longest, len(scores))
    # Neither this clip nor what remains of the phrase should be a scrap.
    earliest, latest = longest // 3, min(longest, phrase_end - long_pause)
    cuts = starts + np.minimum(lengths // 2, margin)
    fitting = np.flatnonzero((lengths >= smoothing) & (cuts >= earliest) & (cuts <= latest))
    if len(fitting):
        return int(cuts[fitting[np.argmax(lengths[fitting])]])
    smooth = np.convolve(scores[: latest + smoothing], np.ones(smoothing), "same")
    return earliest + int(np.argmin(smooth[earliest : latest + 1]))
