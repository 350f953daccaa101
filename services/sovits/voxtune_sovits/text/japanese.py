"""Japanese to Open JTalk's phonemes, with marks where the pitch rises and falls."""

import os
import re
from dataclasses import dataclass
from itertools import pairwise

from voxtune_sovits.text.scripts import HAN
from voxtune_sovits.text.symbols import MARKS, UNKNOWN

# Open JTalk's buffers are of a fixed size, so a phrase is too.
PIECE = re.compile(rf"(?P<phrase>(?:[{HAN}\u3041-\u30ffA-Za-z\d]|(?<=\d)[.,](?=\d)){{1,300}})|[^ ]")
PUNCTUATION = dict.fromkeys("、，：；·", ",") | {"。": ".", "\n": ".", "！": "!", "？": "?"}
LABEL = re.compile(r"-(?P<phoneme>[^+]+)\+.*?/A:(?:(?P<accent>-?\d+)\+(?P<mora>\d+)\+(?P<left>\d+))?")
ENDS_MORA = {*"aiueoN", "cl"}


@dataclass(frozen=True)
class Phone:
    """A phoneme, and where its mora stands in the accent phrase. Moras count from 1, and a silence has 0."""

    phoneme: str
    mora: int
    is_accented: bool
    is_last: bool


def pronounce(text: str) -> list[str]:
    text = re.sub(f"(?<=[{MARKS}])[{MARKS}]+", "", text).replace("%", "パーセント")
    symbols = []
    for piece in PIECE.finditer(text):
        symbols += pronounce_phrase(piece[0]) if piece["phrase"] else [PUNCTUATION.get(piece[0], piece[0])]
    return symbols


def pronounce_phrase(phrase: str) -> list[str]:
    # pyopenjtalk imports onnxruntime, which otherwise sends telemetry.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import pyopenjtalk

    # The pretrained models learned plain Open JTalk's accents, without this fork's corrections.
    labels = pyopenjtalk.make_label(pyopenjtalk.run_frontend(phrase, use_vanilla=True))
    symbols = []
    for phone, following in pairwise(map(parse_label, labels[1:])):
        symbols.append("_" if phone.phoneme == "pau" else phone.phoneme)
        if phone.is_last and following.mora == 1 and phone.phoneme in ENDS_MORA:
            # The tables have no symbol for the border of an accent phrase, so the models know it as UNK.
            symbols.append(UNKNOWN)
        elif phone.mora and following.mora == phone.mora + 1:
            if phone.is_accented:
                symbols.append("]")
            elif phone.mora == 1:
                symbols.append("[")
    return symbols


def parse_label(label: str) -> Phone:
    """Read an HTS full-context label. A capital vowel is a whispered one, which the models do not tell apart."""
    match = LABEL.search(label)
    assert match, label
    phoneme = match["phoneme"].lower() if match["phoneme"] in "AIUEO" else match["phoneme"]
    return Phone(phoneme, int(match["mora"] or 0), match["accent"] == "0", match["left"] == "1")
