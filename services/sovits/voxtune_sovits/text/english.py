"""Normalised English to ARPAbet: from CMUdict where it has the word, else from its parts, else guessed."""

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from voxtune_sovits.text.english_guessing import guess
from voxtune_sovits.text.english_tagging import parts_of_speech
from voxtune_sovits.text.package_data import package_file

if TYPE_CHECKING:
    from wordsegment import Segmenter

# The bound on a word's length keeps the search for its parts shallow.
TOKEN = re.compile(r"[A-Za-z][A-Za-z'-]{0,62}[A-Za-z]|\S")
SHORTEST = 4
LONGEST_SPELLED = 3
# CMUdict has these as words, but they are met as abbreviations.
ALWAYS_SPELLED = ("ae", "ai", "ar", "hud", "ios", "os")
ADDITIONS = {
    "covid": "K OW1 V IH0 D",
    "chatgpt": "CH AE1 T JH IY1 P IY1 T IY1",
    "conda": "K AA1 N D AH0",
    "json": "JH EY1 S AH0 N",
}
VOICELESS = {"P", "T", "K", "F", "TH", "HH"}
SIBILANTS = {"S", "Z", "SH", "ZH", "CH", "JH"}


@dataclass(frozen=True)
class Homograph:
    when_tagged: str
    otherwise: str
    tag: str

    def reading(self, tag: str) -> list[str]:
        # Penn tags refine by growing: V covers VBD, and a bare VB counts as VBP.
        matches = tag.startswith(self.tag) or self.tag.startswith(tag)
        return (self.when_tagged if matches else self.otherwise).split()


@cache
def dictionary() -> dict[str, str]:
    """Later readings are listed as `word(2)`, so a plain word finds the first."""
    lines = package_file("cmudict", "cmudict/data/cmudict.dict").read_text(encoding="utf-8").splitlines()
    entries = dict(line.partition(" #")[0].split(" ", 1) for line in lines)
    for word in ALWAYS_SPELLED:
        entries.pop(word, None)
    return entries | ADDITIONS


@cache
def homographs() -> dict[str, Homograph]:
    lines = package_file("g2p_en", "g2p_en/homographs.en").read_text(encoding="utf-8").splitlines()
    rows = (line.strip().split("|") for line in lines if not line.startswith("#"))
    return {word.lower(): Homograph(*fields) for word, *fields in rows} | {
        "read": Homograph("R IY1 D", "R EH1 D", "VBP"),
        "complex": Homograph("K AH0 M P L EH1 K S", "K AA1 M P L EH0 K S", "JJ"),
    }


@cache
def segmenter() -> "Segmenter":
    from wordsegment import Segmenter

    loaded = Segmenter()
    loaded.load()
    return loaded


def pronounce(text: str) -> list[str]:
    tokens = TOKEN.findall(text)
    tags = parts_of_speech(tokens) if any(token.lower() in homographs() for token in tokens) else []
    symbols: list[str] = []
    for position, token in enumerate(tokens):
        if token == "a":
            symbols.append("AH0")
        elif homograph := homographs().get(token.lower()):
            symbols += homograph.reading(tags[position])
        else:
            symbols += pronounce_word(token.lower())
    return [",", *symbols] if 0 < len(symbols) < SHORTEST else symbols


@lru_cache(maxsize=50_000)
def pronounce_word(word: str) -> tuple[str, ...]:
    if len(word) > 1 and word in dictionary():
        return tuple(dictionary()[word].split())
    if len(word) <= LONGEST_SPELLED:
        return tuple(symbol for character in word for symbol in spell(character))
    if word.endswith("'s") and word[:-2].isalpha():
        stem = pronounce_word(word[:-2])
        return stem + (("S",) if stem[-1] in VOICELESS else ("AH0", "Z") if stem[-1] in SIBILANTS else ("Z",))
    parts = segmenter().segment(word)
    if len(parts) > 1:
        return tuple(symbol for part in parts for symbol in pronounce_word(part))
    return guess(word) or tuple(symbol for character in word for symbol in spell(character))


def spell(character: str) -> list[str]:
    if character.isalpha():
        return ["EY1"] if character == "a" else dictionary()[character].split()
    return ["-" if character == "'" else character]
