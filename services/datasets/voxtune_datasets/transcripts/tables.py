"""Transcripts with a row for each clip: the formats of LJSpeech, F5-TTS, GPT-SoVITS, Common Voice and the like."""

import re
from collections.abc import Callable, Iterator
from statistics import median

from voxtune.v1.clips_pb2 import PROBLEM_KIND_MALFORMED, PROBLEM_KIND_MARKUP, PROBLEM_KIND_UNUSED
from voxtune_common.corpus.text import shortened
from voxtune_datasets.files import is_audio, suffix_of
from voxtune_datasets.limits import LIMITS
from voxtune_datasets.matching import AudioIndex
from voxtune_datasets.problems import Location, Problems, UnusableInput
from voxtune_datasets.transcripts.columns import report_unused
from voxtune_datasets.transcripts.entry import Entry
from voxtune_datasets.transcripts.fields import START_FIELDS, TEXT_FIELDS, entry_from, locate_fields, unused_names
from voxtune_datasets.transcripts.layout import ADD_A_HEADER, SAMPLE_ROWS, Layout, fit_to_layout, infer_layout
from voxtune_datasets.transcripts.lines import Line
from voxtune_datasets.transcripts.markup import is_pinyin
from voxtune_datasets.transcripts.rows import Row, SpoiledCell, split_rows

# The last two stand for "id, then the rest of the line", as in JSUT, LibriSpeech and AISHELL.
DELIMITERS = ("|", "\t", ";", ",", ":", " ")
MOST_TITLE_ROWS = 20
# pandas writes a column of whole numbers with a point once any cell of it is empty.
WHOLE_NUMBER = re.compile(r"\d{1,12}(?:\.0)?")
# None of Whisper's segments is this many seconds long, or this few milliseconds.
WHISPERS_DIVIDE = 60
# A wide table of numbers, such as saved embeddings, is not worth searching for file names.
SAMPLE_CELLS = 40


def read_table(path: str, lines: list[Line], index: AudioIndex, problems: Problems) -> list[Entry] | None:
    """None if the file is not a table about audio."""
    delimiter = _choose_delimiter(path, lines, index)
    if delimiter is None:
        return None
    return _read_rows(path, split_rows(lines, delimiter, index.names_audio), delimiter, index, problems)


def read_sheet(path: str, rows: list[Row], index: AudioIndex, problems: Problems) -> list[Entry] | None:
    """A workbook's rows, whose cells are certain. None if it is not about audio."""
    if all(sum(bool(cell.strip()) for cell in row.cells) == 1 for row in rows):
        # A spreadsheet opens a list that is separated by | as one column.
        return read_table(path, [Line(number, "".join(cells)) for number, cells in rows], index, problems)
    width = max(len(row.cells) for row in rows)
    rows = [Row(number, cells + [""] * (width - len(cells))) for number, cells in rows]
    names_audio = any(index.names_audio(cell) for row in rows for cell in row.cells[:SAMPLE_CELLS] if cell)
    return (
        _read_rows(path, rows, None, index, problems) if names_audio or _find_header(rows, index) is not None else None
    )


def read_timed_table(path: str, rows: list[Row], audio: str, problems: Problems) -> list[Entry] | None:
    """A table that is named for its recording, and so has timings but no column for the file. None if it is not one."""
    located = enumerate(locate_fields(row.cells) for row in rows[:MOST_TITLE_ROWS])
    headers = [(at, fields) for at, fields in located if START_FIELDS & fields.keys() and TEXT_FIELDS & fields.keys()]
    if not headers:
        return None
    header, fields = headers[0]
    names = rows[header].cells
    body = [row for row in rows[header + 1 :] if row.cells != names]
    if "audio" in fields and not all(
        cell.strip().isdigit() for row in body for cell in row.cells[fields["audio"] :][:1]
    ):
        return None
    if _counts_milliseconds(path, names, fields, body):
        fields = {f"{field}_ms" if field in ("start", "end") else field: column for field, column in fields.items()}
    layout = Layout({field: column + 1 for field, column in fields.items()} | {"audio": 0}, len(names) + 1)
    with_audio = [Row(number, [audio, *cells]) for number, cells in body]
    entries = list(_entries(path, with_audio, layout, "\t" if suffix_of(path) == ".tsv" else None, bool, problems))
    report_unused(path, "column", unused_names(names), entries, problems)
    return entries


def _counts_milliseconds(path: str, names: list[str], fields: dict[str, int], rows: list[Row]) -> bool:
    """The tables of Whisper and whisper.cpp do, and do not say so."""
    if "start" not in fields or "end" not in fields:
        return False
    times = [["".join(row.cells[fields[field] :][:1]).strip() for field in ("start", "end")] for row in rows]
    lengths = [float(pair[1]) - float(pair[0]) for pair in times if all(map(WHOLE_NUMBER.fullmatch, pair))]
    if 2 * len(lengths) <= len(times):
        return False
    is_whispers = names == ["start", "end", "text"] and suffix_of(path) == ".tsv"
    return median(lengths) > (WHISPERS_DIVIDE if is_whispers else LIMITS.clip_seconds)


def _read_rows(path: str, rows: list[Row], delimiter: str | None, index: AudioIndex, problems: Problems) -> list[Entry]:
    rows = [row for row in rows if not _is_comment(path, row, index, problems)]
    rows = _without_pronunciations(path, rows, problems)
    header = _find_header(rows, index)
    if header is None:
        layout = infer_layout(rows, delimiter, index.names_audio)
        if layout.doubt:
            problems.warning(Location(path), PROBLEM_KIND_UNUSED, layout.doubt, ADD_A_HEADER)
        return list(_entries(path, rows, layout, delimiter, index.names_audio, problems))
    for title in rows[:header]:
        problems.unused(Location(path, title.number), "This line is above the header.", "None, if it is a title.")
    names = rows[header].cells
    body = [row for row in rows[header + 1 :] if row.cells != names]
    layout = Layout(locate_fields(names), len(names))
    entries = list(_entries(path, body, layout, delimiter, index.names_audio, problems))
    report_unused(path, "column", [*unused_names(names), *_unnamed_columns(names, body)], entries, problems)
    return entries


def _unnamed_columns(names: list[str], rows: list[Row]) -> Iterator[str]:
    for column, name in enumerate(names[:SAMPLE_CELLS]):
        cells = (cell.strip() for row in rows[:SAMPLE_ROWS] for cell in row.cells[column : column + 1])
        # pandas leaves the column of row numbers without a name.
        if not name.strip() and any(cell and not (column == 0 and cell.isdigit()) for cell in cells):
            yield f"column {column + 1}"


def _without_pronunciations(path: str, rows: list[Row], problems: Problems) -> list[Row]:
    """Some Chinese corpora spell each sentence in pinyin on the line below it."""
    below = {row.number for row in rows if not row.cells[0].strip() and is_pinyin(" ".join(row.cells))}
    if below:
        message = "Lines of pinyin below the sentences were passed over."
        problems.note(Location(path, min(below)), PROBLEM_KIND_MARKUP, message, "None: the characters are used.")
    return [row for row in rows if row.number not in below]


def _entries(
    path: str,
    rows: list[Row],
    layout: Layout,
    delimiter: str | None,
    names_audio: Callable[[str], bool],
    problems: Problems,
) -> Iterator[Entry]:
    for position, (number, cells) in enumerate(rows):
        location = Location(path, number)
        filled = [cell for cell in cells if cell.strip()]
        try:
            if len(filled) == 1 and not names_audio(filled[0]):
                if position == 0:
                    problems.unused(location, "This line names no audio.", "None, if it is a title.")
                    continue
                message = f'"{shortened(filled[0].strip())}" is not a file name followed by a transcript.'
                raise UnusableInput(
                    PROBLEM_KIND_MALFORMED, message, "Keep each clip on one line, with the same separator."
                )
            cells = fit_to_layout(cells, layout, delimiter)
            if any(isinstance(cells[column], SpoiledCell) for column in layout.columns.values()):
                message = "The spreadsheet has turned one of the row's cells into a date or an error."
                raise UnusableInput(PROBLEM_KIND_MALFORMED, message, 'Format the column as "Text", and type it again.')
            yield entry_from(location, {field: cells[column] for field, column in layout.columns.items()})
        except UnusableInput as reason:
            problems.reject(location, reason)


def _is_comment(path: str, row: Row, index: AudioIndex, problems: Problems) -> bool:
    first = row.cells[0].strip()
    if row.number == 1 and first.lower().startswith("sep="):
        return True
    if first.startswith("#") and first not in index and not _is_header(row, index):
        problems.unused(Location(path, row.number), "This line is a comment.", "Remove the # to use it.")
        return True
    return False


def _choose_delimiter(path: str, lines: list[Line], index: AudioIndex) -> str | None:
    names_audio = index.names_audio
    # From all over the file, since it may list far more audio than was uploaded.
    sample = lines[:SAMPLE_ROWS] + lines[SAMPLE_ROWS :: len(lines) // SAMPLE_ROWS + 1]

    def evidence(delimiter: str) -> tuple[bool, int, int]:
        rows = [
            Row(number, cells[:SAMPLE_CELLS])
            for number, cells in split_rows(sample, delimiter, names_audio)
            if len(cells) > 1
        ]
        if delimiter in ": ":
            # Prose mentions file names too, so most lines must start with one.
            found = sum(row.cells[0] in index for row in rows)
            return False, (found if 2 * found > len(sample) or found > 10 else 0), 0
        found = sum(any(cell in index for cell in row.cells) for row in rows)
        named = sum(any(map(names_audio, row.cells)) for row in rows)
        header = _find_header(rows, index)
        has_text = header is not None and locate_fields(rows[header].cells).keys() & TEXT_FIELDS
        return bool(has_text), found, (named if 2 * named > len(sample) else 0)

    scores = {delimiter: evidence(delimiter) for delimiter in DELIMITERS}
    best = max(DELIMITERS, key=scores.__getitem__)
    if any(scores[best]):
        return best
    # A list of ids whose audio was not uploaded deserves to hear so.
    has_pipes = 2 * sum("|" in line.text for line in sample) > len(sample)
    return "|" if has_pipes and suffix_of(path) in (".csv", ".list") else None


def _is_header(row: Row, index: AudioIndex) -> bool:
    columns = locate_fields(row.cells)
    filled = sum(bool(cell.strip()) for cell in row.cells)
    if "audio" not in columns or filled < 2:
        return False
    return len(columns) > 1 or not any(cell in index or is_audio(cell) for cell in row.cells)


def _find_header(rows: list[Row], index: AudioIndex) -> int | None:
    for position, row in enumerate(rows[:MOST_TITLE_ROWS]):
        if _is_header(row, index):
            return position
        if any(cell in index for cell in row.cells):
            break
    return None
