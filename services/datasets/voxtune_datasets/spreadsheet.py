"""Cells that survive a spreadsheet: it neither runs them as formulas nor rewrites them as numbers or dates."""

import hashlib
import re

# Either of these columns shows that a table is an export, and so that its cells are escaped.
MACHINE_TEXT_COLUMN = "machine_text_mark"
RECORDING_COLUMN = "recording_mark"

FORMULA_STARTS = tuple("=+-@#＝＋－＠")
WORD = re.compile(r"[^\W\d_]+")
# As in "5 March 2024 at 3 pm".
MOST_WORDS_IN_A_VALUE = 3


def escape_cell(cell: str) -> str:
    return "'" + cell if _needs_escaping(cell) else cell


def unescape_cell(cell: str) -> str:
    return cell.removeprefix("'") if _needs_escaping(cell) else cell


def text_checksum(text: str) -> str:
    """Stands beside a machine's text in an export, and stops fitting once the text is edited."""
    return "m" + hashlib.sha256(text.encode()).hexdigest()[:8]


def _needs_escaping(cell: str) -> bool:
    # Judged without apostrophes, so that text which begins with its own gets one more, and "'Tis" needs none.
    bare = cell.lstrip("' ")
    if bare.startswith(FORMULA_STARTS) or bare.lower() in ("true", "false"):
        return True
    return any(map(str.isdigit, bare)) and len(WORD.findall(bare)) <= MOST_WORDS_IN_A_VALUE
