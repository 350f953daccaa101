"""The formats of transcripts, in the order in which one is preferred to another."""

from dataclasses import dataclass
from enum import IntEnum, auto

from voxtune_datasets.transcripts.cues import with_words_joined
from voxtune_datasets.transcripts.entry import Entry

# A recording of up to this length needs no cutting.
SHORT_SECONDS = 30


class TranscriptFormat(IntEnum):
    LIST = auto()
    SRT = auto()
    VTT = auto()
    ASS = auto()
    SBV = auto()
    TIMED_LINES = auto()
    TIMED_TABLE = auto()
    TEXTGRID = auto()
    JSON = auto()
    LAB = auto()
    TXT = auto()

    @property
    def is_timed(self) -> bool:
        return TranscriptFormat.LIST < self < TranscriptFormat.LAB


@dataclass(frozen=True)
class Transcript:
    format: TranscriptFormat
    entries: list[Entry]
    # Aligners and recognisers leave such files beside short clips, whose plain text is the one that people correct.
    yields_to_plain_text: bool = False

    @property
    def rank(self) -> tuple[bool, int]:
        """Of several transcripts of one recording, the lowest is used."""
        return self.yields_to_plain_text, self.format


def timed_transcript(form: TranscriptFormat, entries: list[Entry]) -> Transcript:
    if form < TranscriptFormat.TIMED_LINES:
        return Transcript(form, entries)
    is_short = all(entry.span is None or (entry.span.end or entry.span.start) <= SHORT_SECONDS for entry in entries)
    return Transcript(form, with_words_joined(entries), is_short and form > TranscriptFormat.TIMED_LINES)
