"""Which column of a table holds what, where no header says so, and which cells of a row make up its text."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from statistics import correlation

from voxtune.v1.clips_pb2 import PROBLEM_KIND_AMBIGUOUS, PROBLEM_KIND_MALFORMED
from voxtune_common.corpus.languages import looks_like_language
from voxtune_datasets.files import is_audio
from voxtune_datasets.problems import UnusableInput
from voxtune_datasets.transcripts.rows import Row

SAMPLE_ROWS = 500
NUMBER = re.compile(r"\d+[.,]\d+")
IDENTIFIER = re.compile(r"[A-Za-z_-]*\d[\w.-]*", re.ASCII)
# Each Chinese or Japanese character counts as a word.
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
PATH_OR_TIME = re.compile(r"[^\s/\\]*[/\\]\S*\.\w{2,4}|\d+:\d\d(:\d\d)?[.,]\d+|\d\d:\d\d:\d\d")
SPEAKER_ID = re.compile(r"(?:spk|speaker|voice)[ _-]?\d+$", re.I)
MOST_SPEAKERS_WITH_ONE_CLIP = 3
FEWEST_TO_CORRELATE = 6
SMALLEST_LENGTH = 100
ADD_A_HEADER = "Add a first line that names the columns, such as audio_file|speaker|text."


@dataclass(frozen=True)
class Layout:
    columns: dict[str, int]
    width: int
    # What the user should know of a guess.
    doubt: str = ""


def infer_layout(rows: list[Row], delimiter: str | None, names_audio: Callable[[str], bool]) -> Layout:
    """`delimiter` is None for a workbook, where no cell can be a piece of another."""
    sample = [row.cells for row in rows[:: len(rows) // SAMPLE_ROWS + 1] if len(row.cells) > 1]
    sample = [_trimmed(cells) for cells in [cells for cells in sample if any(map(names_audio, cells))] or sample]
    hits = Counter(column for cells in sample for column, cell in enumerate(cells) if names_audio(cell))
    audio = min(hits, key=lambda column: (-hits[column], column), default=0)
    rests = [cells[audio + 1 :] for cells in sample if len(cells) > audio + 1]
    if audio == 1 and not rests:
        return Layout({"text": 0, "audio": 1}, 2)
    # Only a row number or an id may be passed over.
    if all(not cell.strip() or IDENTIFIER.fullmatch(cell.strip()) for cells in sample for cell in cells[:audio]):
        fields = _fields_after_audio(rests, delimiter or "\t")
        fits = fields and (delimiter or all(len(rest) <= len(fields) for rest in rests))
        if fields and fits and (layout := _checked(fields, rests, audio)):
            return layout
    raise UnusableInput(PROBLEM_KIND_AMBIGUOUS, "It is not clear which of the columns holds the text.", ADD_A_HEADER)


def _checked(fields: tuple[str, ...], rests: list[list[str]], audio: int) -> Layout | None:
    """A guessed column must look like what it is taken for. None if the text does not."""
    columns = {field: column for column, field in enumerate(("audio", *fields), audio)}
    width, rests = audio + len(columns), [rest for rest in rests if len(rest) >= len(fields)]

    def cells(field: str) -> list[str]:
        # The text may have come apart into several cells, which moves whatever follows it.
        index = fields.index(field)
        return [rest[-1 if index > fields.index("text") else index].strip() for rest in rests]

    texts = [text for text in cells("text") if text]
    if 2 * sum(is_audio(text) or bool(PATH_OR_TIME.fullmatch(text)) for text in texts) > len(texts):
        return None
    if "speaker" in fields and "language" not in fields and not _are_speakers(cells("speaker"), cells("text")):
        doubt = f"Column {columns.pop('speaker') + 1} was not used: it looks like a length or an id, and not a speaker."
        return Layout(columns, width, doubt)
    if len(texts) > 2 and all(text.isdigit() for text in texts) and max(map(len, texts)) > 3:
        return Layout(
            columns, width, f"Column {columns['text'] + 1} was taken for the text, though it has only numbers."
        )
    return Layout(columns, width)


def _are_speakers(labels: list[str], texts: list[str]) -> bool:
    """Speakers come again, and their numbers are whole and have nothing to do with how much is said."""
    if all(map(SPEAKER_ID.match, labels)):
        return True
    if len(set(labels)) == len(labels) > MOST_SPEAKERS_WITH_ONE_CLIP or any(map(NUMBER.fullmatch, labels)):
        return False
    if not all(label.isascii() and label.isdigit() for label in labels):
        return True
    numbers, lengths = [int(label[:15]) for label in labels], [len(text) for text in texts]
    # Too few rows to tell by repeats: a count of samples or milliseconds is large, and new on every row.
    if numbers == lengths or (len(set(numbers)) == len(numbers) > 1 and min(numbers) >= SMALLEST_LENGTH):
        return False
    return len(set(numbers)) < FEWEST_TO_CORRELATE or len(set(lengths)) == 1 or correlation(numbers, lengths) < 0.7


def _fields_after_audio(rests: list[list[str]], delimiter: str) -> tuple[str, ...] | None:
    def mostly(holds: Callable[[list[str]], bool], share: float = 0.5) -> bool:
        return sum(map(holds, rests)) > share * len(rests)

    def label(column: int) -> str:
        return "language" if mostly(lambda rest: looks_like_language(rest[column])) else "speaker"

    if not rests:
        return ("text",)
    if mostly(lambda rest: len(rest) > 1 and looks_like_language(rest[1])):
        # A fifth field on every line is another column, and not a delimiter within the text.
        if len(rests) > 2 and all(len(_rejoined(rest, delimiter)) > 3 for rest in rests):
            return None
        # A list of path|speaker|language|text may still be waiting for its text.
        is_list = mostly(lambda rest: len(rest) > 2) or _are_labels([rest[0] for rest in rests])
        return ("speaker", "language", "text") if is_list else ("text", "language")
    if mostly(lambda rest: len(rest) == 1 and NUMBER.fullmatch(rest[0].strip()) is not None):
        return None
    if mostly(_is_text_twice, share=0.4):
        return ("text", "normalised")
    # Rows of one cell show that the further cells of the others are pieces of their text.
    if mostly(lambda rest: len(rest) == 1, share=0.2):
        return ("text",)
    if mostly(lambda rest: len(_rejoined(rest, delimiter)) == 1 and not rest[0].startswith(" ")):
        return ("text",)
    pairs = [rest for rest in rests if len(rest) > 1]
    first, last = _are_labels([rest[0] for rest in pairs]), _are_labels([rest[-1] for rest in pairs])
    if first != last and mostly(lambda rest: len(_rejoined(rest, delimiter)) <= 2):
        return (label(0), "text") if first else ("text", label(-1))
    return None


def _is_text_twice(cells: list[str]) -> bool:
    """Whether the second half repeats the first, give or take numbers and abbreviations that are spelled out."""
    if len(cells) % 2:
        return False
    raw, spoken = (set(WORD.findall(" ".join(half).lower())) for half in _halves(cells))
    words = {word for word in raw if not word.isdigit()}
    return 2 * len(words & spoken) > len(words) > 0 and 3 * len(words & spoken) >= len(spoken)


def _are_labels(cells: list[str]) -> bool:
    """Whether these are names of speakers: short, and either used again or written like identifiers."""
    labels = [cell.strip() for cell in cells]
    if any(len(label) > 40 or len(label.split()) > 3 for label in labels):
        return False
    return 2 * len(set(labels)) <= len(labels) or all(map(IDENTIFIER.fullmatch, labels))


def _halves(cells: list[str]) -> tuple[list[str], list[str]]:
    return cells[: len(cells) // 2], cells[len(cells) // 2 :]


def _trimmed(cells: list[str], width: int = 0) -> list[str]:
    """Without the empty cells that a spreadsheet adds at the end."""
    end = len(cells)
    while end > width and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


def _rejoined(cells: list[str], delimiter: str) -> list[str]:
    """A delimiter with a space after it is punctuation."""
    joined = [[cells[0]]]
    for cell in cells[1:]:
        if cell.startswith(" "):
            joined[-1].append(cell)
        else:
            joined.append([cell])
    return [delimiter.join(pieces) for pieces in joined]


def fit_to_layout(cells: list[str], layout: Layout, delimiter: str | None) -> list[str]:
    """Exactly the layout's cells. Any more than those are pieces of a text that holds the delimiter."""
    cells = _trimmed(cells, layout.width)
    extra = len(cells) - layout.width
    texts = sorted(column for field, column in layout.columns.items() if field in ("text", "normalised"))
    if delimiter is None and extra > 0:
        message = f"The row has {len(cells)} cells where the others have {layout.width}."
        raise UnusableInput(PROBLEM_KIND_AMBIGUOUS, message, "Give each column a name, or put the text in quotes.")
    if delimiter is None:
        return cells + [""] * -extra
    if extra < 0 and texts and layout.columns["audio"] + 1 < len(cells) <= texts[0]:
        message = f"The line has {len(cells)} fields where the others have {layout.width}."
        raise UnusableInput(PROBLEM_KIND_MALFORMED, message, "Add the missing fields, even if they are empty.")
    if extra <= 0 or not texts:
        return cells + [""] * -extra
    before, pieces, after = cells[: texts[0]], cells[texts[0] : texts[-1] + extra + 1], cells[texts[-1] + extra + 1 :]
    wanted = texts[-1] - texts[0] + 1
    if wanted == 1:
        return [*before, delimiter.join(pieces), *after]
    if wanted == 2 and _is_text_twice(pieces):
        return [*before, *map(delimiter.join, _halves(pieces)), *after]
    if len(joined := _rejoined(pieces, delimiter)) == wanted:
        return [*before, *joined, *after]
    message = f"The line has {len(cells)} fields where the others have {layout.width}, so its text cannot be told."
    raise UnusableInput(PROBLEM_KIND_AMBIGUOUS, message, f'Put text that holds "{delimiter}" in double quotes.')
