"""Makes a stage's plan slower and safer after a fault on a GPU, so that the fault costs speed and not the job."""

from voxtune.internal.v1.work_pb2 import FALLBACK_FP32, Fallback
from voxtune.plan_notes import notes_of, set_notes
from voxtune.v1.settings_pb2 import PRECISION_FP16, PRECISION_FP32, PlanNote
from voxtune_common.speedups import drop_speedups
from voxtune_orchestrator.state.tasks import Task


def fall_back(task: Task, fallback: Fallback) -> str:
    """Changes the plan and says how. Empty if the stage already runs in that way."""
    if not (fallback and task.stage.on_gpu and task.stage_kind.trains):
        return ""
    return _to_fp32(task) if fallback == FALLBACK_FP32 else _to_plain(task)


def _to_fp32(task: Task) -> str:
    plan, common = task.job.plan, task.stage.settings.common
    if common.precision != PRECISION_FP16:
        return ""
    common.precision = PRECISION_FP32
    task.record.overflowed = True
    # It was sized for fp16. The planner keeps it if it still fits.
    task.record.demand.settings.common.ClearField("micro_batch_size")
    plan.precision = plan.stages[-1].settings.common.precision
    _explain(task, ["precision"], "fp32", "fp16 stopped giving finite numbers")
    return "The next attempt is in fp32, which is slower."


def _to_plain(task: Task) -> str:
    common = task.stage.settings.common
    dropped = drop_speedups(common)
    if common.pinned_memory or not common.HasField("pinned_memory"):
        common.pinned_memory = False
        dropped.append("pinned_memory")
    _explain(task, dropped, "false", "an attempt with it met a fault on the GPU")
    return f"The next attempt goes without {', '.join(dropped)}, which is slower." if dropped else ""


def _explain(task: Task, settings: list[str], value: str, reason: str) -> None:
    plan, stage = task.job.plan, task.stage.name
    kept = [note for note in notes_of(plan) if note.stage != stage or note.setting not in settings]
    set_notes(plan, [*kept, *(PlanNote(stage=stage, setting=each, value=value, reason=reason) for each in settings)])
