"""HardwareService: the hardware service's answers, with what only the database knows."""

from collections.abc import Sequence

from voxtune.internal.v1.fleet_pb2 import WorkerReport
from voxtune.v1 import hardware_pb2 as pb
from voxtune.v1.hardware_pb2_grpc import HardwareServiceServicer
from voxtune.v1.jobs_pb2 import JobSpec, TrainingSet
from voxtune.v1.settings_pb2 import Plan
from voxtune_common.serving.access import current_project
from voxtune_common.serving.interceptor import Context
from voxtune_orchestrator.api.planning import plan_work
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state.devices import Holder, holders

DIAGNOSE_SECONDS = 60


class Hardware(HardwareServiceServicer):
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    async def ListDevices(self, request: pb.ListDevicesRequest, context: Context) -> pb.ListDevicesResponse:
        reports = await self._backend.fleet.workers()
        workers = [report.worker for report in reports]
        held = await self._backend.database.read(holders)
        devices = {}
        # A worker with torch knows more about a card, so it has the last word.
        for worker in sorted(workers, key=lambda each: bool(each.torch_version)):
            for device in worker.devices:
                device.holder = _named(held.get(device.id), device.id, reports)
                devices[device.id] = device
        return pb.ListDevicesResponse(devices=devices.values(), workers=workers)

    async def RecommendSettings(self, request: pb.RecommendSettingsRequest, context: Context) -> Plan:
        spec = JobSpec(
            trainer=request.trainer,
            base=request.base,
            training_sets=[TrainingSet(dataset_id=each) for each in request.dataset_ids],
            settings=request.settings,
            placement=request.placement,
        )
        return (await plan_work(self._backend, spec, gpu=request.gpu if request.HasField("gpu") else None))[0]

    async def Diagnose(self, request: pb.DiagnoseRequest, context: Context) -> pb.DiagnoseResponse:
        return await self._backend.fleet.hardware("Diagnose", request, DIAGNOSE_SECONDS)


def _named(holder: Holder | None, device_id: str, reports: Sequence[WorkerReport]) -> str:
    if holder is None:
        return ""
    if holder.task_id is None:
        return "inference" if any(holder.has_model_on(device_id, report) for report in reports) else ""
    return holder.task_id if holder.project == current_project.get() else "another project"
