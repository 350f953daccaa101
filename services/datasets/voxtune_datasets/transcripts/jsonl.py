"""Transcripts with a JSON object for each clip: the formats of FunASR, Fun-ASR-Nano, NeMo and audiofolder."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from voxtune.v1.clips_pb2 import PROBLEM_KIND_MALFORMED
from voxtune_datasets.problems import Location, Problems, UnusableInput
from voxtune_datasets.transcripts.entry import Entry
from voxtune_datasets.transcripts.fields import entry_from, locate_fields
from voxtune_datasets.transcripts.lines import Line

AUDIO_IN_PROMPT = re.compile(r"<\|startofspeech\|>!*([^<]*)<\|endofspeech\|>")
SURROGATES = re.compile("[\ud800-\udfff]")
# Numbers stay as they were written, so that the id 007 or the text 1.50 is not rewritten.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)

_locate_keys = lru_cache(maxsize=64)(locate_fields)


def read_jsonl(path: str, lines: list[Line], problems: Problems) -> list[Entry]:
    entries = []
    for number, record in _records(lines):
        location = Location(path, number)
        try:
            entries.append(entry_from(location, _values(record)))
        except UnusableInput as reason:
            problems.reject(location, reason)
    return entries


def _records(lines: list[Line]) -> Iterator[tuple[int, Any]]:
    """Each value with its line, or None for a line that is not JSON. An indented array of objects is read too."""
    text = "\n".join(line.text for line in lines)
    between = re.compile(r"[\s,\[\]]*")
    position = row = 0
    while (gap := between.match(text, position)) and gap.end() < len(text):
        row += gap[0].count("\n")
        start = gap.end()
        line_end = end if (end := text.find("\n", start)) >= 0 else len(text)
        # A failure costs time in proportion to the text that the decoder was given, so it gets no more than it needs.
        spread = text[start:line_end].rstrip() == "{"
        try:
            record, length = DECODER.raw_decode(text[start : start + 20_000 if spread else line_end])
        except (ValueError, RecursionError):
            record, length = None, line_end - start
        yield lines[row].number, record
        position = start + length
        row += text.count("\n", start, position)


def _values(record: Any) -> dict[str, str]:
    if not isinstance(record, dict):
        raise UnusableInput(PROBLEM_KIND_MALFORMED, "The line is not a JSON object.", "Write one object on each line.")
    if isinstance(record.get("messages"), list):
        record = record | _from_conversation(record["messages"])
    listed = list(record.values())
    values = {}
    for field, position in _locate_keys(tuple(record)).items():
        value = listed[position]
        if field == "audio" and isinstance(value, dict):
            value = value.get("path")
        if isinstance(value, list) and len(value) == 1:
            value = value[0]
        if isinstance(value, list | dict):
            message = f'"{list(record)[position]}" holds several values.'
            raise UnusableInput(PROBLEM_KIND_MALFORMED, message, "Give one string or number.")
        values[field] = "" if value is None else SURROGATES.sub("", str(value))
    return values


def _from_conversation(messages: list[Any]) -> dict[str, str]:
    turns = [(turn.get("role"), str(turn.get("content") or "")) for turn in messages if isinstance(turn, dict)]
    paths = [path for role, content in turns if role == "user" for path in AUDIO_IN_PROMPT.findall(content)]
    answers = [content for role, content in turns if role == "assistant"]
    if len(paths) != 1 or len(answers) != 1:
        message = f"The conversation has {len(paths)} recordings and {len(answers)} answers."
        raise UnusableInput(PROBLEM_KIND_MALFORMED, message, "Give one of each on a line.")
    return {"audio_filepath": paths[0], "text": answers[0]}
