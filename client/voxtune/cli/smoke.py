"""`voxtune smoke`."""

import os
from typing import Annotated

import typer

from voxtune.cli import options, text


def smoke(
    trainer: Annotated[str, typer.Option(metavar="NAME", help=f"Only this one of {options.TRAINER_NAMES}.")] = "",
    as_json: options.Json = False,
) -> None:
    """Test every trainer with a tiny model.

    It trains, downloads and runs each model, and then deletes it. It needs no network.
    Without VOXTUNE_ADDRESS it starts a stack of its own in a temporary folder.
    """
    import contextlib
    import dataclasses
    import tempfile
    from pathlib import Path

    from voxtune.client import Client
    from voxtune.fields import TRAINERS, check_trainer
    from voxtune.local.services import require_service
    from voxtune.local.temporary import temporary_stack
    from voxtune.smoke import try_trainers

    trainers = [trainer] if trainer else TRAINERS
    check_trainer(trainers[0])
    with contextlib.ExitStack() as held:
        session = held.enter_context(options.session(as_json))
        folder = Path(held.enter_context(tempfile.TemporaryDirectory(prefix="voxtune-smoke-")))
        if os.environ.get("VOXTUNE_ADDRESS"):
            client = held.enter_context(Client(on_notice=session.display.notice))
        else:
            for name in trainers:
                require_service(name)
            client = held.enter_context(temporary_stack(folder / "home"))
        results = try_trainers(client, trainers, folder, session.display.say)
        verdicts = [f"{each.trainer}: {'ok' if each.passed else 'FAILED'}. {each.detail}" for each in results]
        lines = [line for verdict in verdicts for line in text.lines_of(verdict)]
        session.result({"results": [*map(dataclasses.asdict, results)]}, lines)
    if not all(each.passed for each in results):
        raise typer.Exit(1)
