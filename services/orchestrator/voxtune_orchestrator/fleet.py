"""The orchestrator's calls to the hardware service and the workers."""

from collections import Counter
from collections.abc import AsyncGenerator, Callable
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest
from grpc_health.v1.health_pb2_grpc import HealthStub

from voxtune.errors import Unavailable
from voxtune.internal.v1.fleet_pb2 import ListWorkersRequest, ListWorkersResponse, WorkerReport
from voxtune.internal.v1.fleet_pb2_grpc import FleetServiceStub
from voxtune.rpc import explained
from voxtune_common.config import Config
from voxtune_common.serving.peers import CALL_SECONDS, Peers

PING_SECONDS = 2


class Fleet:
    """Its calls raise Voxtune's own errors."""

    def __init__(self, config: Config) -> None:
        self._peers, self._hardware_address = Peers(config), config.hardware_address
        # By worker.
        self.open_streams: Counter[str] = Counter()

    async def hardware(self, method: str, request: object, seconds: float = CALL_SECONDS) -> Any:
        call = getattr(self._peers.stub(FleetServiceStub, self._hardware_address), method)
        try:
            # Waiting rides out a restart, which takes a second or two.
            return await call(request, metadata=self._peers.metadata(), timeout=seconds, wait_for_ready=True)
        except grpc.RpcError as error:
            raise explained(error, f"The hardware service at {self._hardware_address} is not answering.") from error

    async def inventory(self) -> ListWorkersResponse:
        listed: ListWorkersResponse = await self.hardware("ListWorkers", ListWorkersRequest())
        self._peers.keep_only({self._hardware_address, *(report.address for report in listed.reports)})
        return listed

    async def workers(self, service: str = "") -> list[WorkerReport]:
        return [report for report in (await self.inventory()).reports if service in ("", report.worker.service)]

    async def workers_needed(self, service: str) -> list[WorkerReport]:
        if reports := await self.workers(service):
            return reports
        raise Unavailable(f"No {service} worker is up. Install Voxtune with its [{service}] extra, or start one.")

    async def call(
        self,
        report: WorkerReport,
        stub: Callable[[Any], Any],
        method: str,
        request: object,
        seconds: float = CALL_SECONDS,
    ) -> Any:
        call = getattr(self._peers.stub(stub, report.address), method)
        try:
            return await call(request, metadata=self._peers.metadata(), timeout=seconds)
        except grpc.RpcError as error:
            raise explained(error, _silent(report)) from error

    async def ping(self, report: WorkerReport) -> None:
        await self.call(report, HealthStub, "Check", HealthCheckRequest(), PING_SECONDS)

    async def stream(
        self, report: WorkerReport, stub: Callable[[Any], Any], method: str, request: object
    ) -> AsyncGenerator[Any, None]:
        call = getattr(self._peers.stub(stub, report.address), method)(request, metadata=self._peers.metadata())
        self.open_streams += Counter([report.worker.id])
        try:
            async for response in call:
                yield response
        except grpc.RpcError as error:
            raise explained(error, _silent(report)) from error
        finally:
            self.open_streams -= Counter([report.worker.id])
            call.cancel()


def _silent(report: WorkerReport) -> str:
    return f"The {report.worker.service} worker is not answering. Try again in a moment."
