"""A transcript file as numbered lines, or whole. It may be gzipped."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, TextIO

from voxtune.v1.clips_pb2 import PROBLEM_KIND_OVER_LIMIT, PROBLEM_KIND_UNREADABLE
from voxtune_datasets.expansion import check_bytes, check_rows, most_bytes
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
    most, lines, size = most_bytes(file, limits), [], 0
    check_bytes(file.size, most)
    with _text_of(file) as reader:
        for number, raw in enumerate(iter(partial(reader.readline, limits.line_characters + 1), ""), 1):
            check_bytes(size := size + len(raw), most)
            if number > limits.transcript_lines:
                message = f"The file has more than the limit of {limits.transcript_lines:,} lines."
                raise UnusableInput(PROBLEM_KIND_OVER_LIMIT, message, "Split it into several files.")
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
                check_rows(len(lines), file, limits)
    return lines


def read_document(file: InputFile, limits: Limits) -> str | None:
    """None if it is too large to hold whole, or is not UTF-8. `read_lines` then says what is wrong, if anything."""
    most = min(limits.document_bytes, most_bytes(file, limits))
    with _text_of(file) as reader:
        text = reader.read(most + 1)
    return None if len(text) > most or NOT_UTF8.search(text) else text


def read_whole(file: InputFile, limits: Limits) -> bytes:
    """For a format whose library holds all of it in memory."""
    if file.size > limits.document_bytes:
        message = f"The file is larger than the limit of {format_size(limits.document_bytes)} for its format."
        raise UnusableInput(PROBLEM_KIND_OVER_LIMIT, message, "Split it, or save it as CSV.")
    check_bytes(file.size, most_bytes(file, limits))
    with file.open() as source:
        return source.read()


@contextmanager
def _text_of(file: InputFile) -> Iterator[TextIO]:
    with file.open() as stored:
        source = gzip.GzipFile(fileobj=stored) if file.path.lower().endswith(".gz") else stored
        try:
            yield io.TextIOWrapper(source, encoding="utf-8-sig", errors="surrogateescape")
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            message = "The file is damaged, cut off or not packed with gzip, so none of it was read."
            raise UnusableInput(PROBLEM_KIND_UNREADABLE, message, "Copy or pack it again.") from error
