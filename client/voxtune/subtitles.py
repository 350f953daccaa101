"""Cuts a transcript into subtitles, at its phrases and by the times of its words."""

import html
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from voxtune.v1.models_pb2 import TranscriptSegment

UNSPACED_LANGUAGES = ("zh", "yue", "ja", "th", "lo", "km", "my")
# A cue has one or two lines of this width. A Chinese, Japanese or Korean character counts as two.
LINE_WIDTH = 42
LONGEST_SECONDS = 7.0
# A cue stays this long after its last word, and this long in all, if the next one allows.
HOLD_SECONDS, SHORTEST_SECONDS = 0.3, 1.0
# The first makes a good place to cut. No cue spans the second.
PAUSE_SECONDS, LONG_PAUSE_SECONDS = 0.25, 1.0

SENTENCE_END = re.compile(r"[.?!…。？！؟।][\"' ”’»」』)]*$")
PHRASE_END = re.compile(r"[,;:—–，、；：،][\"'”’»」』)]*$")
TITLE = re.compile(r"(Mr|Mrs|Ms|Dr|Prof|St|[A-Z])\.")
# English words that begin a phrase, and so should not end a line. Articles belong to what follows even more.
LINKS = re.compile("and|but|or|so|because|although|if|when|while|which|who|that|of|in|on|at|to|for|from|with|by|as")
ARTICLES = re.compile("a|an|the|my|your|our|their|its")
# What a cut costs, and what else does.
AT_SENTENCE, AT_PHRASE, AT_PAUSE, BEFORE_LINK, ANYWHERE, WITHIN_PHRASE = 0, 2, 3, 6, 9, 15
EACH_CUE, SENTENCE_WITHIN, SHORT_CUE = 3, 4, 4


@dataclass(frozen=True)
class Cue:
    start_seconds: float
    end_seconds: float
    lines: Sequence[str]


@dataclass(frozen=True)
class _Word:
    # With the space before it, if it has one.
    text: str
    start: float
    end: float


def cues(segments: Iterable[TranscriptSegment], longest_seconds: float = LONGEST_SECONDS) -> list[Cue]:
    """Ask for the segments with `word_times`, or each word's time is guessed from its place."""
    words = [piece for segment in segments for word in _words(segment) for piece in _within_a_line(word)]
    costs = [_cut_cost(words, place) for place in range(len(words) + 1)]
    made, shown_until = [], 0.0
    for first, after in _cheapest_cuts(words, costs, longest_seconds):
        start, end = max(words[first].start, shown_until), words[after - 1].end
        end = max(end, min(max(end + HOLD_SECONDS, start + SHORTEST_SECONDS), start + longest_seconds))
        shown_until = max(start + 0.002, min(end, words[after].start) if after < len(words) else end)
        made.append(Cue(start, shown_until, _lines(words[first:after], costs[first:after])))
    return made


def srt(shown: Iterable[Cue]) -> str:
    # The format has no escapes, and players take an arrow for the next cue's times.
    texts = ((cue, "\n".join(cue.lines).replace("-->", "→")) for cue in shown)
    return "\n".join(f"{number}\n{_times(cue, ',')}\n{text}\n" for number, (cue, text) in enumerate(texts, 1))


def vtt(shown: Iterable[Cue]) -> str:
    texts = ((cue, html.escape("\n".join(cue.lines), quote=False)) for cue in shown)
    return "WEBVTT\n" + "".join(f"\n{_times(cue, '.')}\n{text}\n" for cue, text in texts)


def _words(segment: TranscriptSegment) -> Iterator[_Word]:
    timed = [(word.text, word.start_seconds, word.end_seconds) for word in segment.words]
    if not timed and (texts := re.findall(r"\s*\S+", segment.text)):
        step = (segment.end_seconds - segment.start_seconds) / len(segment.text)
        times = list(accumulate((step * len(text) for text in texts), initial=segment.start_seconds))
        timed = list(zip(texts, times, times[1:], strict=False))
    space = "" if segment.language in UNSPACED_LANGUAGES else " "
    for place, (text, start, end) in enumerate(timed):
        if text.strip():
            yield _Word(re.sub(r"\s+", " ", text.rstrip() if place else space + text.strip()), start, end)


def _within_a_line(word: _Word) -> Iterator[_Word]:
    if display_width(word.text.lstrip()) <= LINE_WIDTH:
        yield word
        return
    size, step = LINE_WIDTH // 2, (word.end - word.start) / len(word.text)
    for at in range(0, len(word.text), size):
        yield _Word(word.text[at : at + size], word.start + at * step, min(word.end, word.start + (at + size) * step))


def _cut_cost(words: Sequence[_Word], place: int) -> int:
    if place in (0, len(words)):
        return AT_SENTENCE
    before, after = words[place - 1].text.strip(), words[place].text.strip()
    if TITLE.fullmatch(before) or ARTICLES.fullmatch(before.lower()):
        return WITHIN_PHRASE
    if SENTENCE_END.search(before):
        return AT_SENTENCE
    if PHRASE_END.search(before):
        return AT_PHRASE
    if words[place].start - words[place - 1].end >= PAUSE_SECONDS:
        return AT_PAUSE
    if LINKS.fullmatch(before.lower()):
        return WITHIN_PHRASE
    return BEFORE_LINK if LINKS.fullmatch(after.lower()) else ANYWHERE


def _cheapest_cuts(words: Sequence[_Word], costs: Sequence[int], longest_seconds: float) -> list[tuple[int, int]]:
    """Each cue's first word, and the word after its last."""
    widths = [(display_width(word.text), display_width(word.text.lstrip())) for word in words]
    best = [(0.0, 0)] + [(float("inf"), 0)] * len(words)
    for first, opening in enumerate(words):
        lines, width, within = 1, 0, 0
        for last in range(first, len(words)):
            word, (spaced, bare) = words[last], widths[last]
            lines, width = (lines + 1, bare) if width and width + spaced > LINE_WIDTH else (lines, width + spaced)
            if last == first:
                width = bare
            elif lines > 2 or word.end - opening.start > longest_seconds or _follows_long_pause(words, last):
                break
            within += SENTENCE_WITHIN * (last > first and costs[last] == AT_SENTENCE)
            short = SHORT_CUE * (word.end - opening.start < SHORTEST_SECONDS)
            best[last + 1] = min(best[last + 1], (best[first][0] + EACH_CUE + within + short + costs[last + 1], first))
    spans, after = [], len(words)
    while after:
        spans.append((best[after][1], after))
        after = best[after][1]
    return spans[::-1]


def _follows_long_pause(words: Sequence[_Word], place: int) -> bool:
    return words[place].start - words[place - 1].end >= LONG_PAUSE_SECONDS


def _lines(words: Sequence[_Word], costs: Sequence[int]) -> list[str]:
    """One line if that will do, or else two that part at a phrase and are not too uneven."""

    def text(some: Sequence[_Word]) -> str:
        return "".join(word.text for word in some).strip()

    if display_width(text(words)) <= LINE_WIDTH:
        return [text(words)]
    choices = ((costs[at], [text(words[:at]), text(words[at:])]) for at in range(1, len(words)))
    measured = ((cost, display_width(lines[0]), display_width(lines[1]), lines) for cost, lines in choices)
    return min((max(a, b) > LINE_WIDTH, cost + abs(a - b) / 5, lines) for cost, a, b, lines in measured)[2]


def display_width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)


def _times(cue: Cue, point: str) -> str:
    def clock(seconds: float) -> str:
        whole, milliseconds = divmod(round(seconds * 1000), 1000)
        return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{milliseconds:03}"

    return f"{clock(cue.start_seconds)} --> {clock(cue.end_seconds)}"
