"""How callers share a server: each project has its own turns, and work that is asked for twice is done once."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, TypeVar

T = TypeVar("T")


def turns_by_project(at_once: int) -> defaultdict[str, asyncio.Semaphore]:
    """A project's further calls wait behind its own, and behind no other's."""
    return defaultdict(lambda: asyncio.Semaphore(at_once))


class SharedWork:
    """Work outlives the call that began it, so a caller that was cut off joins it again and does not start anew."""

    def __init__(self) -> None:
        self._running: dict[Hashable, asyncio.Task[Any]] = {}

    async def join(self, key: Hashable, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        if key not in self._running:
            self._running[key] = asyncio.create_task(work())
            self._running[key].add_done_callback(lambda _: self._running.pop(key))
        result: T = await asyncio.shield(self._running[key])
        return result
