"""What a transcript file says about one piece of audio."""

import math
import re
import unicodedata
from dataclasses import dataclass

from voxtune.v1.clips_pb2 import PROBLEM_KIND_AMBIGUOUS, PROBLEM_KIND_MALFORMED, PROBLEM_KIND_OVER_LIMIT
from voxtune_common.corpus.text import shortened
from voxtune_datasets.problems import Location, UnusableInput

MAX_LABEL_CHARACTERS = 200
CLOCK = re.compile(r"(?:(\d{1,4}):)?(\d{1,4}):(\d{1,2}(?:[.,]\d+)?)")
# As a spreadsheet shows a number past 1,000: 1,002.5, 1.002,5 or 1 002,5.
GROUPED = re.compile(r"\d{1,3}(?:([,. '])\d{3})(?:\1\d{3})*(?!\1)[.,]\d+")


@dataclass(frozen=True, slots=True)
class Span:
    start: float
    # None is the end of the recording.
    end: float | None
    # Whether the two count samples, and not seconds.
    in_samples: bool = False

    def __post_init__(self) -> None:
        if self.end is not None and self.end <= self.start:
            message = f"The segment ends at {self.end:g} s, which is not after its start at {self.start:g} s."
            raise UnusableInput(PROBLEM_KIND_MALFORMED, message, "Correct the timings.")

    def in_seconds(self, rate: int, recording_seconds: float | None) -> "Span":
        if not self.in_samples or self.end is None:
            return self
        # Milliseconds look the same, and would cut off all but the first moment.
        if recording_seconds and self.end / rate < recording_seconds / 4:
            message = f"{self.start:.0f} and {self.end:.0f} are too small to count this recording's samples."
            raise UnusableInput(PROBLEM_KIND_AMBIGUOUS, message, "Give the times in seconds, such as 0.0 and 2.5.")
        return Span(self.start / rate, self.end / rate)


@dataclass(frozen=True, slots=True)
class Entry:
    location: Location
    # As the transcript file spells it.
    audio: str
    # None if the file gives no text at all, and empty if it has a place for text and leaves it blank.
    text: str | None = None
    span: Span | None = None
    channel: int | None = None
    speaker: str = ""
    language: str = ""
    tags: tuple[tuple[str, str], ...] = ()
    machine_transcribed: bool = False
    # Clips with the same one stay on one side of the held-out split. An export sets it, and so do several microphones.
    recording: str = ""
    from_export: bool = False

    def __post_init__(self) -> None:
        # Labels are repeated in the dataset's summary, which must stay small.
        if len(label := max(self.speaker, self.language, key=len)) > MAX_LABEL_CHARACTERS:
            message = f'"{shortened(label)}" is too long for a speaker or a language.'
            remedy = f"Check the order of the fields. The limit is {MAX_LABEL_CHARACTERS} characters."
            raise UnusableInput(PROBLEM_KIND_OVER_LIMIT, message, remedy)


def parse_seconds(value: str) -> float:
    """Seconds, or a time such as 1:02:03.5."""
    plain = unicodedata.normalize("NFKC", value)
    if grouped := GROUPED.fullmatch(plain):
        plain = plain.replace(grouped[1], "")
    if clock := CLOCK.fullmatch(plain):
        return int(clock[1] or 0) * 3600 + int(clock[2]) * 60 + float(clock[3].replace(",", "."))
    try:
        seconds = float(plain.replace(",", "."))
    except ValueError:
        seconds = math.nan
    if not 0 <= seconds < 1e9:
        message = f'"{shortened(value)}" is not a time.'
        raise UnusableInput(PROBLEM_KIND_MALFORMED, message, "Give seconds, such as 62.5, or a time, such as 1:02.5.")
    return seconds


def parse_channel(value: str) -> int | None:
    """A number from 0, or the letter of a telephone call's side."""
    named = {"": None, "average": None, "a": 0, "b": 1, "left": 0, "right": 1}
    if value.lower() in named:
        return named[value.lower()]
    # pandas writes a column of whole numbers with a point once any cell of it is empty.
    if not (number := re.fullmatch(r"(\d{1,2})(?:[.,]0+)?", value)):
        message = f'"{shortened(value)}" is not a channel.'
        raise UnusableInput(PROBLEM_KIND_MALFORMED, message, "Give one number, counting from 0.")
    return int(number[1])


def bare_tag(value: str) -> str:
    """SenseVoice writes its tags as <|HAPPY|>."""
    return value.strip().removeprefix("<|").removesuffix("|>")
