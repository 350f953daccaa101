"""PullService. A pull has a process of its own, so it waits for no job or model, and holds up none."""

import asyncio
import os
import time
from collections.abc import AsyncIterator

import structlog

from voxtune.errors import VoxtuneError, error_for
from voxtune.internal.v1.pulls_pb2 import PullRequest, PullResponse
from voxtune.internal.v1.pulls_pb2_grpc import PullServiceServicer
from voxtune.v1.common_pb2 import ErrorReason
from voxtune_common.serving.interceptor import Context
from voxtune_common.serving.sharing import turns_by_project
from voxtune_common.worker import pipes
from voxtune_common.worker.imports import EVERY_CHILD
from voxtune_common.worker.launch import child_environment
from voxtune_common.worker.service import WorkerServer

PULLS_AT_ONCE = 2

log = structlog.get_logger()


class Pulls(PullServiceServicer):
    def __init__(self, worker: WorkerServer) -> None:
        self._worker, self._turns = worker, turns_by_project(PULLS_AT_ONCE)

    async def Pull(self, request: PullRequest, context: Context) -> AsyncIterator[PullResponse]:
        worker, host = self._worker, self._worker.machine.host
        async with self._turns[request.project]:
            child = await worker.launcher.start(
                "voxtune_common.runners.pull",
                worker.scratch,
                child_environment(os.environ, [], host.cpus, 1),
                EVERY_CHILD,
                lambda line: log.info("pull output", line=line),
            )
            try:
                child.tell(pipes.encode(request))
                async for line in child.lines():
                    # A pool's worker leaves when it has long had no call.
                    worker.inferred_at = time.monotonic()
                    response = pipes.decode(line, PullResponse)
                    if response.HasField("failure"):
                        raise error_for(ErrorReason.Name(response.failure.reason), response.failure.message)
                    yield response
            finally:
                ending = await asyncio.shield(child.end())
        if not child.ended_well:
            raise VoxtuneError(f"The pull's process {ending}. Pull again: what has arrived is kept.")
