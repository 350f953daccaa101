"""Normalised Mandarin to an initial and a toned final for each character."""

import logging
import re
from functools import cache
from typing import TYPE_CHECKING

from voxtune_sovits.text.chinese_polyphones import citation_readings
from voxtune_sovits.text.symbols import MARKS

if TYPE_CHECKING:
    from kokorog2p.zh.tone_sandhi import ToneSandhi

SYLLABLE = re.compile(r"([zcs]h|[bpmfdtnlgkhjqxrzcsyw]?)([a-z]*)([1-5])")
CLAUSE = re.compile(f"(?=.)([^{MARKS}]*)([{MARKS}]?)")
PLACE_TAGS = ("s", "l", "f")
# After these, 儿 is a child or a diminutive spoken in full, not an ending that merges with the syllable before it.
BEFORE_FULL_ER = set("女男妻孙侄少婴幼孤患乞聋瘫弱血我俺有一为替救护瞒虐拐花鸟虫马猫狗猪")
# Adjectives, abbreviations and names.
FULL_ER_TAGS = ("a", "j", "nr")
ALWAYS_MERGED = ("胡同儿", "媳妇儿", "小院儿", "老汉儿", "撒欢儿", "范儿")


@cache
def sandhi() -> "ToneSandhi":
    import jieba
    from kokorog2p.zh.tone_sandhi import ToneSandhi

    jieba.setLogLevel(logging.WARNING)
    return ToneSandhi()


def pronounce(text: str, erhua: bool) -> list[tuple[str, ...]]:
    """Two symbols for each syllable and one for each mark. With `erhua`, the ending 儿 takes its stem's tone."""
    from jieba import posseg

    rules = sandhi()
    # The rules pass over words tagged x, which jieba also gives to rare characters.
    clauses = [
        ([(word, "n" if tag == "x" else tag) for word, tag in posseg.cut(characters)], mark)
        for characters, mark in CLAUSE.findall(text)
    ]
    readings = iter(citation_readings([each for words, mark in clauses for each in (*words, (mark, "x")) if each[0]]))
    symbols: list[tuple[str, ...]] = []
    for words, mark in clauses:
        merged = rules.pre_merge_for_modify(words)
        # The library drops a character from a stammered 不不不, and BERT needs a syllable for every one.
        whole = "".join(word for word, _ in merged) == "".join(word for word, _ in words)
        for word, tag in merged if whole else words:
            syllables = rules.modified_tone(word, tag, with_neutral_ending(word, tag, [next(readings) for _ in word]))
            if erhua and has_merged_er(word, tag):
                syllables[-1] = "er" + syllables[-2][-1]
            symbols += map(split_syllable, syllables)
        symbols += [(next(readings),) for _ in mark]
    return symbols


def with_neutral_ending(word: str, tag: str, syllables: list[str]) -> list[str]:
    """The pretrained models learned these neutral tones, which the library's rules lack."""
    if word[-1] in "哈额" or (len(word) > 1 and word[-1] == "里" and tag in PLACE_TAGS):
        return [*syllables[:-1], syllables[-1][:-1] + "5"]
    return syllables


def has_merged_er(word: str, tag: str) -> bool:
    if len(word) < 2 or word[-1] != "儿":
        return False
    return word in ALWAYS_MERGED or (tag not in FULL_ER_TAGS and word[-2] not in BEFORE_FULL_ER)


def split_syllable(syllable: str) -> tuple[str, str]:
    """Pinyin with a tone number to Opencpop's two symbols, which name the sounds that pinyin spells alike."""
    match = SYLLABLE.fullmatch(syllable.replace("ê", "ei"))
    assert match, syllable
    initial, final, tone = match.groups()
    if not re.search("[aeiouv]", final):
        initial, final = "h" if initial == "h" else "", "en"
    if not initial:
        initial = final[0].upper() * 2
    elif final == "i" and initial in ("z", "c", "s"):
        final = "i0"
    elif final == "i" and initial in ("zh", "ch", "sh", "r"):
        final = "ir"
    elif final[0] == "u" and initial in ("j", "q", "x", "y"):
        final = "v" + final[1:]
    elif initial == "y":
        final = {"e": "E", "an": "En"}.get(final, final)
    return initial, final + tone
