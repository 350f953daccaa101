"""Whoever waits for a download."""

from collections.abc import Callable
from dataclasses import dataclass

DOWNLOADING, CHECKING, WAITING = "downloading", "checking", "waiting for the model hub"


@dataclass(frozen=True)
class Watcher:
    # An activity, how much is done, and of how much. It is called only when something has moved.
    progress: Callable[[str, int, int], None] = lambda *_: None
    notice: Callable[[str], None] = lambda _: None
    # Raises Stopped if the download is no longer wanted.
    stop_if_asked: Callable[[], None] = lambda: None
