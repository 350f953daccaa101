"""Finds bases among those that a server lists."""

from collections.abc import Iterable

from voxtune.v1.models_pb2 import Base


def bases_named(bases: Iterable[Base], name: str) -> list[Base]:
    """The name may be NAME or TRAINER/NAME, in any letter case."""
    return [base for base in bases if name.lower() in (base.name.lower(), _full_name(base).lower())]


def default_transcriber(bases: Iterable[Base]) -> str:
    """As TRAINER/NAME. Empty if none is marked."""
    return next((_full_name(base) for base in bases if base.is_default_transcriber), "")


def _full_name(base: Base) -> str:
    return f"{base.trainer}/{base.name}"
