"""A worker's inference processes. Each runs one call at a time, and keeps its model until it has long been idle."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field

import structlog

from voxtune.errors import WrongState
from voxtune.v1.hardware_pb2 import DEVICE_KIND_CPU, Device
from voxtune_common.config import Config
from voxtune_common.worker.child import Child
from voxtune_common.worker.launch import child_environment
from voxtune_common.worker.service import WorkerServer

# A new process takes about this long to start and load a model, so a call first waits for one that may soon be free.
PATIENCE_SECONDS = 5

log = structlog.get_logger()


@dataclass(eq=False)
class Call:
    project: str
    device: Device
    device_is_named: bool
    # On the database's clock. 0 if the device needs no reservation.
    reserved_at: float
    imports: Sequence[str]
    waiting_since: float = field(default_factory=time.monotonic)


@dataclass(eq=False)
class Process:
    device: Device
    child: Child | None = None
    # Whose call it is running.
    project: str | None = None
    idle_since: float = field(default_factory=time.monotonic)
    # Whether its device was taken from it.
    released: bool = False


class InferenceProcesses:
    def __init__(self, worker: WorkerServer, config: Config) -> None:
        self._worker, self._most, self._idle_seconds = worker, config.inference_processes, config.inference_idle_seconds
        self._all: list[Process] = []
        self._waiting: list[Call] = []
        # By device. A call that was reserved no later has lost it.
        self._released_until: dict[str, float] = {}
        self._freed = asyncio.Event()

    @property
    def cpu(self) -> Device:
        return next(each for each in self._worker.devices if each.kind == DEVICE_KIND_CPU)

    def is_using(self, device_id: str) -> bool:
        return self._is_running_on(device_id) or any(each.device.id == device_id for each in self._waiting)

    @contextlib.asynccontextmanager
    async def borrow(self, call: Call) -> AsyncIterator[Process]:
        """It is on the CPU if the GPU was not named, and has been lost or another call keeps its one process."""
        self._waiting.append(call)
        try:
            while not (process := self._claim(call)):
                self._freed.clear()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._freed.wait(), PATIENCE_SECONDS / 5)
        finally:
            self._waiting.remove(call)
        process.project = call.project
        self._tell_worker()
        try:
            for spare in self._idle()[: max(0, len(self._all) - self._most)]:
                await self.end(spare)
            if not (process.child and process.child.alive):
                process.child = await self._start(process.device, call.imports)
            if process.released:
                await process.child.end()
            yield process
        finally:
            process.project, process.idle_since = None, time.monotonic()
            self._worker.inferred_at = process.idle_since
            self._tell_worker()
            self._freed.set()

    async def end(self, process: Process) -> None:
        if process in self._all:
            self._all.remove(process)
            self._tell_worker()
            await _end_child(process)

    async def release(self, device_id: str, reserved_until: float) -> None:
        self._released_until[device_id] = max(reserved_until, self._released_until.get(device_id, 0))
        there = [each for each in self._all if each.device.id == device_id]
        for process in there:
            # At once, so that no call claims one that is about to end.
            self._all.remove(process)
            process.released = True
        self._tell_worker()
        await asyncio.gather(*map(_end_child, there))

    async def end_all(self) -> None:
        await asyncio.gather(*map(self.end, self._all))

    async def end_when_idle(self) -> None:
        while True:
            idle = self._idle()
            # One that falls idle during the sleep is due after it.
            left = self._idle_seconds - (time.monotonic() - idle[0].idle_since if idle else 0)
            await (asyncio.sleep(left) if left > 0 else self.end(idle[0]))

    def _claim(self, call: Call) -> Process | None:
        if 0 < call.reserved_at <= self._released_until.get(call.device.id, 0):
            if call.device_is_named:
                raise WrongState(f"Other work has just taken {call.device.name}. Try again later.")
            call.device = self.cpu
        running = [each.project for each in self._all if each.project is not None]
        # One process is always left for the other projects.
        if len(running) >= self._most or running.count(call.project) >= max(1, self._most - 1):
            return None
        ready = [each for each in self._waiting if not self._must_wait_for_gpu(each)]
        first_unserved = next((each.project for each in ready if each.project not in running), call.project)
        if call not in ready or first_unserved != call.project:
            return None
        is_taken, has_waited = (
            self._is_running_on(call.device.id),
            time.monotonic() - call.waiting_since > PATIENCE_SECONDS,
        )
        device = self.cpu if is_taken and has_waited else call.device
        if free := [each for each in self._idle() if each.device.id == device.id]:
            return free[-1]
        if is_taken and not has_waited:
            return None
        self._all.append(Process(device))
        return self._all[-1]

    def _must_wait_for_gpu(self, call: Call) -> bool:
        return call.device_is_named and call.device.kind != DEVICE_KIND_CPU and self._is_running_on(call.device.id)

    def _is_running_on(self, device_id: str) -> bool:
        return any(each.project is not None and each.device.id == device_id for each in self._all)

    def _idle(self) -> list[Process]:
        """The longest idle first."""
        return sorted((each for each in self._all if each.project is None), key=lambda each: each.idle_since)

    def _tell_worker(self) -> None:
        self._worker.inference_devices = {each.device.id for each in self._all}
        self._worker.inferring = len(self._idle()) < len(self._all)

    async def _start(self, device: Device, imports: Sequence[str]) -> Child:
        host = self._worker.machine.host
        child = await self._worker.launcher.start(
            "voxtune_common.runners.inference",
            self._worker.scratch,
            child_environment(os.environ, [device], host.cpus, 1),
            imports,
            lambda line: log.info("inference output", line=line),
        )
        log.info("inference process started", pid=child.pid, device=device.name)
        return child


async def _end_child(process: Process) -> None:
    if process.child:
        await process.child.end()
        log.info("model released", pid=process.child.pid)
