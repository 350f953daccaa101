"""A job's curves, for a page that asks for them every second or two."""

import asyncio
from collections import OrderedDict
from collections.abc import Sequence
from statistics import fmean

from voxtune.v1 import jobs_pb2 as pb
from voxtune.v1.models_pb2 import Confusion
from voxtune_common.pages.charts import MOST_POINTS, groups_of
from voxtune_common.storage.store import Store
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.report import comparisons
from voxtune_orchestrator.report.history import History
from voxtune_orchestrator.report.rendering import joined_errors
from voxtune_orchestrator.report.report_data import ReportData, read_report_data

JOBS_KEPT = 8
MOST_NOTICES, MOST_READINGS = 100, 8
PACE_REPORTS = 60


class Histories:
    """It keeps the latest few, so that a call reads only the events that are new."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._kept = backend, OrderedDict[str, History]()

    async def of(self, job_id: str) -> pb.JobHistory:
        # Taken out while it is brought up to date, so that two calls never share one.
        data = await self._backend.read(read_report_data, job_id, None, self._kept.pop(job_id, None))
        message = await asyncio.to_thread(_message, data, self._backend.store)
        self._kept[job_id] = data.history
        if len(self._kept) > JOBS_KEPT:
            self._kept.popitem(last=False)
        return message


def _message(data: ReportData, store: Store) -> pb.JobHistory:
    made = pb.JobHistory(notices=list(data.history.notices)[-MOST_NOTICES:], seconds_left=_seconds_left(data))
    for report in data.training:
        history, curves = data.history.stages[report.name], made.stages[report.name]
        curves.steps.extend(_mean([event.step for event in group]) for group in groups_of(history.steps, MOST_POINTS))
        evaluations = [event.evaluation for event in history.evaluations.values()]
        curves.evaluations.extend(group[0] for group in groups_of(evaluations, MOST_POINTS))
        readings = filter(None, map(_reading, comparisons.of_stage(data, report, store)))
        curves.readings.extend(sorted(readings, key=lambda each: each.base == each.tuned)[:MOST_READINGS])
    return made


def _mean(reports: Sequence[pb.StepReport]) -> pb.StepReport:
    mean = pb.StepReport.FromString(reports[-1].SerializeToString())
    for name in reports[-1].metrics:
        mean.metrics[name] = fmean(each.metrics[name] for each in reports if name in each.metrics)
    return mean


def _reading(row: comparisons.Comparison) -> pb.SampleReading | None:
    takes = {"tuned" if cell.chosen else "base": cell.take for cell in row.cells if cell.take.reading}
    runs = {
        side: [Confusion(said=run.said, heard=run.heard) for run in joined_errors(take.reading)]
        for side, take in takes.items()
    }
    return pb.SampleReading(text=row.clip.text, **runs) if runs else None


def _seconds_left(data: ReportData) -> float | None:
    """From the reports' times, so that scoring and saving count too."""
    job = data.job
    recent = [each for each in data.history.stages[job.stage].steps[-PACE_REPORTS:] if each.attempt == job.attempt]
    if job.state != pb.JOB_STATE_RUNNING or len(recent) < 2:
        return None
    first, last = recent[0], recent[-1]
    pace = (last.time.ToMilliseconds() - first.time.ToMilliseconds()) / 1000 / (last.step.step - first.step.step)
    return pace * (last.step.total_steps - last.step.step) or None
