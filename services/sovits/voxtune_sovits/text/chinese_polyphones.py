"""Picks the reading of each Mandarin character: by its word, else by grammar, else by g2pM's model of the sentence."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import Any, NoReturn

import numpy as np

from voxtune.errors import InvalidInput

# A word and jieba's tag for its part of speech.
Word = tuple[str, str]

# The model learned from an encyclopedia, where rare readings abound. To overrule a character's usual reading it must
# lead by this much, in logits.
LEAD = 4.0
MODELS_MARKS = str.maketrans(",.!?", "，。！？")
MODELS_START, MODELS_END, MODELS_UNKNOWN = "시", "끝", "<UNK>"
# Their tones follow from the next syllable's, which the rules of sandhi see to.
BY_SANDHI = "一不"


def _table(entries: str) -> dict[str, str]:
    return {entry[0]: entry[1:] for entry in entries.split()}


# What the model seldom saw: everyday words of one character, whose reading follows from their part of speech.
AS_VERB = _table(
    "种zhong4 背bei1 数shu3 长zhang3 量liang2 弹tan2 盛cheng2 缝feng2 扇shan1 担dan1 钉ding4 教jiao1 "
    "塞sai1 挑tiao1 哄hong3 卷juan3 处chu3 漂piao1 铺pu1 磨mo2 盖gai4 藏cang2 传chuan2 乐le4 累lei4 吓xia4"
)
AS_ADJECTIVE = _table("长chang2 重zhong4 难nan2 差cha4 干gan1 空kong1 少shao3 好hao3 累lei4 薄bao2 闷men1 强qiang2")
DEGREE = re.compile("(?:很|太|挺|真|最|更|越|较|非常|特别|十分|有点儿?|[这那多]么)$")
ASPECT = re.compile("[了着过]|[得不][了起动出完]|[出起][来去]")
COUNTED = re.compile("[一两二三四五六七八九十百千万几半每哪]$")
LENGTH = re.compile("[约达]?[零一两二三四五六七八九十百千万点多]+(?:公[里分]|[厘毫]?米|英?[寸尺里])")
PRONOUN = "我你您他她它咱谁"
BEFORE_MUST = re.compile(f"(?:^|[{PRONOUN}们就还可总也都又,.!?])$")
PRIZE = re.compile("第|[冠亚季]军|[金银铜]牌|[奖病]|满分|[一两二三四五六七八九十百]+分(?!钟)")
# Before anything else, 还 is "still".
REPAID = re.compile("[钱债款贷账]|了(?![得解])|[得不]起(?![\\w])|[得不]起[钱债款贷账房车]")
# Where 重 before a verb means "heavily". Otherwise it means "again".
HEAVILY = "视用伤创罚击压奖判赏托任在于要说有是了"


def citation_readings(words: Sequence[Word]) -> list[str]:
    """Pinyin with a tone number for each character of the words, before sandhi. A mark stands for itself."""
    text = "".join(word for word, _ in words)
    scores, readings = _scores(text), list[str]()
    for (earlier, _), (word, tag) in pairwise([("", ""), *words]):
        for usual, in_phrase in zip(_usual_readings(word), _phrase_readings(word), strict=True):
            at = len(readings)
            reading = in_phrase or _by_grammar(text, at, word, tag, earlier)
            readings.append(reading or _by_model(text[at], usual, scores[at]))
    return readings


def _usual_readings(word: str) -> list[str]:
    from pypinyin import Style, lazy_pinyin

    def refuse(characters: str) -> NoReturn:
        raise InvalidInput(f"No Mandarin reading is known for {characters!r}. Write a character of the same sound.")

    # pypinyin takes a list from this callback as an item for each character, though its stub allows only a string.
    unknown: Callable[[str], Any] = refuse if word.isalpha() else list
    return lazy_pinyin(word, Style.TONE3, errors=unknown, neutral_tone_with_five=True)


def _phrase_readings(word: str) -> list[str]:
    """From the longest phrase of the dictionary that lies within the word. Empty for a character in none."""
    from pypinyin.constants import PHRASES_DICT
    from pypinyin.contrib.tone_convert import to_tone3

    readings = [""] * len(word)
    for length in range(2, len(word) + 1):
        for start in reversed(range(len(word) - length + 1)):
            for at, (first, *_) in enumerate(PHRASES_DICT.get(word[start : start + length], ()), start):
                readings[at] = to_tone3(first, neutral_tone_with_five=True)
    return readings


def _is_manner(word: str) -> bool:
    """As in 高兴地说, and unlike 买地 and 这块地."""
    return word.isalpha() and len(word) > 1 and not COUNTED.search(word[:-1]) and word[0] not in "这那"


def _by_grammar(text: str, at: int, word: str, tag: str, earlier: str) -> str:
    """Empty where no rule applies. `earlier` is the word before."""
    character, before, after = text[at], text[max(0, at - 3) : at], text[at + 1 : at + 4]
    begins = text.startswith(word, at)
    graded, has_aspect = DEGREE.search(before), ASPECT.match(after)
    if character in AS_ADJECTIVE and graded and word.endswith(character):
        return AS_ADJECTIVE[character]
    if character in AS_VERB and begins and has_aspect:
        return AS_VERB[character]
    match character:
        case "地" if word == "地" and after[:1].isalpha() and _is_manner(earlier):
            return "de5"
        case "得" if word == "得" and BEFORE_MUST.search(before) and after[:1].isalpha() and not has_aspect:
            return "de2" if PRIZE.match(after) else "dei3"
        case "只" if COUNTED.search(before) and not (begins and len(word) > 1):
            return "zhi1"
        case "为" if word == "为" and after[:1] in tuple(PRONOUN):
            return "wei4"
        case "还" if begins and REPAID.match(text, at + 1):
            return "huan2"
        case "长" if LENGTH.match(text, at + 1):
            return "chang2"
        case "调" if begins and after[:1] in tuple("高低大小快慢亮暗好准匀"):
            return "tiao2"
        case "重" if begins and len(word) == 2 and tag == "v" and word[1] not in HEAVILY:
            return "chong2"
    return ""


def _by_model(character: str, usual: str, scores: np.ndarray) -> str:
    classes = _classes()
    known = [reading.replace("u:", "v") for reading in _model().cedict.get(character, ())]
    # It also has a class for the bare r of 儿, which is no syllable.
    others = [reading for reading in known if reading in classes and reading != "r5"]
    if character in BY_SANDHI or len(known) < 2 or usual not in classes:
        return usual
    return max([usual, *others], key=lambda reading: scores[classes[reading]] + LEAD * (reading == usual))


def _scores(text: str) -> np.ndarray:
    """[characters, readings]. The library's own call gives only the winner, which may be another character's."""
    model = _model()
    characters = [MODELS_START, *text.translate(MODELS_MARKS), MODELS_END]
    inputs = model.get_embedding([[model.char2idx.get(each, model.char2idx[MODELS_UNKNOWN])] for each in characters])
    forward, backward = list(_states(model.fw_lstm_cell, inputs)), list(_states(model.bw_lstm_cell, inputs[::-1]))
    return np.asarray(model.fc_layer(np.hstack([forward, backward[::-1]])[1:-1]))


def _states(cell: Callable[..., Any], inputs: np.ndarray) -> Iterator[np.ndarray]:
    state = None
    for each in inputs:
        state = cell(each, state)
        yield state[0][0]


@cache
def _model() -> Any:
    from g2pM import G2pM

    return G2pM()


@cache
def _classes() -> dict[str, int]:
    return {reading.replace("u:", "v"): index for index, reading in _model().idx2class.items()}
