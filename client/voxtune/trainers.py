"""The names of the trainers that are installed with Voxtune. Nothing here loads one, so `--help` can use it."""

from functools import cache
from importlib.metadata import distribution

TRAINERS_GROUP = "voxtune.trainers"


@cache
def built_in_trainers() -> list[str]:
    """To ask every package, which would also find trainers from elsewhere, takes much longer."""
    return [entry.name for entry in distribution("voxtune").entry_points.select(group=TRAINERS_GROUP)]
