import threading
from collections.abc import Callable

from voxtune.v1.common_pb2 import Progress

# How long a transfer waits for a store or a worker that is down.
OUTAGE_SECONDS = 15

OnProgress = Callable[[Progress], None]


class Tally:
    """Counts bytes from several threads."""

    def __init__(self, activity: str, total: int, on_progress: OnProgress) -> None:
        self._activity, self._done, self._total, self._on_progress = activity, 0, total, on_progress
        self._lock = threading.Lock()

    def add(self, size: int) -> None:
        with self._lock:
            self._done += size
            self._on_progress(Progress(activity=self._activity, done=self._done, total=self._total))
