"""A transcript file as numbered lines."""

import io
import re
from functools import partial
from typing import NamedTuple

from voxtune.v1.clips_pb2 import PROBLEM_KIND_OVER_LIMIT, PROBLEM_KIND_UNREADABLE
from voxtune_datasets.files import InputFile
from voxtune_datasets.limits import Limits, format_size
from voxtune_datasets.problems import UnusableInput

NOT_UTF8 = re.compile("[\0\udc80-\udcff]")


class Line(NamedTuple):
    number: int
    text: str


def read_lines(file: InputFile, limits: Limits) -> list[Line]:
    """The lines that are not blank, without their endings."""
    if file.size > limits.transcript_bytes:
        message = f"The file is larger than the limit of {format_size(limits.transcript_bytes)} for transcripts."
        raise UnusableInput(PROBLEM_KIND_OVER_LIMIT, message, "Split it into several files.")
    lines = []
    with io.TextIOWrapper(file.open(), encoding="utf-8-sig", errors="surrogateescape") as reader:
        for number, raw in enumerate(iter(partial(reader.readline, limits.line_characters + 1), ""), 1):
            # Files that were joined keep their byte order marks, and DOS tools end theirs with Ctrl-Z.
            text = raw.rstrip("\n\x1a").lstrip("\ufeff")
            if NOT_UTF8.search(text):
                message = f"The file is not UTF-8 text, as line {number} shows, so none of it was read."
                raise UnusableInput(PROBLEM_KIND_UNREADABLE, message, 'Save it as UTF-8 (in Excel, "CSV UTF-8").')
            if len(raw.rstrip("\n")) > limits.line_characters:
                message = f"Line {number} is longer than the limit of {limits.line_characters:,} characters."
                raise UnusableInput(PROBLEM_KIND_OVER_LIMIT, message, "Put each clip on a line of its own.")
            if text.strip():
                lines.append(Line(number, text))
    return lines
