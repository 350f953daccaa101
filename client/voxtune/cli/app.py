"""The tree of commands."""

from collections.abc import Callable
from typing import Annotated

import typer

from voxtune.cli import (
    converting,
    datasets,
    evaluation,
    jobs,
    machine,
    models,
    smoke,
    speaking,
    storage,
    studio,
    styles,
    training,
    transcribing,
    usage,
)
from voxtune.cli.help import GroupedByTask, examples


def _group(path: str, about: str, commands: dict[str, Callable[..., None]]) -> typer.Typer:
    group = typer.Typer(
        cls=None if path else GroupedByTask,
        help=about,
        epilog=examples(path),
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    for name, command in commands.items():
        group.command(name, epilog=examples(f"{path} {name}".lstrip()))(command)
    return group


app = _group(
    "",
    "Turn a folder of recordings into a fine-tuned voice model.",
    {
        "studio": studio.studio,
        "train": training.train,
        "plan": training.plan,
        "evaluate": evaluation.evaluate,
        "say": speaking.say,
        "convert": converting.convert,
        "transcribe": transcribing.transcribe,
        "usage": usage.usage,
        "devices": machine.devices,
        "doctor": machine.doctor,
        "smoke": smoke.smoke,
        "up": machine.up,
        "serve": machine.serve,
        "migrate": machine.migrate,
    },
)
app.add_typer(_group("datasets", "Add recordings, and clean, edit or export them.", datasets.COMMANDS), name="datasets")
app.add_typer(_group("jobs", "Follow, stop, resume and compare training jobs.", jobs.COMMANDS), name="jobs")
_models = _group("models", "List, import, blend and share models.", models.COMMANDS)
_models.add_typer(_group("models styles", "The reference clips that a voice keeps.", styles.COMMANDS), name="styles")
app.add_typer(_models, name="models")
_storage = _group("storage", "Show what takes the space, and free some.", {"free": storage.free})
app.add_typer(_storage, name="storage", callback=storage.usage, invoke_without_command=True, no_args_is_help=False)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(version("voxtune"))
        raise typer.Exit


@app.callback()
def _options(
    _version: Annotated[bool, typer.Option("--version", help="Print the version.", callback=_print_version)] = False,
) -> None:
    """With VOXTUNE_ADDRESS unset, commands use this machine's stack, and start it if need be."""
