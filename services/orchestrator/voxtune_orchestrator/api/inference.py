"""Sends an inference call to a worker, on a GPU that training may take back or else on the CPU."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator, AsyncIterator, Sequence

from google.protobuf.timestamp_pb2 import Timestamp
from sqlalchemy.exc import IntegrityError

from voxtune.errors import InvalidInput, Unavailable
from voxtune.internal.v1.fleet_pb2 import FindOwnersRequest, WorkerReport
from voxtune.internal.v1.inference_pb2 import InferRequest, InferResponse
from voxtune.internal.v1.inference_pb2_grpc import InferenceServiceStub
from voxtune.internal.v1.stored_pb2 import ModelSource, StoredFile
from voxtune.v1.models_pb2 import Model
from voxtune_common.serving.access import current_project
from voxtune_orchestrator.api.inference_placement import cpu_of, least_busy_first, place_for
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state.catalogue import DATASETS_SERVICE
from voxtune_orchestrator.state.devices import pool_claim, reserve_for_inference
from voxtune_orchestrator.state.uploads import release_uploads

POOL_WAIT_SECONDS = 900


async def infer(
    backend: Backend, request: InferRequest, cpu_only: bool = False
) -> AsyncGenerator[InferResponse | str, None]:
    """The worker's answers, and notices, such as that a worker must start or a GPU could not be had."""
    async with backend.quotas.inference_call(), contextlib.aclosing(_infer(backend, request, cpu_only)) as answers:
        async for answer in answers:
            yield answer
    recording = request.transcribe.audio_sha256 or request.convert.audio_sha256
    if recording and backend.quotas.limits.max_stored_gib is not None:
        # A week of an application's recordings would fill the quota.
        await backend.write(release_uploads, [recording], Timestamp())


async def _infer(backend: Backend, request: InferRequest, cpu_only: bool) -> AsyncGenerator[InferResponse | str, None]:
    async for notice in wake_pool(backend, request.source.trainer):
        yield notice
    pin = (
        "cpu"
        if cpu_only
        else (request.synthesize.device or request.convert.device or request.transcribe.device).strip()
    )
    async with place_for(backend, request.source, pin) as place:
        if place.notice:
            yield place.notice
        request.device.CopyFrom(place.device)
        request.project, request.device_is_named = current_project.get(), bool(pin)
        request.reserved_at = place.reserved_at
        answers = backend.fleet.stream(place.report, InferenceServiceStub, "Infer", request)
        async with contextlib.aclosing(answers):
            async for answer in answers:
                yield answer.notice or answer


async def inspect(backend: Backend, files: Sequence[StoredFile], trainer: str) -> Model:
    """Ask the trainers in turn. One that recognises the files wins over one that only finds fault with them."""
    if not files:
        raise InvalidInput("No files were given. Name the model's files.")
    paths = FindOwnersRequest(paths=[each.file.path for each in files])
    owners = [trainer] if trainer else (await backend.fleet.hardware("FindOwners", paths)).trainers
    running = {report.worker.service for report in await backend.fleet.workers()} - {DATASETS_SERVICE}
    faults = []
    # A pool is woken only if no running trainer knows the files.
    for name in sorted(owners, key=lambda each: each not in running):
        async for _ in wake_pool(backend, name):
            pass
        if reports := await (backend.fleet.workers_needed(name) if trainer else backend.fleet.workers(name)):
            try:
                if model := await _inspect_on(backend, reports, ModelSource(trainer=name, files=files)):
                    return model
            except InvalidInput as fault:
                faults.append(fault)
    if faults:
        raise faults[0]
    what = f"{files[0].file.path} is" if len(files) == 1 else "These files are"
    readers = trainer or " or ".join(sorted(running)) or "any running trainer"
    raise InvalidInput(f"{what} not a model that {readers} can read.")


async def on_cpu(backend: Backend, request: InferRequest) -> list[InferResponse]:
    """For a call that only reads and writes weights."""
    async for _ in wake_pool(backend, request.source.trainer):
        pass
    return await _on_cpu(backend, await backend.fleet.workers_needed(request.source.trainer), request)


async def _on_cpu(backend: Backend, reports: Sequence[WorkerReport], request: InferRequest) -> list[InferResponse]:
    report = least_busy_first(backend, reports, request.source)[0]
    request.MergeFrom(InferRequest(device=cpu_of(report), project=current_project.get()))
    return [each async for each in backend.fleet.stream(report, InferenceServiceStub, "Infer", request)]


async def _inspect_on(backend: Backend, reports: Sequence[WorkerReport], source: ModelSource) -> Model | None:
    answers = await _on_cpu(backend, reports, InferRequest(source=source, inspect=True))
    for model in (answer.model for answer in answers if answer.HasField("model")):
        model.trainer = source.trainer
        return model
    return None


async def wake_pool(backend: Backend, trainer: str) -> AsyncIterator[str]:
    """Wait for a worker if the trainer has none, but has a pool that could start one."""
    for waited in range(POOL_WAIT_SECONDS):
        inventory = await backend.fleet.inventory()
        pool = next((each.name for each in inventory.pools if each.service == trainer and each.most_workers), None)
        if pool is None or any(report.worker.service == trainer for report in inventory.reports):
            return
        if not waited:
            yield f"Waiting for a worker of the pool {pool} to start."
        with contextlib.suppress(IntegrityError):
            await backend.database.write(reserve_for_inference, pool, pool_claim(pool), None)
        await asyncio.sleep(1)
    raise Unavailable(f"No worker of the pool {pool} started in {POOL_WAIT_SECONDS // 60} minutes. Check its scaler.")
