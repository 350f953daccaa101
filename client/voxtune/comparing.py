"""Jobs side by side: their scores, and the settings that differ."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from voxtune.cli import text
from voxtune.fields import shown_settings
from voxtune.v1.jobs_pb2 import Job

MISSING = "-"


def headline(job: Job) -> str:
    """Such as "WER 88.3% → 1.7%"."""
    if not job.baseline:
        return ""
    deciding = [report.deciding_score for report in job.reports if report.deciding_score in job.baseline]
    name = deciding[0] if deciding else text.score_order(job.baseline)[0]
    change = " → ".join(text.score(name, scores[name]) for scores in (job.baseline, job.best) if name in scores)
    return f"{text.score_name(name)} {change}"


@dataclass(frozen=True)
class Comparison:
    """Each row has a value for each job."""

    facts: dict[str, list[str]]
    scores: dict[str, list[str]]
    differing_settings: dict[str, list[str]]
    on_same_clips: bool


def compare(jobs: Sequence[Job]) -> Comparison:
    settings = _table([dict(_settings(job, staged=any(len(j.plan.stages) > 1 for j in jobs))) for job in jobs])
    return Comparison(
        facts=_table([dict(_facts(job)) for job in jobs]),
        scores=_table([dict(_scores(job)) for job in jobs]),
        differing_settings={name: values for name, values in sorted(settings.items()) if len(set(values)) > 1},
        on_same_clips=len({tuple(_scored_datasets(job)) for job in jobs}) == 1,
    )


def _table(columns: Sequence[dict[str, str]]) -> dict[str, list[str]]:
    names = dict.fromkeys(name for column in columns for name, value in column.items() if value)
    return {name: [column.get(name) or MISSING for column in columns] for name in names}


def _facts(job: Job) -> Iterator[tuple[str, str]]:
    yield "name", job.name
    yield "state", text.word(job, "state")
    yield "model", job.model_id


def _scores(job: Job) -> Iterator[tuple[str, str]]:
    for report in job.reports:
        stage = f"[{report.name}] " if len(job.reports) > 1 else ""
        yield f"{stage}best step", str(report.best.step) if report.best.sets and report.total_steps else ""
        for where in sorted(report.baseline.sets, key=lambda name: (name != report.deciding_set, name)):
            sides = [each.sets[where].values for each in (report.baseline, report.best) if where in each.sets]
            for name in text.score_order(sides[0]):
                change = " → ".join(text.score(name, values[name]) for values in sides if name in values)
                yield f"{stage}{text.score_name(name)} on {text.set_name(job, where)}", change


def _settings(job: Job, staged: bool) -> Iterator[tuple[str, str]]:
    """As planned, so that what the planner chose otherwise shows too."""
    yield "trainer", job.spec.trainer
    yield "base", job.plan.base
    sets = [(job.dataset_names.get(each.dataset_id), each) for each in job.spec.training_sets]
    named = ((f"{name} ({each.dataset_id})" if name else each.dataset_id, each.weight or 1) for name, each in sets)
    yield "data", ", ".join(name + f" × {weight:g}" * (weight != 1) for name, weight in named)
    for stage in job.plan.stages:
        prefix = f"[{stage.name}] " * staged
        yield f"{prefix}device", stage.device_name + f" × {stage.device_count}" * (stage.device_count > 1)
        yield from ((prefix + name, value) for name, value in shown_settings(stage.settings))


def _scored_datasets(job: Job) -> Iterator[str]:
    if job.spec.evaluation_sets:
        return (each.dataset_id for each in job.spec.evaluation_sets)
    return (f"held out of {each.dataset_id}" for each in job.spec.training_sets)
