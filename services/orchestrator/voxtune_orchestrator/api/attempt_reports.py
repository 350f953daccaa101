"""Takes workers' reports in batches. A transaction for each would be most of a busy orchestrator's work."""

import asyncio
import contextlib

from voxtune.internal.v1.work_pb2 import Directive, ReportAttemptRequest
from voxtune_common.config import Config
from voxtune_orchestrator.state.attempts import take_report, take_reports
from voxtune_orchestrator.state.database import Database

GATHER_SECONDS = 0.1


class AttemptReports:
    def __init__(self, database: Database, config: Config) -> None:
        self._database, self._config = database, config
        self._pending: list[tuple[ReportAttemptRequest, asyncio.Future[Directive | None]]] = []
        self._arrived = asyncio.Event()

    async def take(self, report: ReportAttemptRequest) -> Directive:
        answer: asyncio.Future[Directive | None] = asyncio.get_running_loop().create_future()
        self._pending.append((report, answer))
        self._arrived.set()
        # One report's fault must not cost the others their lease, so a batch that failed is tried one by one.
        return await answer or await self._database.write(take_report, report, self._config)

    async def run(self) -> None:
        while await self._arrived.wait():
            self._arrived.clear()
            batch, self._pending = [each for each in self._pending if not each[1].done()], []
            directives: list[Directive | None] = [None] * len(batch)
            with contextlib.suppress(Exception):
                directives[:] = await self._database.write(take_reports, [each for each, _ in batch], self._config)
            for (_, answer), directive in zip(batch, directives, strict=True):
                if not answer.done():
                    answer.set_result(directive)
            await asyncio.sleep(GATHER_SECONDS)
