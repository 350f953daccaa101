"""Jobs: their list, one as it runs, its checkpoints by ear, and several side by side."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from starlette.datastructures import FormData
from starlette.responses import Response

from voxtune import comparing
from voxtune.errors import InvalidInput
from voxtune.fields import set_field
from voxtune.plan_notes import notes_of
from voxtune.v1 import jobs_pb2
from voxtune.v1.jobs_pb2 import Checkpoint, JobFilter, ResumeJobRequest
from voxtune_common.pages.charts import stage_charts
from voxtune_gateway.studio.visit import Visit, action, field, page

PAGE_SIZE, LOG_LINES, MOST_COMPARED = 30, 200, 12
UNFINISHED = (jobs_pb2.JOB_STATE_QUEUED, jobs_pb2.JOB_STATE_RUNNING, jobs_pb2.JOB_STATE_CANCELLING)


async def list_jobs(visit: Visit) -> Response:
    wanted = JobFilter(name=visit.query.get("search"))
    set_field([wanted], "states", visit.query.get("state", ""), "A filter")
    found = await visit.call("ListJobs", page_size=PAGE_SIZE, page_token=visit.query.get("page"), filter=wanted)
    is_live = any(job.state in UNFINISHED for job in found.jobs)
    return visit.page("jobs.html", found=found, headline=comparing.headline, is_live=is_live)


async def job_page(visit: Visit) -> Response:
    job, history, log = await asyncio.gather(
        visit.call("GetJob", id=visit.id),
        visit.call("GetJobHistory", id=visit.id),
        visit.stream("ReadJobLogs", id=visit.id, last_lines=LOG_LINES),
    )
    stages = []
    for report in (report for report in job.reports if report.name in history.stages):
        curves = history.stages[report.name]
        steps = {0, report.best.step, *(each.step for each in curves.evaluations[-1:])}
        samples = await _samples(visit, job.id, report.name, sorted(steps))
        stages.append({"report": report, "curves": curves, "charts": stage_charts(job, report, curves, visit.words)})
        stages[-1]["samples"] = samples
    values = {"history": history, "stages": stages, "log": log, "notes": notes_of(job.plan)}
    return visit.page("job.html", job=job, is_live=job.state in UNFINISHED, **values)


async def checkpoints_page(visit: Visit) -> Response:
    job, kept = await asyncio.gather(visit.call("GetJob", id=visit.id), visit.call("ListCheckpoints", job_id=visit.id))
    stages: dict[str, dict[int, Checkpoint]] = defaultdict(dict)
    # Where one step is kept in several ways, the weights that were scored win.
    for each in sorted(kept.checkpoints, key=lambda each: (each.step, bool(each.evaluation.sets))):
        stages[each.stage][each.step] = each
    samples = {stage: await _samples(visit, job.id, stage, list(steps)) for stage, steps in stages.items()}
    chosen = {report.name: report.best.step for report in job.reports}
    return visit.page("checkpoints.html", job=job, stages=stages, samples=samples, chosen=chosen)


async def compare_page(visit: Visit) -> Response:
    _, ids = visit.words, list(dict.fromkeys(visit.request.query_params.getlist("id")))
    if not 2 <= len(ids) <= MOST_COMPARED:
        raise InvalidInput(_("Choose 2 to {n} jobs to compare.", n=MOST_COMPARED))
    jobs = await asyncio.gather(*(visit.call("GetJob", id=each) for each in ids))
    return visit.page("compare.html", jobs=jobs, table=comparing.compare(jobs))


async def cancel(visit: Visit, _: FormData) -> str:
    await visit.call("CancelJob", id=visit.id)
    return ""


async def resume(visit: Visit, form: FormData) -> str:
    set_field([asked := ResumeJobRequest()], "steps", field(form, "steps") or None, "Resuming")
    await visit.call("ResumeJob", id=visit.id, steps=asked.steps if asked.HasField("steps") else None)
    return ""


async def export(visit: Visit, form: FormData) -> str:
    ids = [value for name, value in form.items() if name.startswith("checkpoint.")]
    responses = await visit.stream("ExportCheckpoint", job_id=visit.id, checkpoint_ids=ids, name=field(form, "name"))
    return f"/models/{responses[-1].model.id}"


async def _samples(visit: Visit, job_id: str, stage: str, steps: Sequence[int]) -> dict[int, list[str]]:
    """The addresses of what each of these steps gave to hear."""

    async def of_step(step: int) -> Any:
        return await visit.call(
            "ListArtifacts", job_id=job_id, path_prefix=f"samples/{stage}/step-{step}/", page_size=3
        )

    pages = zip(steps, await asyncio.gather(*map(of_step, steps)), strict=True)
    return {
        step: [f"/files/jobs/{job_id}/artifacts/{file.path}" for file in p.artifacts]
        for step, p in pages
        if p.artifacts
    }


ROUTES = [
    page("/jobs", list_jobs),
    page("/jobs/compare", compare_page),
    page("/jobs/{id}", job_page),
    page("/jobs/{id}/checkpoints", checkpoints_page),
    action("/jobs/{id}/cancel", cancel),
    action("/jobs/{id}/resume", resume),
    action("/jobs/{id}/export", export),
]
