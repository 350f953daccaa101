"""Cuts a long text into pieces that fit the model, and joins their sound again."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from voxtune_common.audio.signal import Samples

# Where a text may be cut, best first: after a sentence, a clause, a word, and any character.
BREAKS = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?<=[.!?…؟।] )|(?<=[.!?…][\"'”’)] )|(?<=[。！？])(?![。！？”」』])",
        r"(?<=[,;:،] )|(?<=[，；：、])",
        r"(?<= )",
        r"(?s)(?<=.)",
    )
)
# The model hurries a very short text.
SHORTEST_OPENING_BYTES = 20


def split_text(text: str, most_bytes: int) -> list[str]:
    """As few pieces as will do, each of at most `most_bytes` in UTF-8, or else of one character."""
    chunks = [""]
    for part in _parts(text, most_bytes, 0):
        if _size(chunks[-1] + part) > most_bytes:
            chunks.append("")
        chunks[-1] += part
    return [chunk.strip() for chunk in chunks if chunk.strip()]


def opening_apart(text: str, most_bytes: int) -> list[str]:
    """As `split_text`. A text that must be cut anyway has its first sentence alone, so that the sound begins sooner."""
    if len(chunks := split_text(text, most_bytes)) < 2:
        return chunks
    ends = (found.end() for found in BREAKS[0].finditer(chunks[0]))
    cut = next((end for end in ends if _size(chunks[0][:end]) >= SHORTEST_OPENING_BYTES), len(chunks[0]))
    return [chunks[0][:cut].strip(), *split_text(text.lstrip()[cut:], most_bytes)]


def _parts(text: str, most_bytes: int, level: int) -> Iterator[str]:
    if _size(text) <= most_bytes or level == len(BREAKS):
        yield text
    else:
        for part in BREAKS[level].split(text):
            yield from _parts(part, most_bytes, level + 1)


def _size(text: str) -> int:
    return len(text.strip().encode())


def cross_faded(waves: Iterable[Samples], overlap: int) -> Iterator[Samples]:
    """Passes each wave on as it comes, keeping back only the end that the next one fades into."""
    tail = np.zeros(0, np.float32)
    for wave in waves:
        shared = min(len(tail), len(wave))
        unshared = len(tail) - shared
        fade = np.linspace(0, 1, shared, dtype=np.float32)
        joined = np.concatenate((tail[:unshared], tail[unshared:] * (1 - fade) + wave[:shared] * fade, wave[shared:]))
        ready = max(0, len(joined) - overlap)
        tail = joined[ready:]
        if ready:
            yield joined[:ready]
    if len(tail):
        yield tail
