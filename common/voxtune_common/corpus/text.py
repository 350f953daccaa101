"""The one form in which a dataset keeps text, and how that falls into words."""

import re
import unicodedata
from collections.abc import Iterable

BLANKS = re.compile("[\0- \x7f-\xa0\u2028\u2029]+")
# Text that was piped from a recogniser's terminal output brings its colour codes.
INVISIBLE = re.compile("[\ufeff\u200b\ud800-\udfff]|\x1b\\[[0-9;]*m")
QUOTE_CHARACTERS = 120

# Thai and Lao, Tibetan, Burmese, Khmer, kana and Han.
UNSPACED = (
    "\u0e00-\u0eff\u0f00-\u0fff\u1000-\u109f\u1780-\u17ff\u3005\u3007\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff"
)
UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
SPACE_BESIDE_UNSPACED = re.compile(f"(?<=[{UNSPACED}]) | (?=[{UNSPACED}])")
# French puts a space before some.
SPACED_MARKS = r"(?:\s+[?!:;»%€…]+[.,]?(?=\s))*"
# Punctuation and combining marks stay with the word or the character that they belong to.
WORD = re.compile(rf"\W*(?:[{UNSPACED}](?:[^\w\s「『（《〈【“‘])*|\w[^\s{UNSPACED}]*){SPACED_MARKS}(?:\W+$)?|\W+$")


def clean_text(text: str) -> str:
    """One line with single spaces and composed accents. Words, case and punctuation are untouched."""
    return unicodedata.normalize("NFC", BLANKS.sub(" ", INVISIBLE.sub("", text))).strip()


def joined(texts: Iterable[str]) -> str:
    whole = ""
    for text in filter(None, texts):
        whole += text if not whole or UNSPACED_CHARACTER.match(text) else f" {text}"
    return whole


def shortened(text: str) -> str:
    """A user's text, cut to a length that suits a message."""
    # JSON can spell half of a surrogate pair, which no message can hold.
    text = text[: QUOTE_CHARACTERS + 1].encode(errors="replace").decode()
    return text if len(text) <= QUOTE_CHARACTERS else text[: QUOTE_CHARACTERS - 1] + "…"
