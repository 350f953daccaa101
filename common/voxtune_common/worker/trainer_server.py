"""A trainer service: a worker whose attempts run the training loop, and which also runs models."""

import asyncio
import os
import time
from collections.abc import AsyncIterator

import structlog

from voxtune.errors import VoxtuneError, error_for
from voxtune.internal.v1.inference_pb2 import InferRequest, InferResponse, ReleaseDeviceRequest, ReleaseDeviceResponse
from voxtune.internal.v1.inference_pb2_grpc import InferenceServiceServicer, add_InferenceServiceServicer_to_server
from voxtune.v1.common_pb2 import ErrorReason
from voxtune.v1.hardware_pb2 import Device
from voxtune_common.serving.interceptor import Context
from voxtune_common.serving.server import Server, run_service
from voxtune_common.trainer import Trainer, load_trainer
from voxtune_common.worker import pipes
from voxtune_common.worker.child import Child
from voxtune_common.worker.launch import child_command, child_environment
from voxtune_common.worker.service import WorkerServer

log = structlog.get_logger()


class Inference(InferenceServiceServicer):
    """Keeps one inference process, which holds its model until it has been idle for a while."""

    def __init__(self, trainer: Trainer, worker: WorkerServer, idle_seconds: float) -> None:
        self._trainer, self._worker, self._idle_seconds = trainer, worker, idle_seconds
        self._turn = asyncio.Lock()
        self._child: Child | None = None

    async def Infer(self, request: InferRequest, context: Context) -> AsyncIterator[InferResponse]:
        if request.inspect and not self._trainer.may_own([each.file.path for each in request.source.files]):
            return
        async with self._turn:
            child = await self._child_on(request.device)
            child.tell(pipes.encode(request))
            complete, self._worker.inferring = False, True
            try:
                async for line in child.lines():
                    response = pipes.decode(line, InferResponse)
                    complete = response.WhichOneof("what") in ("done", "failure")
                    if response.HasField("failure"):
                        raise error_for(ErrorReason.Name(response.failure.reason), response.failure.message)
                    if complete:
                        return
                    yield response
                raise VoxtuneError(
                    f"The model's process {await child.end()}. It may have run out of memory, or given way to a "
                    "training job. Try again."
                )
            finally:
                self._worker.inferring, self._worker.inferred_at = False, time.monotonic()
                # A caller that went away leaves the child mid-answer.
                if not complete:
                    await asyncio.shield(self.release())

    async def ReleaseDevice(self, request: ReleaseDeviceRequest, context: Context) -> ReleaseDeviceResponse:
        if request.device_id in self._worker.inference_devices:
            await self.release()
        return ReleaseDeviceResponse()

    async def release(self) -> None:
        child, self._child = self._child, None
        if child:
            self._worker.inference_devices = set()
            await child.end()
            log.info("model released", pid=child.pid)

    async def release_when_idle(self) -> None:
        while True:
            await asyncio.sleep(min(1.0, self._idle_seconds))
            if not self._turn.locked() and time.monotonic() - self._worker.inferred_at > self._idle_seconds:
                await self.release()

    async def _child_on(self, device: Device) -> Child:
        if self._child and self._child.alive and device.id in self._worker.inference_devices:
            return self._child
        await self.release()
        host = self._worker.machine.host
        self._child = await Child.start(
            child_command("voxtune_common.runners.inference", self._worker.scratch, 1, host.system),
            child_environment(os.environ, [device], host.cpus, 1),
            lambda line: log.info("inference output", line=line),
        )
        self._worker.inference_devices = {device.id}
        log.info("inference process started", pid=self._child.pid, device=device.name)
        return self._child


def serve(name: str) -> None:
    async def main(server: Server) -> None:
        worker = WorkerServer(server, name, "voxtune_common.runners")
        inference = Inference(load_trainer(name), worker, server.config.inference_idle_seconds)
        server.add(inference, add_InferenceServiceServicer_to_server, "voxtune.internal.v1.InferenceService")
        await worker.serve(inference.release_when_idle())
        await inference.release()

    run_service(name, main)
