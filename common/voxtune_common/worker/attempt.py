"""One attempt at a stage, as the child process that does the work sees it."""

from __future__ import annotations

import errno
import os
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from voxtune.errors import Unavailable, VoxtuneError
from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune.internal.v1.work_pb2 import (
    FALLBACK_FP32,
    FALLBACK_PLAIN,
    Assignment,
    Fallback,
    Outcome,
    StageResult,
    Update,
)
from voxtune.v1.common_pb2 import Failure, Progress
from voxtune_common.transient import DeviceFault, Overflowed, TransientError

if TYPE_CHECKING:
    from voxtune_common.storage.cache import Cache
    from voxtune_common.storage.store import Store

ASSIGNMENT_FILE = "assignment.pb"
# Only one rank reads the message to stop, and this file passes it on to the others.
STOP_FILE = "stop"
PROGRESS_EVERY_SECONDS = 1.0
FALLBACKS: dict[type, Fallback] = {DeviceFault: FALLBACK_PLAIN, Overflowed: FALLBACK_FP32}


class Stopped(Exception):
    """The work has obeyed a request to stop, and what it finished is stored."""


@dataclass
class Attempt:
    assignment: Assignment
    store: Store
    # Removed when the attempt ends.
    scratch: Path
    # Kept between attempts and shared with other workers of the machine.
    cache: Path
    send: Callable[[Update], None]
    _last_progress: tuple[str, float] = ("", 0.0)
    _said: set[str] = field(default_factory=set)

    @cached_property
    def cached(self) -> Cache:
        from voxtune_common.storage.cache import Cache

        return Cache(self.cache, self.assignment.project, self.notice)

    def require_unchanged_cache(self) -> None:
        """Before anything is kept that was learnt from it. The next attempt checks the hashes, and mends it."""
        if "cached" in vars(self) and not self.cached.is_unchanged():
            raise TransientError("The worker's cache was changed or deleted while the job read it.")

    def notice(self, text: str) -> None:
        """What holds for several datasets or scorings is said once."""
        if text not in self._said:
            self._said.add(text)
            self.send(Update(notice=text))

    def progress(self, activity: str, done: int = 0, total: int = 0) -> None:
        """Call it as often as is convenient; only some calls become events."""
        last_activity, last_time = self._last_progress
        now = time.monotonic()
        if activity != last_activity or done == total or now - last_time >= PROGRESS_EVERY_SECONDS:
            self._last_progress = (activity, now)
            self.send(Update(progress=Progress(activity=activity, done=done, total=total)))

    def save_artifact(self, path: str, data: bytes) -> StoredFile:
        key = f"{self.assignment.train.prefix}/artifacts/{self.assignment.attempt}/{path}"
        stored = self.store.put(key, data, path)
        self.send(Update(artifact=stored))
        return stored

    @property
    def stop_requested(self) -> bool:
        return (self.scratch / STOP_FILE).exists()

    def request_stop(self) -> None:
        _ask_to_stop(self.scratch)

    def stop_if_asked(self) -> None:
        if self.stop_requested:
            raise Stopped


def failure_of(error: BaseException) -> Failure:
    """An expected error speaks for itself; any other goes to the log with its traceback."""
    if not isinstance(error, VoxtuneError) and _disk_is_full(error):
        error = Unavailable("The worker's disk is full. `voxtune storage` shows what takes the space.")
    if isinstance(error, VoxtuneError):
        return Failure(reason=error.reason, message=str(error))
    traceback.print_exception(error)
    summary = str(error).strip().split("\n")[0][:500]
    return Failure(reason=VoxtuneError.reason, message=f"Unexpected {type(error).__name__}: {summary}")


def outcome_of(work: Callable[[Attempt], StageResult], attempt: Attempt) -> Outcome:
    try:
        return Outcome(finished=work(attempt))
    except Stopped:
        return Outcome(stopped=True)
    except MemoryError:
        traceback.print_exc()
        return Outcome(out_of_memory=True)
    # torch's CheckpointException is not an Exception.
    except BaseException as error:
        return outcome_of_error(error)


def outcome_of_error(error: BaseException) -> Outcome:
    failure = failure_of(error)
    if isinstance(error, TransientError) or _disk_is_full(error):
        return Outcome(hindered=failure.message)
    # Many errors of kernels, graphs and compiled code do not name CUDA, so any that is not ours may be the GPU's.
    fallback = FALLBACKS.get(type(error)) if isinstance(error, VoxtuneError) else FALLBACK_PLAIN
    return Outcome(failed=failure, fallback=fallback)


def _ask_to_stop(scratch: Path) -> None:
    scratch.mkdir(parents=True, exist_ok=True)
    (scratch / STOP_FILE).touch()


def _disk_is_full(error: BaseException) -> bool:
    # Libraries wrap the system's error in their own, and keep only its words.
    return os.strerror(errno.ENOSPC) in str(error)


def run_child(work: Callable[[Attempt], StageResult]) -> NoReturn:
    """The main function of a child, whose one argument is its scratch folder."""
    # Imported here, so that the loop can be benchmarked on a machine that has only torch.
    from voxtune_common.config import load_config
    from voxtune_common.storage.store import Store
    from voxtune_common.worker.pipes import WorkerPipes

    config, scratch = load_config(), Path(sys.argv[1])
    pipes = WorkerPipes(on_line=lambda _: _ask_to_stop(scratch))
    assignment = Assignment.FromString((scratch / ASSIGNMENT_FILE).read_bytes())
    first_rank = os.environ.get("RANK", "0") == "0"
    send = pipes.send if first_rank else lambda _: None
    attempt = Attempt(assignment, Store(config.store_location), scratch, config.cache, send)

    outcome = outcome_of(work, attempt)
    if outcome.HasField("failed") and not (scratch / ASSIGNMENT_FILE).exists():
        outcome = Outcome(hindered="The worker's cache folder was deleted under it.")
    ended_well = outcome.WhichOneof("how") in ("finished", "stopped")
    if first_rank or not ended_well:
        pipes.send(Update(outcome=outcome))
    sys.stdout.flush()
    # Everything is stored, and unloading torch takes seconds.
    os._exit(0 if ended_well else 1)
