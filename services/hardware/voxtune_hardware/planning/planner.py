"""A job's plan through its life: provisional, fixed for the devices it got, and lowered if it runs out of memory.

No function here has state or does I/O.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Literal

from voxtune.errors import DoesNotFit, InvalidInput, Unavailable
from voxtune.internal.v1.fleet_pb2 import Demand, FindCandidatesResponse, PlannedStage, ReplanRequest, Seat
from voxtune.plan_notes import DEVICE, MEMORY, notes_of, set_notes
from voxtune.v1.common_pb2 import WAIT_REASON_NO_SUITABLE_DEVICE, WAIT_REASON_NO_WORKER, Wait
from voxtune.v1.hardware_pb2 import DescribedGpu
from voxtune.v1.settings_pb2 import CommonSettings, Plan, PlanNote, StagePlan
from voxtune_common.hardware.machine import GIB, Device, DeviceKind, Host, Machine, System, Version
from voxtune_common.hardware.preference import best_fit
from voxtune_common.hardware.torch_build import TorchBuild
from voxtune_common.speedups import drop_speedups
from voxtune_common.stage_kinds import kind_of
from voxtune_common.trainer import Choices
from voxtune_common.waits import waiting_for
from voxtune_hardware.fleet.described import described_device, described_reason
from voxtune_hardware.fleet.inventory import WorkerInfo
from voxtune_hardware.planning.candidates import find_options, gang_size, least_count, target_for
from voxtune_hardware.planning.fit_stage import Fitted, plan_stage, record_intervals, split_of, workload_of
from voxtune_hardware.planning.memory_fit import peak_bytes
from voxtune_hardware.planning.pipeline import ANY_DEVICE, Pipeline, Stage, read_demand
from voxtune_hardware.planning.registry import INSTALLED, Registry
from voxtune_hardware.planning.rules import weakest
from voxtune_hardware.planning.target import Target

UNKNOWN_DEVICE = "a device not yet known"
BUDGETS: tuple[Literal["steps", "epochs"], ...] = ("steps", "epochs")
_ROOMY_HOST = Host("the worker", System.LINUX, 64, 1024 * GIB, 1024 * GIB)
_ROOMY_GPU = Device("", DeviceKind.CUDA, "a recent 80 GiB GPU", 80 * GIB, 80 * GIB, Version(8, 0))


def plan_for_fleet(demand: Demand, workers: Sequence[WorkerInfo], trainers: Registry = INSTALLED) -> Plan:
    """Each stage on the device that it would get if no job were running."""
    pipeline = read_demand(demand, trainers)
    return _assembled(pipeline, [_provisional(stage, _serving(stage, workers)) for stage in pipeline.stages])


def plan_for_described(
    demand: Demand,
    gpu: DescribedGpu,
    host: Host,
    variables: Mapping[str, str],
    torch: TorchBuild | None,
    trainers: Registry = INSTALLED,
) -> Plan:
    if demand.placement.device.lower() not in ("", DeviceKind.CUDA):
        raise InvalidInput(f"Both a described GPU and the device {demand.placement.device!r} were given. Give one.")
    pipeline, device = read_demand(demand, trainers), described_device(gpu)
    why = described_reason(device, torch)
    fitted = []
    for stage in pipeline.stages:
        count = least_count(stage) * gang_size(stage)
        # A machine that is rented for its several GPUs is ready for them, whatever this one is.
        target = Target(host if count == 1 else _ROOMY_HOST, device, count, variables, why, described=True)
        fitted.append(plan_stage(stage, target))
    return _assembled(pipeline, fitted)


def plan_on(demand: Demand, machine: Machine, devices: Sequence[Device], trainers: Registry = INSTALLED) -> Plan:
    """Every stage fixed for these devices of this process's machine, with no fleet to ask."""
    pipeline, worker = read_demand(demand, trainers), WorkerInfo("", "", machine, os.environ)
    targets = [target_for(stage, worker, devices if stage.trains else devices[:1]) for stage in pipeline.stages]
    plan = _assembled(
        pipeline, [plan_stage(stage, target) for stage, target in zip(pipeline.stages, targets, strict=True)]
    )
    for stage_plan in plan.stages:
        stage_plan.fixed = True
    return plan


def find_candidates(
    planned: PlannedStage, workers: Sequence[WorkerInfo], trainers: Registry = INSTALLED
) -> FindCandidatesResponse:
    _, stage, stage_plan = _reread(planned, trainers)
    serving = _serving(stage, workers)
    if not serving:
        return _no_candidates(Wait(reason=WAIT_REASON_NO_WORKER, service=stage.trainer.name))
    # A job that was promised a GPU waits for one, even if its worker has gone and only CPUs are left.
    gpu_only = _promised_a_gpu(stage_plan)
    try:
        options = find_options(stage, serving, stage_plan if stage_plan.fixed else None, gpu_only=gpu_only, steady=True)
    except (DoesNotFit, InvalidInput) as refusal:
        return _no_candidates(
            Wait(reason=WAIT_REASON_NO_SUITABLE_DEVICE, service=stage.trainer.name, refusal=str(refusal))
        )
    return FindCandidatesResponse(candidates=[option.candidate for option in options])


def fix_stage(
    planned: PlannedStage, workers: Sequence[WorkerInfo], seats: Sequence[Seat], trainers: Registry = INSTALLED
) -> Plan:
    pipeline, stage, earlier = _reread(planned, trainers)
    gang = [_seated(seat, workers) for seat in seats]
    worker, devices = min(gang, key=lambda member: member[0].machine.host.cpus)
    stand_in = weakest([device for _, each in gang for device in each])
    target = target_for(stage, worker, [stand_in] * len(devices))
    fitted = plan_stage(stage, target, earlier if earlier.fixed else None)
    fitted.plan.fixed = True

    plan = _copy(planned.plan)
    if earlier.fixed:
        set_notes(plan, _revised(notes_of(plan), fitted.notes, stage))
    else:
        others = (
            [note for note in notes_of(plan) if note.stage != stage.name]
            if len(pipeline.stages) > 1
            else pipeline.notes
        )
        set_notes(plan, [*others, *fitted.notes])
    plan.stages[planned.stage].CopyFrom(fitted.plan)
    _summarise(plan)
    if stage is pipeline.stages[-1]:
        _annotate(plan, stage, fitted.target.device)
    return plan


def back_off(planned: PlannedStage, trainers: Registry = INSTALLED) -> Plan:
    """Drops the speed-ups, then halves the micro-batch, then recomputes. The last of the plan's notes says which."""
    _, stage, _ = _reread(planned, trainers)
    plan = _copy(planned.plan)
    stage_plan = plan.stages[planned.stage]
    common = stage_plan.settings.common
    draft = stage.as_begun(stage_plan.settings).draft(ANY_DEVICE, common.precision)
    workload = workload_of(stage, draft, common)
    rows = min(common.micro_batch_size, workload.whole_micro_batch(stage_plan.device_count))
    may_recompute = stage.trains and draft.can_recompute and not common.activation_checkpointing
    if changed := drop_speedups(common):
        value, cause = "false", "the run"
    elif rows > 1:
        common.micro_batch_size = (rows + 1) // 2
        changed, value, cause = ["micro_batch_size"], str(common.micro_batch_size), f"{rows} rows"
    elif may_recompute and not stage.settings.common.HasField("activation_checkpointing"):
        common.activation_checkpointing = True
        changed, value, cause = ["activation_checkpointing"], "true", "one row"
    else:
        way_out = "Leave activation_checkpointing unset" if may_recompute else "Close other programs that use it"
        raise DoesNotFit(
            f"{stage.trainer.name} ran out of memory on {stage_plan.device_name} at its smallest batch. "
            f"{way_out}, or use shorter clips or a device with more memory."
        )
    reason = f"{cause} ran out of memory; the batch of each update stays the same"
    notes = [PlanNote(stage=stage.name, setting=setting, value=value, reason=reason) for setting in changed]
    set_notes(plan, [*_without(notes_of(plan), stage, *changed), *notes])
    stage_plan.estimated_peak_bytes = peak_bytes(workload, split_of(common), stage_plan.device_count)
    _summarise(plan)
    return plan


def replan(request: ReplanRequest, trainers: Registry = INSTALLED) -> Plan:
    """A setting follows from the budget if the trainer would choose it otherwise for the new one."""
    plan, larger, unit = _copy(request.plan), Demand(), request.WhichOneof("budget")
    assert unit
    larger.CopyFrom(request.demand)
    for name in BUDGETS:
        larger.settings.common.ClearField(name)
    setattr(larger.settings.common, unit, getattr(request, unit))
    for index, stage_plan in enumerate(plan.stages):
        if not kind_of(stage_plan).trains:
            continue
        _, old = _redrafted(PlannedStage(demand=request.demand, plan=plan, stage=index), trainers)
        stage, new = _redrafted(PlannedStage(demand=larger, plan=plan, stage=index), trainers)
        common = stage_plan.settings.common
        changed = {
            field.name: value
            for field, value in new.settings.common.ListFields()
            if field.name not in BUDGETS and value != getattr(old.settings.common, field.name)
        }
        if not common.ema_decay:  # The checkpoints have no average to go on with.
            changed.pop("ema_decay", None)
        common.MergeFrom(CommonSettings(**changed))
        notes = [note for note in new.typed_notes if note.setting in changed]
        for note in notes:
            note.stage = stage.name
        set_notes(plan, [*_without(notes_of(plan), stage, *changed), *notes])
    return plan


def _redrafted(planned: PlannedStage, trainers: Registry) -> tuple[Stage, Choices]:
    _, stage, stage_plan = _reread(planned, trainers)
    draft = stage.as_begun(stage_plan.settings).draft(ANY_DEVICE, stage_plan.settings.common.precision)
    record_intervals(draft.choices, draft)
    return stage, draft.choices


def _no_candidates(wait: Wait) -> FindCandidatesResponse:
    return FindCandidatesResponse(wait=wait, waiting_for=waiting_for(wait))


def _promised_a_gpu(stage: StagePlan) -> bool:
    # Release 0.1.0 stored only the device's name.
    return stage.on_gpu if stage.HasField("on_gpu") else stage.device_name not in (ANY_DEVICE.name, UNKNOWN_DEVICE)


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
    fitted.plan.device_name, fitted.plan.on_gpu = UNKNOWN_DEVICE, False
    return fitted


def _reread(planned: PlannedStage, trainers: Registry) -> tuple[Pipeline, Stage, StagePlan]:
    transcribes = any(kind_of(stage).transcribes for stage in planned.plan.stages)
    pipeline = read_demand(planned.demand, trainers, transcribes=transcribes)
    stage_plan = planned.plan.stages[planned.stage]
    return pipeline, next(stage for stage in pipeline.stages if stage.name == stage_plan.name), stage_plan


def _without(notes: Sequence[PlanNote], stage: Stage, *settings: str) -> list[PlanNote]:
    return [note for note in notes if note.stage != stage.name or note.setting not in settings]


def _revised(old: Sequence[PlanNote], new: Sequence[PlanNote], stage: Stage) -> list[PlanNote]:
    """A setting that has not changed keeps its first reason, which may be that memory ran out."""
    notes = _without(old, stage, DEVICE, MEMORY)
    for note in new:
        if not any((each.stage, each.setting, each.value) == (note.stage, note.setting, note.value) for each in notes):
            notes = [*_without(notes, stage, note.setting), note]
    return notes


def _copy(plan: Plan) -> Plan:
    copy = Plan()
    copy.CopyFrom(plan)
    return copy


def _assembled(pipeline: Pipeline, fitted: Sequence[Fitted]) -> Plan:
    last = pipeline.stages[-1]
    plan = Plan(trainer=last.trainer.name, base=last.base.name, base_license=last.base.license)
    plan.stages.extend(each.plan for each in fitted)
    plan.listening_stages.extend(pipeline.speech_scoring)
    set_notes(plan, [*pipeline.notes, *(note for each in fitted for note in each.notes)])
    _summarise(plan)
    _annotate(plan, last, fitted[-1].target.device)
    return plan


def _annotate(plan: Plan, stage: Stage, device: Device) -> None:
    if stage.trainer.annotate:
        typed = dict(zip(plan.notes, plan.typed_notes, strict=True))
        stage.trainer.annotate(plan, device)
        set_notes(plan, [typed.get(each, PlanNote(reason=each)) for each in plan.notes])


def _summarise(plan: Plan) -> None:
    common = plan.stages[-1].settings.common
    plan.precision, plan.optimizer, plan.loader_workers = common.precision, common.optimizer, common.loader_workers
    plan.estimated_peak_bytes = max(stage.estimated_peak_bytes for stage in plan.stages)
