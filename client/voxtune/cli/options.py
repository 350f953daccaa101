"""Options that several commands share, and the way into a session with the server."""

from __future__ import annotations

import contextlib
import enum
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from voxtune.errors import InvalidInput
from voxtune.trainers import built_in_trainers

if TYPE_CHECKING:
    from voxtune.cli.session import Session

INT32 = 2**31 - 1
TRAINER_NAMES = ", ".join(built_in_trainers())


class FileFormat(enum.StrEnum):
    WAV = enum.auto()
    FLAC = enum.auto()
    MP3 = enum.auto()
    OPUS = enum.auto()


Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON, alone on standard output.")]
Id = Annotated[str, typer.Argument(metavar="ID", help="An id or a name.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR")]
Trainer = Annotated[str, typer.Argument(help=f"One of {TRAINER_NAMES}.")]
Model = Annotated[str, typer.Argument(help="A model's id or name, a base's name, or a model's file or folder.")]
Base = Annotated[str, typer.Option(metavar="NAME|PATH|ID", help="What to start from; see `voxtune models bases`.")]
Steps = Annotated[int | None, typer.Option(min=1, max=INT32, metavar="N", help="How many updates to train for.")]
Epochs = Annotated[int | None, typer.Option(min=1, max=INT32, metavar="N", help="How many passes over the data.")]
Seed = Annotated[int | None, typer.Option(min=0, max=INT32, metavar="N", help="Decides every random draw.")]
Device = Annotated[str, typer.Option(metavar="D", help="cpu, cuda, mps, a device's id, or cards such as 1 or 0,2.")]
InferenceDevice = Annotated[
    str,
    typer.Option(
        metavar="D", help="cpu, cuda, mps, a device's id, or a card such as 1. Default: a free GPU or the CPU."
    ),
]
AudioFormat = Annotated[
    FileFormat | None, typer.Option("--format", case_sensitive=False, help="Default: as --out says, or else wav.")
]
Gpus = Annotated[int, typer.Option(min=0, max=64, metavar="N", help="How many devices to use.", show_default=False)]
Workers = Annotated[
    int, typer.Option(min=0, max=64, metavar="N", help="Machines to use, each with --gpus devices.", show_default=False)
]
Sets = Annotated[list[str] | None, typer.Option("--set", metavar="FIELD=VALUE", help="A setting. May be repeated.")]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="A YAML or JSON file of settings.")]
Name = Annotated[str, typer.Option(metavar="TEXT", help="A name to know it by.")]
Labels = Annotated[list[str] | None, typer.Option("--label", metavar="KEY=VALUE", help="May be repeated.")]
Language = Annotated[str, typer.Option(metavar="CODE", help="Such as en or zh.")]
OutFolder = Annotated[Path | None, typer.Option("--out", metavar="DIR", help="Where to write the model's files.")]
Formats = Annotated[
    list[str] | None,
    typer.Option("--format", metavar="NAME", help="Also export a recogniser as ctranslate2 or peft. May be repeated."),
]
Detach = Annotated[bool, typer.Option("--detach", help="Return at once, and leave the work running.")]


@contextlib.contextmanager
def session(as_json: bool) -> Iterator[Session]:
    from voxtune.cli.session import Session

    opened = Session(as_json)
    try:
        yield opened
    except KeyboardInterrupt:
        # Closing would wait on a channel that the interrupt may have left locked.
        opened.display.clear()
        raise
    except BaseException:
        opened.close()
        raise
    opened.close()


def setting_values(config: Path | None, assignments: list[str] | None, /, **flags: Any) -> dict[str, Any]:
    """The file's, overridden by --set, overridden by the flags that were given."""
    from voxtune.fields import flattened, pairs

    typed = pairs(assignments or []) | {name: value for name, value in flags.items() if value is not None}
    from_file = {name.removeprefix("common."): value for name, value in flattened(_read(config)).items()}
    if "steps" in typed or "epochs" in typed:
        from_file = {name: value for name, value in from_file.items() if name not in ("steps", "epochs")}
    return from_file | typed


def word_list(given: str) -> list[str]:
    """The lines of a file, or else the entries of a list with commas."""
    entries = given.split(",")
    # Path.is_file would raise for a list that is too long to be a name.
    if os.path.isfile(given) or given.lower().endswith((".txt", ".csv")):  # noqa: PTH113
        entries = text_in(Path(given).expanduser()).splitlines()
    return [" ".join(entry.split()) for entry in entries if entry.strip()]


def text_in(path: Path) -> str:
    return decoded(path.read_bytes(), str(path))


def decoded(content: bytes, name: str) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    # UTF-16 without its mark is valid UTF-8, with a NUL in every other place.
    if "\0" in text:
        raise InvalidInput(f"{name} is not UTF-8 text. Save it as UTF-8.")
    return text


def _read(config: Path | None) -> dict[str, Any]:
    if config is None:
        return {}
    import yaml

    try:
        # Every value stays text, so that `language: no` is Norwegian; the setting's type decides how it is read.
        values = yaml.load(text_in(config).expandtabs(2), yaml.BaseLoader) or {}
    except yaml.YAMLError as error:
        raise InvalidInput(f"{config} is not valid YAML or JSON: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise InvalidInput(f"{config} must hold settings by name, in lines such as `learning_rate: 1e-4`.")
    return values
