"""Cuts mixed text into runs of one language, by script."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import groupby

from voxtune.errors import InvalidInput
from voxtune_sovits.text.languages import Language

HAN = "々〇\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
KANA = "\u3041-\u309f\u30a1-\u30fa\u30fc-\u30ff"
HANGUL = "\u3131-\u3163\uac00-\ud7a3"
LATIN = "A-Za-zÀ-ÖØ-öø-ɏḀ-ỿ"

# Joins a name to its number, as in GPT-4 or RTX 4090. It is neither a minus nor a pause.
NAME_HYPHEN = "\u2010"
_DIGITS = r"\d+(?:[.,:/]\d+)*"
_CURRENCY_CODES = "CNY|RMB|USD|HKD|EUR"
_SCALE = rf"(?:[KkMmBT]|bn| (?:[mb]|tr)illion)(?![{LATIN}])"
_MONEY = rf"(?:(?:US|HK|NT|A)?[$£€¥￥]|{_CURRENCY_CODES}) ?{_DIGITS}(?:{_SCALE})?"
_UNIT = r"°[CF]|km/h|m/s|[kcm]?m[23²³]?|[km]g|m[lLs]|d[bB]|min|[ghsL]"

TOKEN = re.compile(
    # A unit stays with its number, so that 5kg in a Chinese sentence is read in Chinese.
    rf"(?P<number>[-+{NAME_HYPHEN}]?(?:{_MONEY}|{_DIGITS}(?: ?(?:{_UNIT})(?![{LATIN}]))?%?))"
    rf"|(?P<latin>[{LATIN}](?:[{LATIN}\d]|(?<=\d)\.(?=\d))*)|(?P<han>[{HAN}]+)|(?P<kana>[{KANA}]+)|(?P<hangul>[{HANGUL}]+)|(?P<other>.)",
    re.DOTALL,
)
NAMED_NUMBER = re.compile(rf"(?<![{LATIN}\d°])(?!{_CURRENCY_CODES})([{LATIN}][{LATIN}\d]*)(?:[-‑–](?=\d)| (?=\d{{3}}))")
SCRIPTS = {"latin": Language.EN, "kana": Language.JA, "hangul": Language.KO}
# Japanese pauses with 、 and Chinese with ， so only the latter can be the border between the two.
SENTENCE_END = re.compile(r"(?<=[。！？!?，\n])")
# Full-width letters, digits and signs, half-width kana, ligatures, Roman numerals and variant ideographs.
VARIANT_FORMS = re.compile("[０-９Ａ-Ｚａ-ｚ％＋－＝．／＄＇\uff61-\uff9fﬀ-ﬆⅠ-ⅻ\uf900-\ufaff\u2f00-\u2fd5]+")


@dataclass(frozen=True)
class Run:
    language: Language
    text: str


@dataclass
class Token:
    text: str
    language: Language | None
    is_number: bool


def plain_forms(text: str) -> str:
    """One spelling for what editors and input methods write in several ways."""
    text = "".join(character for character in text if unicodedata.category(character) != "Cf")
    text = VARIANT_FORMS.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
    text = re.sub(r"\s+", lambda match: "\n" if "\n" in match[0] else " ", text.strip())
    return unicodedata.normalize("NFC", text)


def language_runs(text: str, tagged: Language) -> list[Run]:
    """Letters decide their own language. The tag decides for Han characters and for numbers between two scripts."""
    tokens = [token for sentence in SENTENCE_END.split(plain_forms(text)) for token in tokenize(sentence, tagged)]
    following: list[Language | None] = [None]
    for token in reversed(tokens):
        following.append(token.language or following[-1])
    following.reverse()

    previous = None
    current = following[0] or (Language.EN if tagged is Language.AUTO else tagged)
    for token, upcoming in zip(tokens, following, strict=False):
        if token.language:
            current = previous = token.language
        elif token.is_number:
            current = number_language([side for side in (upcoming, previous) if side], tagged) or current
        token.language = current
    return [
        _run(language, "".join(token.text for token in group))
        for language, group in groupby(tokens, key=lambda token: token.language or current)
    ]


def _run(language: Language, text: str) -> Run:
    """Only Chinese reads a name's number otherwise than a count."""
    return Run(language, text if language in (Language.ZH, Language.YUE) else text.replace(NAME_HYPHEN, " "))


def tokenize(sentence: str, tagged: Language) -> list[Token]:
    han = Language.ZH
    if tagged in (Language.ZH, Language.JA, Language.YUE):
        han = tagged
    elif re.search(f"[{KANA}]", sentence):
        han = Language.JA
    scripts = SCRIPTS | {"han": han}
    tokens = []
    for match in TOKEN.finditer(NAMED_NUMBER.sub(rf"\1{NAME_HYPHEN}", sentence.replace(NAME_HYPHEN, "-"))):
        if match["other"]:
            refuse_foreign_letter(match[0], sentence)
        tokens.append(Token(match[0], scripts.get(match.lastgroup or ""), match.lastgroup == "number"))
    return tokens


def refuse_foreign_letter(character: str, sentence: str) -> None:
    """Dropping a word would pair a recording with the wrong phonemes. Greek letters pass, as signs in formulas."""
    name = unicodedata.name(character, "")
    if unicodedata.category(character) in ("Ll", "Lu", "Lo") and not re.search("GREEK|LATIN|SIGN|INDICATOR", name):
        raise InvalidInput(
            f"GPT-SoVITS cannot pronounce {character!r} ({name.lower()}) in {sentence[:60]!r}. "
            "Write it in English, Chinese, Japanese, Korean or Cantonese."
        )


def number_language(neighbours: list[Language], tagged: Language) -> Language | None:
    if len(neighbours) == 2 and neighbours[0] is neighbours[1]:
        return neighbours[0]
    if tagged is not Language.AUTO:
        return tagged
    # English words are usually guests in a sentence of another language, so its numbers are not English.
    return min(neighbours, key=lambda language: language is Language.EN, default=None)
