"""A worker's inference processes. Each runs one call at a time, and keeps its model until it has long been idle."""

import asyncio
import contextlib
import os
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

import structlog

from voxtune.v1.hardware_pb2 import DEVICE_KIND_CPU, Device
from voxtune_common.config import Config
from voxtune_common.worker.child import Child
from voxtune_common.worker.launch import child_command, child_environment
from voxtune_common.worker.service import WorkerServer

# A new process takes about this long to start, so a call first waits for one that may soon be free.
PATIENCE_SECONDS = 5

log = structlog.get_logger()


@dataclass(eq=False)
class Process:
    device: Device
    child: Child | None = None
    # Whose call it is running.
    project: str | None = None
    idle_since: float = field(default_factory=time.monotonic)


class InferenceProcesses:
    def __init__(self, worker: WorkerServer, config: Config) -> None:
        self._worker, self._most, self._idle_seconds = worker, config.inference_processes, config.inference_idle_seconds
        self._all: list[Process] = []
        self._waiting: list[str] = []
        self._freed = asyncio.Event()

    @contextlib.asynccontextmanager
    async def borrow(self, project: str, device: Device) -> AsyncIterator[Process]:
        """It is on the CPU if another call keeps the GPU's one process."""
        waiting_since = time.monotonic()
        self._waiting.append(project)
        try:
            while not (process := self._claim(project, device, time.monotonic() - waiting_since > PATIENCE_SECONDS)):
                self._freed.clear()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._freed.wait(), PATIENCE_SECONDS / 5)
        finally:
            self._waiting.remove(project)
        process.project = project
        self._tell_worker()
        try:
            for spare in self._idle()[: max(0, len(self._all) - self._most)]:
                await self.end(spare)
            if not (process.child and process.child.alive):
                process.child = await self._start(process.device)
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
            if process.child:
                await process.child.end()
                log.info("model released", pid=process.child.pid)

    async def end_all(self, device_id: str | None = None) -> None:
        await asyncio.gather(*(self.end(each) for each in self._all if device_id in (None, each.device.id)))

    async def end_when_idle(self) -> None:
        while True:
            await asyncio.sleep(min(1.0, self._idle_seconds))
            if (idle := self._idle()) and time.monotonic() - idle[0].idle_since > self._idle_seconds:
                await self.end(idle[0])

    def _claim(self, project: str, device: Device, has_waited: bool) -> Process | None:
        running = [each for each in self._all if each.project is not None]
        # One process is always left for the other projects.
        if len(running) >= self._most or sum(each.project == project for each in running) >= max(1, self._most - 1):
            return None
        served = {each.project for each in running}
        if next((each for each in self._waiting if each not in served), project) != project:
            return None
        is_taken = any(each.device.id == device.id for each in running)
        if is_taken and has_waited:
            device = next(each for each in self._worker.devices if each.kind == DEVICE_KIND_CPU)
        if free := [each for each in self._idle() if each.device.id == device.id]:
            return free[-1]
        if is_taken and not has_waited:
            return None
        self._all.append(Process(device))
        return self._all[-1]

    def _idle(self) -> list[Process]:
        """The longest idle first."""
        return sorted((each for each in self._all if each.project is None), key=lambda each: each.idle_since)

    def _tell_worker(self) -> None:
        self._worker.inference_devices = {each.device.id for each in self._all}
        self._worker.inferring = len(self._idle()) < len(self._all)

    async def _start(self, device: Device) -> Child:
        host = self._worker.machine.host
        child = await Child.start(
            child_command("voxtune_common.runners.inference", self._worker.scratch, 1, host.system),
            child_environment(os.environ, [device], host.cpus, 1),
            lambda line: log.info("inference output", line=line),
        )
        log.info("inference process started", pid=child.pid, device=device.name)
        return child
