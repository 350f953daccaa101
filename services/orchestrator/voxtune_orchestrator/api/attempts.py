"""AttemptService, which the other services call."""

import asyncio
import time

import structlog
from sqlalchemy import Connection, select

from voxtune.errors import Damaged, VoxtuneError
from voxtune.internal.v1 import work_pb2 as pb
from voxtune.internal.v1.work_pb2_grpc import AttemptServiceServicer
from voxtune_common.serving.interceptor import Context
from voxtune_common.serving.server import Server
from voxtune_orchestrator.api.attempt_reports import AttemptReports
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state.tables import outbox, tasks
from voxtune_orchestrator.state.tasks import UNFINISHED

log = structlog.get_logger()


class Attempts(AttemptServiceServicer):
    def __init__(self, backend: Backend, server: Server) -> None:
        self._backend, self._server = backend, server
        self.reports = AttemptReports(backend.database, backend.config)

    async def ReportAttempt(self, request: pb.ReportAttemptRequest, context: Context) -> pb.ReportAttemptResponse:
        directive = await self.reports.take(request)
        if request.updates and (how := request.updates[-1].outcome.WhichOneof("how")):
            log.info("attempt ended", job_id=request.job_id, attempt=request.attempt, outcome=how)
            self._backend.reconciler.wake()
        return pb.ReportAttemptResponse(directive=directive)

    async def StopIfIdle(self, request: pb.StopIfIdleRequest, context: Context) -> pb.StopIfIdleResponse:
        if self._backend.config.exit_when_idle_seconds and await self._idle():
            self._server.stopping.set()
        return pb.StopIfIdleResponse(stopping=self._server.stopping.is_set())

    async def stop_when_idle(self) -> None:
        idle_since = time.monotonic()
        while seconds := self._backend.config.exit_when_idle_seconds:
            await asyncio.sleep(min(1.0, seconds))
            if not await self._idle():
                idle_since = time.monotonic()
            elif time.monotonic() - max(idle_since, self._server.callers.last_seen) > seconds:
                self._server.stopping.set()

    async def _idle(self) -> bool:
        try:
            busy = await self._backend.database.read(_any_unfinished, list(self._backend.config.webhooks))
        except VoxtuneError as error:
            # A damaged database can be replaced only once the stack has let go of it.
            busy = not isinstance(error, Damaged)
        return not busy and not self._server.callers.present


def _any_unfinished(connection: Connection, targets: list[str]) -> bool:
    """A webhook that has failed a few times waits for the next start."""
    unsent = select(outbox.c.number).where(outbox.c.tries < 3, outbox.c.target.in_(targets))
    work = select(tasks.c.id).where(tasks.c.state.in_(UNFINISHED)), unsent
    return any(connection.scalar(each.limit(1)) is not None for each in work)
