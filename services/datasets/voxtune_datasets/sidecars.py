"""Reads the transcripts that are named for their recording, as talk.srt is for talk.wav."""

import posixpath
import re
from dataclasses import replace

from voxtune.v1.clips_pb2 import CUTTER_NONE, PROBLEM_KIND_OVER_LIMIT, PreparationOptions
from voxtune_common.corpus.languages import is_known_language, language_code
from voxtune_datasets.files import InputFile, suffix_of
from voxtune_datasets.limits import SCRIPT_CHARACTERS, Limits
from voxtune_datasets.matching import AudioIndex
from voxtune_datasets.problems import Location, Problems, UnusableInput
from voxtune_datasets.transcripts.entry import Entry
from voxtune_datasets.transcripts.formats import Transcript, TranscriptFormat, timed_transcript
from voxtune_datasets.transcripts.lines import Line, read_lines, read_whole
from voxtune_datasets.transcripts.rows import Row, split_rows
from voxtune_datasets.transcripts.subtitle_libraries import SBV_TIMING, read_sbv, read_substation
from voxtune_datasets.transcripts.subtitles import holds_subtitles, read_subtitles
from voxtune_datasets.transcripts.tables import read_timed_table
from voxtune_datasets.transcripts.textgrid import read_textgrid
from voxtune_datasets.transcripts.timed_text import plain_text, read_timed_lines

SUBTITLES = {
    ".srt": (TranscriptFormat.SRT, read_subtitles),
    ".vtt": (TranscriptFormat.VTT, read_subtitles),
    ".ass": (TranscriptFormat.ASS, read_substation),
    ".ssa": (TranscriptFormat.ASS, read_substation),
    ".sbv": (TranscriptFormat.SBV, read_sbv),
}
TEXTGRID = ".textgrid"
LANGUAGE_SUFFIX = re.compile(r"(.+)\.([a-z]{2,3}(?:[-_][a-z]{2,4})?)", re.I)


def audio_of(path: str) -> str:
    """The recording that a file of this name goes with, as a path from the top of the upload."""
    return "/" + posixpath.splitext(path)[0].removesuffix(".normalized").removesuffix(".original")


class SidecarReader:
    def __init__(self, index: AudioIndex, options: PreparationOptions, limits: Limits, problems: Problems) -> None:
        self._index, self._options, self._limits, self._problems = index, options, limits, problems

    def is_sidecar(self, path: str) -> bool:
        suffix = suffix_of(path)
        return suffix in (*SUBTITLES, TEXTGRID, ".lab", ".lrc") or (suffix == ".txt" and audio_of(path) in self._index)

    def read(self, file: InputFile) -> Transcript | None:
        if suffix_of(file.path) in (*SUBTITLES, TEXTGRID):
            return self._read_subtitles(file)
        return self._read_text(file.path, read_lines(file, self._limits))

    def read_table(self, path: str, lines: list[Line]) -> Transcript | None:
        """None unless the table is named for a recording, and has its timings."""
        if audio_of(path) not in self._index:
            return None
        tables = (split_rows(lines, delimiter, self._index.names_audio) for delimiter in "\t|;,")
        return next(filter(None, (self.read_sheet(path, rows) for rows in tables)), None)

    def read_sheet(self, path: str, rows: list[Row]) -> Transcript | None:
        audio = audio_of(path)
        entries = read_timed_table(path, rows, audio, self._problems) if audio in self._index else None
        return None if entries is None else timed_transcript(TranscriptFormat.TIMED_TABLE, entries)

    def _read_text(self, path: str, lines: list[Line]) -> Transcript:
        audio, problems = audio_of(path), self._problems
        if holds_subtitles(lines):
            return Transcript(TranscriptFormat.TIMED_LINES, read_subtitles(path, lines, audio, problems))
        if len(lines) > 1 and SBV_TIMING.match(lines[0].text) and lines[0].text.count(",") == 1:
            return Transcript(TranscriptFormat.TIMED_LINES, read_sbv(path, lines, audio, problems))
        if len(lines) > 1 and (table := self.read_table(path, lines)):
            return table
        if (entries := read_timed_lines(path, lines, audio, problems)) is not None:
            self._require_audio(audio, path)
            return timed_transcript(TranscriptFormat.TIMED_LINES, entries)
        text = plain_text(path, lines, problems)
        if len(text) > (
            most := self._limits.line_characters if self._options.cutter == CUTTER_NONE else SCRIPT_CHARACTERS
        ):
            message = f"The text is longer than the limit of {most:,} characters for one recording."
            raise UnusableInput(PROBLEM_KIND_OVER_LIMIT, message, "Give each recording its own part of it.")
        form = TranscriptFormat.LAB if suffix_of(path) == ".lab" else TranscriptFormat.TXT
        return Transcript(form, [Entry(Location(path), audio, text)])

    def _read_subtitles(self, file: InputFile) -> Transcript | None:
        path, audio, language = file.path, audio_of(file.path), ""
        if audio not in self._index and (named := LANGUAGE_SUFFIX.fullmatch(audio)):
            audio, language = named[1], language_code(named[2])
            language = language if is_known_language(language) else ""
        if language and self._options.language not in ("", language):
            message = f"These subtitles are in {language}, and the dataset is in {self._options.language}."
            self._problems.unused(Location(path), message, "Leave the language option unset to use them.")
            return None
        self._require_audio(audio, path)
        if suffix_of(path) == TEXTGRID:
            form, entries = (
                TranscriptFormat.TEXTGRID,
                read_textgrid(path, read_whole(file, self._limits), audio, self._problems),
            )
        else:
            form, reader = SUBTITLES[suffix_of(path)]
            entries = reader(path, read_lines(file, self._limits), audio, self._problems)
        return timed_transcript(form, [replace(entry, language=language) for entry in entries])

    def _require_audio(self, audio: str, path: str) -> None:
        """One message for the file, instead of one for each of its lines."""
        self._index.find(self._index.spellings(audio)[0], posixpath.dirname(path))
