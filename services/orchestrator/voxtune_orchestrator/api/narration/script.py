"""Cuts a script into the pieces that are spoken one at a time."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from voxtune.subtitles import TITLE, display_width
from voxtune_common.corpus.text import UNSPACED_CHARACTER, clean_text

TAG = re.compile(r"\s*[\[［【]([^\[\]［］【】]{1,250})[\]］】][:：]?")
CLOSERS = "\"'”’»」』)）"
SENTENCE_END = re.compile(rf"(?<![.!?…؟।])[.!?…؟।]+[{CLOSERS}]*\s+|[。！？]+[{CLOSERS}]*\s*")
# As in "the U.S. Senate" and "No. 5".
ABBREVIATION = re.compile(r"(?:\b(?:\w\.){2,} .|\bNo\. \d)$")
# Where a sentence that is too long may be cut, best first.
BREAKS = (re.compile(r"[;:—]\s+|[；：]"), re.compile(r"[,،]\s+|[，、]"), re.compile(r"\s+"), re.compile("."))
# In characters, with a Chinese one counting as two. Models hurry or mumble a very short text, and lose their way in a
# very long one.
SHORTEST, LONGEST = 20, 260
SENTENCE_PAUSE_SECONDS, PARAGRAPH_PAUSE_SECONDS = 0.25, 0.7


@dataclass(frozen=True)
class Piece:
    text: str
    # Where it begins.
    line: int
    pause_seconds: float
    # Those since the piece before it, each with its line.
    tags: tuple[tuple[int, str], ...] = ()


def pieces_of(script: str, plain: bool = False) -> list[Piece]:
    pieces: list[Piece] = []
    tags: list[tuple[int, str]] = []
    for own_tags, lines in _paragraphs(script, plain):
        tags += own_tags
        parts = [
            text if not place or UNSPACED_CHARACTER.match(text) else f" {text}" for place, (_, text) in enumerate(lines)
        ]
        paragraph, ends = "".join(parts), list(accumulate(map(len, parts)))
        pause, at = PARAGRAPH_PAUSE_SECONDS if pieces else 0.0, 0
        for text in _packed(paragraph):
            at = paragraph.index(text, at)
            pieces.append(Piece(text, lines[bisect_right(ends, at)][0], pause, tuple(tags)))
            pause, tags, at = SENTENCE_PAUSE_SECONDS, [], at + len(text)
    return pieces


def _paragraphs(script: str, plain: bool) -> Iterator[tuple[list[tuple[int, str]], list[tuple[int, str]]]]:
    """Each one's tags and lines, with their numbers. Books wrap mid-sentence, so a line break alone ends none."""
    tags, lines = list[tuple[int, str]](), list[tuple[int, str]]()
    for number, line in enumerate(map(clean_text, script.splitlines()), 1):
        leading, at = [], 0
        while not plain and (found := TAG.match(line, at)):
            leading.append((number, found[1].strip()))
            at = found.end()
        if leading or not line:
            yield tags, lines
            tags, lines = leading, []
        lines += [(number, text)] if (text := line[at:].strip()) else []
    yield tags, lines


def _packed(paragraph: str) -> list[str]:
    groups: list[list[str]] = []
    width = 0
    for part in (part for sentence in _sentences(paragraph) for part in _within_limit(sentence)):
        if not groups or (width >= SHORTEST and _has_words(part)):
            groups.append([])
            width = 0
        groups[-1].append(part)
        width += display_width(part)
    parts = list(map("".join, groups))
    if len(parts) > 1 and width < SHORTEST:
        parts[-2:] = ["".join(parts[-2:])]
    # A row of stars between chapters is no more than a pause.
    return [text for part in parts for text in map(str.strip, _within_limit(part, 2 * LONGEST)) if _has_words(text)]


def _sentences(paragraph: str) -> Iterator[str]:
    start = 0
    for found in SENTENCE_END.finditer(paragraph):
        around = paragraph[max(start, found.start() - 8) : found.end() + 1]
        last_word = paragraph[max(start, found.start() - 8) : found.end()].split()[-1]
        if not (TITLE.fullmatch(last_word) or ABBREVIATION.search(around[-16:]) or around[-1].islower()):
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
