"""Splits lines into cells. A quote may be CSV's or part of the text, and must never swallow the rows after it."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import NamedTuple

from voxtune_datasets.transcripts.lines import Line

MAX_LINES_IN_A_CELL = 20
COLON = re.compile("[:：]")


class Row(NamedTuple):
    number: int
    cells: list[str]


class SpoiledCell(str):
    """A workbook's cell that holds a date or an error. What was typed into it, such as 1/2, is lost."""


def split_rows(lines: list[Line], delimiter: str, names_audio: Callable[[str], bool]) -> list[Row]:
    if delimiter == " ":
        return [Row(number, text.split(maxsplit=1)) for number, text in lines]
    if delimiter == ":":
        return [Row(number, COLON.split(text, maxsplit=1)) for number, text in lines]
    rows, quoted = [], delimiter in ",;"
    for row, needed_quotes in _csv_rows(lines, delimiter, names_audio):
        rows.append(row)
        quoted |= needed_quotes
    # LJSpeech and Common Voice quote nothing: there, a sentence in quotes keeps them.
    if not quoted:
        rows = [Row(number, text.split(delimiter)) for number, text in lines]
    return [row for row in rows if any(cell.strip() for cell in row.cells)]


def _csv_rows(lines: list[Line], delimiter: str, names_audio: Callable[[str], bool]) -> Iterator[tuple[Row, bool]]:
    """Each row as CSV where it is valid CSV, and whether only a CSV writer would have quoted it so."""
    position = 0
    while position < len(lines):
        number, text = lines[position]
        cells, used = None, 1
        if '"' in text:
            reader = csv.reader(_continued(lines, position, delimiter, names_audio), delimiter=delimiter, strict=True)
            with suppress(csv.Error):
                cells, used = next(reader), reader.line_num
        if cells is None:
            yield Row(number, text.split(delimiter)), False
        else:
            plain = text.split(delimiter)
            escaped = any('"' in cell and cell != raw for cell, raw in zip(cells, plain, strict=False))
            quoted_name = text.startswith('"') and len(cells) > 1
            yield Row(number, cells), used > 1 or len(cells) != len(plain) or escaped or quoted_name
        position += used


def _continued(lines: list[Line], first: int, delimiter: str, names_audio: Callable[[str], bool]) -> Iterator[str]:
    """A line, and those after it that are not rows themselves. The CSV reader asks for them only inside a quote."""
    yield lines[first].text + "\n"
    for _, text in lines[first + 1 : first + MAX_LINES_IN_A_CELL]:
        cells = text.split(delimiter)
        starts_with_a_name = delimiter == "|" and len(cells) > 1 and not {" ", '"'} & set(cells[0])
        if starts_with_a_name or (len(cells) > 1 and names_audio(cells[0])):
            return
        yield text + "\n"
