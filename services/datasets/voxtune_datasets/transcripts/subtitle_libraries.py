"""SubStation Alpha and YouTube's SBV. Their libraries get one subtitle at a time, so a bad one costs only itself."""

import html
import io
import re
import warnings
from collections.abc import Iterator

from voxtune.v1.clips_pb2 import PROBLEM_KIND_EMPTY_TEXT, PROBLEM_KIND_MALFORMED
from voxtune_common.corpus.text import clean_text
from voxtune_datasets.problems import Location, Problems, UnusableInput
from voxtune_datasets.transcripts.cues import ONLY_TIMES, joined_lines
from voxtune_datasets.transcripts.entry import Entry, Span, parse_seconds
from voxtune_datasets.transcripts.lines import Line

SIGN_STYLE = re.compile(
    r"(?<![a-z])(?<!off[ _-])(?<!sub[ _-])(?:signs?|titles?|typeset\w*|screen|notes?)(?![a-z])|屏字|注释|标题", re.I
)
SBV_TIMING = re.compile(r"\s*\d+:\d+:[\d.]+\s*,\s*\d+:")
# The library's search for tags takes time in the square of a line's length.
LONGEST_SUBSTATION_LINE = 10_000


def read_substation(path: str, lines: list[Line], audio: str, problems: Problems) -> list[Entry]:
    from pysubs2 import SSAFile

    dialogue = [line for line in lines if line.text.lstrip().startswith("Dialogue:")]
    if not dialogue:
        raise UnusableInput(PROBLEM_KIND_MALFORMED, "The file holds no subtitles.", "Export it again as ASS or SRT.")
    entries, signs = [], []
    for number, text in dialogue:
        location = Location(path, number)
        try:
            if text.count(",") < 9 or len(text) > LONGEST_SUBSTATION_LINE:
                raise ValueError
            with warnings.catch_warnings(action="ignore"):
                (event,) = SSAFile.from_string(text, format_="ass").events
            if SIGN_STYLE.search(event.style):
                signs.append(location)
            # Shapes and empty lines are typesetting.
            elif not event.is_drawing and (words := joined_lines(event.plaintext.split("\n"))):
                span = Span(max(0, event.start) / 1000, event.end / 1000)
                entries.append(Entry(location, audio, words, span, speaker=clean_text(event.name)))
        except ValueError:
            remedy = "Give the ten usual fields, with times such as 0:01:02.50."
            problems.error(location, PROBLEM_KIND_MALFORMED, "The subtitle cannot be read.", remedy)
        except UnusableInput as reason:
            problems.reject(location, reason)
    if signs:
        message = f"Subtitles in a style for signs or titles were passed over: {len(signs):,} in all."
        problems.unused(signs[0], message, "Give another style to any that are spoken.")
    return entries


def read_sbv(path: str, lines: list[Line], audio: str, problems: Problems) -> list[Entry]:
    entries, blocks = [], list(_sbv_blocks(lines))
    if not blocks:
        raise UnusableInput(PROBLEM_KIND_MALFORMED, "The file holds no subtitles.", "Export it again as SBV or SRT.")
    for block in blocks:
        location = Location(path, block[0].number)
        try:
            entries.append(Entry(location, audio, *_sbv_caption(block)))
        except UnusableInput as reason:
            problems.reject(location, reason)
    return entries


def _sbv_blocks(lines: list[Line]) -> Iterator[list[Line]]:
    starts = [at for at, line in enumerate(lines) if SBV_TIMING.match(line.text) or ONLY_TIMES.fullmatch(line.text)]
    return (lines[start:end] for start, end in zip(starts, [*starts[1:], len(lines)], strict=False))


def _sbv_caption(block: list[Line]) -> tuple[str, Span]:
    import webvtt
    from webvtt.errors import MalformedCaptionError, MalformedFileError

    if len(block) == 1:
        raise UnusableInput(PROBLEM_KIND_EMPTY_TEXT, "The subtitle has no text.", "Add its text, or remove it.")
    try:
        (caption,) = webvtt.from_buffer(io.StringIO("\n".join(line.text for line in block)), format="sbv").captions
    except (MalformedCaptionError, MalformedFileError, ValueError):
        remedy = "Write 0:00:01.000,0:00:02.500."
        raise UnusableInput(PROBLEM_KIND_MALFORMED, "The timings cannot be read.", remedy) from None
    text = joined_lines(html.unescape(caption.raw_text).replace("[br]", "\n").split("\n"))
    return text, Span(parse_seconds(caption.start), parse_seconds(caption.end))
