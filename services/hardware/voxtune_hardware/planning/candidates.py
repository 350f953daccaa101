"""Where in the fleet a stage could run: by trainer, kernels, precision and memory."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from voxtune.errors import DoesNotFit, InvalidInput
from voxtune.internal.v1.fleet_pb2 import Candidate
from voxtune.v1.settings_pb2 import PARALLELISM_DDP, PARALLELISM_FSDP, Placement, StagePlan
from voxtune_common.hardware.machine import Device, DeviceKind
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
        why = "" if stage.placement.device else f"no GPU can be used, as {_why_no_gpu([worker])}"
    if worker.declared_pool:
        why = f"as the pool {worker.declared_pool} declares; the job waits for a worker, and is then planned again"
    if (gang := gang_size(stage)) > 1:
        # The processes share out what all the machines have.
        shared = host.shared_memory_bytes and host.shared_memory_bytes * gang
        host = replace(host, cpus=host.cpus * gang, shared_memory_bytes=shared)
        if device.kind is DeviceKind.CPU:
            device = replace(device, total_bytes=device.total_bytes * gang, free_bytes=device.free_bytes * gang)
    return Target(host, device, count * gang, worker.variables, why)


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
    pin = stage.placement.device.strip()

    def matching(*kinds: DeviceKind) -> list[tuple[WorkerInfo, list[Device]]]:
        usable = ((worker, [each for each in worker.machine.devices if not each.unusable]) for worker in workers)
        chosen = ((worker, [each for each in devices if each.kind in kinds]) for worker, devices in usable)
        return [(worker, devices) for worker, devices in chosen if devices]

    if not pin:
        # While the trainer has a GPU anywhere, the CPU is no way out of a queue or of a shortage of memory.
        if gpus := matching(DeviceKind.CUDA, DeviceKind.MPS):
            return gpus
        if not gpu_only and least_count(stage) == 1:
            return matching(DeviceKind.CPU)
    elif pin.lower() not in set(DeviceKind):
        return _pinned(pin, stage, workers)
    elif found := matching(DeviceKind(pin.lower())):
        return found
    wanted = {"": "GPU", "cuda": "CUDA GPU", "mps": "Apple GPU"}[pin.lower()]
    cause = "" if pin.lower() == DeviceKind.MPS else f": {_why_no_gpu(workers)}"
    raise DoesNotFit(f"No {stage.trainer.name} worker has a usable {wanted}{cause}. Use --device cpu to go without.")


def _pin_entries(pin: str) -> list[str]:
    """A list has commas, or between plain numbers dashes, as Applio writes it: "0-2" is two cards."""
    entries = re.split("[,-]" if re.fullmatch(r"[0-9,\s-]+", pin) and not pin.startswith("-") else ",", pin)
    return list(dict.fromkeys(entry.strip() for entry in entries if entry.strip()))


def _pinned(pin: str, stage: Stage, workers: Sequence[WorkerInfo]) -> list[tuple[WorkerInfo, list[Device]]]:
    named = {device.id: device for device in (_named(entry, stage, workers) for entry in _pin_entries(pin) or [pin])}
    on_cpu = any(device.kind is DeviceKind.CPU for device in named.values())
    if on_cpu and len(named) > 1:
        raise InvalidInput(f"{pin!r} has a CPU among other devices. Name GPUs only, or use --device cpu.")
    if not on_cpu and least_count(stage) > len(named):
        raise InvalidInput(
            f"The job asks for {least_count(stage)} devices, but {pin!r} names fewer. Use --device cuda."
        )
    usable = ((each, [d for d in each.machine.devices if d.id in named and not d.unusable]) for each in workers)
    if found := [(worker, devices) for worker, devices in usable if len(devices) == len(named)]:
        return found
    if device := next((device for device in named.values() if device.unusable), None):
        raise DoesNotFit(f"{device.name} cannot be used: {device.unusable}")
    raise DoesNotFit(f"No one worker has all of {pin!r}. Name the GPUs of one machine.")


def _named(entry: str, stage: Stage, workers: Sequence[WorkerInfo]) -> Device:
    """By id, by the start of one, or by nvidia-smi's number, as in "1" or "cuda:1"."""
    number = entry.lower().removeprefix("cuda:")

    def matches(device: Device) -> bool:
        if number.isdecimal():
            return device.kind is DeviceKind.CUDA and str(device.index) == number
        return device.id.lower().startswith(entry.lower())

    known = {device.id: device for worker in workers for device in worker.machine.devices}
    found = [known[entry]] if entry in known else list(filter(matches, known.values()))
    if len(found) == 1:
        return found[0]
    choices = ", ".join(f"{device.id} ({device.name})" for device in found or known.values())
    problem = "names more than one device" if found else f"is not a device of any {stage.trainer.name} worker"
    raise DoesNotFit(f"{entry!r} {problem}. Use cpu, cuda, mps{f', or one of: {choices}' * bool(choices)}.")


def _why_no_gpu(workers: Sequence[WorkerInfo]) -> str:
    machines = [worker.machine for worker in workers]
    reasons = [f"on {each.name}, {each.unusable}" for machine in machines for each in machine.devices if each.unusable]
    reasons += [note for machine in machines for note in machine.notes]
    return "; ".join(dict.fromkeys(reason.rstrip(".") for reason in reasons)) or "there is none"


def least_count(stage: Stage) -> int:
    """Of devices on each worker."""
    several = stage.trains and stage.settings.common.parallelism in (PARALLELISM_DDP, PARALLELISM_FSDP)
    least = 2 if several and gang_size(stage) == 1 else 1
    return stage.placement.device_count or max(least, len(_pin_entries(stage.placement.device)))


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
