"""Cuts a recording of any length into stretches of speech that a recogniser can take, in bounded memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from voxtune_common.audio import AudioStream, Samples, from_first_sound
from voxtune_common.audio.signal import resampled_blocks
from voxtune_common.audio.voice_activity import FRAME, VoiceDetector, runs

SAMPLE_RATE = 16_000
FRAME_SECONDS = FRAME / SAMPLE_RATE
# The detector sees the same blocks whatever the file's format.
BLOCK = 512 * FRAME
# Recognisers invent words for silence. This is -70 dB, below the peaks of the quietest usable speech.
SILENT_PEAK = 3e-4
# These five are in frames. The detector takes a click or a drum for speech for a frame or two.
SHORTEST_SPEECH = 3
# Sound that is kept on both sides of speech, where soft consonants may be.
MARGIN = 10
# A pause this long always ends a window. Whisper tends to stop writing at one.
BREAK = 56
# A shorter gap may be within a word.
SHORTEST_PAUSE = 5
# A scrap of a word, left over at the end, would be heard as some other word.
SHORTEST_REST = 30

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Limits:
    """In seconds. Speech is packed up to `usual`, and goes on to `longest` only if it has no pause."""

    usual: float
    longest: float
    # How much of what follows a cut is heard too, and the most that can be heard at once.
    look_ahead: float = 0
    heard: float = float("inf")

    @property
    def margin(self) -> int:
        """In frames. A model of short clips has heard little but speech."""
        return max(1, min(MARGIN, _frames(self.usual / 8)))


@dataclass(frozen=True, eq=False)
class Window:
    start: float
    # Its own length. Any further samples belong to the next window.
    seconds: float
    samples: Samples
    # For each frame of the samples.
    speech: Mask
    # Between its last speech and the next, where that is short.
    pause_after: float = float("inf")
    # Whether a detector found the speech. If not, it is any sound.
    detected: bool = False

    @property
    def heard_seconds(self) -> float:
        return len(self.samples) / SAMPLE_RATE

    @property
    def speech_seconds(self) -> float:
        return float(self.speech.sum()) * FRAME_SECONDS

    @property
    def looks_ahead(self) -> bool:
        return self.heard_seconds > self.seconds + FRAME_SECONDS

    def halves(self) -> tuple["Window", "Window"]:
        frames = int(self.seconds / FRAME_SECONDS)
        cut = _best_cut(self.samples, self.speech, frames // 3, 2 * frames // 3)
        at, seconds = cut * FRAME, cut * FRAME_SECONDS
        first = replace(self, seconds=seconds, samples=self.samples[:at], speech=self.speech[:cut])
        second = replace(self, seconds=self.seconds - seconds, samples=self.samples[at:], speech=self.speech[cut:])
        return replace(first, pause_after=_pause_at(self.speech, cut)), replace(second, start=self.start + seconds)


def resampled(stream: AudioStream) -> Iterator[Samples]:
    return resampled_blocks(from_first_sound(stream), stream.rate, SAMPLE_RATE)


def windows(blocks: Iterable[Samples], limits: Limits, voice_activity: bool) -> Iterator[Window]:
    """Of 16 kHz samples. Without `voice_activity`, all but digital silence counts as speech."""
    samples, speech, first = np.zeros(0, np.float32), np.zeros(0, bool), 0
    enough = _frames(limits.longest + limits.look_ahead) + BREAK
    for block, mask, last in _detected(blocks, voice_activity):
        samples, speech = np.concatenate([samples, block]), np.concatenate([speech, mask])
        while True:
            skipped = max(0, (int(speech.argmax()) if speech.any() else len(speech)) - limits.margin)
            samples, speech, first = samples[skipped * FRAME :], speech[skipped:], first + skipped
            if not speech.any() or (len(speech) < enough and not last):
                break
            window = _first_window(samples, speech, first * FRAME_SECONDS, limits)
            if window.speech.any():
                yield replace(window, detected=voice_activity)
            taken = -(-round(window.seconds * SAMPLE_RATE) // FRAME)
            samples, speech, first = samples[taken * FRAME :], speech[taken:], first + taken


def _detected(blocks: Iterable[Samples], voice_activity: bool) -> Iterator[tuple[Samples, Mask, bool]]:
    detector = VoiceDetector(SAMPLE_RATE) if voice_activity else None

    def speech_in(samples: Samples) -> Mask:
        whole = np.pad(samples, (0, -len(samples) % FRAME))
        speech: Mask = np.abs(whole).reshape(-1, FRAME).max(axis=1, initial=0) > SILENT_PEAK
        if detector:
            voiced = detector.scores(whole) > detector.threshold
            for start, end in runs(voiced):
                # One at the edge of a block may go on in the next.
                at_edge = len(samples) == BLOCK and end == len(voiced)
                voiced[start:end] = end - start >= SHORTEST_SPEECH or at_edge
            speech &= voiced
        return speech

    pending = np.zeros(0, np.float32)
    for block in blocks:
        pending = np.concatenate([pending, block])
        while len(pending) >= BLOCK:
            yield pending[:BLOCK], speech_in(pending[:BLOCK]), False
            pending = pending[BLOCK:]
    yield pending, speech_in(pending), True


def _first_window(samples: Samples, speech: Mask, start: float, limits: Limits) -> Window:
    gaps = ((begin, end) for begin, end in runs(~speech) if begin)
    stop = next((begin for begin, end in gaps if end - begin >= BREAK or end == len(speech)), len(speech))
    pauses = [cut for _, cut in _pauses(speech[:stop], limits.margin)]
    stop = min(stop + limits.margin, len(speech))
    seconds = min(stop * FRAME, len(samples)) / SAMPLE_RATE
    latest = _frames(min(limits.longest, limits.heard - limits.look_ahead))
    usual = min(latest, _frames(limits.usual))
    usable = [pause for pause in pauses if usual // 3 <= pause <= latest]
    if seconds <= limits.usual or (seconds <= limits.longest and not usable):
        return Window(start, seconds, samples[: stop * FRAME], speech[:stop])

    # Every window costs Whisper the same, so full ones are faster.
    late = usual - max(1, usual // 6)
    if any(late <= pause < usual for pause in pauses):
        cut = _best_cut(samples, speech[:stop], late, usual, limits.margin)
    elif usable:
        cut = max((pause for pause in usable if pause <= usual), default=usable[0])
    else:
        latest = min(latest, stop - min(SHORTEST_REST, latest // 4))
        cut = _best_cut(samples, speech[:stop], latest // 2, latest, limits.margin)
    heard = min(stop, cut + _frames(limits.look_ahead))
    heard = heard if speech[cut:heard].any() else cut
    return Window(start, cut * FRAME_SECONDS, samples[: heard * FRAME], speech[:heard], _pause_at(speech, cut))


def _pauses(speech: Mask, margin: int) -> list[tuple[int, int]]:
    """The length of each pause after some speech, and where to cut in it."""
    gaps = ((begin, end - begin) for begin, end in runs(~speech) if begin)
    return [(length, begin + min(margin, length // 2)) for begin, length in gaps if length >= SHORTEST_PAUSE]


def _best_cut(samples: Samples, speech: Mask, earliest: int, latest: int, margin: int = MARGIN) -> int:
    """In the longest pause, which is likeliest to end a sentence, or else in the quietest moment."""
    if within := [(length, cut) for length, cut in _pauses(speech, margin) if earliest <= cut < latest]:
        return max(within)[1]
    energy = np.square(samples[earliest * FRAME : latest * FRAME]).reshape(-1, FRAME).sum(axis=1)
    width = min(SHORTEST_PAUSE, len(energy))
    return earliest + int(np.convolve(energy, np.ones(width), mode="valid").argmin()) + width // 2


def _pause_at(speech: Mask, frame: int) -> float:
    return next((end - start for start, end in runs(~speech) if start <= frame <= end), 0) * FRAME_SECONDS


def _frames(seconds: float) -> int:
    return int(seconds / FRAME_SECONDS)
