"""A trainer service's inference calls. The CPU takes over one that fails on a GPU, unless the GPU was named."""

import asyncio
import tempfile
import time
from collections.abc import AsyncIterator
from typing import NamedTuple

from voxtune.errors import DoesNotFit, VoxtuneError, WrongState, error_for
from voxtune.internal.v1.inference_pb2 import InferRequest, InferResponse, ReleaseDeviceRequest, ReleaseDeviceResponse
from voxtune.internal.v1.inference_pb2_grpc import InferenceServiceServicer, add_InferenceServiceServicer_to_server
from voxtune.v1.common_pb2 import ErrorReason
from voxtune.v1.hardware_pb2 import DEVICE_KIND_CPU
from voxtune_common.hardware.machine import MIB
from voxtune_common.serving.interceptor import Context
from voxtune_common.serving.server import Server
from voxtune_common.serving.sharing import turns_by_project
from voxtune_common.trainer import Trainer
from voxtune_common.worker import pipes
from voxtune_common.worker.imports import EVERY_CHILD, inference_imports
from voxtune_common.worker.inference_processes import Call, InferenceProcesses
from voxtune_common.worker.relay import Relay
from voxtune_common.worker.service import WorkerServer
from voxtune_common.worker.spool import Spool

CALLS_AT_ONCE = 32
SPOOLED_IN_MEMORY_BYTES = 2**18
# A model that did not fit on a GPU is tried there again after this long, or once that much more is free.
MISFIT_SECONDS, MISFIT_BYTES = 300, 256 * MIB


class GpuFailed(Exception):
    """`kind` is the caller's error, if the CPU may not take over. `cause` is a clause, and `detail` a sentence."""

    def __init__(self, kind: type[VoxtuneError], cause: str, detail: str = "") -> None:
        super().__init__(cause)
        self.kind, self.cause, self.detail = kind, cause, detail


class Misfit(NamedTuple):
    free_bytes: int
    until: float


class Inference(InferenceServiceServicer):
    def __init__(self, trainer: Trainer | None, processes: InferenceProcesses) -> None:
        """The cleaner has no trainer."""
        self._trainer, self._processes = trainer, processes
        self._turns = turns_by_project(CALLS_AT_ONCE)
        self._misfits: dict[tuple[str, str], Misfit] = {}

    async def Infer(self, request: InferRequest, context: Context) -> AsyncIterator[InferResponse]:
        paths = [each.file.path for each in request.source.files]
        if request.inspect and not (self._trainer and self._trainer.may_own(paths)):
            return
        async with self._turns[request.project]:
            with tempfile.SpooledTemporaryFile(SPOOLED_IN_MEMORY_BYTES) as file:
                spool = Spool(file)
                running = asyncio.create_task(self._run(request, Relay(spool)))
                try:
                    async for line in spool.lines(running):
                        yield pipes.decode(line, InferResponse)
                finally:
                    running.cancel()

    async def ReleaseDevice(self, request: ReleaseDeviceRequest, context: Context) -> ReleaseDeviceResponse:
        await self._processes.release(request.device_id, request.reserved_until)
        return ReleaseDeviceResponse()

    async def ReleaseIdleDevice(self, request: ReleaseDeviceRequest, context: Context) -> ReleaseDeviceResponse:
        if self._processes.is_using(request.device_id):
            return ReleaseDeviceResponse(in_use=True)
        return await self.ReleaseDevice(request, context)

    async def _run(self, request: InferRequest, relay: Relay) -> None:
        if not request.device_is_named and self._did_not_fit(request):
            self._move_to_cpu(request, relay, f"The model did not fit in the memory of {request.device.name}")
        try:
            await self._try(request, relay)
        except GpuFailed as failed:
            if request.device_is_named:
                what = f"{failed.cause}. {failed.detail}".strip()
                raise failed.kind(f"{what} Leave --device out to let the CPU take over.") from None
            self._move_to_cpu(request, relay, failed.cause, failed.detail)
            await self._try(request, relay)

    def _move_to_cpu(self, request: InferRequest, relay: Relay, cause: str, detail: str = "") -> None:
        request.device.CopyFrom(self._processes.cpu)
        request.resume_from = relay.start_again()
        relay.say(f"{cause}, so {'the rest' if request.resume_from else 'this'} runs on the CPU. {detail}".strip())

    async def _try(self, request: InferRequest, relay: Relay) -> None:
        imports = inference_imports(self._trainer, request) if self._trainer else list(EVERY_CHILD)
        call = Call(request.project, request.device, request.device_is_named, request.reserved_at, imports)
        async with self._processes.borrow(call) as process:
            child, is_sound = process.child, False
            assert child
            if process.device.id != request.device.id:
                self._move_to_cpu(request, relay, "Other work has the GPU")
            child.tell(pipes.encode(request))
            try:
                async for line in child.lines():
                    response = pipes.decode(line, InferResponse)
                    if response.HasField("failure"):
                        error = self._error(request, response)
                        is_sound = not isinstance(error, GpuFailed)
                        raise error
                    if is_sound := response.done:
                        return
                    relay.pass_on(response, line)
                ending = f"The model's process {await child.end()}."
                if process.released:
                    raise GpuFailed(WrongState, f"A job has taken {request.device.name}")
                if request.device.kind != DEVICE_KIND_CPU:
                    raise GpuFailed(VoxtuneError, f"The model failed on {request.device.name}", ending)
                raise VoxtuneError(f"{ending} It may have run out of memory. Try again.")
            finally:
                # A caller that went away leaves the child mid-answer, and CUDA's errors last as long as the process.
                if not is_sound:
                    await asyncio.shield(self._processes.end(process))

    def _error(self, request: InferRequest, response: InferResponse) -> Exception:
        reason, message, device = ErrorReason.Name(response.failure.reason), response.failure.message, request.device
        # The other reasons, such as bad input, would be the same on any device.
        if device.kind == DEVICE_KIND_CPU or reason not in (DoesNotFit.reason, VoxtuneError.reason):
            return error_for(reason, message)
        if reason == VoxtuneError.reason:
            return GpuFailed(VoxtuneError, f"The model failed on {device.name}", f"{message.rstrip('.')}.")
        if response.while_loading:
            self._misfits[_model_on_device(request)] = Misfit(device.free_bytes, time.monotonic() + MISFIT_SECONDS)
        return GpuFailed(DoesNotFit, f"{device.name} ran out of memory")

    def _did_not_fit(self, request: InferRequest) -> bool:
        """Without this, each of many recordings would wait for a new process to fail."""
        self._misfits = {key: each for key, each in self._misfits.items() if each.until > time.monotonic()}
        misfit = self._misfits.get(_model_on_device(request))
        return misfit is not None and request.device.free_bytes < misfit.free_bytes + MISFIT_BYTES


async def serve_with_inference(server: Server, worker: WorkerServer, trainer: Trainer | None) -> None:
    processes = InferenceProcesses(worker, server.config)
    name = "voxtune.internal.v1.InferenceService"
    server.add(Inference(trainer, processes), add_InferenceServiceServicer_to_server, name)
    await worker.serve(processes.end_when_idle())
    await processes.end_all()


def _model_on_device(request: InferRequest) -> tuple[str, str]:
    return request.source.model.id or request.source.base, request.device.id
