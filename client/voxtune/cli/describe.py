"""Datasets, plans, jobs and models, as lines for people."""

from collections.abc import Iterable, Iterator

from voxtune.cli import text
from voxtune.v1.clips_pb2 import Problem
from voxtune.v1.datasets_pb2 import DATASET_STATE_READY, Dataset
from voxtune.v1.jobs_pb2 import Job
from voxtune.v1.models_pb2 import Model
from voxtune.v1.settings_pb2 import Plan


def dataset(dataset: Dataset, problems: Iterable[Problem] | None = None) -> Iterator[str]:
    title, summary = f"Dataset {dataset.id}" + (f" ({dataset.name})" if dataset.name else ""), dataset.summary
    if dataset.state != DATASET_STATE_READY:
        waiting = f"Waiting for {dataset.waiting_for}." if dataset.waiting_for else ""
        yield from text.lines_of(
            f"{title}: {text.word(dataset, 'state')}. {dataset.failure.message or waiting}".rstrip()
        )
        return
    rates = ", ".join(f"{rate / 1000:g}" for rate in sorted(summary.seconds_by_rate))
    facts = [f"{text.count(dataset.clip_count, 'clip')}", text.duration(dataset.seconds), f"{rates} kHz"]
    if named := summary.seconds_by_speaker:
        unnamed = len(named) == summary.speaker_count - 1 and sum(named.values()) < dataset.seconds - 0.05
        facts.append(text.count(summary.speaker_count - unnamed, "named speaker" if unnamed else "speaker"))
    facts += sorted(summary.seconds_by_language)
    facts.append(f"{summary.transcribed_count:,} with text")
    facts += [f"{summary.machine_transcribed_count:,} of them by machine"] if summary.machine_transcribed_count else []
    facts += [f"{text.duration(summary.discarded_seconds)} discarded"] if summary.discarded_seconds >= 0.5 else []
    yield f"{title}: {', '.join(facts)}"
    yield from _making(dataset)
    shown = list(dataset.problems if problems is None else problems)
    for problem in shown:
        place = f"{problem.file} line {problem.line}: " if problem.line else f"{problem.file}: " * bool(problem.file)
        yield f"  {text.word(problem, 'severity')}: {place}{problem.message} {problem.remedy}".rstrip()
    if rest := summary.problem_count - len(shown):
        yield f"  … and {rest:,} more: `voxtune datasets show {dataset.id}` lists them all."
    if not (named or dataset.parent_id):
        yield (
            f"Who speaks is not known. `voxtune datasets clean {dataset.id}` keeps one voice, removes noise and checks "
            "the texts."
        )


def _making(dataset: Dataset) -> Iterator[str]:
    """What was done to its parent, and what that kept and dropped."""
    summary = dataset.summary
    if dataset.parent_id:
        yield f"  Made of {dataset.parent_id}."
    for step in dataset.steps:
        name, outcome = (text.word(step, field).replace("_", " ") for field in ("step", "outcome"))
        yield f"  {name.capitalize()}: {outcome}. {step.message}".rstrip()

    def flags(side: str) -> str:
        counts = [(getattr(each, side), text.word(each, "kind")) for each in summary.flag_counts]
        return ", ".join(f"{number:,} {kind}" for number, kind in counts if number)

    if flags("kept"):
        yield f"  Kept with flags: {flags('kept')}. `voxtune datasets clips {dataset.id} --flagged` lists them."
    if summary.dropped_count:
        amount = f"{text.count(summary.dropped_count, 'clip')}, {text.duration(summary.dropped_seconds)}"
        why = f" ({flags('dropped')})" if flags("dropped") else ""
        yield f"  Dropped: {amount}{why}. `voxtune datasets clips {dataset.id} --dropped` lists them."


def plan(plan: Plan) -> Iterator[str]:
    yield f"Plan: {plan.trainer} from {plan.base}" + (f" (licence: {plan.base_license})" if plan.base_license else "")
    for stage in (*plan.stages, *plan.listening_stages):
        device = f"{stage.device_count} × {stage.device_name}" if stage.device_count > 1 else stage.device_name
        memory = f", about {text.size(stage.estimated_peak_bytes)} at its peak" if stage.estimated_peak_bytes else ""
        yield f"  Stage {stage.name}: on {device}{memory}"
    yield from (f"  - {note}" for note in plan.notes)


def scores(job: Job) -> Iterator[str]:
    for report in job.reports:
        stage = f"[{report.name}] " if len(job.reports) > 1 else ""
        sides = {"base": report.baseline, f"step {report.best.step}": report.best}
        for name in sorted(
            {*report.baseline.sets, *report.best.sets}, key=lambda name: (name != report.deciding_set, name)
        ):
            known = {who: evaluation.sets[name].values for who, evaluation in sides.items() if name in evaluation.sets}
            yield f"{stage}Scores on {text.set_name(job, name)}, {' → '.join(known)}:"
            keys = text.score_order(next(iter(known.values())))
            for key in keys:
                change = " → ".join(text.score(key, values[key]) for values in known.values())
                if name in report.recordings.sets:
                    change += f" (the recordings: {text.score(key, report.recordings.sets[name].values[key])})"
                yield f"  {text.score_name(key):<{max(5, *map(len, keys))}} {change}"


def job(job: Job) -> Iterator[str]:
    name = f" ({job.name})" if job.name else ""
    yield f"Job {job.id}{name}: {text.word(job, 'state')}, stage {job.stage}, step {job.step}, attempt {job.attempt}"
    if job.waiting_for:
        yield f"It is waiting for {job.waiting_for}."
    if job.failure.message:
        yield from text.lines_of(job.failure.message)
    yield from plan(job.plan)
    yield from scores(job)
    if job.HasField("start_time") and job.HasField("end_time"):
        span = f"{text.when(job.start_time)} to {text.when(job.end_time)}"
        yield f"It ran from {span}, for {job.device_seconds:,.0f} device-seconds."
    if job.model_id:
        yield f"Model: {job.model_id}"
    yield from job.caveats


def model(model: Model) -> Iterator[str]:
    title = f"Model {model.id}" + (f" ({model.name})" if model.name else "") if model.id else "Model"
    rate = f", {model.sample_rate / 1000:g} kHz" if model.sample_rate else ""
    yield f"{title}: {model.trainer} {model.version}{rate}"
    facts = {**dict(sorted(model.details.items())), "licence": model.license, "job": model.job_id}
    facts["steps"] = ", ".join(f"{stage} {step}" for stage, step in sorted(model.steps.items()))
    facts["styles"] = ", ".join(style.name for style in model.styles)
    yield from (f"  {name}: {value}" for name, value in facts.items() if value)
    yield from (f"  file: {file.path}, {text.size(file.size_bytes)}" for file in model.files)
