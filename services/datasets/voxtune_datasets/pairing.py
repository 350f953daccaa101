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
from voxtune_common.corpus.text import clean_text
from voxtune_datasets.collect import Collector, Form
from voxtune_datasets.files import InputFile, is_audio
from voxtune_datasets.limits import Limits
from voxtune_datasets.matching import AudioIndex
from voxtune_datasets.problems import Location, Problems, UnusableInput, shortened
from voxtune_datasets.transcripts.entry import MAX_LABEL_CHARACTERS, Entry, Span


@dataclass(frozen=True, slots=True)
class Recording:
    file: InputFile
    # At least one. Audio that no transcript mentions has one without text.
    entries: tuple[Entry, ...]


@dataclass(frozen=True, slots=True)
class Claim:
    """An entry that leads to a file."""

    entry: Entry
    form: Form
    closeness: tuple[int, int]


def pair_files(
    files: Mapping[str, InputFile],
    options: PreparationOptions,
    limits: Limits,
    problems: Problems,
    on_file: Callable[[int, int], None],
) -> list[Recording]:
    audio_paths = sorted(filter(is_audio, files))
    index = AudioIndex(audio_paths)
    claims: dict[str, list[Claim]] = defaultdict(list)
    lists_by_folder: dict[str, str] = {}
    for transcript in Collector(files, index, options, limits, problems).transcripts(on_file):
        for entry in transcript.entries:
            try:
                match = index.find(entry.audio, posixpath.dirname(entry.place.file))
            except UnusableInput as reason:
                problems.reject(entry.place, reason)
                continue
            claims[match.path].append(Claim(entry, transcript.form, match.closeness))
            if transcript.form is Form.LIST and entry.text is not None:
                lists_by_folder.setdefault(posixpath.dirname(match.path), entry.place.file)

    if options.transcript_files:
        if others := len(audio_paths) - len(claims):
            message = f"{others:,} audio files are not in the transcripts that were named, and were left out."
            problems.unused(Location(), message, "Add the whole folder to use them.")
        audio_paths = sorted(claims)
    has_text = any(claim.entry.text for found in claims.values() for claim in found)
    recordings = []
    for path in audio_paths:
        if path in claims:
            entries = _settle(path, claims[path], problems)
        elif listing := lists_by_folder.get(posixpath.dirname(path)):
            message = f"{listing} has no usable line for this file, so it was left out."
            remedy = "To use it, add a line; with no text, a job can transcribe it."
            problems.error(Location(path), PROBLEM_KIND_UNLISTED, message, remedy)
            continue
        else:
            entries = [Entry(Location(path), path)]
        for entry in entries:
            if not entry.text and (has_text or entry.text is not None):
                remedy = "Add its text, or let a job that needs text transcribe it."
                problems.warning(entry.place, PROBLEM_KIND_EMPTY_TEXT, f"{path} has no transcript.", remedy)
        if entries:
            recordings.append(Recording(files[path], tuple(_filled(entry, path, options) for entry in entries)))
    return recordings


def _settle(path: str, claims: list[Claim], problems: Problems) -> list[Entry]:
    """One entry for each part of the file that is claimed."""
    if len(claims) == 1:
        return [claims[0].entry]
    # A table of speakers, say, adds to the transcripts instead of competing with them.
    labels = [claim.entry for claim in claims if claim.entry.text is None and claim.entry.span is None]
    claims = [claim for claim in claims if claim.entry.text is not None or claim.entry.span] or claims
    claims = _of_one_form(path, claims, problems)
    rivals: dict[tuple[Span | None, int | None], list[Claim]] = defaultdict(list)
    for claim in claims:
        rivals[claim.entry.span, claim.entry.channel].append(claim)
    entries = [entry for group in rivals.values() if (entry := _agreed(path, group, problems))]
    for label in labels[:1]:
        entries = [_merged(entry, label) for entry in entries]
    return entries


def _of_one_form(path: str, claims: list[Claim], problems: Problems) -> list[Claim]:
    best = min(claims, key=lambda claim: (not claim.entry.text, claim.form))
    for file in sorted({claim.entry.place.file for claim in claims if claim.form is not best.form}):
        message = f"The transcript of {path} is taken from {best.entry.place.file} instead."
        problems.unused(Location(file), message, "Remove that one to use this one.")
    claims = [claim for claim in claims if claim.form is best.form]
    files = sorted({claim.entry.place.file for claim in claims})
    if best.form in (Form.SRT, Form.VTT) and len(files) > 1:
        message = f"It has subtitles in both {files[0]} and {files[1]}, so it was left out."
        problems.error(Location(path), PROBLEM_KIND_AMBIGUOUS, message, "Keep one of them, or set the language option.")
        return []
    return claims


def _agreed(path: str, claims: list[Claim], problems: Problems) -> Entry | None:
    """The entry for one part of a file, unless the transcripts that mean it disagree."""
    best = max(claims, key=lambda claim: (claim.closeness, bool(claim.entry.text)))
    entry, disputed = best.entry, False
    for claim in claims:
        other = claim.entry
        if claim is best:
            continue
        if other.text == entry.text or not other.text:
            entry = _merged(entry, other)
            if other.place.file == entry.place.file:
                message = f"It repeats line {entry.place.line}, and was left out."
                problems.error(other.place, PROBLEM_KIND_DUPLICATE, message, "Remove one of the lines.")
        elif claim.closeness < best.closeness:
            message = f"{shortened(other.audio)} has no audio of its own: {path} fits {entry.place} better."
            problems.error(other.place, PROBLEM_KIND_MISSING, message, "Add the file, or remove this transcript.")
        else:
            message = f"{entry.place} gives other text for {path}, so the clip was left out."
            problems.error(other.place, PROBLEM_KIND_AMBIGUOUS, message, "Remove the one that is wrong.")
            disputed = True
    return None if disputed else entry


def _merged(entry: Entry, other: Entry) -> Entry:
    speaker, language = entry.speaker or other.speaker, entry.language or other.language
    return replace(entry, speaker=speaker, language=language, tags=entry.tags or other.tags)


def _filled(entry: Entry, path: str, options: PreparationOptions) -> Entry:
    folder = posixpath.basename(posixpath.dirname(path)) if options.speakers_from_folders else ""
    folder = clean_text(folder)[:MAX_LABEL_CHARACTERS]
    speaker, language = entry.speaker or folder or options.speaker, entry.language or options.language
    if (speaker, language) == (entry.speaker, entry.language):
        return entry
    return replace(entry, speaker=speaker, language=language)
