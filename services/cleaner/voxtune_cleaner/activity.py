"""Finds the phrases in 16 kHz sound. The detector tells what is speech, and the level tells just where it pauses."""

import numpy as np
from scipy import ndimage

from voxtune_cleaner.spans import Span, closed
from voxtune_common.audio import Samples
from voxtune_common.audio.voice_activity import FRAME, RATE, VoiceDetector, runs
from voxtune_common.corpus.measures import frame_decibels

HOP = FRAME // 2
# A shorter gap may be within a word.
PAUSE_SECONDS = 0.15
# Sound is within this of the loud frames, and above the background by that.
RANGE_DB, ABOVE_BACKGROUND_DB = 35, 6
# The detector misses the first and last moments of a phrase, such as a soft consonant.
REACH_SECONDS = 0.2
SHORTEST_PHRASE_SECONDS, SHORTEST_OTHER_SECONDS = 0.1, 1.0


def activity(samples: Samples, with_music: Samples | None = None) -> tuple[list[Span], list[Span]]:
    """The phrases of speech, and the longer sounds that are none.

    What a denoiser leaves of music sounds like a voice. So speech must also be heard in `with_music`, if that is given.
    """
    levels = frame_decibels(samples, HOP)
    if not len(levels):
        return [], []
    background, loud = np.percentile(levels, [5, 95])
    sounding = levels > max(loud - RANGE_DB, min(background + ABOVE_BACKGROUND_DB, (background + loud) / 2))
    near_voice = _near_voice(samples, loud, REACH_SECONDS)
    if with_music is not None:
        near_voice &= _near_voice(with_music, loud, 3 * REACH_SECONDS)

    # What is nearly as loud as the speech is no background, although it may never pause.
    apart = closed(_spans((sounding | (levels > loud - ABOVE_BACKGROUND_DB)) & ~near_voice), 2 * PAUSE_SECONDS)
    others = [span for span in apart if span.seconds >= SHORTEST_OTHER_SECONDS]
    for span in others:
        sounding[_frames(span)] = False
    phrases = closed(_spans(sounding), PAUSE_SECONDS)
    return [s for s in phrases if s.seconds >= SHORTEST_PHRASE_SECONDS and near_voice[_frames(s)].any()], others


def quietest_moment(samples: Samples, rate: int) -> float:
    """In seconds: the middle of the quietest tenth of a second."""
    hop = rate // 100
    if not len(levels := frame_decibels(samples, hop)):
        return 0
    return (int(ndimage.uniform_filter1d(levels, 10, mode="nearest").argmin()) + 0.5) * hop / rate


def _near_voice(samples: Samples, loud_db: float, reach: float) -> np.ndarray:
    detector = VoiceDetector(RATE)
    # It hears little in quiet speech.
    levelled = np.pad(samples, (0, 2 * FRAME)) * np.float32(min(30, 10 ** ((-20 - loud_db) / 20)))
    voiced = (detector.scores(levelled) > detector.threshold).repeat(2)[: len(samples) // HOP]
    return np.asarray(ndimage.maximum_filter1d(voiced, 2 * round(reach * RATE / HOP) + 1))


def _spans(mask: np.ndarray) -> list[Span]:
    return [Span(start * HOP / RATE, end * HOP / RATE) for start, end in runs(mask)]


def _frames(span: Span) -> slice:
    return slice(round(span.start * RATE / HOP), round(span.end * RATE / HOP))
