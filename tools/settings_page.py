"""Prints docs/settings.md, from the comments and limits in the protos. `make protos` runs it."""

from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto

from tools.protos import CHECKOUT, PACKAGE, Protos
from voxtune.v1 import limits_pb2

# A field of one of these requests that has a trainer's name holds that trainer's options.
ACTIVITIES = {"SynthesizeRequest": "Speaking", "ConvertRequest": "Converting", "TranscribeRequest": "Transcribing"}
INTRODUCTION = """# Settings

<!-- Made from the protos by `make protos`. Change the comments there. -->

Give any of these with `--set NAME=VALUE`. A job's settings can also go in a `--config` file. The planner chooses those
that you leave unset, and `voxtune plan` shows its choices."""


def page(protos: Protos) -> str:
    lines = [INTRODUCTION]
    for title, message in _sections(protos):
        lines += [f"\n## {title}\n\n| Name | Values | Meaning |\n|---|---|---|", *_rows(protos, message)]
    return "\n".join(lines) + "\n"


def _sections(protos: Protos) -> Iterator[tuple[str, str]]:
    """Each title with its message."""
    trainers = protos.trainers()
    yield "Every trainer", f"{PACKAGE}.CommonSettings"
    yield from trainers.items()
    for request, activity in ACTIVITIES.items():
        for field in protos.messages[f"{PACKAGE}.{request}"].field:
            if field.name in trainers:
                yield f"{activity} with {field.name}", field.type_name
    yield "Preparing a dataset", f"{PACKAGE}.PreparationOptions"
    yield "Cleaning a dataset", f"{PACKAGE}.CleaningOptions"


def _rows(protos: Protos, message: str, prefix: str = "") -> Iterator[str]:
    for field, comment in zip(protos.messages[message].field, protos.field_comments[message], strict=True):
        if field.type_name in protos.messages:
            yield from _rows(protos, field.type_name, f"{prefix}{field.name}.")
        else:
            meaning = " ".join(comment.split()).replace("|", "\\|").replace("<", "&lt;")
            yield f"| `{prefix}{field.name}` | {_values(protos, field)} | {meaning} |"


def _values(protos: Protos, field: FieldDescriptorProto) -> str:
    limits: Any = field.options.Extensions[limits_pb2.limits]  # type: ignore[index]
    if field.type == field.TYPE_MESSAGE:
        return "`KEY=VALUE`, …"
    several = ", …" * (field.label == field.LABEL_REPEATED)
    if words := limits.one_of or protos.enum_words.get(field.type_name):
        return ", ".join(f"`{word}`" for word in words) + several
    if field.type in (field.TYPE_BOOL, field.TYPE_STRING):
        return ("`true`, `false`" if field.type == field.TYPE_BOOL else "text") + several
    bounds = [
        f"{word} {getattr(limits, end):,.12g}" for word, end in (("from", "min"), ("to", "max")) if limits.HasField(end)
    ]
    kind = "number" if field.type in (field.TYPE_DOUBLE, field.TYPE_FLOAT) else "integer"
    return " ".join([kind, *bounds]) + several


if __name__ == "__main__":
    print(page(Protos(CHECKOUT / "proto")), end="")
