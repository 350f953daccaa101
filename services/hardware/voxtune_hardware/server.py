"""The hardware service: the inventory and the planner, over gRPC."""

import asyncio
import os
import time

from grpc.aio import ServicerContext as Context

from voxtune.internal.v1 import fleet_pb2, fleet_pb2_grpc
from voxtune.v1.hardware_pb2 import DiagnoseRequest, DiagnoseResponse
from voxtune.v1.models_pb2 import Base, ListBasesRequest, ListBasesResponse
from voxtune.v1.settings_pb2 import Plan
from voxtune_common.config import Config
from voxtune_common.hardware.host import probe_host
from voxtune_common.hardware.torch_build import installed_torch
from voxtune_common.serving.server import Server, run_service
from voxtune_hardware import doctor
from voxtune_hardware.fleet.inventory import Inventory, WorkerInfo
from voxtune_hardware.fleet.pools import declared_worker, pool_message
from voxtune_hardware.planning import planner
from voxtune_hardware.planning.registry import INSTALLED


class FleetServicer(fleet_pb2_grpc.FleetServiceServicer):
    def __init__(self, config: Config) -> None:
        self._config = config
        self._inventory = Inventory()
        self._declared = [declared_worker(pool) for pool in config.pools if pool.most_workers]

    async def ReportWorker(
        self, request: fleet_pb2.ReportWorkerRequest, context: Context
    ) -> fleet_pb2.ReportWorkerResponse:
        if request.leaving:
            self._inventory.remove(request.report.worker.id)
        else:
            self._inventory.record(request.report, time.monotonic())
        return fleet_pb2.ReportWorkerResponse()

    async def ListWorkers(
        self, request: fleet_pb2.ListWorkersRequest, context: Context
    ) -> fleet_pb2.ListWorkersResponse:
        reports = self._inventory.reports(time.monotonic())
        return fleet_pb2.ListWorkersResponse(reports=reports, pools=map(pool_message, self._config.pools))

    async def ListBases(self, request: ListBasesRequest, context: Context) -> ListBasesResponse:
        trainers = [INSTALLED.named(request.trainer)] if request.trainer else INSTALLED.all
        return ListBasesResponse(
            bases=[
                Base(
                    trainer=trainer.name,
                    name=base.name,
                    description=base.description,
                    license=base.license,
                    is_default=base.name == trainer.default_base,
                    use=trainer.use,
                    repository=base.repository,
                    is_default_transcriber=base.name == trainer.default_transcriber,
                )
                for trainer in trainers
                for base in trainer.bases
            ]
        )

    async def PlanWork(self, request: fleet_pb2.PlanWorkRequest, context: Context) -> Plan:
        workers = self._workers()
        if not request.HasField("gpu"):
            return planner.plan_for_fleet(request.demand, workers)
        variables = next(
            (each.variables for each in workers if each.service == request.demand.base.trainer), os.environ
        )
        return planner.plan_for_described(request.demand, request.gpu, probe_host(), variables, installed_torch())

    async def FindCandidates(
        self, request: fleet_pb2.FindCandidatesRequest, context: Context
    ) -> fleet_pb2.FindCandidatesResponse:
        return planner.find_candidates(request.stage, self._workers())

    async def FixStage(self, request: fleet_pb2.FixStageRequest, context: Context) -> Plan:
        return planner.fix_stage(request.stage, self._workers(), request.seats)

    async def BackOff(self, request: fleet_pb2.BackOffRequest, context: Context) -> Plan:
        return planner.back_off(request.stage)

    async def Replan(self, request: fleet_pb2.ReplanRequest, context: Context) -> Plan:
        return planner.replan(request)

    async def FindOwners(self, request: fleet_pb2.FindOwnersRequest, context: Context) -> fleet_pb2.FindOwnersResponse:
        return fleet_pb2.FindOwnersResponse(
            trainers=[each.name for each in INSTALLED.all if each.may_own(request.paths)]
        )

    async def Diagnose(self, request: DiagnoseRequest, context: Context) -> DiagnoseResponse:
        hub = await asyncio.to_thread(doctor.check_hub, os.environ, self._config.models_dir, self._config.installations)
        workers = [report.worker for report in self._inventory.reports(time.monotonic())]
        on_demand = {pool.service for pool in self._config.pools}
        expected = [name for name in INSTALLED.names() if name not in on_demand]
        return DiagnoseResponse(checks=[*doctor.check_fleet(workers, expected), hub])

    def _workers(self) -> list[WorkerInfo]:
        return [*self._inventory.workers(time.monotonic()), *self._declared]


async def _main(server: Server) -> None:
    service = fleet_pb2.DESCRIPTOR.services_by_name["FleetService"]
    server.add(FleetServicer(server.config), fleet_pb2_grpc.add_FleetServiceServicer_to_server, service.full_name)
    async with server.serving():
        await server.stopping.wait()


def serve(name: str) -> None:
    run_service(name, _main)
