"""How high a voice or a recording typically is, and the shift that takes one to the other."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from voxtune_common.training.recipe import Example
from voxtune_rvc.architecture import CONTENT_RATE
from voxtune_rvc.disk_buffer import DiskBuffer
from voxtune_rvc.frozen import PitchTracker

OCTAVE = 12
# A long recording is judged by excerpts, so that its conversion starts as soon as a short one's.
_EXCERPT = 3 * CONTENT_RATE
_MOST_EXCERPTS = 40
# An excerpt this far below the loudest is a pause, or what a separator left of a song's backing.
_AUDIBLE_SHARE = 10 ** (-30 / 20)


def speaker_pitches(examples: Sequence[Example]) -> dict[int, float]:
    """In Hz, by row of the speaker table."""
    tracks = defaultdict(list)
    for example in examples:
        tracks[int(example.tensors["speaker"])].append(example.tensors["f0"].numpy())
    return {row: round(hz, 1) for row, each in tracks.items() if (hz := _voiced_median(each))}


def recording_pitch(recording: DiskBuffer, track_pitch: PitchTracker) -> float | None:
    """In Hz, or None if nothing in it is voiced."""
    levels = np.array([block.std() for _, block in recording.blocks(_EXCERPT)])
    audible = np.flatnonzero(levels > _AUDIBLE_SHARE * levels.max())
    count = min(len(audible), _MOST_EXCERPTS)
    starts = (int(audible[index * len(audible) // count]) * _EXCERPT for index in range(count))
    excerpts = (recording.read(start, start + _EXCERPT).astype(np.float32) for start in starts)
    return _voiced_median(track_pitch(np.pad(each, (0, _EXCERPT - len(each)))[None])[0] for each in excerpts)


def automatic_shift(heard_hz: float | None, voice_hz: float, whole_octaves: bool) -> tuple[int, str]:
    """Semitones, and a notice that says so."""
    if heard_hz is None:
        return 0, "Automatic pitch: no shift, since nothing in the recording has a pitch."
    step = OCTAVE if whole_octaves else 1
    shift = step * round(OCTAVE * math.log2(voice_hz / heard_hz) / step)
    amount = f"{shift:+d} semitone{'s' * (abs(shift) != 1)}" if shift else "no shift"
    why = ", and only whole octaves keep the key" * whole_octaves
    pitches = f"The recording is around {heard_hz:.0f} Hz, the voice around {voice_hz:.0f} Hz"
    return shift, f"Automatic pitch: {amount}. {pitches}{why}."


def _voiced_median(tracks: Iterable[np.ndarray]) -> float | None:
    voiced = np.concatenate([np.empty(0), *(f0[f0 > 0] for f0 in tracks)])
    return float(np.median(voiced)) if len(voiced) else None
