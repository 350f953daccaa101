"""Line charts, as coordinates for the page's SVG."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TypeVar

from voxtune.cli import text
from voxtune.v1.jobs_pb2 import Job, StageCurves, StageReport

T = TypeVar("T")
Point = tuple[float, float]

LEFT, RIGHT, TOP, BOTTOM = 46, 340, 14, 158
MOST_POINTS = 200
MOST_SETS = 4


@dataclass(frozen=True)
class Chart:
    title: str
    # Points by label.
    lines: Mapping[str, Sequence[Point]]
    # Labels by position.
    x_ticks: Mapping[float, str]
    y_ticks: Mapping[float, str]
    chosen_x: float | None


def stage_charts(
    job: Job, report: StageReport, curves: StageCurves, _: Callable[[str], str] = str
) -> tuple[list[Chart], list[Chart]]:
    """The held-out scores and the training loss, and then whatever else was measured. `_` translates the titles."""
    evaluations, steps = curves.evaluations, curves.steps
    sets = sorted(report.baseline.sets, key=lambda name: (name != report.deciding_set, name))[:MOST_SETS]
    labels = [text.set_name(job, name) for name in sets]
    scores = text.score_order(report.baseline.sets[report.deciding_set].values)

    def held_out(score: str) -> Chart | None:
        lines = {
            label: [(each.step, each.sets[name].values[score]) for each in evaluations]
            for name, label in zip(sets, labels, strict=True)
            if score in report.baseline.sets[name].values
        }
        return _chart(_("Held-out {score}").format(score=text.score_name(score)), lines, score in text.SHARES, report)

    def training(metric: str, title: str) -> Chart | None:
        points = [(step.step, step.metrics[metric]) for step in steps if metric in step.metrics]
        return _chart(title, {"": points}, False, report)

    leading = list(dict.fromkeys(score for score in (report.deciding_score, "loss") if score in scores))
    metrics = sorted({metric for step in steps for metric in step.metrics} - {"loss"})
    main = [*map(held_out, leading), training("loss", _("Training loss"))]
    rest = [held_out(score) for score in scores if score not in leading]
    rest += [training(metric, _("Training: {metric}").format(metric=metric.replace("_", " "))) for metric in metrics]
    return list(filter(None, main)), list(filter(None, rest))


def _chart(title: str, lines: Mapping[str, Sequence[Point]], is_rate: bool, report: StageReport) -> Chart | None:
    lines = {label: _thinned([p for p in points if math.isfinite(p[1])]) for label, points in lines.items()}
    if not (values := [y for points in lines.values() for x, y in points]):
        return None
    last = max(1, report.total_steps, *(x for points in lines.values() for x, y in points))
    levels = ticks(0 if is_rate else min(values), max(values))
    across, up = _scale(0, last, LEFT, RIGHT), _scale(levels[0], levels[-1], BOTTOM, TOP)
    return Chart(
        title,
        {label: [(across(x), up(y)) for x, y in points] for label, points in lines.items()},
        {across(x): f"{x:,.0f}" for x in ticks(0, max(4, last)) if x <= last and x.is_integer()},
        {up(y): f"{100 * y:.4g}%" if is_rate else f"{y:.5g}" for y in levels},
        across(report.best.step) if report.best.step else None,
    )


def ticks(low: float, high: float) -> list[float]:
    """A few round numbers, the first at or below `low` and the last at or above `high`."""
    least_step = max(high - low, abs(high) / 100, 1e-12) / 4 if low or high else 0.25
    power = 10.0 ** math.floor(math.log10(least_step))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least_step)
    first = math.floor(low / step)
    return [step * count for count in range(first, max(first + 1, math.ceil(high / step)) + 1)]


def _scale(low: float, high: float, start: float, end: float) -> Callable[[float], float]:
    return lambda value: round(start + (value - low) / (high - low) * (end - start), 1)


def _thinned(points: Sequence[Point]) -> list[Point]:
    """Means of neighbours, so that the page's size does not grow with the run's length."""
    return [(fmean(x for x, _ in group), fmean(y for _, y in group)) for group in groups_of(points, MOST_POINTS)]


def groups_of(items: Sequence[T], most: int) -> list[Sequence[T]]:
    size = max(1, math.ceil(len(items) / most))
    return [items[start : start + size] for start in range(0, len(items), size)]
