"""Brings texts to a form in which only what was said can differ."""

import re
import unicodedata
import warnings
from collections.abc import Callable
from functools import cache, lru_cache

from voxtune_common.corpus.text import SPACE_BESIDE_UNSPACED, UNSPACED_CHARACTER

HAN = re.compile("[\u3007\u3400-\u9fff]")
# Those of text2num, but for English.
SPELLED_NUMBER_LANGUAGES = ("de", "es", "fr", "it", "nl", "pt")
QUOTATION_MARK = re.compile(r"(?<!\w)'|'(?!\w)")
GROUPED_NUMBER = r"(?<![\d.,])[1-9]\d{{0,2}}(?:[{separators}]\d{{3}})+(?!\d)"
_DIGIT = r"(?:zero|oh|one|two|three|four|five|six|seven|eight|nine|\d)"
DIGIT_BY_DIGIT = re.compile(
    rf"(?<![\w.])(?<!point )(?<!ty[ -]){_DIGIT}(?:(?:[,.]? |-){_DIGIT})+\b|[零〇一二三四五六七八九]{{3}}", re.IGNORECASE
)
HAN_DIGITS = re.compile("(?<![十百千万亿点])[零〇一二三四五六七八九]{2,}(?![十百千万亿点])")
AS_FIGURES = str.maketrans("零〇一二三四五六七八九", "00123456789")
# Python refuses to read an integer of 4,300 digits, which a model in a loop can write.
LONG_NUMBER = re.compile(r"\d{100}(?=\d)")


# A text is asked for by each score, and a reference again at each scoring.
@lru_cache(maxsize=4096)
def normalise(text: str, language: str) -> str:
    """Numbers become numerals. Case, width and punctuation go, but vowel signs and accents tell words apart."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
    # Invisible marks, such as a soft hyphen, sit inside words.
    text = "".join(each for each in text if unicodedata.category(each) not in ("Cf", "Cs"))
    # The normalisers take words in brackets for a transcriber's notes, but readers speak them.
    text = LONG_NUMBER.sub(r"\g<0> ", re.sub(r"[()\[\]<>]", " ", text))
    if language == "en" and not UNSPACED_CHARACTER.search(text):
        # It would drop the zero that a string of digits begins with.
        text = re.sub(r"(?<![\w.,:])0+(?=\d)", lambda zeros: "zero " * len(zeros[0]), text)
        text = re.sub(r"(?<![\w.])0+(?=\d)", lambda zeros: "0 " * len(zeros[0]), _english()(text))
        # It leaves the last dot of an ellipsis standing as a word.
        return re.sub(r"\bone\b", "1", " ".join(word for word in text.split() if word.strip(".")))
    text = _with_numerals(text, language)
    text = QUOTATION_MARK.sub(" ", re.sub(r"(?<!\d)\.|\.(?!\d)", " ", "".join(map(_without_punctuation, text))))
    return SPACE_BESIDE_UNSPACED.sub("", " ".join(text.split()))


def words_of(reference: str, *others: str, language: str) -> list[list[str]]:
    """The normalised words of a reference, and of each text that is compared with it.

    A character of an unspaced script is a word. So is each digit, if the reference has its numbers digit by digit:
    the normalisers make one number of "four two seven", in which one slip would count as much as three.
    """
    language = language or ("en" if _may_be_english(reference) else "")
    texts = [UNSPACED_CHARACTER.sub(r" \g<0> ", normalise(text, language)) for text in (reference, *others)]
    if DIGIT_BY_DIGIT.search(reference) or re.fullmatch(r"\s*\d\s*", texts[0]):
        texts = [re.sub(r"(?<!\S)\d+(?!\S)", lambda number: " ".join(number[0]), text) for text in texts]
    return [text.split() for text in texts]


def _may_be_english(text: str) -> bool:
    """Curly quotes and a word such as "café" do not make it another language."""
    foreign = sum(not "".join(filter(str.isalpha, word)).isascii() for word in text.split())
    return foreign <= len(text.split()) // 5


@cache
def _english() -> Callable[[str], str]:
    from whisper_normalizer.english import EnglishTextNormalizer

    class Normalizer(EnglishTextNormalizer):
        def __init__(self) -> None:
            super().__init__()
            # Hesitations. The original has "mm" among them, which is also a unit.
            self.ignore_patterns = r"\b(hmm|mhm|mmm|uh|um)\b"

    return Normalizer()


def _with_numerals(text: str, language: str) -> str:
    if language in SPELLED_NUMBER_LANGUAGES:
        from text_to_num import alpha2digit

        return re.sub(r"(?<=\d),(?=\d)", ".", alpha2digit(_ungrouped(text, ". "), language, threshold=0))
    if language in ("ar", "ru"):
        from whisper_normalizer.international import ArabicTextNormalizer, RussianTextNormalizer

        return str((ArabicTextNormalizer() if language == "ar" else RussianTextNormalizer())(text))
    text = re.sub(r"(?<=\d),(?=\d)", ".", _ungrouped(text, ","))
    if HAN.search(text):
        import cn2an

        # It would drop the zero that a string of digits begins with.
        text = HAN_DIGITS.sub(lambda digits: digits[0].translate(AS_FIGURES), text)
        # It warns of each word that only looks like a number, and leaves it as it is.
        with warnings.catch_warnings(action="ignore"):
            return str(cn2an.transform(SPACE_BESIDE_UNSPACED.sub("", text), "cn2an"))
    return text


def _ungrouped(text: str, separators: str) -> str:
    return re.sub(GROUPED_NUMBER.format(separators=separators), lambda number: re.sub(r"\D", "", number[0]), text)


def _without_punctuation(character: str) -> str:
    return " " if unicodedata.category(character).startswith("P") and character not in "'.%" else character
