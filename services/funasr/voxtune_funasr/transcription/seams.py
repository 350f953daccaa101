"""Mends the text where speech was cut into windows.

A recogniser ends whatever it hears with a full stop, and begins it with a capital. So a window also hears the start of
the next, and its reading settles the punctuation and the case at the cut.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

from voxtune_common.corpus.text import UNSPACED_CHARACTER, WORD
from voxtune_funasr.transcription.reading import Reading, Word
from voxtune_funasr.transcription.windows import FRAME_SECONDS, Window

# How far a word's time may be off.
TOLERANCE_SECONDS = 0.6
MOST_WORDS_AHEAD = 10
# Less may be the tail of the last word.
UNREAD_SECONDS = 0.4
# A model that cannot look ahead is not believed when it ends a sentence at a shorter pause.
SENTENCE_PAUSE_SECONDS = 0.3
FULL_STOP = re.compile(r"[.。]+$")


def timed_if_unsure(window: Window, reading: Reading, following: Reading | None) -> Reading:
    """A window that ends as the next one begins needs no times to be cut."""
    coming = _bare(following.text) if following else ""
    return reading.timed() if window.looks_ahead and _count_by_text(_texts(reading), coming) is None else reading


def stopped_early(window: Window, reading: Reading) -> bool:
    """Whether speech follows the last word before the cut. Whisper can pass over the last words of a full window."""
    own = [word for word in reading.words if word.start < window.seconds]
    if not (own and window.looks_ahead and window.detected) or window.seconds < 4 * UNREAD_SECONDS:
        return False
    rest = window.speech[int(own[-1].end / FRAME_SECONDS) : int(window.seconds / FRAME_SECONDS)]
    return bool(rest.sum() * FRAME_SECONDS > UNREAD_SECONDS)


def mended(window: Window, reading: Reading, following: Reading | None) -> tuple[Reading, Reading | None]:
    """The window's own words, and the next window's reading with the case that its first word should have."""
    if not window.looks_ahead:
        return (_without_full_stop(reading) if window.pause_after < SENTENCE_PAUSE_SECONDS else reading), following
    coming = _bare(following.text) if following else ""
    texts = _texts(reading)
    if (count := _count_by_text(texts, coming)) is None:
        reading = reading.timed()
        count = _count_by_time(reading.words, window.seconds, coming)
    ahead = texts[count:]
    reading = replace(reading, text="".join(texts[:count]), words=reading.words[:count], align=None)
    if not following or not coming:
        return reading, following
    if _matching(ahead, coming):
        return reading, _with_first_letter(following, ahead[0])
    # The model stopped at the cut, so only the next window tells whether the sentence did.
    goes_on = following.text[0].islower() or window.pause_after < SENTENCE_PAUSE_SECONDS
    return (_without_full_stop(reading) if goes_on and not ahead else reading), following


def _texts(reading: Reading) -> list[str]:
    return [word.text for word in reading.words] or WORD.findall(reading.text)


def _count_by_text(texts: Sequence[str], coming: str) -> int | None:
    """Of the window's own words, if it ends as the next one begins in just one way. Its last word may be cut off."""
    if UNSPACED_CHARACTER.match(coming):  # A few characters recur too easily.
        return None
    counts = range(max(0, len(texts) - MOST_WORDS_AHEAD), len(texts) - 2)
    found = [count for count in counts if coming.startswith(_bare("".join(texts[count:-1])))]
    return found[0] if len(found) == 1 and _matching(texts[found[0] :], coming) == 3 else None


def _count_by_time(words: Sequence[Word], cut: float, coming: str) -> int:
    """By the words' times or, near that, where the next window's words begin."""
    middles = [(word.start + word.end) / 2 for word in words]
    by_time = sum(middle < cut for middle in middles)
    near = [
        count
        for count in range(len(words) + 1)
        if all(abs(middle - cut) < TOLERANCE_SECONDS for middle in middles[min(count, by_time) : max(count, by_time)])
    ]

    def fit(count: int) -> tuple[float, int]:
        ahead = [word.text for word in words[count : count + 3]]
        return _matching(ahead, coming) / max(1, len(ahead)), -abs(count - by_time)

    return max(near, key=fit)


def _matching(texts: Sequence[str], coming: str) -> int:
    """How many of the words, up to three, the next window begins with. "may be" matches "Maybe"."""
    beginnings = accumulate(map(_bare, texts[:3]))
    return sum(bool(letters) and coming.startswith(letters) for letters in beginnings)


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))


def _without_full_stop(reading: Reading) -> Reading:
    words = [*reading.words[:-1], *(replace(last, text=FULL_STOP.sub("", last.text)) for last in reading.words[-1:])]
    return replace(reading, text=FULL_STOP.sub("", reading.text), words=words)


def _with_first_letter(reading: Reading, model: str) -> Reading:
    letter = next((each for each in model if each.isalnum()), "")

    def recased(text: str) -> str:
        return re.sub(r"[^\W_]", lambda old: letter or old[0], text, count=1)

    words = [*(replace(first, text=recased(first.text)) for first in reading.words[:1]), *reading.words[1:]]
    return replace(reading, text=recased(reading.text), words=words)
