"""`voxtune models styles`."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from voxtune.cli import options

if TYPE_CHECKING:
    from voxtune.cli.session import Session
    from voxtune.v1.models_pb2 import Model

Stored = Annotated[str, typer.Argument(metavar="MODEL", help="A model's id or name.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="Such as calm or angry.")]


def list_styles(model: Stored, as_json: options.Json = False) -> None:
    """List a model's styles."""
    with options.session(as_json) as session:
        _show(session, session.client.get_model(model))


def add(
    model: Stored,
    name: Name,
    recording: Annotated[Path, typer.Argument(metavar="WAV", help="3 to 10 s of the voice, in that manner.")],
    text: Annotated[
        str, typer.Option("--text", metavar="TEXT", help="What it says. Default: a .txt beside it, or a guess.")
    ] = "",
    as_json: options.Json = False,
) -> None:
    """Keep a recording with a model, to speak in its manner with `say --style`."""
    from voxtune.cli.speaking import words_of

    with options.session(as_json) as session:
        model = session.client.get_model(model).id
        _show(
            session,
            session.client.set_style(model, name, recording, text or words_of(session, recording, "", "--text")),
        )


def remove(model: Stored, name: Name, as_json: options.Json = False) -> None:
    """Remove a style from a model."""
    with options.session(as_json) as session:
        _show(session, session.client.delete_style(model, name))


def _show(session: Session, model: Model) -> None:
    rows = [(style.name, f"{style.seconds:.1f}", style.text) for style in model.styles]
    session.table(model, ("STYLE", "SECONDS", "TEXT"), rows, "The model has no styles.")


COMMANDS: dict[str, Callable[..., None]] = {"list": list_styles, "add": add, "remove": remove}
