"""Has every worker of a trainer fetch a model's published weights, since any of them may get its job."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncGenerator, Sequence

from voxtune.errors import InvalidInput, VoxtuneError
from voxtune.internal.v1.fleet_pb2 import WorkerReport
from voxtune.internal.v1.pulls_pb2 import PullRequest
from voxtune.internal.v1.pulls_pb2_grpc import PullServiceStub
from voxtune.v1.common_pb2 import Progress
from voxtune.v1.models_pb2 import (
    MODEL_USE_CONVERT,
    MODEL_USE_SYNTHESIZE,
    ListBasesRequest,
    PulledFiles,
    PullModelRequest,
    PullModelResponse,
)
from voxtune_common.serving.access import current_project
from voxtune_orchestrator.api.inference import wake_pool
from voxtune_orchestrator.api.planning import model_named
from voxtune_orchestrator.backend import Backend

PROGRESS_SECONDS = 0.25


async def pull(backend: Backend, call: PullModelRequest) -> AsyncGenerator[PullModelResponse, None]:
    source = await model_named(backend, call.model)
    if call.check_only and call.update:
        raise InvalidInput("A check downloads nothing, so it cannot update. Ask for one or the other.")
    if (other := call.settings.WhichOneof("trainer")) not in (None, source.trainer):
        raise InvalidInput(f"The settings are for {other}, but the model is one of {source.trainer}.")
    async for notice in wake_pool(backend, source.trainer):
        yield PullModelResponse(notice=notice)
    reports = await backend.fleet.workers_needed(source.trainer)
    pulls = Pulls(backend, PullRequest(source=source, call=call, project=current_project.get()))
    # The workers are read apart from the caller, so that a slow caller cannot stall a download that a job waits for.
    running = asyncio.gather(*map(pulls.follow, reports))
    try:
        shown, told = None, 0
        while not running.done() or told < len(pulls.notices):
            await asyncio.wait([running], timeout=PROGRESS_SECONDS)
            for notice in list(pulls.notices)[told:]:
                told += 1
                yield PullModelResponse(notice=notice)
            if (slowest := pulls.slowest()) and slowest != shown:
                yield PullModelResponse(progress=(shown := slowest))
        files = [each for of_worker in running.result() for each in of_worker]
    finally:
        running.cancel()
    if pulls.failures:
        raise _failure(pulls.failures, len(reports))
    if advice := await _about_transcriber(backend, source.trainer, call.settings.common.transcriber):
        yield PullModelResponse(notice=advice)
    # A message with nothing in it would be taken for a heartbeat.
    yield PullModelResponse(progress=Progress(activity="finishing"), files=files)


async def _about_transcriber(backend: Backend, trainer: str, chosen: str) -> str:
    """It is large, and whether a job needs it depends on the recordings."""
    bases = (await backend.fleet.hardware("ListBases", ListBasesRequest())).bases
    name = chosen or next((base.name for base in bases if base.is_default_transcriber), "")
    is_voice = any(base.trainer == trainer and base.use in (MODEL_USE_SYNTHESIZE, MODEL_USE_CONVERT) for base in bases)
    return f"To write missing transcripts or score speech offline, pull {name} too." if name and is_voice else ""


class Pulls:
    def __init__(self, backend: Backend, request: PullRequest) -> None:
        self._backend, self._request = backend, request
        self._progress: dict[str, Progress] = {}
        # Each once, in order.
        self.notices: dict[str, None] = {}
        self.failures: list[tuple[str, VoxtuneError]] = []

    async def follow(self, report: WorkerReport) -> list[PulledFiles]:
        """One worker's failure does not stop the others."""
        worker, files = report.worker, []
        answers = self._backend.fleet.stream(report, PullServiceStub, "Pull", self._request)
        try:
            async with contextlib.aclosing(answers):
                async for answer in answers:
                    match answer.WhichOneof("what"):
                        case "progress":
                            self._progress[worker.id] = answer.progress
                        case "notice":
                            self.notices[answer.notice] = None
                        case "files":
                            answer.files.host = worker.host.name
                            files.append(answer.files)
        except VoxtuneError as error:
            self.failures.append((worker.host.name, error))
        self._progress.pop(worker.id, None)
        return files

    def slowest(self) -> Progress | None:
        return max(self._progress.values(), key=lambda each: each.total - each.done, default=None)


def _failure(failures: Sequence[tuple[str, VoxtuneError]], worker_count: int) -> VoxtuneError:
    if worker_count == 1:
        return failures[0][1]
    hosts = defaultdict(list)
    for host, error in failures:
        hosts[str(error)].append(host)
    lines = [f"  On {', '.join(sorted(names))}: {message}" for message, names in hosts.items()]
    return type(failures[0][1])("\n".join([f"{len(failures)} of {worker_count} workers failed.", *lines]))
