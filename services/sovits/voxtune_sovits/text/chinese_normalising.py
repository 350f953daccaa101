"""Mandarin and Cantonese text as it is spoken: nothing but simplified characters and the six marks."""

import re
from functools import cache
from typing import TYPE_CHECKING

from voxtune_sovits.text.chinese_numbers import read_numbers
from voxtune_sovits.text.scripts import HAN
from voxtune_sovits.text.symbols import MARKS

if TYPE_CHECKING:
    from zh_normalization import TextNormalizer

PUNCTUATION = dict.fromkeys("：；，、·", ",") | {"。": ".", "\n": ".", "！": "!", "？": "?", "~": "…", "～": "…"}
# The library deletes or misreads these, so it is given only what lies between them.
BETWEEN_CLAUSES = re.compile(r"([：；，、·。\n！？…~～,!?])")


@cache
def library() -> "TextNormalizer":
    from zh_normalization import TextNormalizer

    return TextNormalizer()


def normalise_mandarin(text: str) -> str:
    # The symbols have no syllable without a vowel.
    spoken = spell_out(text).replace("嗯", "恩").replace("呣", "母")
    return re.sub(f"(?<=[{MARKS}])[{MARKS}]+", "", spoken)


def normalise_cantonese(text: str) -> str:
    return spell_out(re.sub(r"(?<!\d)[~～]", "—", text), dash="-")


def spell_out(text: str, dash: str = "") -> str:
    from zh_normalization.char_convert import tranditional_to_simplified

    # The rules for numbers know only simplified measure words.
    text = read_numbers(tranditional_to_simplified(text).replace("...", "…")).replace(" ", "")
    pieces = []
    for piece in BETWEEN_CLAUSES.split(text.replace(";", "；")):
        if BETWEEN_CLAUSES.fullmatch(piece):
            pieces.append(PUNCTUATION.get(piece, piece))
        else:
            pieces.append(dash.join(library().normalize_sentence(part) for part in piece.split("—")))
    spoken = "".join(pieces).replace("〇", "零").replace(":", ",")
    spoken = re.sub(f"[^{HAN}{MARKS}]", "", spoken)
    return re.sub("(.?)々", r"\1\1", spoken)
