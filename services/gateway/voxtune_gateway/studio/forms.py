"""Forms made from a message's fields, limits and comments, so that a new setting appears by itself."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from voxtune.errors import InvalidInput
from voxtune.fields import enum_word, set_field
from voxtune.v1 import limits_pb2
from voxtune_common.serving.limits import check_limits


@dataclass
class Setting:
    group: str
    # As `--set` takes it.
    name: str
    about: str
    choices: list[str]
    is_number: bool
    bounds: tuple[float | None, float | None]
    value: str = ""
    error: str = ""

    @property
    def key(self) -> str:
        return f"{self.group}.{self.name}"


class SettingsForm:
    """Fills the messages with what was typed. A value that is refused is left out, and its setting has the error."""

    def __init__(self, typed: Mapping[str, Any], only: Collection[str] = (), /, **messages: Any) -> None:
        self.groups = {
            group: [each for each in _settings(group, message.DESCRIPTOR) if not only or each.name in only]
            for group, message in messages.items()
        }
        for setting in self:
            setting.value = str(typed.get(setting.key, "")).strip()
            if setting.value:
                _fill(messages[setting.group], setting)

    def __iter__(self) -> Iterator[Setting]:
        return (setting for settings in self.groups.values() for setting in settings)

    @property
    def errors(self) -> list[str]:
        return [each.error for each in self if each.error]

    @property
    def flags(self) -> list[str]:
        return [word for each in self if each.value for word in ("--set", f"{each.name}={each.value}")]

    def require_valid(self) -> None:
        if self.errors:
            raise InvalidInput(self.errors[0])


def _fill(message: Any, setting: Setting) -> None:
    alone = type(message)()
    try:
        set_field([alone], setting.name, setting.value, setting.group)
        check_limits(alone)
    except InvalidInput as error:
        setting.error = str(error)
    else:
        message.MergeFrom(alone)


def _settings(group: str, message: Any, prefix: str = "") -> Iterator[Setting]:
    for field in message.fields:
        if field.message_type and not field.is_repeated:
            yield from _settings(group, field.message_type, f"{prefix}{field.name}.")
            continue
        limits = field.GetOptions().Extensions[limits_pb2.limits]
        choices = ["true", "false"] if field.type == field.TYPE_BOOL else list(limits.one_of)
        if field.enum_type:
            choices = [enum_word(field, value.number) for value in field.enum_type.values[1:]]
        lowest, highest = (getattr(limits, end) if limits.HasField(end) else None for end in ("min", "max"))
        is_number = not (choices or field.is_repeated or field.type == field.TYPE_STRING)
        about = comments().get(message.name, {}).get(field.json_name, "")
        yield Setting(
            group, prefix + field.name, about, [] if field.is_repeated else choices, is_number, (lowest, highest)
        )


@cache
def comments() -> dict[str, dict[str, str]]:
    """By message and field. The stubs have none, but the API's description is made from the same protos."""
    schemas = json.loads((files("voxtune_gateway") / "openapi.json").read_bytes())["components"]["schemas"]
    return {
        name: {field: each.get("description", "") for field, each in schema["properties"].items()}
        for name, schema in schemas.items()
    }
