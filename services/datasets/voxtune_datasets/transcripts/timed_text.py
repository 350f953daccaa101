"""A text file beside a recording: plain words, or lines that begin with times, as Audacity and Whisper write them."""

import re

from voxtune.v1.clips_pb2 import (
    PROBLEM_KIND_AMBIGUOUS,
    PROBLEM_KIND_MALFORMED,
    PROBLEM_KIND_MARKUP,
    PROBLEM_KIND_UNUSED,
)
from voxtune_common.corpus.text import clean_text, shortened
from voxtune_datasets.problems import Location, Problems, UnusableInput
from voxtune_datasets.transcripts.entry import Entry, Span, parse_seconds
from voxtune_datasets.transcripts.layout import WORD
from voxtune_datasets.transcripts.lines import Line
from voxtune_datasets.transcripts.markup import CLOCK, MOMENT

# A line's start, end and text, as they are written.
Timed = tuple[str, str, str]

NUMBER = r"\d{1,9}(?:[.,]\d{1,9})?(?:[eE][-+]\d\d)?"
DECIMAL = r"\d{1,9}\.\d{1,9}"
RANGES = [
    re.compile(pattern, re.S)
    for pattern in (
        # Audacity's labels, also once a spreadsheet has saved them.
        rf" *({NUMBER})\t({NUMBER})(?:\t(.*)|$)",
        rf"\s*[\[(]? ?({MOMENT}) ?--?> ?({MOMENT}) ?[\])]?:?(.*)",
        rf"\s*[\[(]({MOMENT}) ?[-–,] ?({MOMENT})[\])]:?(.*)",
        # With fractions of a second, so that "2.5 3.5 percent" and "9:00 - 9:30 suits me" stay words.
        rf"\s*(\d{{1,9}}\.\d{{2,9}}|{CLOCK}(?<=\.\d\d\d))(?:[\s|;-]+|,(?! ))({DECIMAL}|{CLOCK})(?:[\s|;,]+(.*)|$)",
    )
]
QUOTED = re.compile(rf'("?)({NUMBER})\1([\t,;])\1({NUMBER})\1\3"(.*)"\s*', re.S)
# One line alone may be words that happen to begin so, but several are not.
LOOSE_RANGE = re.compile(rf"\s*({DECIMAL}|{CLOCK})[\s|;,-]+({DECIMAL}|{CLOCK})(?:[\s|;,]+(.*)|$)", re.S)
# Audacity puts a label's frequencies on a line of their own.
FREQUENCIES = re.compile(r"\\\t")
WHOLE_NUMBERS = re.compile(r"\s*(\d{1,12}) +(\d{1,12}) +(\S.*)", re.S)
# TIMIT's one line is the first and the last sample, and the sentence.
FEWEST_SAMPLES = 1000
LYRIC = re.compile(r"\s*\[(\d{1,3}:\d\d[.,]\d{1,3})\](.*)", re.S)
BARE_START = re.compile(rf"\s*({DECIMAL})\s+(\D.*)", re.S)
TIMES_IN_COLUMNS = re.compile(rf"\t(?:{DECIMAL}|{CLOCK})\t+(?:{DECIMAL}|{CLOCK})(?:\t|$)")
LYRICS_HEADER = re.compile(r"\s*\[[a-z]{2,6}:[^\]]*\]\s*$")
# As in a transcript that was copied from a video's page: "1:02 words", or "Ann  1:02" above her words.
COARSE_TIME = re.compile(rf"\s*[\[(]?{CLOCK}[\])]?(?:\s+|$)|[^\W\d][\w .'-]{{0,40}}?(?:  |\t| \()\s*{CLOCK}\)?:?\s*$")


def read_timed_lines(path: str, lines: list[Line], audio: str, problems: Problems) -> list[Entry] | None:
    """None if the lines have no timings to cut by."""
    lines = [_unquoted(line) for line in lines if not FREQUENCIES.match(line.text)]
    patterns = [*RANGES, LOOSE_RANGE] if len(lines) > 1 else RANGES
    ranges = [next(filter(None, (pattern.match(line.text) for pattern in patterns)), None) for line in lines]
    if lines and 2 * sum(map(bool, ranges)) >= len(lines):
        times = [(match[1], match[2], match[3] or "") if match else None for match in ranges]
        return _entries(path, lines, _with_only_the_text(path, times, problems), audio, problems)
    lyrics = [line for line in lines if not LYRICS_HEADER.match(line.text)]
    if lyrics and all(starts := [LYRIC.match(line.text) for line in lyrics]):
        return _from_starts(path, lyrics, list(filter(None, starts)), audio, problems)
    if len(lines) > 1 and all(starts := [BARE_START.match(line.text) for line in lines]):
        seconds = [float(match[1]) for match in filter(None, starts)]
        if seconds == sorted(set(seconds)):
            return _from_starts(path, lines, list(filter(None, starts)), audio, problems)
    if 2 * sum(bool(TIMES_IN_COLUMNS.search(line.text)) for line in lines) > len(lines):
        remedy = "Add a first line that names the columns, such as speaker, start, end and text."
        raise UnusableInput(PROBLEM_KIND_AMBIGUOUS, "The file has times in columns that have no names.", remedy)
    return _from_whole_numbers(path, lines, audio)


def plain_text(path: str, lines: list[Line], problems: Problems) -> str:
    """Times in whole seconds fall within words, so they are taken out and not cut by."""
    times = [COARSE_TIME.match(line.text) for line in lines]
    found = [(line, match) for line, match in zip(lines, times, strict=True) if match]
    stands_alone = len(lines) > 1 and any(match.end() == len(line.text) for line, match in found)
    # Sentences may begin with a time of day, but a recording's times begin near 0.
    if not stands_alone and (len(found) < 2 or found[0][1][0].lstrip()[0] in "123456789"):
        return clean_text(" ".join(line.text for line in lines))
    message = f'Times such as "{shortened(found[0][1][0].strip())}" are too coarse to cut by, and were taken out.'
    problems.note(Location(path, found[0][0].number), PROBLEM_KIND_MARKUP, message, "To cut, give SRT subtitles.")
    return clean_text(" ".join(line.text[m.end() if m else 0 :] for line, m in zip(lines, times, strict=True)))


def _unquoted(line: Line) -> Line:
    """A spreadsheet quotes every cell, or those that hold a quote or the separator."""
    cells = QUOTED.fullmatch(line.text)
    if not cells or not (cells[1] or cells[3] in cells[5] or '""' in cells[5]):
        return line
    return Line(line.number, "\t".join((cells[2], cells[4], clean_text(cells[5].replace('""', '"')))))


def _with_only_the_text(path: str, times: list[Timed | None], problems: Problems) -> list[Timed | None]:
    """Some corpora have further columns, such as the speaker's number and sex."""
    rows = [each[2].strip().split("\t") for each in times if each and each[2].strip()]
    width = min(map(len, rows), default=1)
    if width == 1:
        return times
    columns = [[row[at] for row in rows] for at in range(width)]
    column = max(range(width), key=lambda at: (len(set(columns[at])), len(WORD.findall(" ".join(columns[at]))), at))
    others = shortened(", ".join(cell for at, cell in enumerate(rows[0]) if at != column))
    message = f'"{shortened(rows[0][column])}" was taken for a text. The columns of "{others}" were not used.'
    problems.warning(Location(path), PROBLEM_KIND_UNUSED, message, "Add a first line that names the columns.")
    return [(*t[:2], t[2].strip().split("\t")[column]) if t and t[2].strip() else t for t in times]


def _entries(path: str, lines: list[Line], times: list[Timed | None], audio: str, problems: Problems) -> list[Entry]:
    entries = []
    for line, parts in zip(lines, times, strict=True):
        location = Location(path, line.number)
        try:
            if parts is None:
                remedy = "Begin it with its start and end, as the others do."
                raise UnusableInput(PROBLEM_KIND_MALFORMED, "The line has no times.", remedy)
            start, end, text = parts
            span = Span(parse_seconds(start.removesuffix("s")), parse_seconds(end.removesuffix("s")) if end else None)
            entries.append(Entry(location, audio, clean_text(text), span))
        except UnusableInput as reason:
            problems.reject(location, reason)
    return entries


def _from_starts(
    path: str, lines: list[Line], starts: list[re.Match[str]], audio: str, problems: Problems
) -> list[Entry]:
    """Each line lasts until the next. One without words only ends the line before it."""
    ends = [*(match[1] for match in starts[1:]), ""]
    sung = [(line, (m[1], end, m[2])) for line, m, end in zip(lines, starts, ends, strict=True) if m[2].strip()]
    return _entries(path, [line for line, _ in sung], [times for _, times in sung], audio, problems)


def _from_whole_numbers(path: str, lines: list[Line], audio: str) -> list[Entry] | None:
    matches = [WHOLE_NUMBERS.match(line.text) for line in lines]
    if len(lines) > 1 and all(matches):
        message = "The file holds timed labels, in units that it does not state, such as an aligner's phones."
        raise UnusableInput(PROBLEM_KIND_MALFORMED, message, "Keep only the words, or give the times in seconds.")
    match = matches[0] if len(lines) == 1 else None
    if match and match[1] == "0" and int(match[2]) >= FEWEST_SAMPLES and any(map(str.isalpha, match[3])):
        return [Entry(Location(path), audio, clean_text(match[3]), Span(0, int(match[2]), in_samples=True))]
    return None
