"""One stage on one target: the trainer's draft, with everything that depends on the device filled in."""

import math
from dataclasses import dataclass, replace

from voxtune.errors import DoesNotFit, InvalidInput
from voxtune.plan_notes import DEVICE, MEMORY
from voxtune.v1.settings_pb2 import (
    OPTIMIZER_ADAMW,
    OPTIMIZER_ADAMW_8BIT,
    PARALLELISM_DDP,
    PARALLELISM_FSDP,
    PARALLELISM_NONE,
    PRECISION_BF16,
    PRECISION_FP16,
    PRECISION_FP32,
    CommonSettings,
    PlanNote,
    Precision,
    StagePlan,
)
from voxtune_common.batch_rule import BatchRule
from voxtune_common.hardware.machine import DeviceKind, size_text
from voxtune_common.hardware.messages import setting_variables
from voxtune_common.hardware.precision import Choice, choose_precision, precision_fault, precision_name
from voxtune_common.speedups import SPEEDUPS
from voxtune_common.trainer import CLEARLY_WORSE, Choices, StageDraft
from voxtune_hardware.planning import rules
from voxtune_hardware.planning.measured import basis_of_estimate, with_measured_peak
from voxtune_hardware.planning.memory_fit import SearchSpace, Split, Workload, fit, least_bytes, peak_bytes
from voxtune_hardware.planning.pipeline import Stage
from voxtune_hardware.planning.speedups import choose_speedups
from voxtune_hardware.planning.target import Target

SEED = 1234
SCORINGS = 10
# What may differ between the attempts of a stage.
SPLIT_SETTINGS = ("micro_batch_size", "activation_checkpointing", "parallelism", "loader_workers")
_PRECISIONS = {precision_name(each): each for each in (PRECISION_FP32, PRECISION_FP16, PRECISION_BF16)}


@dataclass(frozen=True)
class Fitted:
    plan: StagePlan
    target: Target
    notes: tuple[PlanNote, ...]
    passes: int
    squeezed: bool
    least_free_bytes: int

    @property
    def ready(self) -> bool:
        """Whether it can start now. Main memory can be paged, but VRAM has to be there."""
        return not self.target.is_cuda or self.target.device.free_bytes >= self.least_free_bytes


class TooSmall(DoesNotFit):
    """The target would do but for its memory."""

    def __init__(self, message: str, missing_bytes: int) -> None:
        super().__init__(message)
        self.missing_bytes = missing_bytes


def plan_stage(stage: Stage, target: Target, fixed: StagePlan | None = None) -> Fitted:
    """Plans from free memory. If only the whole device would do, the result is the smallest plan, and is not `ready`.

    `fixed` is the plan of an earlier attempt, of which only the split of the batch may change.
    """
    rules.check_device_count(target)
    precision = _precision(stage, target, fixed)
    draft = (stage.as_begun(fixed.settings) if fixed else stage).draft(target.device, precision.value)
    choices = draft.choices if fixed is None else _reopened(stage, fixed)
    common = choices.settings.common
    choices.choose("precision", precision.value, precision.why)
    if common.precision != PRECISION_FP32 and not target.is_cuda:
        choices.explain("precision", "as set, but fp32 may well be faster")
    _settle_eight_bit(choices, target, fixed is not None)

    workload = with_measured_peak(workload_of(stage, draft, common), draft.memory, target)
    space = _search_space(stage, draft, common, target, fixed)
    least = least_bytes(workload, space, target.count)
    least_free = target.free_bytes_for(least)
    if least_free > target.most_free_bytes:
        raise _too_small(stage, target, space, least_free)
    budget = max(target.budget_bytes, least)
    split = fit(workload, space, target.count, budget)
    _record_split(choices, workload, split, target)
    _record_loader_workers(choices, stage, target)
    record_intervals(choices, draft)
    if stage.trains and stage.trainer.prefers_last(common):
        choices.notes.append(
            f"The last weights are exported unless their held-out score is over {CLEARLY_WORSE:.0%} worse than the "
            "best, since a loss says little about how a voice sounds. With average_best 1 the best are exported."
        )
    peak = peak_bytes(workload, split, target.count)
    if stage.trains:
        peak += choose_speedups(choices, stage, draft, workload, split, target, budget - peak)

    plan = StagePlan(
        name=stage.name,
        kind=stage.kind.number,
        service=stage.trainer.name,
        settings=choices.settings,
        device_name=target.device.name,
        on_gpu=target.device.kind is not DeviceKind.CPU,
        device_count=target.count,
        estimated_peak_bytes=peak,
        memory_limit_bytes=budget if target.is_cuda else 0,
    )
    notes = [PlanNote(setting=DEVICE, value=target.name, reason=target.why.rstrip("."))] if target.why else []
    # A stage that only runs the model has no use for the reasons behind training's settings.
    notes += choices.typed_notes if stage.trains else []
    notes.append(_memory_note(workload, draft, peak, target, least_free))
    for note in notes:
        note.stage = stage.name
    squeezed = replace(split, micro_batch=1) != replace(space.start, micro_batch=1)
    return Fitted(plan, target, tuple(notes), workload.passes(split.micro_batch, target.count), squeezed, least_free)


def workload_of(stage: Stage, draft: StageDraft, common: CommonSettings) -> Workload:
    return Workload(
        draft.memory.figures(),
        BatchRule(common.batch_size, common.batch_seconds),
        longest_seconds=draft.longest_seconds or 1,
        mean_seconds=stage.data.seconds / max(1, stage.data.clip_count),
        half=common.precision != PRECISION_FP32,
        ema=common.ema_decay > 0,
        trains=stage.trains,
    )


def split_of(common: CommonSettings) -> Split:
    eight_bit, sharded = common.optimizer == OPTIMIZER_ADAMW_8BIT, common.parallelism == PARALLELISM_FSDP
    return Split(common.micro_batch_size or 1, common.activation_checkpointing, eight_bit, sharded)


def _variable(stage: Stage, target: Target, setting: str) -> tuple[str, str]:
    name = setting_variables(stage.trainer).get(setting, "")
    return name, target.variables.get(name, "").strip()


def _precision(stage: Stage, target: Target, fixed: StagePlan | None) -> Choice[Precision]:
    device = target.device
    if settled := (fixed.settings if fixed else stage.settings).common.precision:
        if fault := precision_fault(settled, device):
            way_out = "The job began in that precision, and keeps it" if fixed else "Leave precision unset, or use fp32"
            raise DoesNotFit(f"precision {fault}. {way_out}.")
        return Choice(settled, "")
    preferred = stage.trainer.prefer_precision(stage.base, device) if stage.trainer.prefer_precision else None
    usable = preferred and not precision_fault(preferred[0], device)
    choice = Choice(*preferred) if preferred and usable else choose_precision(device)
    variable, text = _variable(stage, target, "precision")
    if not text:
        return choice
    default = _PRECISIONS.get(text.lower())
    if default is None:
        raise InvalidInput(f"{variable} is {text!r} for the {stage.trainer.name} service. Use fp32, fp16 or bf16.")
    if default == PRECISION_FP32 or (target.is_cuda and not precision_fault(default, device)):
        return Choice(default, f"it is the service's default, from {variable}")
    return Choice(choice.value, f"{variable} asks for {text}, but {choice.why}")


def _reopened(stage: Stage, fixed: StagePlan) -> Choices:
    choices = Choices(stage.trainer.name, fixed.settings)
    common = choices.settings.common
    for name in SPLIT_SETTINGS:
        recomputes = name == "activation_checkpointing" and common.activation_checkpointing
        if not recomputes and not stage.settings.common.HasField(name):
            common.ClearField(name)
    for name in SPEEDUPS:  # One that is off may have run out of memory.
        if getattr(common, name) and not getattr(stage.settings.common, name):
            common.ClearField(name)
    return choices


def _settle_eight_bit(choices: Choices, target: Target, fixed: bool) -> None:
    common = choices.settings.common
    if common.optimizer == OPTIMIZER_ADAMW_8BIT and (fault := rules.eight_bit_fault(target.device)):
        if fixed:
            raise DoesNotFit(f"The job began with the 8-bit optimizer, which cannot go on on {target.device.name}.")
        common.ClearField("optimizer")
        choices.choose("optimizer", OPTIMIZER_ADAMW, fault)


def _search_space(
    stage: Stage, draft: StageDraft, common: CommonSettings, target: Target, fixed: StagePlan | None
) -> SearchSpace:
    if not stage.trains:
        for name in (*SPLIT_SETTINGS, *SPEEDUPS):
            common.ClearField(name)
        return SearchSpace(Split())
    start = split_of(common)
    what = f"{stage.trainer.name}'s stage {stage.name!r}"
    if start.recompute and not draft.can_recompute:
        raise InvalidInput(f"{what} has no layers to recompute. Leave activation_checkpointing unset.")
    if start.sharded and not draft.can_shard:
        raise InvalidInput(f"{what} cannot be sharded. Use parallelism ddp, or leave it unset.")
    if start.sharded and start.eight_bit:
        raise InvalidInput("The 8-bit optimizer does not work under FSDP2. Set optimizer or parallelism, not both.")
    if common.parallelism == PARALLELISM_NONE and target.count > 1:
        raise InvalidInput(f"parallelism none means one device, but {target.count} were asked for. Leave it unset.")
    if common.parallelism in (PARALLELISM_DDP, PARALLELISM_FSDP) and target.count == 1:
        raise InvalidInput("parallelism ddp and fsdp need several devices. Use --gpus 2 or more, or leave it unset.")
    return SearchSpace(
        start,
        micro_batch=not common.HasField("micro_batch_size"),
        recompute=draft.can_recompute and not common.HasField("activation_checkpointing"),
        eight_bit=not common.HasField("optimizer") and not rules.eight_bit_fault(target.device),
        shard=draft.can_shard and not common.HasField("parallelism"),
        micro_batch_ceiling=fixed.settings.common.micro_batch_size if fixed else None,
    )


def _too_small(stage: Stage, target: Target, space: SearchSpace, least_free: int) -> TooSmall:
    device, given = target.device, stage.settings.common
    limiting = [
        name for name in ("precision", "optimizer", *SPLIT_SETTINGS[:3]) if stage.trains and given.HasField(name)
    ]
    ways = [f"leave {' and '.join(limiting)} unset"] if limiting else []
    ways.append(
        "use a machine with more memory" if device.kind is DeviceKind.CPU else "use --device cpu or a larger GPU"
    )
    batch = "its smallest batch" if space.micro_batch else f"micro_batch_size {space.start.micro_batch}"
    who = stage.trainer.name if stage.trains else f"Running {stage.base.name}"
    return TooSmall(
        f"{who} needs about {size_text(least_free)} at {batch}; {device.name} has {size_text(device.total_bytes)}, "
        f"with {size_text(device.free_bytes)} free. To make it fit, {', or '.join(ways)}.",
        least_free - target.most_free_bytes,
    )


def _record_split(choices: Choices, workload: Workload, split: Split, target: Target) -> None:
    passes = workload.passes(split.micro_batch, target.count)
    accumulates = f"gradients add up over {passes} passes, so the batch is the same as on any other device"
    choices.choose("micro_batch_size", split.micro_batch, accumulates if passes > 1 else "the batch fits in one pass")
    recomputes = "one row does not fit without it" if split.recompute else "it would cost time, and is not needed"
    choices.choose("activation_checkpointing", split.recompute, recomputes)
    if split.eight_bit:
        choices.choose("optimizer", OPTIMIZER_ADAMW_8BIT, f"AdamW's fp32 moments do not fit on {target.device.name}")
    choices.choose("optimizer", OPTIMIZER_ADAMW, "there is no need for 8-bit moments")
    if split.sharded:
        choices.choose("parallelism", PARALLELISM_FSDP, f"the model's state fits only when split {target.count} ways")
    if target.count > 1:
        choices.choose("parallelism", PARALLELISM_DDP, f"each of the {target.count} processes can hold the whole model")
    choices.choose("parallelism", PARALLELISM_NONE, "the job runs on one device")


def _record_loader_workers(choices: Choices, stage: Stage, target: Target) -> None:
    if not stage.trains:
        choices.choose("loader_workers", 0)
        return
    variable, text = _variable(stage, target, "loader_workers")
    if text and not (text.isdecimal() and len(text) <= 3):
        raise InvalidInput(f"{variable} is {text!r} for the {stage.trainer.name} service. Use a number, such as 4.")
    choice = Choice(int(text), f"{variable} says so") if text else rules.choose_loader_workers(target)
    rules.check_loader_workers(choices.choose("loader_workers", choice.value, choice.why), target.host)


def record_intervals(choices: Choices, draft: StageDraft) -> None:
    choices.choose("seed", SEED, "a fixed seed makes the run repeatable")
    interval = max(min(draft.expected_steps, SCORINGS), math.ceil(draft.expected_steps / SCORINGS), 1)
    scorings = math.ceil(draft.expected_steps / interval)
    choices.choose("evaluate_every_steps", interval, f"the weights are scored {scorings} times along the way")
    choices.choose("checkpoint_every_steps", interval, "that is the most that a crash can cost")
    choices.choose("keep_checkpoints", 2, "a damaged one leaves another to resume from")


def _memory_note(workload: Workload, draft: StageDraft, peak: int, target: Target, least_free: int) -> PlanNote:
    if workload.figures is None:
        reason = "this model has not been calibrated, so the run tries the whole batch and splits it if it must"
        return PlanNote(setting=MEMORY, reason=reason)
    basis = basis_of_estimate(workload, draft.memory, target)
    reason = f"the estimated peak, {basis}; {target.device.name} has {size_text(target.device.free_bytes)} free"
    if target.is_cuda and least_free > target.device.free_bytes:
        reason += f", so the job will wait until that is {size_text(least_free)}"
    return PlanNote(setting=MEMORY, value=size_text(peak), reason=reason)
