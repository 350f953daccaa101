"""The manual's pages, and the commands that they show."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import typer

from voxtune.cli.app import app

CHECKOUT = Path(__file__).resolve().parents[1]
README, GUIDES = CHECKOUT / "README.md", CHECKOUT / "docs/guides"
PAGES = sorted([*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/**/*.md"), *CHECKOUT.glob("examples/*/README.md")])
VOXTUNE = typer.main.get_command(app)


# A reader waits for a server that was started in the background, and stops it in the end.
PRELUDE = """
set -eu
trap 'for job in $(jobs -p); do kill "$job"; done; wait' EXIT
settle() { while [ -n "$(jobs -r)" ] && ! [ -s "$VOXTUNE_HOME/run/stack.json" ]; do sleep 0.1; done; }
"""


def blocks(page):
    """Its blocks of shell and Python, each as a shell would run it."""
    found = re.findall(r"(?ms)^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"))
    return [code if language == "sh" else f"python - <<'END'\n{code}END\n" for language, code in found]


def follow(steps, folder, environment, **programs):
    """Runs blocks in one shell, as a reader whose home is `folder`. `programs` are scripts to put first on its PATH."""
    (own := folder / "bin").mkdir(exist_ok=True)
    python = shlex.quote(sys.executable)
    programs |= {
        "python": f'exec {python} "$@"',
        "voxtune": f'exec {python} -P {shlex.quote(str(CHECKOUT / "tests/small_voxtune.py"))} "$@"',
        # It signs in, keeps the first page, and closes the Studio.
        "browser": 'curl --fail --silent --location --cookie "" --noproxy "*" "$1" > ~/studio.html; kill -INT $PPID',
    }
    for name, script in programs.items():
        (own / name).write_text(f"#!/bin/sh\n{script}\n")
        (own / name).chmod(0o755)
    for name in ("examples", "deploy"):
        if not (folder / name).exists():
            (folder / name).symlink_to(CHECKOUT / name)
    variables = {
        "HOME": str(folder),
        "PATH": f"{own}{os.pathsep}{environment['PATH']}",
        "BROWSER": str(own / "browser"),
    }
    script = PRELUDE + "settle\n".join([*steps, ""])
    done = subprocess.run(
        ["bash", "-xc", script], cwd=folder, env=environment | variables, capture_output=True, text=True
    )
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr[-4000:]
    return done.stdout


def command_paths(command=VOXTUNE, path=""):
    below = getattr(command, "commands", {})
    return [path, *(each for name in below for each in command_paths(below[name], f"{path} {name}".lstrip()))]


def check_usage(arguments):
    """Raises unless the command line would take them. Nothing is run."""
    command, rest = VOXTUNE, list(arguments)
    while rest and rest[0] in getattr(command, "commands", {}):
        command = command.commands[rest.pop(0)]
    assert command is not VOXTUNE, f"There is no such command: {arguments}"
    with command.make_context("voxtune", list(rest)):
        assert not (hasattr(command, "commands") and rest and not rest[0].startswith("-")), arguments
