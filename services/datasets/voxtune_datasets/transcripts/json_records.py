"""The values of a JSON or JSON Lines file, each with its line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from voxtune_datasets.expansion import check_rows
from voxtune_datasets.files import InputFile
from voxtune_datasets.limits import Limits
from voxtune_datasets.transcripts.lines import Line, read_document, read_lines

# Numbers stay as they were written, so that the id 007 or the text 1.50 is not rewritten.
DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)
# A list of recordings within one object, as in GigaSpeech and WenetSpeech, and in `voxtune transcribe --json`.
LIST_KEYS = ("audios", "transcripts", "data")


def json_records(file: InputFile, limits: Limits, may_be_one_value: bool) -> Iterator[tuple[int, Any]]:
    """Line 0 stands for a file that is one value, where no line tells its parts apart."""
    text = read_document(file, limits) if may_be_one_value else None
    # Whisper's tokens, the densest values that real files have, take about two bytes each when compressed.
    check_rows((text or "").count(","), file, limits)
    try:
        value = None if text is None else DECODER.decode(text)
    except (ValueError, RecursionError):
        value = None
    if isinstance(value, dict):
        listed = next((value[key] for key in LIST_KEYS if isinstance(value.get(key), list)), [value])
        return ((0, each) for each in listed)
    if text and isinstance(value, list) and text.count("\n") < len(value):
        return ((0, each) for each in value)
    lines = read_lines(file, limits)
    check_rows(sum(line.text.count("{") for line in lines), file, limits)
    return _records(lines)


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
