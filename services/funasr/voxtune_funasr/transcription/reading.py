"""What a family makes of a window, and how its tokens become timed words."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from voxtune_common.audio.voice_activity import runs
from voxtune_common.corpus.text import WORD
from voxtune_funasr.transcription.windows import FRAME_SECONDS, SHORTEST_PAUSE, Window

# Where the detector heard nothing in a word's time, a pause may have been counted in.
LONGEST_UNHEARD_WORD = 1.0


@dataclass(frozen=True)
class Word:
    """With any space before it. Its times count from the start of its window."""

    text: str
    start: float
    end: float
    confidence: float | None = None


@dataclass(frozen=True)
class Reading:
    text: str
    language: str = ""
    confidence: float | None = None
    # The model was stopped, and had not ended by itself.
    overran: bool = False
    # Joined, they are the text. Timing them takes work, so they are empty until `timed` has called `align`.
    words: Sequence[Word] = ()
    align: Callable[[], Sequence[Word]] | None = None

    def timed(self) -> "Reading":
        return replace(self, words=self.align(), align=None) if self.align and self.text else self


class Reader(Protocol):
    """A model, set up for one request."""

    def read(self, windows: Sequence[Window]) -> list[Reading]: ...


@dataclass(frozen=True)
class Token:
    id: int
    start: float
    end: float
    probability: float


def geometric_mean(probabilities: Sequence[float]) -> float:
    return math.exp(sum(math.log(max(each, 1e-9)) for each in probabilities) / len(probabilities))


def timed_words(tokens: Sequence[Token], decode: Callable[[list[int]], str], window: Window) -> list[Word]:
    ids = [token.id for token in tokens]
    # A token may hold a part of a character, and so add no letter until the next has come.
    written = np.maximum.accumulate([_letters(decode(ids[: count + 1])) for count in range(len(ids))])
    words, letters = [], 0
    for text in WORD.findall(decode(ids)):
        first = min(int(np.searchsorted(written, letters, side="right")), len(ids) - 1)
        letters += _letters(text)
        own = tokens[first : max(first, int(np.searchsorted(written, letters))) + 1]
        word = Word(text, own[0].start, own[-1].end, geometric_mean([token.probability for token in own]))
        words.append(_without_pauses(word, window))
    return words


def spread_words(text: str, window: Window) -> list[Word]:
    """For a model that tells no times: every letter gets an equal share of the speech."""
    texts, frames = WORD.findall(text), np.flatnonzero(window.speech)
    if not len(frames):
        frames = np.arange(len(window.speech))
    ends = np.cumsum([0, *(max(1, _letters(each)) for each in texts)])
    times = frames[(ends * (len(frames) - 1)) // max(1, ends[-1])] * FRAME_SECONDS
    words = (Word(each, float(times[at]), float(times[at + 1])) for at, each in enumerate(texts))
    return [_without_pauses(word, window) for word in words]


def _letters(text: str) -> int:
    return sum(map(str.isalnum, text))


def _without_pauses(word: Word, window: Window) -> Word:
    """An alignment gives every moment to some word, and a pause mostly to the word after it."""
    first = int(word.start / FRAME_SECONDS)
    stretches: list[list[int]] = []
    for start, end in runs(window.speech[first : math.ceil(word.end / FRAME_SECONDS)]):
        if stretches and start - stretches[-1][1] < SHORTEST_PAUSE:
            stretches[-1][1] = end
        else:
            stretches.append([start, end])
    if not stretches:
        return replace(word, start=max(word.start, word.end - LONGEST_UNHEARD_WORD))
    longest = max(end - start for start, end in stretches)
    start, end = next(each for each in reversed(stretches) if 2 * (each[1] - each[0]) >= longest)
    begins, ends = ((first + frame) * FRAME_SECONDS for frame in (start, end))
    return replace(word, start=max(word.start, begins), end=min(word.end, ends))
