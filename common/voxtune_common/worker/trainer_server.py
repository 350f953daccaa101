"""A trainer service: a worker whose attempts run the training loop, and which also runs models."""

import asyncio
import tempfile
from collections.abc import AsyncIterator

from voxtune.errors import VoxtuneError, error_for
from voxtune.internal.v1.inference_pb2 import InferRequest, InferResponse, ReleaseDeviceRequest, ReleaseDeviceResponse
from voxtune.internal.v1.inference_pb2_grpc import InferenceServiceServicer, add_InferenceServiceServicer_to_server
from voxtune.v1.common_pb2 import ErrorReason
from voxtune_common.serving.interceptor import Context
from voxtune_common.serving.server import Server, run_service
from voxtune_common.serving.sharing import turns_by_project
from voxtune_common.trainer import Trainer, load_trainer
from voxtune_common.worker import pipes
from voxtune_common.worker.inference_processes import InferenceProcesses
from voxtune_common.worker.service import WorkerServer
from voxtune_common.worker.spool import Spool

CALLS_AT_ONCE = 32
SPOOLED_IN_MEMORY_BYTES = 2**18


class Inference(InferenceServiceServicer):
    def __init__(self, trainer: Trainer, processes: InferenceProcesses) -> None:
        self._trainer, self._processes = trainer, processes
        self._turns = turns_by_project(CALLS_AT_ONCE)

    async def Infer(self, request: InferRequest, context: Context) -> AsyncIterator[InferResponse]:
        if request.inspect and not self._trainer.may_own([each.file.path for each in request.source.files]):
            return
        async with self._turns[request.project]:
            with tempfile.SpooledTemporaryFile(SPOOLED_IN_MEMORY_BYTES) as file:
                spool = Spool(file)
                running = asyncio.create_task(self._run(request, spool))
                try:
                    async for line in spool.lines(running):
                        yield pipes.decode(line, InferResponse)
                finally:
                    running.cancel()

    async def ReleaseDevice(self, request: ReleaseDeviceRequest, context: Context) -> ReleaseDeviceResponse:
        await self._processes.end_all(request.device_id)
        return ReleaseDeviceResponse()

    async def _run(self, request: InferRequest, spool: Spool) -> None:
        async with self._processes.borrow(request.project, request.device) as process:
            child, complete = process.child, False
            assert child
            if process.device.id != request.device.id:
                spool.write(pipes.encode(InferResponse(notice="Another call has the GPU, so this runs on the CPU.")))
                request.device.CopyFrom(process.device)
            child.tell(pipes.encode(request))
            try:
                async for line in child.lines():
                    response = pipes.decode(line, InferResponse)
                    complete = response.WhichOneof("what") in ("done", "failure")
                    if response.HasField("failure"):
                        raise error_for(ErrorReason.Name(response.failure.reason), response.failure.message)
                    if complete:
                        return
                    spool.write(line)
                raise VoxtuneError(
                    f"The model's process {await child.end()}. It may have run out of memory, or given way to a "
                    "training job. Try again."
                )
            finally:
                # A caller that went away leaves the child mid-answer.
                if not complete:
                    await asyncio.shield(self._processes.end(process))


def serve(name: str) -> None:
    async def main(server: Server) -> None:
        worker = WorkerServer(server, name, "voxtune_common.runners")
        processes = InferenceProcesses(worker, server.config)
        inference = Inference(load_trainer(name), processes)
        server.add(inference, add_InferenceServiceServicer_to_server, "voxtune.internal.v1.InferenceService")
        await worker.serve(processes.end_when_idle())
        await processes.end_all()

    run_service(name, main)
