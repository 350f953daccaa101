"""Decides, for each audio file, which transcripts describe it and whether it is used."""

import posixpath
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from voxtune.v1.clips_pb2 import (
    PROBLEM_KIND_AMBIGUOUS,
    PROBLEM_KIND_DUPLICATE,
    PROBLEM_KIND_EMPTY_TEXT,
    PROBLEM_KIND_MISSING,
    PROBLEM_KIND_UNLISTED,
    PreparationOptions,
)
from voxtune_common.corpus.text import clean_text, shortened
from voxtune_datasets.discovery import TranscriptFinder
from voxtune_datasets.files import InputFile, is_audio
from voxtune_datasets.limits import Limits
from voxtune_datasets.matching import AudioIndex
from voxtune_datasets.problems import Location, Problems, UnusableInput
from voxtune_datasets.transcripts.cleaning import check_languages, cleaned
from voxtune_datasets.transcripts.entry import MAX_LABEL_CHARACTERS, Entry, Span
from voxtune_datasets.transcripts.formats import TranscriptFormat


@dataclass(frozen=True, slots=True)
class Recording:
    file: InputFile
    # At least one. Audio that no transcript mentions has one without text.
    entries: tuple[Entry, ...]


@dataclass(frozen=True, slots=True)
class Pairing:
    """An entry that matches an audio file."""

    entry: Entry
    format: TranscriptFormat
    rank: tuple[bool, int]
    score: tuple[int, int]


def pair_files(
    files: Mapping[str, InputFile],
    options: PreparationOptions,
    limits: Limits,
    problems: Problems,
    on_file: Callable[[int, int], None],
) -> list[Recording]:
    audio_paths = sorted(filter(is_audio, files))
    index = AudioIndex(audio_paths)
    pairings: dict[str, list[Pairing]] = defaultdict(list)
    lists_by_folder: dict[str, Entry] = {}
    for transcript in TranscriptFinder(files, index, options, limits, problems).transcripts(on_file):
        check_languages(transcript.entries, problems)
        read = (
            transcript.entries
            if options.keep_markup
            else cleaned(transcript.entries, transcript.format.is_timed, problems)
        )
        for entry in (each for one in read for each in _for_each_microphone(one, index)):
            try:
                match = index.find(entry.audio, posixpath.dirname(entry.location.file))
            except UnusableInput as reason:
                if entry.from_export and reason.kind == PROBLEM_KIND_MISSING and audio_paths:
                    message = f"{shortened(entry.audio)} was deleted from the export, so its clip was dropped."
                    problems.note(entry.location, PROBLEM_KIND_MISSING, message, "Put the file back to keep it.")
                else:
                    problems.reject(entry.location, reason)
                continue
            pairings[match.path].append(Pairing(entry, transcript.format, transcript.rank, match.score))
            if transcript.format is TranscriptFormat.LIST and entry.text is not None:
                lists_by_folder.setdefault(posixpath.dirname(match.path), entry)

    if options.transcript_files:
        if others := len(audio_paths) - len(pairings):
            message = f"{others:,} audio files are not in the transcripts that were named, and were left out."
            problems.unused(Location(), message, "Add the whole folder to use them.")
        audio_paths = sorted(pairings)
    has_text = any(pairing.entry.text for found in pairings.values() for pairing in found)
    recordings = []
    for path in audio_paths:
        if path in pairings:
            entries = _resolve(path, pairings[path], problems)
        elif listing := lists_by_folder.get(posixpath.dirname(path)):
            message = f"{listing.location.file} has no usable line for this file, so it was left out."
            remedy = "To use it, add a line; with no text, a job can transcribe it."
            # Deleting its row is the way to drop an exported clip.
            report = problems.note if listing.from_export else problems.error
            report(Location(path), PROBLEM_KIND_UNLISTED, message, remedy)
            continue
        else:
            entries = [Entry(Location(path), path)]
        for entry in entries:
            if not entry.text and (has_text or entry.text is not None):
                remedy = "Add its text, or let a job that needs text transcribe it."
                problems.warning(entry.location, PROBLEM_KIND_EMPTY_TEXT, f"{path} has no transcript.", remedy)
        if entries:
            recordings.append(
                Recording(files[path], tuple(_with_default_labels(entry, path, options) for entry in entries))
            )
    return recordings


def _for_each_microphone(entry: Entry, index: AudioIndex) -> list[Entry]:
    spellings = index.spellings(entry.audio)
    if spellings == [entry.audio]:
        return [entry]
    return [replace(entry, audio=spelling, recording=entry.recording or entry.audio) for spelling in spellings]


def _resolve(path: str, pairings: list[Pairing], problems: Problems) -> list[Entry]:
    """One entry for each part of the file that has any."""
    if len(pairings) == 1:
        return [pairings[0].entry]
    # A table of speakers, say, adds to the transcripts instead of competing with them.
    labels = [each.entry for each in pairings if each.entry.text is None and each.entry.span is None]
    pairings = [each for each in pairings if each.entry.text is not None or each.entry.span] or pairings
    pairings = _in_best_format(path, pairings, problems)
    by_segment: dict[tuple[Span | None, int | None], list[Pairing]] = defaultdict(list)
    for pairing in pairings:
        by_segment[pairing.entry.span, pairing.entry.channel].append(pairing)
    entries = [entry for group in by_segment.values() if (entry := _reconcile(path, group, problems))]
    for label in labels[:1]:
        entries = [_merged(entry, label) for entry in entries]
    return entries


def _in_best_format(path: str, pairings: list[Pairing], problems: Problems) -> list[Pairing]:
    best = min(pairings, key=lambda pairing: (not pairing.entry.text, pairing.rank))
    # Corpora repeat their texts in a list and beside each recording, which is worth no note.
    repeats = best.entry.span is None and {each.entry.text for each in pairings} == {best.entry.text}
    for file in sorted({each.entry.location.file for each in pairings if each.rank != best.rank and not repeats}):
        message = f"The transcript of {path} is taken from {best.entry.location.file} instead."
        problems.unused(Location(file), message, "Remove that one to use this one.")
    pairings = [pairing for pairing in pairings if pairing.rank == best.rank]
    files = sorted({pairing.entry.location.file for pairing in pairings})
    if best.format.is_timed and len(files) > 1:
        message = f"It has subtitles in both {files[0]} and {files[1]}, so it was left out."
        problems.error(Location(path), PROBLEM_KIND_AMBIGUOUS, message, "Keep one of them, or set the language option.")
        return []
    return pairings


def _reconcile(path: str, pairings: list[Pairing], problems: Problems) -> Entry | None:
    """The entry for one part of a file, unless the transcripts that mean it disagree."""
    best = max(pairings, key=lambda pairing: (pairing.score, bool(pairing.entry.text)))
    entry, conflicting = best.entry, False
    for pairing in pairings:
        other = pairing.entry
        if pairing is best:
            continue
        if other.text == entry.text or not other.text:
            entry = _merged(entry, other)
            if other.location.file == entry.location.file:
                message = f"It repeats line {entry.location.line}, and was left out."
                problems.error(other.location, PROBLEM_KIND_DUPLICATE, message, "Remove one of the lines.")
        elif pairing.score < best.score:
            message = f"{shortened(other.audio)} has no audio of its own: {path} fits {entry.location} better."
            problems.error(other.location, PROBLEM_KIND_MISSING, message, "Add the file, or remove this transcript.")
        else:
            message = f"{entry.location} gives other text for {path}, so the clip was left out."
            problems.error(other.location, PROBLEM_KIND_AMBIGUOUS, message, "Remove the one that is wrong.")
            conflicting = True
    return None if conflicting else entry


def _merged(entry: Entry, other: Entry) -> Entry:
    speaker, language = entry.speaker or other.speaker, entry.language or other.language
    return replace(entry, speaker=speaker, language=language, tags=entry.tags or other.tags)


def _with_default_labels(entry: Entry, path: str, options: PreparationOptions) -> Entry:
    folder = posixpath.basename(posixpath.dirname(path)) if options.speakers_from_folders else ""
    folder = clean_text(folder)[:MAX_LABEL_CHARACTERS]
    speaker, language = entry.speaker or folder or options.speaker, entry.language or options.language
    if (speaker, language) == (entry.speaker, entry.language):
        return entry
    return replace(entry, speaker=speaker, language=language)
