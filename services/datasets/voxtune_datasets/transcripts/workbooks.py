"""Excel's workbooks as rows of text."""

import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any

from voxtune.v1.clips_pb2 import PROBLEM_KIND_OVER_LIMIT, PROBLEM_KIND_UNREADABLE
from voxtune_datasets.expansion import check_rows, most_bytes
from voxtune_datasets.files import InputFile
from voxtune_datasets.limits import Limits, format_size
from voxtune_datasets.problems import UnusableInput
from voxtune_datasets.transcripts.lines import read_whole
from voxtune_datasets.transcripts.rows import Row, SpoiledCell

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls")
MOST_COLUMNS = 100
# The XML within a workbook is about ten times the size of the file.
EXPANSION = 8
# A number that is shown as 007.
PADDED = re.compile("0{2,20}")
# How a workbook spells a control character.
ESCAPE = re.compile("_x00[01][0-9A-F]_")


def read_workbook(file: InputFile, limits: Limits) -> dict[str, list[Row]]:
    """The rows that are not blank, by the name of each sheet that has any and is not hidden."""
    content, most = read_whole(file, limits), min(limits.document_bytes * EXPANSION, most_bytes(file, limits))
    try:
        with warnings.catch_warnings(action="ignore"):
            sheets = _xlsx_sheets(content, most) if zipfile.is_zipfile(io.BytesIO(content)) else _xls_sheets(content)
            return {name: rows for name, values in sheets if (rows := _rows(values, file, limits))}
    except UnusableInput:
        raise
    # A foreign or cut file fails wherever the parser happens to be, with any type of error.
    except Exception as error:
        message = "The workbook is damaged, has a password, or is of another format."
        raise UnusableInput(PROBLEM_KIND_UNREADABLE, message, 'Save it again, or as "CSV UTF-8".') from error


def _xlsx_sheets(content: bytes, most: int) -> Iterator[tuple[str, Iterable[list[str]]]]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        # zipfile expands other methods than Deflate without a bound on memory.
        members = archive.infolist()
        if sum(each.file_size for each in members) > most or any(
            each.compress_type > zipfile.ZIP_DEFLATED for each in members
        ):
            message = f"The workbook expands to more than its limit of {format_size(most)}."
            raise UnusableInput(PROBLEM_KIND_OVER_LIMIT, message, 'Save the sheet as "CSV UTF-8".')
    for sheet in openpyxl.load_workbook(
        io.BytesIO(content), read_only=True, data_only=True, keep_links=False
    ).worksheets:
        if sheet.sheet_state == "visible":
            # Some writers state a wrong size, which would cut the sheet short.
            sheet.reset_dimensions()
            yield sheet.title, (list(map(_xlsx_text, row[:MOST_COLUMNS])) for row in sheet.iter_rows())


def _xlsx_text(cell: Any) -> str:
    return SpoiledCell(cell.value) if cell.data_type == "e" else _text(cell.value, cell.number_format or "")


def _xls_sheets(content: bytes) -> Iterator[tuple[str, Iterable[list[str]]]]:
    import xlrd

    book = xlrd.open_workbook(file_contents=content, logfile=io.StringIO(), formatting_info=True, ragged_rows=True)

    def text(cell: Any) -> str:
        value = cell.value
        if cell.ctype == xlrd.XL_CELL_DATE:
            value = datetime.timedelta(days=value) if value < 1 else xlrd.xldate_as_datetime(value, book.datemode)
        elif cell.ctype == xlrd.XL_CELL_BOOLEAN:
            value = bool(value)
        elif cell.ctype == xlrd.XL_CELL_ERROR:
            return SpoiledCell(xlrd.error_text_from_code.get(value, "#N/A"))
        return _text(value, book.format_map[book.xf_list[cell.xf_index].format_key].format_str)

    for sheet in book.sheets():
        if not sheet.visibility:
            yield sheet.name, ([text(cell) for cell in row[:MOST_COLUMNS]] for row in sheet.get_rows())


def _rows(values: Iterable[list[str]], file: InputFile, limits: Limits) -> list[Row]:
    rows, size = [], 0
    for number, cells in enumerate(values, 1):
        # Cells can share one text, so a small workbook can hold very much of it.
        size += sum(map(len, cells)) + len(cells)
        if number > limits.transcript_lines or size > limits.document_bytes * EXPANSION:
            raise UnusableInput(
                PROBLEM_KIND_OVER_LIMIT, "The sheet holds too much text.", "Split it into several files."
            )
        while cells and not cells[-1].strip():
            cells.pop()
        if cells:
            rows.append(Row(number, cells))
            check_rows(len(rows), file, limits)
    return rows


def _text(value: object, number_format: str) -> str:
    match value:
        case None:
            return ""
        case datetime.time():
            return _clock(value.hour * 3600 + value.minute * 60 + value.second + value.microsecond / 1e6, number_format)
        case datetime.timedelta():
            return _clock(value.total_seconds(), number_format)
        case datetime.date():
            return SpoiledCell(value.isoformat())
        case bool():
            return str(value).upper()
        case int() | float() if number_format.endswith("%"):
            return f"{value * 100:g}%"
        case int() | float() if float(value).is_integer():
            return str(int(value)).zfill(len(number_format) if PADDED.fullmatch(number_format) else 0)
    return ESCAPE.sub(" ", str(value))


def _clock(seconds: float, number_format: str) -> str:
    """Excel takes a typed 1:02 for hours and minutes, and shows it as it was typed."""
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    shown = f"{minutes // 60}:{minutes % 60:02}"
    if "s" not in number_format.lower() and not milliseconds:
        return shown
    return f"{shown}:{milliseconds / 1000:06.3f}".removesuffix(".000")
