"""One stage of a trainer, with random weights and the card's own plan for a typical dataset: eager against graphs."""

import math
from dataclasses import replace

from voxtune.internal.v1.selfcheck_pb2 import (
    CHECK_VERDICT_FAILED,
    CHECK_VERDICT_OK,
    CHECK_VERDICT_WARNING,
    CheckResult,
    CheckVerdict,
    MeasuredPeak,
)
from voxtune.v1.settings_pb2 import PRECISION_FP16, Settings
from voxtune_common.hardware.machine import size_text
from voxtune_common.hardware.precision import precision_name
from voxtune_common.hardware.torch_build import installed_torch
from voxtune_common.training import devices
from voxtune_hardware.planning.fit_stage import split_of
from voxtune_hardware.planning.memory_fit import NO_HEADROOM, graph_pool_bytes, peak_bytes
from voxtune_hardware.planning.pipeline import Stage
from voxtune_hardware.selfcheck.bench import Bench, CheckFailed
from voxtune_hardware.selfcheck.cases import stages_of
from voxtune_hardware.selfcheck.measuring import UPDATES, Case, Measured, measure
from voxtune_hardware.selfcheck.runs import difference, loss_gap

# After running out of memory, the stage is planned for this share of what it was thought to need.
SHRINKING = 0.6
# While fp16's loss scale follows the batches. No other precision has a reason to skip any.
MOST_SKIPPED_IN_FP16 = 2


def run(bench: Bench) -> CheckResult:
    order, result = bench.order, CheckResult(verdict=CHECK_VERDICT_OK)
    # Graphs are wanted however short the job. Compiled dropout draws other numbers, and compiling takes minutes.
    settings = Settings(common={"cuda_graphs": True, "compile_blocks": False})
    stage = stages_of(order.trainer, order.base, settings)[order.stage]
    case, eager = _eager_that_fits(stage, bench, result)
    workload, split = case.workload, split_of(case.common)
    batch = f"{workload.batch.rows(workload.longest_seconds)} × {workload.longest_seconds:.3g} s"
    passes = f" in {case.fitted.passes} passes" if case.fitted.passes > 1 else ""
    _say(result, f"In {precision_name(case.common.precision)}, {batch}{passes}.")
    _record(result, "eager", case, eager, peak_bytes(workload, split, 1))
    if result.verdict == CHECK_VERDICT_FAILED:
        return result

    added_bytes = None
    if case.common.cuda_graphs:
        added_bytes = _compare_graphs(result, case, eager, bench)
    else:
        why = next(note.reason for note in case.fitted.notes if note.setting == "cuda_graphs")
        _say(result, f"The plan has no graphs: {why}.")
    if workload.figures:
        result.peak.CopyFrom(_peak(case, eager.peak_bytes, added_bytes))
    return result


def _eager_that_fits(stage: Stage, bench: Bench, result: CheckResult) -> tuple[Case, Measured]:
    """A plan that is too bold is the one that most needs a measurement, so a smaller one is tried, as a job would."""
    case = Case.planned(stage, bench.target)
    devices.tune(bench.device, case.fitted.plan.memory_limit_bytes)
    try:
        return case, measure(case, bench.device, graphs=False)
    except MemoryError:
        _say(result, "The plan ran out of memory, so a smaller one was run.", CHECK_VERDICT_WARNING)
    target, needed = bench.target, peak_bytes(case.workload, split_of(case.common), 1)
    fuller = replace(target.device, free_bytes=target.free_bytes_for(round(SHRINKING * needed)))
    case = Case.planned(stage, replace(target, device=fuller))
    try:
        return case, measure(case, bench.device, graphs=False)
    except MemoryError:
        raise CheckFailed(f"A plan for {size_text(needed)} ran out of memory, and so did a smaller one.") from None


def _compare_graphs(result: CheckResult, case: Case, eager: Measured, bench: Bench) -> int | None:
    """Returns the memory that they added, if that is known."""
    try:
        graphed = measure(case, bench.device, graphs=True)
    except MemoryError:
        _say(result, "With graphs it ran out of memory, and a job would drop them.", CHECK_VERDICT_WARNING)
        return max(0, case.fitted.plan.memory_limit_bytes - eager.peak_bytes)
    if graphed.graph_fault:
        _say(result, f"The graphs were dropped ({graphed.graph_fault}).", CHECK_VERDICT_FAILED)
        return None
    workload, split = case.workload, split_of(case.common)
    _record(result, "graphs", case, graphed, peak_bytes(workload, split, 1) + graph_pool_bytes(workload, split))
    gap, speedup = loss_gap(graphed.losses, eager.losses), eager.seconds_per_update / graphed.seconds_per_update
    result.figures.update(loss_gap=gap, speedup=speedup)
    # A skipped update leaves the weights behind, and the two runs need not skip the same ones.
    movement = graphed.movement if graphed.skipped == eager.skipped else eager.movement
    if fault := difference(gap, movement, eager.movement):
        _say(result, f"With graphs {fault}.", CHECK_VERDICT_FAILED)
    else:
        _say(result, f"Graphs are {speedup:.2f} times as fast, with losses within {gap:.2%}.")
    return max(0, graphed.peak_bytes - eager.peak_bytes)


def _record(result: CheckResult, side: str, case: Case, run: Measured, estimate: int) -> None:
    losses = [sum(each.values()) for each in run.losses]
    figures = {
        "first_loss": losses[0],
        "last_loss": losses[-1],
        "skipped_updates": run.skipped,
        "seconds_per_update": run.seconds_per_update,
        "peak_bytes": run.peak_bytes,
        "estimated_bytes": estimate,
    }
    result.figures.update({f"{side}_{name}": value for name, value in figures.items()})
    peak = f"peak {size_text(run.peak_bytes)}" + (f" of {size_text(estimate)} estimated" if estimate else "")
    _say(result, f"{side.title()}: {1000 * run.seconds_per_update:,.0f} ms an update, {run.skipped} skipped, {peak}.")
    if not all(map(math.isfinite, losses)):
        _say(result, "A loss is not finite.", CHECK_VERDICT_FAILED)
    elif run.skipped > (MOST_SKIPPED_IN_FP16 if case.common.precision == PRECISION_FP16 else 0):
        _say(
            result, f"{run.skipped} of {len(UPDATES)} updates had gradients that are not finite.", CHECK_VERDICT_FAILED
        )
    elif not run.movement > 0:
        _say(result, "The weights did not change.", CHECK_VERDICT_FAILED)
    elif 0 < estimate < run.peak_bytes:
        _say(result, "That is more than was estimated.", CHECK_VERDICT_WARNING)


def _say(result: CheckResult, sentence: str, verdict: CheckVerdict = CHECK_VERDICT_OK) -> None:
    result.finding, result.verdict = f"{result.finding} {sentence}".lstrip(), max(result.verdict, verdict)


def _peak(case: Case, taken_bytes: int, added_bytes: int | None) -> MeasuredPeak:
    counted, split, torch = replace(case.workload, measured=NO_HEADROOM), split_of(case.common), installed_torch()
    return MeasuredPeak(
        trainer=case.stage.trainer.name,
        key=case.memory.key,
        figures_digest=case.memory.digest,
        card=case.fitted.target.device.name,
        torch_version=torch.version if torch else "",
        half=counted.half,
        counted_bytes=peak_bytes(counted, split, 1),
        taken_bytes=taken_bytes,
        counted_graph_bytes=0 if added_bytes is None else graph_pool_bytes(counted, split),
        taken_graph_bytes=added_bytes,
    )
