"""Sends an inference call to a worker, on a GPU that training may take back or else on the CPU."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence

from sqlalchemy.exc import IntegrityError

from voxtune.errors import InvalidInput, Unavailable
from voxtune.internal.v1.fleet_pb2 import WorkerReport
from voxtune.internal.v1.inference_pb2 import InferRequest, InferResponse
from voxtune.internal.v1.inference_pb2_grpc import InferenceServiceStub
from voxtune.internal.v1.stored_pb2 import ModelSource, StoredFile
from voxtune.v1.hardware_pb2 import DEVICE_KIND_CPU, Device
from voxtune.v1.models_pb2 import Model
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state.catalogue import DATASETS_SERVICE
from voxtune_orchestrator.state.devices import pool_claim, reserve_for_inference

POOL_WAIT_SECONDS = 900
POOL_CLAIM_SECONDS = 5


async def infer(backend: Backend, request: InferRequest) -> AsyncIterator[InferResponse | str]:
    """The worker's answers, after a notice if a worker must start or a GPU could not be had."""
    async for notice in _wake_pool(backend, request.source.trainer):
        yield notice
    reports = await backend.fleet.workers_needed(request.source.trainer)
    gpus = {
        (report.worker.id, device.id): (report, device)
        for report in reports
        for device in report.worker.devices
        if device.kind != DEVICE_KIND_CPU and not device.unusable
    }
    roomiest_first = sorted(gpus, key=lambda pair: -gpus[pair][1].free_bytes)
    chosen = await _reserve(backend, roomiest_first) if gpus else None
    report, device = gpus[chosen] if chosen else (reports[0], _cpu_of(reports[0]))
    if gpus and not chosen:
        yield "Every GPU is in use, so this runs on the CPU."
    request.device.CopyFrom(device)
    async with contextlib.aclosing(backend.fleet.stream(report, InferenceServiceStub, "Infer", request)) as answers:
        async for answer in answers:
            yield answer
    if chosen:
        await _reserve(backend, [chosen])


async def inspect(backend: Backend, files: Sequence[StoredFile], trainer: str) -> Model:
    """Ask the trainers in turn. One that recognises the files wins over one that only finds fault with them."""
    if not files:
        raise InvalidInput("No files were given. Name the model's files.")
    async for _ in _wake_pool(backend, trainer):
        pass
    reports = await (backend.fleet.workers_needed(trainer) if trainer else backend.fleet.workers())
    one_each = {report.worker.service: report for report in reports if report.worker.service != DATASETS_SERVICE}
    faults = []
    for name, report in sorted(one_each.items()):
        request = InferRequest(source=ModelSource(trainer=name, files=files), device=_cpu_of(report), inspect=True)
        try:
            answers = [each async for each in backend.fleet.stream(report, InferenceServiceStub, "Infer", request)]
        except InvalidInput as fault:
            faults.append(fault)
            continue
        if answers:
            answers[0].model.trainer = name
            return answers[0].model
    if faults:
        raise faults[0]
    what = f"{files[0].file.path} is" if len(files) == 1 else "These files are"
    raise InvalidInput(f"{what} not a model that {' or '.join(sorted(one_each)) or 'any running trainer'} can read.")


async def _wake_pool(backend: Backend, trainer: str) -> AsyncIterator[str]:
    """Wait for a worker if the trainer has none, but has a pool that could start one."""
    for waited in range(POOL_WAIT_SECONDS):
        inventory = await backend.fleet.inventory()
        pool = next((each.name for each in inventory.pools if each.service == trainer and each.most_workers), None)
        if pool is None or any(report.worker.service == trainer for report in inventory.reports):
            return
        if not waited:
            yield f"Waiting for a worker of the pool {pool} to start."
        with contextlib.suppress(IntegrityError):
            await backend.database.write(reserve_for_inference, [(pool, pool_claim(pool))], POOL_CLAIM_SECONDS)
        await asyncio.sleep(1)
    raise Unavailable(f"No worker of the pool {pool} started in {POOL_WAIT_SECONDS // 60} minutes. Check its scaler.")


async def _reserve(backend: Backend, choices: Sequence[tuple[str, str]]) -> tuple[str, str] | None:
    with contextlib.suppress(IntegrityError):
        return await backend.database.write(reserve_for_inference, choices, backend.config.inference_idle_seconds)
    return None


def _cpu_of(report: WorkerReport) -> Device:
    return next(device for device in report.worker.devices if device.kind == DEVICE_KIND_CPU)
