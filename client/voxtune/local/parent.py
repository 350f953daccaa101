"""How a process learns that its parent has gone, or wants it to stop: its standard input ends."""

import os
import sys
import threading
from collections.abc import Callable


def stop_at_end_of_input(stop: Callable[[], object]) -> None:
    """Returns at once. `stop` is called from another thread."""

    def wait() -> None:
        # Not through sys.stdin, whose lock a blocked daemon thread would hold while the interpreter exits.
        os.read(sys.stdin.fileno(), 1)
        stop()

    threading.Thread(target=wait, daemon=True).start()
