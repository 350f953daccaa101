"""The quotas that are checked as a call comes in."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from voxtune.errors import OverQuota, Unavailable
from voxtune.v1.settings_pb2 import Plan
from voxtune_common.config import Config, ProjectLimits
from voxtune_common.hardware.machine import GIB, size_text
from voxtune_common.serving.access import current_project
from voxtune_common.storage.store import Store
from voxtune_orchestrator.state import quotas
from voxtune_orchestrator.state.database import Database

# Measuring lists a project's whole folder. So a figure is kept this long, and less where it would refuse a call.
MEASURE_SECONDS, REMEASURE_SECONDS = 60, 1


@dataclass
class Measured:
    size_bytes: int = 0
    time: float = -MEASURE_SECONDS
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    # Of the uploads that are arriving.
    promised_bytes: int = 0


class Quotas:
    def __init__(self, config: Config, database: Database, store: Store) -> None:
        self._config, self._database, self._store = config, database, store
        self._measured: dict[str, Measured] = defaultdict(Measured)

    @property
    def limits(self) -> ProjectLimits:
        return self._config.limits_of(current_project.get())

    def require_devices(self, plan: Plan, workers: int) -> None:
        """For work that could never start."""
        most, needed = (
            self.limits.max_devices,
            max(s.device_count if s.on_gpu else max(1, workers) for s in plan.stages),
        )
        if most is not None and needed > most:
            raise OverQuota(f"The project's quota max_devices is {most}, and this needs {needed}. Ask for fewer.")

    async def require_storage(self, more_bytes: int = 0) -> None:
        if (most := self.limits.max_stored_gib) is None:
            return
        measured = self._measured[project := current_project.get()]

        def is_over() -> bool:
            return measured.size_bytes + measured.promised_bytes + max(1, more_bytes) > most * GIB

        async with measured.lock:
            if time.monotonic() - measured.time > (REMEASURE_SECONDS if is_over() else MEASURE_SECONDS):
                measured.size_bytes, measured.time = await asyncio.to_thread(self._size_of, project), time.monotonic()
        if is_over():
            more = f", and this needs {size_text(more_bytes)} more" if more_bytes else ""
            raise OverQuota(
                f"The project's quota max_stored_gib is {most:g}. It stores {size_text(measured.size_bytes)}{more}. "
                "`voxtune storage` shows what can be freed."
            )

    @contextlib.asynccontextmanager
    async def storing(self, size_bytes: int) -> AsyncIterator[None]:
        await self.require_storage(size_bytes)
        measured = self._measured[current_project.get()]
        measured.promised_bytes += size_bytes
        try:
            yield
        finally:
            measured.promised_bytes -= size_bytes
            measured.size_bytes += size_bytes

    @contextlib.asynccontextmanager
    async def inference_call(self) -> AsyncIterator[None]:
        if (most := self.limits.max_inference_calls) is None:
            yield
            return
        call_id = await self._database.write(quotas.open_call, current_project.get(), most, self._config.lease_seconds)
        renewing = asyncio.create_task(self._renew(call_id))
        try:
            yield
        finally:
            renewing.cancel()
            await asyncio.shield(self._database.write(quotas.close_call, call_id))

    async def _renew(self, call_id: str) -> None:
        while True:
            await asyncio.sleep(self._config.lease_seconds / 3)
            with contextlib.suppress(Unavailable):
                await self._database.write(quotas.renew_call, call_id, self._config.lease_seconds)

    def _size_of(self, project: str) -> int:
        """An upload that a model has taken over shares its bytes with it."""
        entries = self._store.entries(f"projects/{project}")
        return sum(e.size_bytes for e in entries if not ("/uploads/" in e.key and self._store.is_linked(e.key)))
