"""Compares what should run with what does, and acts. It keeps nothing that another replica would need."""

import asyncio
import contextlib
import time
from collections.abc import Iterator, Mapping, Sequence

import structlog
from sqlalchemy import Connection, select

from voxtune.errors import Diverged, Unavailable, VoxtuneError
from voxtune.internal.v1.fleet_pb2 import BackOffRequest, Seat, WorkerReport
from voxtune.v1.common_pb2 import WAIT_REASON_NO_SUITABLE_DEVICE, Failure, Wait
from voxtune.v1.settings_pb2 import Plan
from voxtune_common.config import Config
from voxtune_orchestrator.fleet import Fleet
from voxtune_orchestrator.scheduler import metrics
from voxtune_orchestrator.scheduler.dispatch import Dispatcher, note_refusal
from voxtune_orchestrator.scheduler.placement import Candidates, Router
from voxtune_orchestrator.scheduler.queue import CandidateCache, Queued, read_queue
from voxtune_orchestrator.scheduler.shares import RECENT_SECONDS, Shares
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.attempts import expire_leases
from voxtune_orchestrator.state.database import Database, now
from voxtune_orchestrator.state.devices import holders, pool_claim
from voxtune_orchestrator.state.outcomes import leave_out
from voxtune_orchestrator.state.tasks import UNFINISHED, Task, editing, find_tasks, save_tasks, unchanged
from voxtune_orchestrator.state.usage import devices_held, recent_seconds

TICK_SECONDS = 0.5
# With no work anywhere. The replica that takes in new work wakes itself, so this is only for one that then dies.
IDLE_TICK_SECONDS = 15
PAUSE_SECONDS = 0.1
# A round that has to ask about many tasks ends early, so that a device which is freed meanwhile does not stand idle.
ASKING_SECONDS = 0.2
NOTES_PER_ROUND = 100
STARTS_PER_ROUND = 32
# A long queue must not keep callers waiting for a whole round.
TASKS_BETWEEN_CALLS = 50
# How long a job that has its model waits to have it scored: for a worker to appear, and for one to be free.
ABSENT_SCORER_SECONDS, BUSY_SCORER_SECONDS = 5, 900

log = structlog.get_logger()


class Reconciler:
    def __init__(self, database: Database, fleet: Fleet, config: Config) -> None:
        self._database, self._fleet, self._config = database, fleet, config
        self._woken, self._idle = asyncio.Event(), False
        self._queue: dict[str, Queued] = {}
        self._candidates, self._dispatcher = CandidateCache(fleet), Dispatcher(database, fleet, config)
        self._starting: dict[str, tuple[Queued, Sequence[Seat]]] = {}
        # On the wall clock, which also runs while a laptop sleeps.
        self._reachable_since = self._last_tick = time.time()

    def wake(self) -> None:
        self._woken.set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._watch_leases())
            while True:
                self._woken.clear()
                self._idle = False
                with _logged("placing the queue failed"):
                    await self._place_queue(group)
                await asyncio.sleep(PAUSE_SECONDS)
                with contextlib.suppress(TimeoutError):
                    tick = IDLE_TICK_SECONDS if self._idle else TICK_SECONDS
                    await asyncio.wait_for(self._woken.wait(), tick - PAUSE_SECONDS)

    async def _watch_leases(self) -> None:
        """No worker could renew during an outage of our own, so each then gets a whole period."""
        period = self._config.lease_seconds
        while True:
            with _logged("checking the leases failed"):
                await self._database.read(now)
                if time.time() - self._last_tick > period / 2:
                    self._reachable_since = time.time()
                self._last_tick = time.time()
                if self._last_tick - self._reachable_since > period:
                    for task_id in await self._database.write(expire_leases, self._config):
                        log.warning("lease expired", job_id=task_id)
            # A lease that begins meanwhile lasts a whole period.
            await asyncio.sleep(period / 4 if self._idle else min(1.0, period / 8))

    async def _place_queue(self, group: asyncio.TaskGroup) -> None:
        # Taken first: a start that ends while the rows are read may or may not show in them.
        starting = dict(self._starting)
        self._queue, time_now = await self._database.read(read_queue, self._queue)
        metrics.note_queue(self._queue.values(), time_now)
        inventory, held = await self._fleet.inventory(), await self._database.read(holders)
        self._candidates.update(inventory, self._queue)
        taken = [device_id for device_id, holder in held.items() if holder.task_id]
        taken += [device_id for _, seats in starting.values() for seat in seats for device_id in seat.device_ids]
        router = Router(taken, inventory, self._dispatcher.backed_off_workers())
        reports = {report.worker.id: report for report in inventory.reports}

        waits: list[tuple[Task, Wait]] = []
        deadline = time.monotonic() + ASKING_SECONDS
        shares = await self._shares([each for task_id, each in starting.items() if task_id in self._queue])
        for index, queued in enumerate(shares.in_turn(self._queue.values())):
            task_id, project = queued.task.id, queued.task.project
            if index % TASKS_BETWEEN_CALLS == 0:
                await asyncio.sleep(0)
            if task_id in starting:
                continue
            known = None if queued.out_of_memory else self._candidates.get(queued)
            if not (found := known or await self._ask(queued)):
                break
            allowed = shares.within_quota(queued, found)
            decision = allowed if isinstance(allowed, Wait) else router.decide(allowed, shares.may_hold_back(project))
            shares.note(queued, found, decision)
            if not isinstance(decision, Wait):
                self._starting[task_id] = queued, decision
                group.create_task(self._start(queued, decision, reports))
            elif queued.has_model and time_now - queued.task.due_at > (
                BUSY_SCORER_SECONDS if found.candidates else ABSENT_SCORER_SECONDS
            ):
                await self._database.write(_go_without, queued.task, "free" if found.candidates else "up")
            elif decision.reason == WAIT_REASON_NO_SUITABLE_DEVICE and queued.task.record.overflowed:
                await self._database.write(_fail_for_overflow, queued.task, decision)
            elif decision != queued.wait:
                waits.append((queued.task, decision))
            if (not known and time.monotonic() > deadline) or len(self._starting) >= STARTS_PER_ROUND:
                self.wake()
                break
        else:
            claimed = {device_id for device_id, holder in held.items() if holder.active}
            wanted = router.workers_wanted()
            metrics.note_pools({pool: max(count, pool_claim(pool) in claimed) for pool, count in wanted.items()})
        if waits:
            await self._database.write(_note_waits, waits[:NOTES_PER_ROUND])
        # A call that waits for a pool wakes no round, and its pool's gauge must show it.
        self._idle = not (self._queue or taken or inventory.pools) and not await self._database.read(_any_unfinished)

    async def _shares(self, starting: Sequence[tuple[Queued, Sequence[Seat]]]) -> Shares:
        held = await self._database.read(devices_held)
        metrics.note_projects(self._queue.values(), held)
        for queued, seats in starting:
            held[queued.task.project] += 0 if queued.in_slot else sum(len(seat.device_ids) for seat in seats)
        contested = self._config.has_shares and len({queued.task.project for queued in self._queue.values()}) > 1
        return Shares(
            self._config, held, await self._database.read(recent_seconds, RECENT_SECONDS) if contested else {}
        )

    async def _ask(self, queued: Queued) -> Candidates | None:
        """None if the task has been changed instead. The round then ends, so that it keeps its place."""
        try:
            if not queued.out_of_memory:
                return await self._candidates.ask(queued)
            plan = await self._fleet.hardware("BackOff", BackOffRequest(stage=queued.task.planned_stage))
            await self._database.write(_note_back_off, queued.task, plan)
        except Unavailable:
            raise
        except VoxtuneError as refusal:
            await self._database.write(note_refusal, queued.task, refusal)
        self.wake()
        return None

    async def _start(self, queued: Queued, seats: Sequence[Seat], reports: Mapping[str, WorkerReport]) -> None:
        """Beside the rounds, so that a worker which is slow to answer holds up no other."""
        with _logged("starting an attempt failed"):
            await self._dispatcher.start(queued, seats, reports)
        del self._starting[queued.task.id]


@contextlib.contextmanager
def _logged(what: str) -> Iterator[None]:
    try:
        yield
    except Unavailable as error:
        log.warning(what, cause=str(error))
    except Exception:
        log.exception(what)


def _any_unfinished(connection: Connection) -> bool:
    return connection.scalar(select(tables.tasks.c.id).where(tables.tasks.c.state.in_(UNFINISHED)).limit(1)) is not None


def _note_waits(connection: Connection, waits: Sequence[tuple[Task, Wait]]) -> None:
    current, noted = find_tasks(connection, [seen.id for seen, _ in waits], lock=True), []
    for seen, wait in waits:
        if (task := current.get(seen.id)) and task.job.last_sequence == seen.job.last_sequence:
            task.wait_for(wait)
            noted.append(task)
    save_tasks(connection, noted)


def _note_back_off(connection: Connection, seen: Task, plan: Plan) -> None:
    if task := unchanged(connection, seen):
        with editing(task):
            task.job.plan.CopyFrom(plan)
            task.record.out_of_memory = False
            task.emit(notice=plan.notes[-1])


def _go_without(connection: Connection, seen: Task, wanted: str) -> None:
    if task := unchanged(connection, seen):
        with editing(task):
            leave_out(task, f"It needs the {task.stage.service} service, and no worker of that was {wanted}.")


def _fail_for_overflow(connection: Connection, seen: Task, wait: Wait) -> None:
    if task := unchanged(connection, seen):
        with editing(task):
            message = f"Training stopped giving finite numbers in fp16, and no device can hold fp32: {wait.refusal}"
            task.record.overflowed = False
            task.fail(Failure(reason=Diverged.reason, message=message))
