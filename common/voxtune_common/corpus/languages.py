"""One code for each way that people write a language."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path

# Tools' own spellings, and Whisper's codes where the standard prefers another. The empty code asks for detection.
SPELLINGS = {
    "": "auto und mul",
    "en": "英文",
    "zh": "cn 中文",
    "yue": "yue zh-yue zh-hk zh-hant-hk auto-yue chinese-cantonese 粤语 粵語",
    "ja": "jp 日文",
    "ko": "kr 韩文",
    "haw": "haw",
    "he": "iw",
    "jw": "jv",
    "no": "nb",
    "tl": "fil",
}
ALIASES = {spelling: code for code, spellings in SPELLINGS.items() for spelling in spellings.split()}
# No tag or name of a language is longer.
LONGEST = 64
CODE = re.compile("[a-z]{2,3}")
QUALIFIER = re.compile(r"\s*[(,].*", re.S)

# So often found in lists that a column of them is a language, whatever follows the code.
USUAL = frozenset({"zh", "en", "ja", "ko", "yue", "de", "es", "fr", "it", "pt", "ru"})
MANY_SPEAKERS = 4_000_000
# Codes of widely spoken languages that are more often what a person is called.
PEOPLE = re.compile("ara|ben|bo|dan|fin|geo|kan|kat|kin|lao|lin|lu|mal|mar|may|ori|pan|per|ron|su|sun|tam")


def language_code(written: str) -> str:
    """Gives "zh" for "zh-CN", "zho", "Chinese", SenseVoice's "<|zh|>" and GPT-SoVITS's "all_zh".

    What names no language comes back in lower case.
    """
    return _code(_plain(written))


def is_known_language(code: str) -> bool:
    """Whether a result of `language_code` is a language, or is empty."""
    return not code or (CODE.fullmatch(code) is not None and _is_valid(code))


def looks_like_language(cell: str) -> bool:
    """Whether a cell under no header is a language. Most short names of people are the code of some rare one."""
    return _looks_like_language(_plain(cell))


def _plain(written: str) -> str:
    plain = unicodedata.normalize("NFKC", written.strip()[:LONGEST]).strip().strip("<|>.").lower()
    return plain.replace("_", "-").removeprefix("all-")


@lru_cache(maxsize=4096)
def _code(plain: str) -> str:
    subtags = re.sub(r"\s*\((.*)\)$", r"-\1", plain).split("-")
    for count in (3, 2, 1):
        if (name := "-".join(subtags[:count])) in ALIASES:
            return ALIASES[name]
    first = subtags[0]
    # The planners get no further than this with the codes that datasets hold, so they work without the library.
    if not first or (len(first) == 2 and CODE.fullmatch(first)):
        return first
    is_code = CODE.fullmatch(first) is not None and _is_valid(first)
    tag = first if is_code and first == plain else _with_name(plain) or (first if is_code else "")
    tag = tag or _with_name(first)
    return _standard(tag) if tag else plain.split("-")[0]


def _standard(tag: str) -> str:
    """The shortest code: "de" for "ger", and "ar" for "arb", which is the Arabic that "ar" usually means."""
    from langcodes import Language

    code = tag.split("-")[0]
    if len(code) > 2:
        code = Language.get(code).language or ""
    if len(code) > 2:
        code = Language.get(code).prefer_macrolanguage().language or ""
    return ALIASES.get(code, code)


def _with_name(plain: str) -> str:
    """A rare language goes by its English, Chinese or own name. In some third one, "Sichuan" is the name of Yi."""
    if tag := _named(plain, "en", "zh"):
        return tag
    tag = _named(plain, "und")
    code = tag.split("-")[0]
    return tag if tag and (code in USUAL or _named(plain, code)) else ""


def _named(plain: str, *written_in: str) -> str:
    """The tag of the language with just this name in one of these languages, where "und" stands for any."""
    from language_data.names import normalize_name

    # The library's own search goes by prefix, and would take "Germany" or "English teacher" for a language.
    for name in (plain, QUALIFIER.sub("", plain)):
        for language in written_in:
            if tags := _names(language).get(normalize_name(name).encode(errors="replace").decode()):
                return tags[0].decode()
    return ""


@cache
def _names(language: str) -> Mapping[str, list[bytes]]:
    from language_data.names import load_trie
    from language_data.util import data_filename

    path = data_filename(f"trie/{language}/name_to_language.marisa")
    return load_trie(path) if Path(path).is_file() else {}


def _is_valid(tag: str) -> bool:
    from langcodes import tag_is_valid

    return tag_is_valid(tag)


@lru_cache(maxsize=4096)
def _looks_like_language(plain: str) -> bool:
    code, first = _code(plain), plain.split("-")[0]
    if not code or not is_known_language(code):
        return plain == "auto"
    if PEOPLE.fullmatch(first):
        return False
    if first in ALIASES or CODE.fullmatch(first):
        # "my_voice" and "id_001" are neither Burmese nor Indonesian.
        is_tag = not any(map(str.isdigit, plain)) and _is_valid(plain)
        return code in USUAL or (is_tag and _is_widely_spoken(code))
    # Among the names in all languages are many of people.
    return any(_named(name, "en", "zh", code) for name in (plain, first)) and _is_widely_spoken(code)


def _is_widely_spoken(code: str) -> bool:
    from langcodes import Language

    return Language.get(code).speaking_population() >= MANY_SPEAKERS
