"""The Studio's own words in each language. English is the source, and `words/` has a table for each other."""

import json
import re
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from typing import Any

from starlette.requests import Request

from voxtune.cli import text

LANGUAGES = {"en": "English", "zh-Hans": "简体中文"}
COOKIE = "voxtune-language"
# How a script asks for a phrase.
IN_SCRIPT = re.compile(r'\bt\(\s*"([^"]+)"')


@dataclass(frozen=True)
class Words:
    language: str
    table: dict[str, str]

    def __call__(self, english: str, /, **values: object) -> str:
        phrase = self.table.get(english, english)
        return phrase.format(**values) if values else phrase

    def count(self, number: int, one: str, many: str) -> str:
        return self(one if number == 1 and not self.table else many, n=f"{number:,}")

    def enum(self, message: Any, field: str) -> str:
        """A value that a later release has added is shown as its number."""
        known = getattr(message, field) in message.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number
        return self(text.word(message, field).replace("_", " ")) if known else str(getattr(message, field))

    def duration(self, seconds: float) -> str:
        number, unit = text.duration(seconds).split()
        _ = self
        return {"s": _("{n} s", n=number), "min": _("{n} min", n=number), "h": _("{n} h", n=number)}[unit]

    @cached_property
    def for_scripts(self) -> dict[str, str]:
        scripts = (each for each in (files(__package__) / "static").iterdir() if each.name.endswith(".js"))
        asked = {phrase for script in scripts for phrase in IN_SCRIPT.findall(script.read_text(encoding="utf-8"))}
        return {phrase: self.table[phrase] for phrase in sorted(asked) if phrase in self.table}


@cache
def words_in(language: str) -> Words:
    table = files(__package__) / "words" / f"{language}.json"
    return Words(language, json.loads(table.read_bytes()) if table.is_file() else {})


def language_of(request: Request) -> str:
    """The one that was chosen, or else the first of the browser's that there is."""
    if (chosen := request.cookies.get(COOKIE)) in LANGUAGES:
        return str(chosen)
    by_code = {name.partition("-")[0]: name for name in LANGUAGES}
    wanted = re.findall(r"(?:^|,)\s*([a-z]+)", request.headers.get("accept-language", "").lower())
    return next((by_code[code] for code in wanted if code in by_code), "en")
