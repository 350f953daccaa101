"""Takes a GPU from the models that inference keeps loaded. Only their workers know whether they are in use."""

import contextlib
from collections.abc import Iterable

from voxtune.errors import NotOffered, Unavailable
from voxtune.internal.v1.fleet_pb2 import WorkerReport
from voxtune.internal.v1.inference_pb2 import ReleaseDeviceRequest
from voxtune.internal.v1.inference_pb2_grpc import InferenceServiceStub
from voxtune_orchestrator.fleet import Fleet
from voxtune_orchestrator.state.devices import Holder


def tenants(device_id: str, holder: Holder | None, reports: Iterable[WorkerReport]) -> list[WorkerReport]:
    """The live workers that may have a model on a GPU. One that was out of reach when it lost the GPU still does."""
    holder_id = holder.worker_id if holder else None
    return [each for each in reports if each.worker.id == holder_id or device_id in each.busy_device_ids]


async def evict(fleet: Fleet, workers: Iterable[WorkerReport], request: ReleaseDeviceRequest) -> None:
    for report in workers:
        with contextlib.suppress(Unavailable):
            await fleet.call(report, InferenceServiceStub, "ReleaseDevice", request)


async def evict_if_idle(fleet: Fleet, workers: Iterable[WorkerReport], request: ReleaseDeviceRequest) -> bool:
    """Whether the GPU is now free. A worker that does not answer holds nothing."""
    for report in workers:
        try:
            if (await fleet.call(report, InferenceServiceStub, "ReleaseIdleDevice", request)).in_use:
                return False
        except Unavailable:
            continue
        except NotOffered:
            # A worker of release 0.1.0 cannot tell, and keeps the GPU for as long as it has a process there.
            if request.device_id in report.busy_device_ids:
                return False
    return True
