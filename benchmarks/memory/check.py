"""Runs the plan that an entry gives for a card, and compares its peak with the estimate."""

import torch

from benchmarks.memory.calibration import Trial
from benchmarks.memory.cases import Case, card
from benchmarks.memory.meters import Meter
from voxtune.errors import DoesNotFit
from voxtune.v1.settings_pb2 import OPTIMIZER_ADAMW_8BIT
from voxtune_common.hardware.machine import size_text
from voxtune_hardware.planning.fit_stage import plan_stage, workload_of
from voxtune_hardware.planning.target import Target
from voxtune_hardware.selfcheck.random_recipes import eager, random_recipe

CARD_GIB = (4, 8, 12, 24)
TOLERANCE = 0.10


def check(case: Case, gib: float, meter: Meter) -> tuple[bool, str]:
    target = card(gib)
    try:
        plan = plan_stage(eager(case.stage), target).plan
    except DoesNotFit:
        return True, "refused"
    common = plan.settings.common
    draft = case.stage.draft(target.device, common.precision)
    workload = workload_of(case.stage, draft, common)
    if workload.figures is None:
        return False, "not calibrated"
    if meter.gpu_name:
        total = torch.cuda.get_device_properties(meter.device).total_memory
        if total < plan.memory_limit_bytes:
            return True, "not run, as this GPU is smaller"
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(plan.memory_limit_bytes / total)
    elif common.optimizer == OPTIMIZER_ADAMW_8BIT:
        return True, "not run, as the 8-bit optimizer needs a GPU"
    rows = min(common.micro_batch_size, workload.batch.rows(workload.longest_seconds))
    try:
        peak = Trial(random_recipe(case.stage, plan.settings, meter.device), meter).peak_bytes(
            rows, workload.longest_seconds
        )
        fault = _fault_with_graphs(case, target, meter, rows, workload.longest_seconds) if meter.gpu_name else ""
    except torch.OutOfMemoryError:
        return False, f"{rows} rows ran out of memory"
    except ModuleNotFoundError as missing:
        return True, f"not run, as {missing.name} is not installed"
    estimate = plan.estimated_peak_bytes / (1 + workload.headroom.update)
    error = estimate / peak - 1
    outcome = f"{rows} rows, estimated {size_text(estimate)}, took {size_text(peak)}, {error:+.1%}"
    return abs(error) <= TOLERANCE and not fault, f"{outcome}. {fault}" if fault else outcome


def _fault_with_graphs(case: Case, target: Target, meter: Meter, rows: int, seconds: float) -> str:
    """Where the plan has graphs: the largest shape is captured, and one nearly as large then runs beside it."""
    settings = plan_stage(case.stage, target).plan.settings
    if not settings.common.cuda_graphs:
        return ""
    settings.common.compile_blocks = False
    trial = Trial(random_recipe(case.stage, settings, meter.device), meter)
    for length in (seconds, 0.9 * seconds):
        trial.peak_bytes(rows, length)
    graphs = trial.stepper.graph_cache
    return f"The update could not be captured ({graphs.fault})." if graphs and graphs.fault else ""
