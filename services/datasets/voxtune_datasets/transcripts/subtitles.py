"""SubRip and WebVTT: the timings and text of one long recording.

No library reads them here. pysubs2 takes a cue's name, a note or a mistyped timing for words of the cue before, and
webvtt-py drops a cue with a mistyped timing without a word.
"""

import html
import re
from collections.abc import Iterator

from voxtune.v1.clips_pb2 import PROBLEM_KIND_EMPTY_TEXT, PROBLEM_KIND_MALFORMED
from voxtune_common.corpus.text import clean_text
from voxtune_datasets.problems import Location, Problems, UnusableInput
from voxtune_datasets.transcripts.cues import ONLY_TIMES, joined_lines
from voxtune_datasets.transcripts.entry import Entry, Span, parse_seconds
from voxtune_datasets.transcripts.lines import Line

TIMING = re.compile(r"\s*(\d[\d:.,]*)\s*-->\s*(\S*)")
ARROW = re.compile(r"[\s\d:.,-]*-->")
BARE_TIMING = re.compile(r"\s*\d[\d:.,]* *--> *\d[\d:.,]*(?: +[a-z]+:\S+)*\s*")
MARKUP = re.compile(r"<rt>[^<]*</rt>|</?(?:[biucv]|font|lang|ruby|rt)(?:[\s.][^<>]*)?>|<\d[\d:.]+>|\{\\[^{}]*\}", re.I)
VOICE = re.compile(r"<v(?:\.[^\s<>]*)?\s([^<>]{1,100})>")
WORD_TIME = re.compile(r"<\d[\d:.]+>")
VTT_BLOCK = re.compile(r"(NOTE|STYLE|REGION)(\s|$)")


def read_subtitles(path: str, lines: list[Line], audio: str, problems: Problems) -> list[Entry]:
    # Automatic captions time each word, and scroll: every cue repeats the line before it.
    scrolling = any(WORD_TIME.search(line.text) for line in lines)
    entries, previous = [], ""
    cues = list(_cues(lines))
    if not cues:
        raise UnusableInput(PROBLEM_KIND_MALFORMED, "The file holds no subtitles.", "Export it again as SRT or WebVTT.")
    for timing, body in cues:
        location = Location(path, timing.number)
        texts = [text for raw in body if (text := clean_text(html.unescape(MARKUP.sub("", raw))))]
        if scrolling and texts and texts[0] == previous:
            texts.pop(0)
            if not texts:
                continue
        previous = texts[-1] if texts else ""
        try:
            times = TIMING.match(timing.text)
            if times is None:
                raise UnusableInput(
                    PROBLEM_KIND_MALFORMED, "The timings cannot be read.", "Write 00:00:01,000 --> 00:00:02,500."
                )
            span = Span(parse_seconds(times[1]), parse_seconds(times[2]))
            if not texts:
                raise UnusableInput(PROBLEM_KIND_EMPTY_TEXT, "The subtitle has no text.", "Add its text, or remove it.")
        except UnusableInput as reason:
            problems.reject(location, reason)
            continue
        voices = set(VOICE.findall(" ".join(body)))
        speaker = clean_text(html.unescape(voices.pop())) if len(voices) == 1 else ""
        text = joined_lines(texts)
        entries.append(Entry(location, audio, text, span, speaker=speaker))
    return entries


def holds_subtitles(lines: list[Line]) -> bool:
    """Whether a line has timings and nothing else, as in subtitles that were saved as text."""
    return any(BARE_TIMING.fullmatch(line.text) for line in lines[:20])


def _cues(lines: list[Line]) -> Iterator[tuple[Line, list[str]]]:
    starts = [at for at, line in enumerate(lines) if ARROW.match(line.text) or ONLY_TIMES.fullmatch(line.text)]
    for start, following in zip(starts, [*starts[1:], len(lines)], strict=False):
        body = lines[start + 1 : following]
        if body and following < len(lines) and _is_label(lines, following - 1):
            body.pop()
        texts = []
        for before, line in zip(lines[start:following], body, strict=False):
            if line.number > before.number + 1 and VTT_BLOCK.match(line.text):
                break
            texts.append(line.text)
        yield lines[start], texts


def _is_label(lines: list[Line], position: int) -> bool:
    """Whether the line before a cue's timings is its number or name, and not the last text of the cue before."""
    before, line, timing = lines[position - 1 : position + 2]
    follows_a_gap, touches_timing = line.number > before.number + 1, timing.number == line.number + 1
    if line.text.strip().isdigit():
        return touches_timing or "-->" not in before.text
    return follows_a_gap and touches_timing
