"""Recognises the transcript files of an upload, and reads them."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from typing import Any

from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import (
    PROBLEM_KIND_MALFORMED,
    PROBLEM_KIND_MISSING,
    PROBLEM_KIND_UNREADABLE,
    PROBLEM_KIND_UNUSED,
    PreparationOptions,
)
from voxtune_datasets.archives import is_archive
from voxtune_datasets.files import InputFile, is_audio, suffix_of, text_suffix_of
from voxtune_datasets.limits import Limits
from voxtune_datasets.matching import AudioIndex
from voxtune_datasets.problems import Location, Problems, UnusableInput
from voxtune_datasets.sidecars import SidecarReader, audio_of
from voxtune_datasets.transcripts import lhotse
from voxtune_datasets.transcripts.entry import Entry
from voxtune_datasets.transcripts.fields import START_FIELDS, TEXT_FIELDS, locate_fields
from voxtune_datasets.transcripts.formats import Transcript, TranscriptFormat, timed_transcript
from voxtune_datasets.transcripts.json_entries import has_segments, holds_text, read_json
from voxtune_datasets.transcripts.json_records import json_records
from voxtune_datasets.transcripts.kaldi import companions_of, is_wav_scp, read_kaldi
from voxtune_datasets.transcripts.lines import Line, read_lines
from voxtune_datasets.transcripts.tables import read_sheet, read_table
from voxtune_datasets.transcripts.workbooks import WORKBOOK_SUFFIXES, read_workbook

LIST_SUFFIXES = (".csv", ".tsv", ".psv", ".list", ".txt")
JSON_SUFFIXES = (".json", ".jsonl", ".parquet")
# Files that hold transcripts, in forms that are not read.
UNREAD_SUFFIXES = (
    ".ods",
    ".numbers",
    ".doc",
    ".docx",
    ".rtf",
    ".eaf",
    ".trs",
    ".stm",
    ".ctm",
    ".ttml",
    ".cha",
    ".arrow",
)
# Beside Common Voice's validated.tsv: clips that listeners rejected or have not heard, and tables about other things.
COMMON_VOICE_EXTRAS = re.compile(r"(invalidated|other|reported|clip_durations|(un)?validated_sentences)\.tsv")
DOCUMENTATION_NAME = re.compile(
    r"readme|licen[cs]e|notes?\b|credits|copying|change|speaker|chapters|books|requirem", re.I
)
LHOTSE_RECORDINGS = re.compile(r"recordings[^/]*\.jsonl?(\.gz)?$", re.I)
MATCHES_NO_AUDIO = "This may be a transcript, but it matches none of the audio."


class TranscriptFinder:
    def __init__(
        self,
        files: Mapping[str, InputFile],
        index: AudioIndex,
        options: PreparationOptions,
        limits: Limits,
        problems: Problems,
    ) -> None:
        self._by_lower_case = {path.lower(): path for path in files if not is_audio(path)}
        # Shared, or many small files could each expand by the whole allowance.
        limits = replace(limits, row_allowance=limits.row_allowance // max(1, len(self._by_lower_case)))
        self._files, self._index, self._options, self._limits, self._problems = files, index, options, limits, problems
        self._folders_with_texts = {
            posixpath.dirname(path) for path in files if suffix_of(path) == ".txt" and audio_of(path) in index
        }
        self._sidecars = SidecarReader(index, options, limits, problems)
        self._said: set[str] = set()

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
        suffix = text_suffix_of(path)
        if is_wav_scp(path):
            companions, _ = companions_of(path, self._by_lower_case)
            return Transcript(TranscriptFormat.LIST, read_kaldi(path, companions, self._kaldi_lines, self._problems))
        if why := self._why_not_needed(path):
            if why not in self._said:
                self._said.add(why)
                self._problems.unused(Location(path), why, "Name such a file to use it.")
            return None
        if suffix in JSON_SUFFIXES:
            return self._read_json(path)
        if suffix in WORKBOOK_SUFFIXES:
            return self._read_workbook(path)
        if self._sidecars.is_sidecar(path):
            return self._sidecars.read(self._files[path])
        if suffix in LIST_SUFFIXES or posixpath.basename(path) == "text" or self._options.transcript_files:
            lines = self._lines(path)
            if timed := self._sidecars.read_table(path, lines):
                return timed
            if entries := read_table(path, lines, self._index, self._problems):
                return Transcript(TranscriptFormat.LIST, entries)
        self._report_skipped(path)
        return None

    def _why_not_needed(self, path: str) -> str:
        """For the files that a corpus has beside its transcripts."""
        folder, name = posixpath.split(lower := path.lower())
        if self._options.transcript_files:
            return ""
        if COMMON_VOICE_EXTRAS.fullmatch(name) and posixpath.join(folder, "validated.tsv") in self._by_lower_case:
            return "Only Common Voice's validated clips are used."
        for extra, used in ((".original.txt", ".normalized.txt"), (".book.tsv", ".trans.tsv")):
            if lower.endswith(extra) and lower.removesuffix(extra) + used in self._by_lower_case:
                return f"Files that end in {extra} are passed over for those that end in {used}."
        return ""

    def _report_skipped(self, path: str) -> None:
        (folder, name), suffix = posixpath.split(path), text_suffix_of(path)
        is_documentation = DOCUMENTATION_NAME.match(name)
        if suffix == ".txt" and folder in self._folders_with_texts and not is_documentation:
            remedy = "Add the audio, or correct the name."
            raise UnusableInput(PROBLEM_KIND_MISSING, "No audio file has this name.", remedy)
        if is_archive(name) or suffix in (".rar", ".7z"):
            message = "RAR and 7z archives, and archives within archives, are not opened."
            raise UnusableInput(PROBLEM_KIND_UNREADABLE, message, "Unpack it and add the folder.")
        if suffix in UNREAD_SUFFIXES and not is_documentation:
            remedy = 'If it is a transcript, save it as "CSV UTF-8", as plain text or as SRT subtitles.'
            raise UnusableInput(PROBLEM_KIND_UNREADABLE, f"Files that end in {suffix} are not read.", remedy)
        if (suffix in LIST_SUFFIXES and not is_documentation) or path in self._options.transcript_files:
            self._warn_of_no_match(path)
            return
        self._problems.unused(
            Location(path),
            "This is neither audio nor a transcript of any of the audio.",
            "If it is audio, give it its format's extension. If it is a transcript, start each line with a file name.",
        )

    def _warn_of_no_match(self, path: str) -> None:
        remedy = "Give it its recording's name, or start each line with a file's name."
        self._problems.warning(Location(path), PROBLEM_KIND_UNUSED, MATCHES_NO_AUDIO, remedy)

    def _lines(self, path: str) -> list[Line]:
        return read_lines(self._files[path], self._limits)

    def _kaldi_lines(self, path: str) -> list[Line]:
        try:
            return self._lines(path)
        except UnusableInput as reason:
            self._problems.reject(Location(path), reason)
            return []

    def _read_workbook(self, path: str) -> Transcript | None:
        sheets, entries = read_workbook(self._files[path], self._limits), []
        timed: list[Entry] = []
        for name, rows in sheets.items():
            label = f"{path} [{name.replace('/', ' ')}]" if len(sheets) > 1 else path
            try:
                if sheet := self._sidecars.read_sheet(path, rows):
                    timed += sheet.entries
                elif found := read_sheet(label, rows, self._index, self._problems):
                    entries += found
                else:
                    self._warn_of_no_match(label)
            except UnusableInput as reason:
                self._problems.reject(Location(label), reason)
        if timed and not entries:
            return timed_transcript(TranscriptFormat.TIMED_TABLE, timed)
        return Transcript(TranscriptFormat.LIST, entries + timed)

    def _read_json(self, path: str) -> Transcript | None:
        records = self._json_records(path)
        first, found = list(islice(records, 2)), Problems()
        is_named_for_audio = audio_of(path) in self._index
        own_audio = audio_of(path) if is_named_for_audio and _is_about_one_recording(first) else ""
        entries = read_json(path, chain(first, records), own_audio, self._lhotse_recordings, found)
        is_lhotses = any(isinstance(record, dict) and lhotse.is_recording(record) for _, record in first)
        # Most .json files hold some tool's settings or results.
        if (
            text_suffix_of(path) == ".json"
            and not is_lhotses
            and not any(self._index.names_audio(e.audio) for e in entries)
        ):
            if is_named_for_audio and any(record is None for _, record in first):
                raise UnusableInput(PROBLEM_KIND_MALFORMED, "The file is not valid JSON.", "Save it again, or mend it.")
            if any(holds_text(record) for _, record in first):
                self._warn_of_no_match(path)
            else:
                self._report_skipped(path)
            return None
        self._problems.extend(found)
        if not first:
            self._warn_of_no_match(path)
        return (
            timed_transcript(TranscriptFormat.JSON, entries)
            if own_audio
            else Transcript(TranscriptFormat.LIST, entries)
        )

    def _json_records(self, path: str) -> Iterator[tuple[int, Any]]:
        return json_records(self._files[path], self._limits, may_be_one_value=text_suffix_of(path) == ".json")

    @cached_property
    def _lhotse_recordings(self) -> dict[str, Any]:
        """By id. A file that cannot be read is reported when its own turn comes."""
        recordings: dict[str, Any] = {}
        for path in filter(LHOTSE_RECORDINGS.search, sorted(self._files)):
            with suppress(UnusableInput):
                records = (record for _, record in self._json_records(path) if isinstance(record, dict))
                recordings |= {str(record["id"]): record for record in records if lhotse.is_recording(record)}
        return recordings


def _is_about_one_recording(first: list[tuple[int, Any]]) -> bool:
    """Whether its first records are one recording's transcript, or segments that name no file."""
    records = [record for _, record in first if isinstance(record, dict)]
    if len(records) == 1 and has_segments(records[0]):
        return True
    fields = [locate_fields([key for key in record if key != "id"]) for record in records]
    timed = all(not START_FIELDS.isdisjoint(each) for each in fields)
    return (
        bool(records)
        and (timed or len(first) == 1)
        and all("audio" not in each and TEXT_FIELDS & each.keys() for each in fields)
    )
