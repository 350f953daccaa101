"""A stack that lasts for one command, and touches nothing of the user's."""

import contextlib
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from voxtune.client import Client
from voxtune.errors import Unavailable
from voxtune.local.record import RunFolder
from voxtune.local.stack import require_core


@contextlib.contextmanager
def temporary_stack(home: Path) -> Iterator[Client]:
    require_core()
    folder = RunFolder(home)
    inherited = {name: value for name, value in os.environ.items() if not name.upper().startswith("VOXTUNE_")}
    environment = inherited | {"VOXTUNE_HOME": str(home), "VOXTUNE_STOP_WITH_PARENT": "1", "HF_HUB_OFFLINE": "1"}
    command = [sys.executable, "-P", "-m", "voxtune", "up"]
    # Leaving the block closes the stack's input, which stops it, and waits for that.
    with (
        folder.log.open("wb") as log,
        subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log, start_new_session=True
        ) as process,
    ):
        while (record := folder.read()) is None:
            if process.poll() is not None:
                last_lines = folder.log.read_text(errors="replace")[-2000:].splitlines()
                raise Unavailable("\n  ".join(["The stack did not start:", *last_lines]))
            time.sleep(0.05)
        with Client(record.address, record.token, tls_ca="") as client:
            yield client
