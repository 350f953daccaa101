"""Recognises the transcript files of an upload, and reads them."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import IntEnum

from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import (
    PROBLEM_KIND_MALFORMED,
    PROBLEM_KIND_MISSING,
    PROBLEM_KIND_OVER_LIMIT,
    PROBLEM_KIND_UNREADABLE,
    PROBLEM_KIND_UNUSED,
    PreparationOptions,
)
from voxtune_common.corpus.languages import language_code
from voxtune_common.corpus.text import clean_text
from voxtune_datasets.archives import is_archive
from voxtune_datasets.files import InputFile, is_audio, suffix_of
from voxtune_datasets.limits import Limits
from voxtune_datasets.matching import AudioIndex
from voxtune_datasets.problems import Location, Problems, UnusableInput
from voxtune_datasets.transcripts.entry import Entry
from voxtune_datasets.transcripts.jsonl import read_jsonl
from voxtune_datasets.transcripts.kaldi import companions_of, is_wav_scp, read_kaldi
from voxtune_datasets.transcripts.lines import Line, read_lines
from voxtune_datasets.transcripts.subtitles import read_subtitles
from voxtune_datasets.transcripts.tables import read_table


class TranscriptFormat(IntEnum):
    """Where a recording has transcripts in several formats, the lowest is used."""

    LIST = 0
    SRT = 1
    VTT = 2
    LAB = 3
    TXT = 4


SIDECAR_FORMATS = {
    ".srt": TranscriptFormat.SRT,
    ".vtt": TranscriptFormat.VTT,
    ".lab": TranscriptFormat.LAB,
    ".txt": TranscriptFormat.TXT,
}
LIST_SUFFIXES = (".csv", ".tsv", ".psv", ".list", ".txt", ".jsonl", ".json")
# Beside Common Voice's validated.tsv: clips that listeners rejected or have not heard, and tables about other things.
COMMON_VOICE_EXTRAS = re.compile(r"(invalidated|other|reported|clip_durations|(un)?validated_sentences)\.tsv")
DOCUMENTATION_NAME = re.compile(r"readme|licen[cs]e|notes?\b|credits|copying", re.I)
LANGUAGE_SUFFIX = re.compile(r"(.+)\.([a-z]{2,3}(?:[-_][a-z]{2,4})?)", re.I)
TIMED_LABEL = re.compile(r"\s*[\d.]+\s+[\d.]+\s+\S")


@dataclass(frozen=True)
class Transcript:
    format: TranscriptFormat
    entries: list[Entry]


class TranscriptFinder:
    def __init__(
        self,
        files: Mapping[str, InputFile],
        index: AudioIndex,
        options: PreparationOptions,
        limits: Limits,
        problems: Problems,
    ) -> None:
        self._files, self._index, self._options, self._limits, self._problems = files, index, options, limits, problems
        self._by_lower_case = {path.lower(): path for path in files if not is_audio(path)}
        self._folders_with_texts = {
            posixpath.dirname(path) for path in files if suffix_of(path) == ".txt" and self._audio_of(path) in index
        }

    def transcripts(self, on_file: Callable[[int, int], None]) -> Iterator[Transcript]:
        paths = self._candidates()
        for done, path in enumerate(paths):
            on_file(done, len(paths))
            try:
                transcript = self._read(path)
            except UnusableInput as reason:
                self._problems.reject(Location(path), reason)
                continue
            if transcript:
                yield transcript

    def _candidates(self) -> list[str]:
        for path in self._options.transcript_files:
            if path not in self._files:
                raise InvalidInput(f"The transcript file {path} is not among the files. Give its path in the upload.")
        paths = set(self._options.transcript_files) or {path for path in self._files if not is_audio(path)}
        for scp in filter(is_wav_scp, self._by_lower_case.values()):
            companions, derived = companions_of(scp, self._by_lower_case)
            # Naming any file of a Kaldi folder names them all.
            if not paths.isdisjoint(companions.values()):
                paths.add(scp)
            paths.difference_update(companions.values(), derived)
        return sorted(paths)

    def _read(self, path: str) -> Transcript | None:
        suffix, location = suffix_of(path), Location(path)
        if is_wav_scp(path):
            companions, _ = companions_of(path, self._by_lower_case)
            return Transcript(TranscriptFormat.LIST, read_kaldi(path, companions, self._kaldi_lines, self._problems))
        if suffix in (".srt", ".vtt"):
            return self._read_subtitles(path)
        if suffix == ".lab" or (suffix == ".txt" and self._audio_of(path) in self._index):
            return self._read_plain(path)
        if self._is_common_voice_extra(path):
            self._problems.unused(
                location, "Only Common Voice's validated clips are used.", "Name this file to use it."
            )
            return None
        is_list = suffix in LIST_SUFFIXES or posixpath.basename(path) == "text"
        if (is_list or self._options.transcript_files) and (entries := self._read_list(path)):
            return Transcript(TranscriptFormat.LIST, entries)
        self._report_skipped(path)
        return None

    def _report_skipped(self, path: str) -> None:
        folder, name = posixpath.split(path)
        if suffix_of(name) == ".txt" and folder in self._folders_with_texts and not DOCUMENTATION_NAME.match(name):
            raise UnusableInput(
                PROBLEM_KIND_MISSING, "No audio file has this name.", "Add the audio, or correct the name."
            )
        if is_archive(name) or suffix_of(name) in (".rar", ".7z"):
            message = "RAR and 7z archives, and archives within archives, are not opened."
            raise UnusableInput(PROBLEM_KIND_UNREADABLE, message, "Unpack it and add the folder.")
        if suffix_of(name) in (".xlsx", ".xls", ".ods", ".numbers"):
            raise UnusableInput(PROBLEM_KIND_UNREADABLE, "Workbooks are not read.", 'Save the sheet as "CSV UTF-8".')
        if suffix_of(name) in (".csv", ".list", ".jsonl") or path in self._options.transcript_files:
            remedy = "If it is a transcript, give each line a file name and its text."
            self._problems.warning(Location(path), PROBLEM_KIND_UNUSED, "No line of it gives a clip.", remedy)
            return
        self._problems.unused(
            Location(path),
            "This is neither audio nor a transcript of any of the audio.",
            "If it is audio, give it its format's extension. If it is a transcript, start each line with a file name.",
        )

    def _lines(self, path: str) -> list[Line]:
        return read_lines(self._files[path], self._limits)

    def _kaldi_lines(self, path: str) -> list[Line]:
        try:
            return self._lines(path)
        except UnusableInput as reason:
            self._problems.reject(Location(path), reason)
            return []

    def _read_list(self, path: str) -> list[Entry] | None:
        lines = self._lines(path)
        if suffix_of(path) not in (".json", ".jsonl"):
            return read_table(path, lines, self._index, self._problems)
        found = Problems()
        entries = read_jsonl(path, lines, found)
        # Most .json files hold some tool's settings or results.
        if suffix_of(path) == ".json" and not any(e.audio in self._index or is_audio(e.audio) for e in entries):
            return None
        self._problems.extend(found)
        return entries

    def _is_common_voice_extra(self, path: str) -> bool:
        folder, name = posixpath.split(path.lower())
        is_release = posixpath.join(folder, "validated.tsv") in self._by_lower_case
        return is_release and bool(COMMON_VOICE_EXTRAS.fullmatch(name)) and not self._options.transcript_files

    @staticmethod
    def _audio_of(path: str) -> str:
        """The recording that a file of this name goes with, as a path from the top of the upload."""
        return "/" + posixpath.splitext(path)[0].removesuffix(".normalized")

    def _read_plain(self, path: str) -> Transcript:
        lines = self._lines(path)
        if len(lines) > 1 and all(TIMED_LABEL.match(line.text) for line in lines):
            message = "The file holds timed labels, not a plain transcript."
            raise UnusableInput(PROBLEM_KIND_MALFORMED, message, "Keep only the words, or save it as SRT subtitles.")
        text = clean_text(" ".join(line.text for line in lines))
        if len(text) > self._limits.line_characters:
            message = f"The text is longer than the limit of {self._limits.line_characters:,} characters for a clip."
            raise UnusableInput(PROBLEM_KIND_OVER_LIMIT, message, "Give it timings, as SRT subtitles.")
        return Transcript(SIDECAR_FORMATS[suffix_of(path)], [Entry(Location(path), self._audio_of(path), text)])

    def _read_subtitles(self, path: str) -> Transcript | None:
        audio, language = self._audio_of(path), ""
        if audio not in self._index and (named := LANGUAGE_SUFFIX.fullmatch(audio)):
            audio, language = named[1], language_code(named[2])
        if language and self._options.language not in ("", language):
            message = f"These subtitles are in {language}, and the dataset is in {self._options.language}."
            self._problems.unused(Location(path), message, "Leave the language option unset to use them.")
            return None
        # One message for the file, instead of one for each subtitle.
        self._index.find(audio, posixpath.dirname(path))
        entries = read_subtitles(path, self._lines(path), audio, language, self._problems)
        return Transcript(SIDECAR_FORMATS[suffix_of(path)], entries)
