"""Names the columns or keys of a transcript that went unused, so that no text or timing is lost in silence."""

import re
from collections.abc import Iterable, Sequence

from voxtune.v1.clips_pb2 import PROBLEM_KIND_EMPTY_TEXT, PROBLEM_KIND_UNUSED
from voxtune_common.corpus.text import shortened
from voxtune_datasets.problems import Location, Problems
from voxtune_datasets.transcripts.entry import Entry

NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
TIMING_WORDS = frozenset(
    {"start", "begin", "beg", "end", "stop", "offset", "onset", "time", "times", "timestamp", "timestamps", "segments"}
)
TIMING_NAMES = frozenset({"from", "to", "in", "out", "t0", "t1", "t2", "span", "range", "interval"})
MOST_NAMED = 30


def report_unused(path: str, noun: str, names: Iterable[str], entries: Sequence[Entry], problems: Problems) -> None:
    """`noun` is "column" or "key". A warning if the clips lack text, or lack timings that a name seems to hold."""
    unused, location = list(dict.fromkeys(names)), Location(path)
    listed = ", ".join(shortened(name) for name in unused[:MOST_NAMED]) + ", …" * (len(unused) > MOST_NAMED)
    passed_over = f"These {noun}s were not used: {listed}." if unused else ""
    timings = [name for name in unused if _suggests_timings(name)]
    if entries and all(entry.text is None for entry in entries):
        remedy = 'If one holds transcripts, name it "text".'
        problems.warning(location, PROBLEM_KIND_EMPTY_TEXT, f"No {noun} holds text. {passed_over}".strip(), remedy)
    elif timings and not any(entry.span for entry in entries):
        message = (
            f"Each text was taken for its whole file, though {shortened(timings[0])} may hold timings. {passed_over}"
        )
        problems.warning(location, PROBLEM_KIND_UNUSED, message, 'For timings, give "start" and "end" in seconds.')
    elif unused:
        problems.unused(location, passed_over, "None, unless one holds the text, a speaker, a language or timings.")


def _suggests_timings(name: str) -> bool:
    return name.lower() in TIMING_NAMES or any(word.lower() in TIMING_WORDS for word in NAME_WORD.findall(name))
