"""CUDA graphs, compiled blocks and data on the device. Each is turned on where it works, pays and fits."""

import math
from dataclasses import dataclass

from voxtune_common.hardware.machine import DeviceKind, System, Version, size_text
from voxtune_common.speedups import SPEEDUPS
from voxtune_common.trainer import Choices, StageDraft
from voxtune_hardware.planning.memory_fit import Split, Workload, graph_pool_bytes
from voxtune_hardware.planning.pipeline import Stage
from voxtune_hardware.planning.target import Target

# Each of up to eight shapes is captured once, at the price of running its update's Python again.
GRAPHS_PAY_FROM = 100
# Compiling is paid once, in the order of a minute, and saves a share of an update that takes hundredths of a second.
COMPILING_PAYS_FROM = 10_000
# Triton, which writes the compiled kernels, supports nothing older.
TRITON_CAPABILITY = Version(8, 0)
# For padding to the buckets' shapes, and for slices that overlap.
FEATURE_MARGIN = 1.3
# Of the budget. Larger features would crowd out scoring, which no estimate covers.
MOST_FEATURE_SHARE = 0.25


@dataclass(frozen=True)
class Assessment:
    """`obstacle` rules a speed-up out. `doubt` only keeps the planner from choosing it."""

    obstacle: str
    doubt: str
    merit: str
    bytes: int = 0


def choose_speedups(
    choices: Choices,
    stage: Stage,
    draft: StageDraft,
    workload: Workload,
    split: Split,
    target: Target,
    spare_bytes: int,
) -> int:
    """Returns the memory that they take. They get only what the batch leaves, so they never shrink it."""
    common, taken = choices.settings.common, 0
    assessments = (
        _graphs(draft, workload, split, target),
        _compiling(draft, split, target),
        _data(stage, draft, workload, target),
    )
    for name, assessment in zip(SPEEDUPS, assessments, strict=True):
        obstacle, asked = assessment.obstacle, getattr(common, name)
        if not obstacle and assessment.bytes > spare_bytes - taken:
            obstacle = f"it would take {size_text(assessment.bytes)}, and {size_text(spare_bytes - taken)} is left"
        if asked and obstacle:
            common.ClearField(name)
        if target.is_cuda or asked:
            against = obstacle or assessment.doubt
            taken += assessment.bytes * choices.choose(name, not against, against or assessment.merit)
    return taken


def _first(*reasons: tuple[object, str]) -> str:
    return next((reason for holds, reason in reasons if holds), "")


def _graphs(draft: StageDraft, workload: Workload, split: Split, target: Target) -> Assessment:
    obstacle = _first(
        (not target.is_cuda, f"{target.device.name} is not a CUDA device"),
        (target.count > 1, "a graph cannot hold the exchange between devices"),
        (split.eight_bit, "the 8-bit optimizer reads a value back in every update"),
        (split.recompute, "a graph cannot hold recomputation"),
    )
    doubt = _first(
        (draft.expected_steps < GRAPHS_PAY_FROM, f"{draft.expected_steps} updates are too few to repay the capture"),
        (workload.figures is None, "the memory that they would take is not known"),
    )
    return Assessment(
        obstacle, doubt, "one launch replaces the thousands of an update", graph_pool_bytes(workload, split)
    )


def _compiling(draft: StageDraft, split: Split, target: Target) -> Assessment:
    steps, has_triton = draft.expected_steps, target.device.capability >= TRITON_CAPABILITY
    obstacle = _first(
        (target.device.kind is DeviceKind.MPS or target.host.system is not System.LINUX, "compiling needs Linux"),
        (target.is_cuda and not has_triton, f"compiling needs compute capability {TRITON_CAPABILITY}"),
        (split.recompute or split.sharded, "blocks that are recomputed or sharded are not compiled"),
    )
    doubt = _first(
        (not draft.compiles_well, "this network's time goes to convolutions, which compiling leaves as they are"),
        (steps < COMPILING_PAYS_FROM, f"{steps:,} updates are too few to repay compiling"),
    )
    return Assessment(obstacle, doubt, f"fused kernels repay their compiling over {steps:,} updates")


def _data(stage: Stage, draft: StageDraft, workload: Workload, target: Target) -> Assessment:
    data, (for_a_clip, for_a_second) = stage.data, workload.figures.example_bytes if workload.figures else (0, 0)
    size = math.ceil(FEATURE_MARGIN * (for_a_clip * data.clip_count + for_a_second * data.seconds))
    drawn = draft.expected_steps * workload.batch.room(workload.mean_seconds or 1)
    obstacle = _first((draft.choices.settings.common.data_splits > 1, "data_splits keeps only a part of it in memory"))
    doubt = _first(
        (not size, "the size of the features is not known"),
        (drawn < 2 * data.clip_count, "the run reads its data less than twice"),
        (size > MOST_FEATURE_SHARE * target.budget_bytes, f"the features would take about {size_text(size)}"),
    )
    return Assessment(obstacle, doubt, f"about {size_text(size)} of features are copied once, and need no loader", size)
