"""Follows tasks' events. One poll serves all watchers, and it sees what other replicas write."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Mapping

from sqlalchemy import Connection, select

from voxtune.errors import NotFound, VoxtuneError
from voxtune.v1.jobs_pb2 import JobEvent
from voxtune_orchestrator.state.database import Database
from voxtune_orchestrator.state.tables import events, tasks
from voxtune_orchestrator.state.tasks import UNFINISHED

POLL_SECONDS = 0.2
EVENTS_PER_READ = 500
# A watcher that is further behind reads for itself.
SHARED_EVENTS = 16
# Other calls would otherwise queue behind hundreds of watchers' writes.
WOKEN_AT_ONCE = 8


class Watchers:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._waiting: dict[asyncio.Future[list[JobEvent]], tuple[str, int]] = {}
        self._watched = asyncio.Event()

    async def follow(self, task_id: str, after: int) -> AsyncIterator[JobEvent]:
        """Every event after that sequence number, until the task has ended."""
        up_to_date = ended = False
        while not ended:
            batch = await self._news(task_id, after) if up_to_date else []
            if not batch or batch[0].sequence != after + 1:
                batch, ended = await self._database.read(_events_after, task_id, after)
            up_to_date = len(batch) < EVENTS_PER_READ
            for event in batch:
                after = event.sequence
                yield event

    async def run(self) -> None:
        while await self._watched.wait():
            await asyncio.sleep(POLL_SECONDS)
            if not (waiting := dict(self._waiting)):
                self._watched.clear()
                continue
            least_seen = dict(sorted(waiting.values(), reverse=True))
            with contextlib.suppress(VoxtuneError):
                latest = await self._database.read(_latest_events, least_seen)
                with_news = [(answer, *watched) for answer, watched in waiting.items() if watched[0] in latest]
                for count, (answer, task_id, seen) in enumerate(with_news, 1):
                    if not answer.done():
                        answer.set_result([event for event in latest[task_id] if event.sequence > seen])
                    if count % WOKEN_AT_ONCE == 0:
                        await asyncio.sleep(0.002)

    async def _news(self, task_id: str, seen: int) -> list[JobEvent]:
        """Waits for something to happen. The events may leave a gap, and there are none if the task has ended."""
        answer: asyncio.Future[list[JobEvent]] = asyncio.get_running_loop().create_future()
        self._waiting[answer] = (task_id, seen)
        self._watched.set()
        try:
            return await answer
        finally:
            del self._waiting[answer]


def _events_after(connection: Connection, task_id: str, after: int) -> tuple[list[JobEvent], bool]:
    # The state is read first: if it says that the task has ended, its last event is already there.
    task = connection.execute(select(tasks.c.state, tasks.c.last_sequence).where(tasks.c.id == task_id)).first()
    if task is None:
        raise NotFound(f"{task_id} has been deleted.")
    later = select(events.c.message).where(events.c.task_id == task_id, events.c.sequence > after)
    rows = connection.scalars(later.order_by(events.c.sequence).limit(EVENTS_PER_READ))
    batch = [JobEvent.FromString(row) for row in rows]
    return batch, task.state not in UNFINISHED and after + len(batch) >= task.last_sequence


def _latest_events(connection: Connection, seen: Mapping[str, int]) -> dict[str, list[JobEvent]]:
    """Of the tasks that have news. One that has ended or is gone has an empty list."""
    query = select(tasks.c.id, tasks.c.last_sequence).where(tasks.c.id.in_(seen), tasks.c.state.in_(UNFINISHED))
    behind = {task_id: last - seen[task_id] for task_id, last in connection.execute(query)}
    latest: dict[str, list[JobEvent]] = {task_id: [] for task_id in seen if behind.get(task_id, 1) > 0}
    if near := {task_id: gap for task_id, gap in behind.items() if 0 < gap <= SHARED_EVENTS}:
        newest = tasks.c.id.in_(near) & (events.c.sequence > tasks.c.last_sequence - max(near.values()))
        rows = select(events.c.task_id, events.c.message).join(tasks).where(newest).order_by(events.c.sequence)
        for task_id, message in connection.execute(rows):
            latest[task_id].append(JobEvent.FromString(message))
    return latest
