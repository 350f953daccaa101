"""Transcripts in JSON: an object for each clip, as in NeMo and audiofolder, or timed segments, as in Whisper's."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from voxtune.v1.clips_pb2 import PROBLEM_KIND_MALFORMED
from voxtune_common.corpus.text import shortened
from voxtune_datasets.problems import Location, Problems, UnusableInput
from voxtune_datasets.transcripts import lhotse
from voxtune_datasets.transcripts.columns import report_unused
from voxtune_datasets.transcripts.entry import Entry
from voxtune_datasets.transcripts.fields import START_FIELDS, TEXT_FIELDS, entry_from, locate_fields, unused_names

Record = dict[str, Any]

AUDIO_IN_PROMPT = re.compile(r"<\|startofspeech\|>!*([^<]*)<\|endofspeech\|>")
SURROGATES = re.compile("[\ud800-\udfff]")
# Of Whisper and WhisperX, of transformers, and of whisper.cpp.
SEGMENT_KEYS = ("segments", "chunks", "transcription")
# What a whole recording says of each of its segments.
INHERITED_FIELDS = ("audio", "speaker", "language", "channel")
# Only a recogniser's own output has one of these.
RECOGNISER_KEYS = frozenset({"avg_logprob", "no_speech_prob", "timestamps"})
MOST_UNUSED_KEYS = 100

_locate_keys = lru_cache(maxsize=64)(locate_fields)
_unused_keys = lru_cache(maxsize=64)(unused_names)


def read_json(
    path: str,
    records: Iterable[tuple[int, Any]],
    own_audio: str,
    recordings: Mapping[str, Record],
    problems: Problems,
) -> list[Entry]:
    """`own_audio` is the recording that the file is named for, if any. `recordings` are Lhotse's, by id."""
    entries: list[Entry] = []
    unused: dict[str, None] = {}
    for number, record in records:
        location = Location(path, number)
        try:
            clips = list(_clips(record, recordings))
        except UnusableInput as reason:
            problems.reject(location, reason)
            continue
        for position, clip in enumerate(clips, 1):
            if len(unused) < MOST_UNUSED_KEYS:
                unused.update(dict.fromkeys(_unused_keys(tuple(clip))))
            try:
                entry = entry_from(location, _values(clip, own_audio))
            except UnusableInput as reason:
                which = f"Segment {position}: " if len(clips) > 1 else ""
                problems.error(location, reason.kind, which + reason.message, reason.remedy)
                continue
            by_machine = entry.text and not RECOGNISER_KEYS.isdisjoint(clip)
            entries.append(replace(entry, machine_transcribed=True) if by_machine else entry)
    report_unused(path, "key", unused, entries, problems)
    return entries


def has_segments(record: Any) -> bool:
    return isinstance(record, dict) and bool(_segments_key(record))


def holds_text(record: Any) -> bool:
    return isinstance(record, dict) and (
        has_segments(record) or not TEXT_FIELDS.isdisjoint(_locate_keys(tuple(record)))
    )


def _clips(record: Any, recordings: Mapping[str, Record]) -> Iterator[Record]:
    """A flat object for each clip that a record describes."""
    if not isinstance(record, dict):
        raise UnusableInput(PROBLEM_KIND_MALFORMED, "The line is not a JSON object.", "Write one object on each line.")
    if lhotse.is_recording(record):
        return
    if lhotse.is_cut(record):
        yield from lhotse.supervisions_of(record)
        return
    if "recording_id" in record and "duration" in record and "start" in record:
        yield lhotse.resolved(record, recordings)
        return
    record = _flattened(record)
    fields = _locate_keys(tuple(record))
    # Within a span of its own, it is not known where the segments' times count from.
    if not (key := _segments_key(record)) or not START_FIELDS.isdisjoint(fields):
        yield record
        return
    names, segments = list(record), [_flattened(segment) for segment in record[key]]
    whole, in_parts = _letters(record), "".join(map(_letters, segments))
    disagree = bool(whole) and whole != in_parts
    # A list's own text is the one that people correct. In a recogniser's file, they correct the segments.
    if disagree and ("audio" in fields or not in_parts):
        yield record
        return
    inherited = {names[fields[field]]: record[names[fields[field]]] for field in INHERITED_FIELDS if field in fields}
    if isinstance(result := record.get("result"), dict) and "language" in result:
        inherited["language"] = result["language"]
    if disagree:
        inherited["the text of the whole recording"] = whole
    for segment in segments:
        # A segment's id is its number, and no file's name.
        yield inherited | {name: value for name, value in segment.items() if name != "id"}


def _letters(record: Record) -> str:
    fields = _locate_keys(tuple(record))
    position = fields.get("normalised", fields.get("text"))
    text = None if position is None else list(record.values())[position]
    return "".join(filter(str.isalnum, text.casefold())) if isinstance(text, str) else ""


def _segments_key(record: Record) -> str:
    for key in SEGMENT_KEYS:
        segments = record.get(key)
        if isinstance(segments, list) and segments and all(isinstance(each, dict) for each in segments):
            return key if not START_FIELDS.isdisjoint(_locate_keys(tuple(_flattened(segments[0])))) else ""
    return ""


def _flattened(record: Record) -> Record:
    """With what tools nest brought to the top."""
    flat = dict(record)
    if isinstance(flat.get("messages"), list):
        flat |= _from_conversation(flat.pop("messages"))
    position = _locate_keys(tuple(flat)).get("audio")
    if position is not None and isinstance(audio := flat[key := list(flat)[position]], dict):
        flat = {name: value for name, value in audio.items() if name != "path"} | flat | {key: audio.get("path")}
    if isinstance(flat.get("offsets"), dict):
        offsets = flat.pop("offsets")
        flat |= {"start_ms": offsets.get("from"), "end_ms": offsets.get("to")}
    if isinstance(times := flat.get("timestamp"), list) and len(times) == 2:
        flat |= dict(zip(("start", "end"), flat.pop("timestamp"), strict=True))
    return flat


def _values(record: Record, own_audio: str) -> dict[str, str]:
    listed, fields, values = list(record.values()), _locate_keys(tuple(record)), {}
    for field, position in fields.items():
        value = listed[position]
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if isinstance(value, list | dict):
            message = f'"{shortened(list(record)[position])}" holds several values.'
            raise UnusableInput(PROBLEM_KIND_MALFORMED, message, "Give one string or number.")
        values[field] = "" if value is None else SURROGATES.sub("", str(value))
    if own_audio:
        values["audio"] = own_audio
    elif "audio" not in fields:
        message = f"No key names the audio file. The keys are {shortened(', '.join(record))}."
        raise UnusableInput(PROBLEM_KIND_MALFORMED, message, 'Give the file\'s path as "audio".')
    return values


def _from_conversation(messages: list[Any]) -> dict[str, str]:
    turns = [(turn.get("role"), str(turn.get("content") or "")) for turn in messages if isinstance(turn, dict)]
    paths = [path for role, content in turns if role == "user" for path in AUDIO_IN_PROMPT.findall(content)]
    answers = [content for role, content in turns if role == "assistant"]
    if len(paths) != 1 or len(answers) != 1:
        message = f"The conversation has {len(paths)} recordings and {len(answers)} answers."
        raise UnusableInput(PROBLEM_KIND_MALFORMED, message, "Give one of each on a line.")
    return {"audio_filepath": paths[0], "text": answers[0]}
