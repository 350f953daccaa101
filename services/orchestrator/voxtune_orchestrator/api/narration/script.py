"""Cuts a script into the pieces that are spoken one at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from voxtune.subtitles import TITLE, display_width
from voxtune_common.corpus.text import clean_text, joined

TAG = re.compile(r"\s*[\[［【]([^\[\]［］【】]{1,250})[\]］】]")
CLOSERS = "\"'”’»」』)）"
SENTENCE_END = re.compile(rf"[.!?…؟।]+[{CLOSERS}]*\s+|[。！？]+[{CLOSERS}]*\s*")
# Where a sentence that is too long may be cut, best first.
BREAKS = (re.compile(r"[;:—]\s+|[；：]"), re.compile(r"[,،]\s+|[，、]"), re.compile(r"\s+"), re.compile("."))
# In characters, with a Chinese one counting as two. Models hurry or mumble a very short text, and lose their way in a
# very long one.
SHORTEST, LONGEST = 20, 260
SENTENCE_PAUSE_SECONDS, PARAGRAPH_PAUSE_SECONDS = 0.25, 0.7


@dataclass(frozen=True)
class Piece:
    text: str
    # Where its paragraph begins.
    line: int
    pause_seconds: float
    # Those since the piece before it, each with its line.
    tags: tuple[tuple[int, str], ...] = ()


def pieces_of(script: str, plain: bool = False) -> list[Piece]:
    pieces: list[Piece] = []
    tags: list[tuple[int, str]] = []
    for line, tag, text in _paragraphs(script, plain):
        tags += [(line, tag)] if tag else []
        pause = PARAGRAPH_PAUSE_SECONDS if pieces else 0.0
        for part in _packed(text):
            pieces.append(Piece(part, line, pause, tuple(tags)))
            pause, tags = SENTENCE_PAUSE_SECONDS, []
    return pieces


def _paragraphs(script: str, plain: bool) -> Iterator[tuple[int, str, str]]:
    """A paragraph ends at an empty line or a tag. Books wrap their lines in the middle of a sentence."""
    start, tag, lines = 1, "", list[str]()
    for number, line in enumerate(map(clean_text, script.splitlines()), 1):
        found = None if plain else TAG.match(line)
        if found or not line:
            yield start, tag, joined(lines)
            start, tag, lines = number + (not line), found[1].strip() if found else "", []
        lines.append(line[found.end() :].strip() if found else line)
    yield start, tag, joined(lines)


def _packed(paragraph: str) -> list[str]:
    parts: list[str] = []
    for part in (part for sentence in _sentences(paragraph) for part in _within_limit(sentence)):
        if parts and (display_width(parts[-1]) < SHORTEST or not _has_words(part)):
            parts[-1] += part
        else:
            parts.append(part)
    if len(parts) > 1 and display_width(parts[-1]) < SHORTEST:
        parts[-2:] = ["".join(parts[-2:])]
    # A row of stars between chapters is no more than a pause.
    return [text for part in parts for text in map(str.strip, _within_limit(part, 2 * LONGEST)) if _has_words(text)]


def _sentences(paragraph: str) -> Iterator[str]:
    start = 0
    for found in SENTENCE_END.finditer(paragraph):
        last_word = paragraph[max(start, found.start() - 8) : found.end()].split()[-1]
        if not (TITLE.fullmatch(last_word) or paragraph[found.end() : found.end() + 1].islower()):
            yield paragraph[start : (start := found.end())]
    yield paragraph[start:]


def _within_limit(text: str, limit: int = LONGEST) -> Iterator[str]:
    start = 0
    while display_width(window := text[start : start + limit + 1]) > limit:
        fitting = window[: len(window) * limit // display_width(window)]
        cuts = ([found.end() for found in each.finditer(fitting, len(fitting) // 3)] for each in BREAKS)
        yield text[start : (start := start + next(filter(None, cuts))[-1])]
    yield text[start:]


def _has_words(text: str) -> bool:
    return any(map(str.isalnum, text))
