"""Transcripts with a row for each clip: the formats of LJSpeech, F5-TTS, GPT-SoVITS, Common Voice and the like."""

from collections.abc import Callable, Iterator

from voxtune.v1.clips_pb2 import PROBLEM_KIND_EMPTY_TEXT, PROBLEM_KIND_MALFORMED
from voxtune_datasets.files import is_audio, suffix_of
from voxtune_datasets.matching import PATH_PADDING, AudioIndex
from voxtune_datasets.problems import Location, Problems, UnusableInput, shortened
from voxtune_datasets.transcripts.entry import Entry
from voxtune_datasets.transcripts.fields import entry_from, locate_fields
from voxtune_datasets.transcripts.layout import SAMPLE_ROWS, Layout, fit_to_layout, infer_layout
from voxtune_datasets.transcripts.lines import Line
from voxtune_datasets.transcripts.rows import Row, split_rows

# A space stands for "id, then the rest of the line", as in LibriSpeech and AISHELL.
DELIMITERS = ("|", "\t", ";", ",", " ")
# A wide table of numbers, such as saved embeddings, is not worth searching for file names.
SAMPLE_CELLS = 40


def read_table(path: str, lines: list[Line], index: AudioIndex, problems: Problems) -> list[Entry] | None:
    """None if the file is not a table about audio."""

    def names_audio(cell: str) -> bool:
        return cell in index or is_audio(cell.strip(PATH_PADDING))

    delimiter = _choose_delimiter(path, lines, index, names_audio)
    if delimiter is None:
        return None
    rows = [row for row in split_rows(lines, delimiter, names_audio) if not _is_comment(path, row, index, problems)]
    header = _find_header(rows, index)
    if header is None:
        layout = infer_layout(rows, delimiter, names_audio)
    else:
        for title in rows[:header]:
            problems.unused(Location(path, title.number), "This line is above the header.", "None, if it is a title.")
        names = rows[header].cells
        layout = Layout(locate_fields(names), len(names))
        rows = [row for row in rows[header + 1 :] if row.cells != names]
        if not layout.columns.keys() & {"text", "normalised"}:
            message = f"No column holds text. The columns are {shortened(', '.join(names))}."
            remedy = 'If one holds transcripts, name it "text".'
            problems.warning(Location(path), PROBLEM_KIND_EMPTY_TEXT, message, remedy)
    return list(_entries(path, rows, layout, delimiter, names_audio, problems))


def _entries(
    path: str, rows: list[Row], layout: Layout, delimiter: str, names_audio: Callable[[str], bool], problems: Problems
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


def _choose_delimiter(
    path: str, lines: list[Line], index: AudioIndex, names_audio: Callable[[str], bool]
) -> str | None:
    # From all over the file, since it may list far more audio than was uploaded.
    sample = lines[:SAMPLE_ROWS] + lines[SAMPLE_ROWS :: len(lines) // SAMPLE_ROWS + 1]

    def evidence(delimiter: str) -> tuple[bool, int, int]:
        rows = [
            Row(number, cells[:SAMPLE_CELLS])
            for number, cells in split_rows(sample, delimiter, names_audio)
            if len(cells) > 1
        ]
        if delimiter == " ":
            # Prose mentions file names too, so most lines must start with one.
            found = sum(row.cells[0] in index for row in rows)
            return False, (found if 2 * found > len(sample) or found > 10 else 0), 0
        found = sum(any(cell in index for cell in row.cells) for row in rows)
        named = sum(any(map(names_audio, row.cells)) for row in rows)
        header = _find_header(rows, index)
        has_text = header is not None and locate_fields(rows[header].cells).keys() & {"text", "normalised"}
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
    for position, row in enumerate(rows[:20]):
        if _is_header(row, index):
            return position
        if any(cell in index for cell in row.cells):
            break
    return None
