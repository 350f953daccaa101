"""A Kaldi data folder, or files of the same form with a prefix: tables that are joined by an id."""

import posixpath
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from voxtune.v1.clips_pb2 import (
    PROBLEM_KIND_AMBIGUOUS,
    PROBLEM_KIND_MALFORMED,
    PROBLEM_KIND_MISSING,
    PROBLEM_KIND_REFUSED,
)
from voxtune_common.corpus.text import shortened
from voxtune_datasets.problems import Location, Problems, UnusableInput
from voxtune_datasets.transcripts.entry import Entry
from voxtune_datasets.transcripts.fields import entry_from
from voxtune_datasets.transcripts.lines import Line

# What follows the prefix of train_wav.scp in the names of its companions, with or without ".txt".
COMPANIONS = {
    "text": ("text",),
    "segments": ("segments",),
    "speaker": ("utt2spk",),
    "language": ("utt2lang", "text_language"),
    "emotion": ("emo", "emo_target"),
    "event": ("event", "event_target"),
    "style": ("with_or_wo_itn",),
}
# Kaldi works these out from the others.
DERIVED = ("spk2utt", "utt2dur", "reco2dur", "utt2num_frames", "feats.scp", "cmvn.scp", "frame_shift")
ARCHIVE_OFFSET = re.compile(r"\.ark:\d+$")


@dataclass(frozen=True)
class Value:
    location: Location
    text: str


def is_wav_scp(path: str) -> bool:
    return path.lower().removesuffix(".txt").endswith("wav.scp")


def companions_of(scp: str, paths: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    """The files that belong with a wav.scp by role, and the derived ones. paths: each path by its lower case."""
    prefix = scp.lower().removesuffix(".txt").removesuffix("wav.scp")
    found = {
        role: paths[name]
        for role, stems in COMPANIONS.items()
        for stem in stems
        for name in (f"{prefix}{stem}.txt", prefix + stem)
        if name in paths
    }
    return found, [paths[prefix + name] for name in DERIVED if prefix + name in paths]


def read_kaldi(
    scp: str, companions: dict[str, str], read: Callable[[str], list[Line]], problems: Problems
) -> list[Entry]:
    recordings = _table(scp, read(scp), problems)
    tables = {role: _table(path, read(path), problems) for role, path in companions.items()}
    usable = {key for key, value in recordings.items() if _is_a_path(value, problems)}
    segments = tables.pop("segments", None)
    utterances = recordings if segments is None else segments
    _report_unknown_ids(tables.get("text", {}), utterances, companions.get("segments", scp), problems)

    entries = []
    for key, utterance in utterances.items():
        values = {field: table[key].text for field, table in tables.items() if key in table}
        if "text" in tables:
            values.setdefault("text", "")
        try:
            recording = key
            if segments is not None:
                recording = _read_segment(utterance.text, values, recordings, scp)
            if recording in usable:
                entries.append(entry_from(utterance.location, values | {"audio": recordings[recording].text}))
        except UnusableInput as reason:
            problems.reject(utterance.location, reason)
    return entries


def _table(path: str, lines: list[Line], problems: Problems) -> dict[str, Value]:
    table: dict[str, Value] = {}
    repeated = set()
    for number, text in lines:
        key, *rest = text.split(maxsplit=1)
        value = Value(Location(path, number), "".join(rest).strip())
        first = table.setdefault(key, value)
        if first.text != value.text:
            message = f"The id {shortened(key)} is also on line {first.location.line}, so neither line is used."
            problems.error(value.location, PROBLEM_KIND_AMBIGUOUS, message, "Give each line an id of its own.")
            repeated.add(key)
    return {key: value for key, value in table.items() if key not in repeated}


def _is_a_path(value: Value, problems: Problems) -> bool:
    if value.text.endswith("|") or value.text.startswith("|"):
        message = f'"{shortened(value.text)}" is a command, and commands are never run.'
    elif ARCHIVE_OFFSET.search(value.text):
        message = f"{shortened(value.text)} points into a Kaldi archive, which is not read."
    else:
        return True
    problems.error(
        value.location, PROBLEM_KIND_REFUSED, message, "Give the path of the audio file, in any common format."
    )
    return False


def _read_segment(text: str, values: dict[str, str], recordings: Collection[str], scp: str) -> str:
    """Puts the timings into `values`, and gives the id of the recording."""
    fields = text.split()
    if len(fields) not in (3, 4):
        remedy = "Write: utterance, recording, start, end and, if needed, channel."
        raise UnusableInput(PROBLEM_KIND_MALFORMED, f"The line has {len(fields) + 1} fields.", remedy)
    recording, start, end, *channel = fields
    if recording not in recordings:
        message = f"The recording {shortened(recording)} is not in {posixpath.basename(scp)}."
        raise UnusableInput(PROBLEM_KIND_MISSING, message, "Add it there, or correct the id.")
    # Kaldi's -1 is the end of the recording.
    values.update(start=start, end="" if re.fullmatch(r"-1(\.0*)?", end) else end, channel="".join(channel))
    return recording


def _report_unknown_ids(texts: dict[str, Value], known: Collection[str], source: str, problems: Problems) -> None:
    for key, value in texts.items():
        if key not in known:
            message = f"The id {shortened(key)} has no audio in {posixpath.basename(source)}."
            problems.error(value.location, PROBLEM_KIND_MISSING, message, "Add it there, or correct the id.")
