"""A job's plan through its life: provisional, fixed for the devices it got, and lowered if it runs out of memory.

No function here has state or does I/O. `trainers` finds a trainer by name.
"""

import os
from collections.abc import Mapping, Sequence

from voxtune.errors import DoesNotFit, InvalidInput, Unavailable
from voxtune.internal.v1.fleet_pb2 import Demand, FindCandidatesResponse, PlannedStage, Seat
from voxtune.v1.hardware_pb2 import DescribedGpu
from voxtune.v1.settings_pb2 import STAGE_KIND_TRANSCRIBE, Plan, StagePlan
from voxtune_common.hardware.machine import GIB, Device, DeviceKind, Host, Machine, System, Version
from voxtune_common.hardware.preference import best_fit
from voxtune_common.hardware.torch_build import TorchBuild
from voxtune_common.trainer import load_trainer
from voxtune_hardware.fleet.described import described_device, described_reason
from voxtune_hardware.fleet.inventory import WorkerInfo
from voxtune_hardware.planning.candidates import find_options, gang_size, least_count, target_for
from voxtune_hardware.planning.fit_stage import Fitted, plan_stage, split_of, workload_of
from voxtune_hardware.planning.memory_fit import peak_bytes
from voxtune_hardware.planning.pipeline import ANY_DEVICE, Stage, Trainers, Work, read_demand
from voxtune_hardware.planning.rules import weakest
from voxtune_hardware.planning.speedups import drop_speedups
from voxtune_hardware.planning.target import Target

UNKNOWN_DEVICE = "a device not yet known"
_ROOMY_HOST = Host("the worker", System.LINUX, 64, 1024 * GIB, 1024 * GIB)
_ROOMY_GPU = Device("", DeviceKind.CUDA, "a recent 80 GiB GPU", 80 * GIB, 80 * GIB, Version(8, 0))


def plan_for_fleet(demand: Demand, workers: Sequence[WorkerInfo], trainers: Trainers = load_trainer) -> Plan:
    """Each stage on the device that it would get if no job were running."""
    work = read_demand(demand, trainers)
    return _assembled(work, [_provisional(stage, _serving(stage, workers)) for stage in work.stages])


def plan_for_described(
    demand: Demand,
    gpu: DescribedGpu,
    host: Host,
    variables: Mapping[str, str],
    torch: TorchBuild | None,
    trainers: Trainers = load_trainer,
) -> Plan:
    if demand.placement.device.lower() not in ("", DeviceKind.CUDA):
        raise InvalidInput(f"Both a described GPU and the device {demand.placement.device!r} were given. Give one.")
    work, device = read_demand(demand, trainers), described_device(gpu)
    why = described_reason(device, torch)
    fitted = []
    for stage in work.stages:
        count = least_count(stage) * gang_size(stage)
        # A machine that is rented for its several GPUs is ready for them, whatever this one is.
        target = Target(host if count == 1 else _ROOMY_HOST, device, count, variables, why, described=True)
        fitted.append(plan_stage(stage, target))
    return _assembled(work, fitted)


def plan_on(demand: Demand, machine: Machine, devices: Sequence[Device], trainers: Trainers = load_trainer) -> Plan:
    """Every stage fixed for these devices of this process's machine, with no fleet to ask."""
    work, worker = read_demand(demand, trainers), WorkerInfo("", "", machine, os.environ)
    targets = [target_for(stage, worker, devices if stage.trains else devices[:1]) for stage in work.stages]
    plan = _assembled(work, [plan_stage(stage, target) for stage, target in zip(work.stages, targets, strict=True)])
    for stage_plan in plan.stages:
        stage_plan.fixed = True
    return plan


def find_candidates(
    planned: PlannedStage, workers: Sequence[WorkerInfo], trainers: Trainers = load_trainer
) -> FindCandidatesResponse:
    _, stage, stage_plan = _reread(planned, trainers)
    serving = _serving(stage, workers)
    if not serving:
        return FindCandidatesResponse(waiting_for=f"a worker of the {stage.trainer.name} service")
    # A job that was promised a GPU waits for one, even if its worker has gone and only CPUs are left.
    gpu_only = stage_plan.device_name not in (ANY_DEVICE.name, UNKNOWN_DEVICE)
    try:
        options = find_options(stage, serving, stage_plan if stage_plan.fixed else None, gpu_only=gpu_only, steady=True)
    except (DoesNotFit, InvalidInput) as refusal:
        return FindCandidatesResponse(waiting_for=f"a device that can run it. {str(refusal).rstrip('.')}")
    return FindCandidatesResponse(candidates=[option.candidate for option in options])


def fix_stage(
    planned: PlannedStage, workers: Sequence[WorkerInfo], seats: Sequence[Seat], trainers: Trainers = load_trainer
) -> Plan:
    work, stage, earlier = _reread(planned, trainers)
    gang = [_seated(seat, workers) for seat in seats]
    worker, devices = min(gang, key=lambda member: member[0].machine.host.cpus)
    stand_in = weakest([device for _, each in gang for device in each])
    target = target_for(stage, worker, [stand_in] * len(devices))
    fitted = plan_stage(stage, target, earlier if earlier.fixed else None)
    fitted.plan.fixed = True

    plan = _copy(planned.plan)
    label = _label(work, stage)
    notes = [label + note for note in fitted.notes]
    if earlier.fixed:
        plan.notes[:] = _revised(plan.notes, notes, label)
    else:
        plan.notes[:] = [
            *([note for note in plan.notes if not note.startswith(label)] if label else work.notes),
            *notes,
        ]
    plan.stages[planned.stage].CopyFrom(fitted.plan)
    _summarise(plan)
    if stage is work.stages[-1] and stage.trainer.annotate:
        stage.trainer.annotate(plan, fitted.target.device)
    return plan


def back_off(planned: PlannedStage, trainers: Trainers = load_trainer) -> Plan:
    """Drops the speed-ups, then halves the micro-batch, then recomputes. The last of the plan's notes says which."""
    work, stage, _ = _reread(planned, trainers)
    plan = _copy(planned.plan)
    stage_plan = plan.stages[planned.stage]
    common = stage_plan.settings.common
    draft = stage.as_begun(stage_plan.settings).draft(ANY_DEVICE, common.precision)
    workload = workload_of(stage, draft, common)
    rows = min(common.micro_batch_size, workload.whole_micro_batch(stage_plan.device_count))
    may_recompute = stage.trains and draft.can_recompute and not common.activation_checkpointing
    if subjects := drop_speedups(common):
        note = "false: the run ran out of memory"
    elif rows > 1:
        common.micro_batch_size = (rows + 1) // 2
        subjects, note = ["micro_batch_size"], f"{common.micro_batch_size}: {rows} rows ran out of memory"
    elif may_recompute and not stage.settings.common.HasField("activation_checkpointing"):
        common.activation_checkpointing = True
        subjects, note = ["activation_checkpointing"], "true: one row ran out of memory"
    else:
        way_out = "Leave activation_checkpointing unset" if may_recompute else "Close other programs that use it"
        raise DoesNotFit(
            f"{stage.trainer.name} ran out of memory on {stage_plan.device_name} at its smallest batch. "
            f"{way_out}, or use shorter clips or a device with more memory."
        )
    starts = tuple(_label(work, stage) + subject for subject in subjects)
    kept = [each for each in plan.notes if not each.startswith(starts)]
    plan.notes[:] = [*kept, *(f"{start} {note}; the batch of each update stays the same." for start in starts)]
    stage_plan.estimated_peak_bytes = peak_bytes(workload, split_of(common), stage_plan.device_count)
    _summarise(plan)
    return plan


def _serving(stage: Stage, workers: Sequence[WorkerInfo]) -> list[WorkerInfo]:
    return [worker for worker in workers if worker.service == stage.trainer.name]


def _seated(seat: Seat, workers: Sequence[WorkerInfo]) -> tuple[WorkerInfo, list[Device]]:
    for worker in (each for each in workers if each.id == seat.worker_id):
        devices = [device for device in worker.machine.devices if device.id in seat.device_ids]
        if devices and len(devices) == len(seat.device_ids):
            return worker, devices
    raise Unavailable(f"Worker {seat.worker_id} no longer reports the devices that the job was given.")


def _provisional(stage: Stage, workers: Sequence[WorkerInfo]) -> Fitted:
    if workers:
        return min(
            find_options(stage, workers),
            key=lambda each: (bool(each.candidate.pool), not each.fitted.ready, best_fit(each.candidate)),
        ).fitted
    device = ANY_DEVICE if stage.placement.device.lower().startswith(DeviceKind.CPU) else _ROOMY_GPU
    why = f"a stand-in, since no {stage.trainer.name} worker is up; the job waits for one, and is then planned again"
    fitted = plan_stage(stage, Target(_ROOMY_HOST, device, least_count(stage) * gang_size(stage), why=why))
    fitted.plan.device_name = UNKNOWN_DEVICE
    return fitted


def _reread(planned: PlannedStage, trainers: Trainers) -> tuple[Work, Stage, StagePlan]:
    transcribes = any(stage.kind == STAGE_KIND_TRANSCRIBE for stage in planned.plan.stages)
    work = read_demand(planned.demand, trainers, transcribes=transcribes)
    stage_plan = planned.plan.stages[planned.stage]
    return work, next(stage for stage in work.stages if stage.name == stage_plan.name), stage_plan


def _label(work: Work, stage: Stage) -> str:
    """What a stage's notes begin with."""
    return f"[{stage.name}] " if len(work.stages) > 1 else ""


def _revised(old: Sequence[str], new: Sequence[str], label: str) -> list[str]:
    """A setting that has not changed keeps its first reason, which may be that memory ran out."""
    notes = [note for note in old if not note.startswith((f"{label}device ", f"{label}memory"))]
    for note in new:
        setting, value = note.removeprefix(label).split(" ", 2)[:2]
        if not any(each.startswith(f"{label}{setting} {value}") for each in notes):
            notes = [*(each for each in notes if not each.startswith(f"{label}{setting} ")), note]
    return notes


def _copy(plan: Plan) -> Plan:
    copy = Plan()
    copy.CopyFrom(plan)
    return copy


def _assembled(work: Work, fitted: Sequence[Fitted]) -> Plan:
    last = work.stages[-1]
    plan = Plan(trainer=last.trainer.name, base=last.base.name, base_license=last.base.license, notes=work.notes)
    for stage, each in zip(work.stages, fitted, strict=True):
        plan.stages.append(each.plan)
        plan.notes.extend(_label(work, stage) + note for note in each.notes)
    plan.listening_stages.extend(work.listening)
    _summarise(plan)
    if last.trainer.annotate:
        last.trainer.annotate(plan, fitted[-1].target.device)
    return plan


def _summarise(plan: Plan) -> None:
    common = plan.stages[-1].settings.common
    plan.precision, plan.optimizer, plan.loader_workers = common.precision, common.optimizer, common.loader_workers
    plan.estimated_peak_bytes = max(stage.estimated_peak_bytes for stage in plan.stages)
