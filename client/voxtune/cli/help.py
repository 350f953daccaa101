"""What `--help` adds to the commands' own descriptions: the tasks that group them, and their examples."""

import tomllib
from pathlib import Path
from typing import Any

from typer.core import TyperGroup

TASKS = {
    "Get started": ("studio", "doctor", "smoke"),
    "Make a model": ("datasets", "plan", "train", "jobs", "evaluate"),
    "Use a model": ("say", "convert", "transcribe", "models"),
    "Look after this machine": ("devices", "storage"),
    "Run a server": ("up", "serve", "migrate", "usage"),
}

EXAMPLES = tomllib.loads(Path(__file__).with_name("examples.toml").read_text(encoding="utf-8"))


def examples(command: str) -> str:
    lines = [" ".join(filter(None, ("  voxtune", command, rest))) for rest in EXAMPLES[command]]
    # Click does not wrap a paragraph that begins with \b.
    return "\n".join(["\b", "Examples:" if len(lines) > 1 else "Example:", *lines])


class GroupedByTask(TyperGroup):
    # Typer's releases take these two types from different packages.
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for task, names in TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(width), self.commands[name].get_short_help_str(120)) for name in names])
