"""Sets a message's fields from names and values as people type them."""

import difflib
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.metadata import entry_points
from typing import Any

from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import Message

from voxtune.errors import InvalidInput
from voxtune.trainers import TRAINERS_GROUP
from voxtune.v1.models_pb2 import ConvertRequest
from voxtune.v1.settings_pb2 import Settings

TRAINERS = sorted(field.name for field in Settings.DESCRIPTOR.oneofs_by_name["trainer"].fields)
BOOLEANS = {"true": True, "yes": True, "on": True, "1": True, "false": False, "no": False, "off": False, "0": False}
MOST_SETTING_CHARACTERS = 100
FLOATS = (FieldDescriptor.CPPTYPE_DOUBLE, FieldDescriptor.CPPTYPE_FLOAT)


def check_trainer(trainer: str) -> None:
    if trainer in TRAINERS:
        return
    # One that has no settings of its own is known only by its entry point.
    if trainer not in (known := {*TRAINERS, *entry_points(group=TRAINERS_GROUP).names}):
        raise InvalidInput(f"There is no trainer named {trainer!r}. Use one of: {', '.join(sorted(known))}.")


def settings_from(trainer: str, values: Mapping[str, Any]) -> Settings:
    """Names are those of the common message or the trainer's, bare or within "common" and the trainer's name."""
    check_trainer(trainer)
    settings = Settings()
    messages = [settings.common, *([getattr(settings, trainer)] if trainer in TRAINERS else [])]
    for name, value in flattened(values).items():
        bare = name.removeprefix("common.").removeprefix(f"{trainer}.")
        set_field(messages, bare, value, trainer)
    return settings


def conversion_field(trainer_of_model: Callable[[], str]) -> str:
    """Where a ConvertRequest takes the model's options. Its trainer is asked for only if several have such options."""
    first, *others = (field.name for field in ConvertRequest.DESCRIPTOR.fields if field.name in TRAINERS)
    return trainer if others and (trainer := trainer_of_model()) in others else first


def set_field(messages: Sequence[Message], name: str, value: Any, owner: str) -> None:
    """In the first message that has it. After a dot comes a map's key or a message's field."""
    head, _, rest = name.strip().partition(".")
    holders = {field.name: (message, field) for message in reversed(messages) for field in message.DESCRIPTOR.fields}
    # Letter case, hyphens and JSON's camelCase make no difference.
    head = next((known for known in holders if _letters(known) == _letters(head)), head)
    if head not in holders:
        close = difflib.get_close_matches(head, holders, n=1)
        hint = f"Did you mean {close[0]}?" if close else f"It has: {', '.join(sorted(holders))}."
        raise InvalidInput(f"{owner} has no setting named {name!r}. {hint}")
    message, field = holders[head]
    target = getattr(message, head)
    if value in (None, "null", "~"):
        message.ClearField(head)
    elif field.message_type and field.message_type.GetOptions().map_entry:
        entries = [(rest, value)] if rest else [_pair(item) for item in _items(value)]
        for key, item in entries:
            text = ",".join(map(str, item)) if isinstance(item, list) else item
            target[key] = _parsed(field.message_type.fields_by_name["value"], text, name)
    elif field.message_type:
        if not rest:
            names = ", ".join(f"{head}.{each.name}" for each in field.message_type.fields)
            raise InvalidInput(f"{head} is a group of settings. Set one of: {names}.")
        set_field([target], rest, value, head)
    elif rest:
        raise InvalidInput(f"{head} is one setting, and has no part named {rest!r}.")
    elif field.is_repeated:
        target[:] = [_parsed(field, item, head) for item in _items(value)]
    else:
        setattr(message, head, _parsed(field, value, head))


def pairs(assignments: Sequence[str]) -> dict[str, str]:
    return dict(map(_pair, assignments))


def enum_word(field: FieldDescriptor, number: int) -> str:
    """PRECISION_BF16 as "bf16"."""
    assert field.enum_type
    prefix = field.enum_type.values_by_number[0].name.removesuffix("UNSPECIFIED")
    return str(field.enum_type.values_by_number[number].name.removeprefix(prefix).lower())


def shown_settings(settings: Settings) -> Iterator[tuple[str, str]]:
    """The name and the value of each that is set."""
    for _, group in settings.ListFields():
        for field, value in group.ListFields():
            if field.is_repeated:
                pairs = (f"{key}={each}" for key, each in sorted(value.items())) if field.message_type else value
                shown = ",".join(map(str, pairs))
            elif field.enum_type:
                shown = enum_word(field, value)
            else:
                shown = str(value).lower() if isinstance(value, bool) else str(value)
            yield field.name, shown[:MOST_SETTING_CHARACTERS] + "…" * (len(shown) > MOST_SETTING_CHARACTERS)


def _letters(name: str) -> str:
    return name.lower().replace("_", "").replace("-", "")


def _pair(assignment: str) -> tuple[str, str]:
    name, equals, value = assignment.partition("=")
    if not equals:
        raise InvalidInput(f"{assignment!r} has no value. Write it as NAME=VALUE.")
    return name.strip(), value.strip()


def _items(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [i.strip() for i in str(value).split(",") if i.strip()]


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in values.items():
        flat |= flattened(value, f"{prefix}{name}.") if isinstance(value, Mapping) else {f"{prefix}{name}": value}
    return flat


def _parsed(field: Any, value: Any, name: str) -> Any:
    text = str(value).strip()
    if field.cpp_type == FieldDescriptor.CPPTYPE_STRING:
        return text
    if field.enum_type:
        words = {enum_word(field, each.number): each.number for each in field.enum_type.values if each.number}
        known = words | {each.name.lower(): each.number for each in field.enum_type.values if each.number}
        if (word := text.lower().replace("-", "_")) not in known:
            raise InvalidInput(f"{name} cannot be {text!r}. Use one of: {', '.join(words)}.")
        return known[word]
    if field.cpp_type == FieldDescriptor.CPPTYPE_BOOL:
        if text.lower() not in BOOLEANS:
            raise InvalidInput(f"{name} cannot be {text!r}. Use true or false.")
        return BOOLEANS[text.lower()]
    try:
        number = float(text)
    except ValueError:
        raise InvalidInput(f"{name} must be a number written like 2000, 0.5 or 1e-4, not {text!r}.") from None
    if field.cpp_type in FLOATS:
        return number
    if not number.is_integer() or abs(number) >= 2**31:
        raise InvalidInput(f"{name} must be a whole number below 2,147,483,648, not {text}.")
    return int(number)
