"""Where in the fleet a stage could run: by trainer, kernels, precision and memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from voxtune.errors import DoesNotFit, InvalidInput
from voxtune.internal.v1.fleet_pb2 import Candidate
from voxtune.v1.settings_pb2 import PARALLELISM_DDP, PARALLELISM_FSDP, Placement, StagePlan
from voxtune_common.hardware.machine import Device, DeviceKind
from voxtune_common.hardware.pins import no_gpu, pin_entries, pinned_devices, usable_devices, why_no_gpu
from voxtune_common.hardware.preference import names_devices
from voxtune_hardware.fleet.inventory import WorkerInfo
from voxtune_hardware.planning.fit_stage import Fitted, TooSmall, plan_stage
from voxtune_hardware.planning.pipeline import Stage
from voxtune_hardware.planning.rules import weakest
from voxtune_hardware.planning.target import Target


@dataclass(frozen=True)
class Option:
    candidate: Candidate
    fitted: Fitted
    """For the best of the candidate's devices."""


def find_options(
    stage: Stage,
    workers: Sequence[WorkerInfo],
    fixed: StagePlan | None = None,
    *,
    gpu_only: bool = False,
    steady: bool = False,
) -> list[Option]:
    """Never empty: it raises DoesNotFit, with the nearest miss, instead. `workers` are those of the stage's trainer."""
    options: list[Option] = []
    refusals: list[DoesNotFit] = []
    workers = [worker.steadied() if steady else worker for worker in _worth_trying(stage, workers)]
    try:
        allowed = _allowed_devices(stage, workers, gpu_only)
    except DoesNotFit:
        if not stage.kind.transcribes:
            raise
        # The pin is for training. In a cluster the recogniser's workers have other devices.
        allowed = _allowed_devices(replace(stage, placement=Placement()), workers, gpu_only)
    for worker, devices in allowed:
        for count in _counts(stage, devices):
            found = len(options)
            groups = list(_groups(devices, count))
            if not groups:
                there = ", ".join(device.name for device in devices)
                refusals.append(DoesNotFit(f"The job needs {count} GPUs on one worker, which has only: {there}."))
            for group in groups:
                try:
                    options.append(_option(stage, worker, group, count, fixed))
                except DoesNotFit as refusal:
                    refusals.append(refusal)
            if len(options) > found:
                break
    if not options:
        too_small = [refusal for refusal in refusals if isinstance(refusal, TooSmall)]
        raise min(too_small, key=lambda refusal: refusal.missing_bytes) if too_small else refusals[0]
    return options


def target_for(stage: Stage, worker: WorkerInfo, devices: Sequence[Device]) -> Target:
    """`devices` are those of one worker. A job on several workers has as many on each."""
    device, host, count, why = weakest(devices), worker.machine.host, len(devices), ""
    if device.kind is DeviceKind.CPU:
        count = least_count(stage)
        why = "" if stage.placement.device else f"no GPU can be used, as {why_no_gpu([worker.machine])}"
    if worker.declared_pool:
        why = f"as the pool {worker.declared_pool} declares; the job waits for a worker, and is then planned again"
    if (gang := gang_size(stage)) > 1:
        # The processes share out what all the machines have.
        shared = host.shared_memory_bytes and host.shared_memory_bytes * gang
        host = replace(host, cpus=host.cpus * gang, shared_memory_bytes=shared)
        if device.kind is DeviceKind.CPU:
            device = replace(device, total_bytes=device.total_bytes * gang, free_bytes=device.free_bytes * gang)
    torch_version = worker.machine.torch_version
    return Target(
        host, device, count * gang, worker.variables, why, measured=worker.measured, torch_version=torch_version
    )


def gang_size(stage: Stage) -> int:
    return stage.placement.worker_count or 1


def _worth_trying(stage: Stage, workers: Sequence[WorkerInfo]) -> list[WorkerInfo]:
    """One of each kind, unless the job names devices."""
    if not names_devices(stage.placement):
        return list({worker.kind or worker.id: worker for worker in workers}.values())
    if gang_size(stage) > 1:
        raise InvalidInput("A job on several workers cannot name its devices. Use --device cuda, or leave it out.")
    return [replace(worker, kind="") for worker in workers if not worker.declared_pool]


def _allowed_devices(
    stage: Stage, workers: Sequence[WorkerInfo], gpu_only: bool
) -> list[tuple[WorkerInfo, list[Device]]]:
    pin, machines = stage.placement.device.strip(), [worker.machine for worker in workers]
    if pin:
        allowed = pinned_devices(pin, stage.trainer.name, machines)
        one_worker = next(filter(None, allowed))
        named_gpus = names_devices(stage.placement) and one_worker[0].kind is not DeviceKind.CPU
        if named_gpus and least_count(stage) > len(one_worker):
            raise InvalidInput(
                f"The job asks for {least_count(stage)} devices, but {pin!r} names fewer. Use --device cuda."
            )
    # While the trainer has a GPU anywhere, the CPU is no way out of a queue or of a shortage of memory.
    elif not any(allowed := usable_devices(machines, DeviceKind.CUDA, DeviceKind.MPS)):
        if gpu_only or least_count(stage) > 1:
            raise no_gpu(stage.trainer.name, machines)
        allowed = usable_devices(machines, DeviceKind.CPU)
    return [(worker, devices) for worker, devices in zip(workers, allowed, strict=True) if devices]


def least_count(stage: Stage) -> int:
    """Of devices on each worker."""
    several = stage.trains and stage.settings.common.parallelism in (PARALLELISM_DDP, PARALLELISM_FSDP)
    least = 2 if several and gang_size(stage) == 1 else 1
    return stage.placement.device_count or max(least, len(pin_entries(stage.placement.device)))


def _counts(stage: Stage, devices: Sequence[Device]) -> range:
    """The numbers of devices to try, fewest first."""
    if devices[0].kind is DeviceKind.CPU:
        return range(1, 2)
    least = least_count(stage)
    return range(least, (stage.placement.device_count or max(least, len(devices))) + 1)


def _groups(devices: Sequence[Device], count: int) -> Iterator[list[Device]]:
    """Like cards. Where there are too few of a model, larger cards make up the number."""
    for name, total in dict.fromkeys((device.name, device.total_bytes) for device in devices):
        alike = [device for device in devices if (device.name, device.total_bytes) == (name, total)]
        if len(alike) >= count:
            yield alike
        elif len(mixed := [each for each in devices if each.total_bytes >= total and not each.mig_slice]) >= count:
            yield mixed


def _option(stage: Stage, worker: WorkerInfo, group: Sequence[Device], count: int, fixed: StagePlan | None) -> Option:
    group = sorted(group, key=lambda device: -device.free_bytes)
    # The router may take any of the group, so what is planned must suit them all.
    stand_in = replace(weakest(group), free_bytes=min(device.free_bytes for device in group[:count]))
    fitted = plan_stage(stage, target_for(stage, worker, [stand_in] * count), fixed)
    ready = [each for each in group if each.kind is not DeviceKind.CUDA or each.free_bytes >= fitted.least_free_bytes]
    candidate = Candidate(
        worker_id=worker.id,
        device_ids=[device.id for device in group],
        ready_device_ids=[device.id for device in ready],
        device_count=count,
        device_name=stand_in.name,
        total_bytes=stand_in.total_bytes,
        squeezed=fitted.squeezed,
        passes=fitted.passes,
        least_free_bytes=fitted.least_free_bytes,
        worker_kind=worker.kind,
        device_places=map(worker.machine.devices.index, group),
        ready_places=map(worker.machine.devices.index, ready),
        pool=worker.declared_pool,
    )
    return Option(candidate, fitted)
