"""Published weights, for trainers: from the user's folders, the hub's cache, or else the Hugging Face hub."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from voxtune_common.published.need import Found
from voxtune_common.published.need import Need as Need
from voxtune_common.published.watcher import DOWNLOADING, Watcher

if TYPE_CHECKING:
    from voxtune_common.published.revisions import Revisions
    from voxtune_common.worker.attempt import Attempt

NOTICE_SECONDS = 15


@dataclass
class _Caller:
    """Networks are loaded deep within trainers, which know nothing of the job or the call that they serve."""

    watcher: Watcher
    revisions: Revisions | None = None
    prepared: tuple[str, ...] = ()


_caller: ContextVar[_Caller | None] = ContextVar("caller", default=None)


def fetch(need: Need) -> Path:
    """The folder that holds the need's files."""
    return _find([need])[0].folder


def prepare(needs: Sequence[Need]) -> None:
    """Fetch all that some work will ask for, so that one error names everything that is missing."""
    revisions = tuple(each.revision for each in _find(needs) if each.revision) if needs else ()
    if caller := _caller.get():
        caller.prepared = revisions


def prepared_revisions() -> tuple[str, ...]:
    """Of what was last prepared. Whatever is computed with those weights holds for these revisions alone."""
    return caller.prepared if (caller := _caller.get()) else ()


def for_attempt(attempt: Attempt) -> contextlib.AbstractContextManager[None]:
    """Within it, downloads are the attempt's progress, and its job keeps its revisions."""
    from voxtune_common.published.revisions import Revisions

    watcher = Watcher(attempt.progress, attempt.notice, attempt.stop_if_asked)
    return _serving(_Caller(watcher, Revisions(attempt.store, attempt.assignment.revisions_key)))


def told_in_notices(notify: Callable[[str], None]) -> contextlib.AbstractContextManager[None]:
    """For a call whose answers have no place for progress."""
    told_at = time.monotonic()

    def progress(activity: str, done: int, total: int) -> None:
        nonlocal told_at
        if activity == DOWNLOADING and time.monotonic() - told_at >= NOTICE_SECONDS:
            told_at = time.monotonic()
            notify(f"{done / 2**20:,.0f} of {total / 2**20:,.0f} MiB have arrived.")

    return _serving(_Caller(Watcher(progress, notify)))


@contextlib.contextmanager
def _serving(caller: _Caller) -> Iterator[None]:
    token = _caller.set(caller)
    try:
        yield
    finally:
        _caller.reset(token)


def _find(needs: Sequence[Need]) -> list[Found]:
    # Imported here, so that a step with random weights runs on a machine without the servers' packages.
    from voxtune_common.published.finder import Finder
    from voxtune_common.published.revisions import Revisions

    caller = _caller.get() or _Caller(Watcher())
    return Finder(caller.watcher, caller.revisions or Revisions()).find_all(needs)
