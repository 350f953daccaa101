"""JobService."""

import asyncio
from collections.abc import AsyncIterator
from itertools import starmap
from typing import Any

import structlog
from google.protobuf.empty_pb2 import Empty
from sqlalchemy import Connection, Row, select

from voxtune.cards import PAGE
from voxtune.errors import InvalidInput
from voxtune.files import bytes_chunks, describe_bytes
from voxtune.filters import job_matches
from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune.v1 import jobs_pb2 as pb
from voxtune.v1.common_pb2 import FileChunk
from voxtune.v1.jobs_pb2_grpc import JobServiceServicer
from voxtune.v1.settings_pb2 import Plan
from voxtune_common.reporting import REPORT_FOLDER
from voxtune_common.serving.access import current_project
from voxtune_common.serving.interceptor import Context
from voxtune_orchestrator.api.call_tasks import result_of, updates_of
from voxtune_orchestrator.api.downloads import send_files
from voxtune_orchestrator.api.history import Histories
from voxtune_orchestrator.api.planning import plan_work
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.page_tokens import page_position
from voxtune_orchestrator.report import documents, rendering, tensorboard_files
from voxtune_orchestrator.report.history import read_history
from voxtune_orchestrator.report.report_data import read_report_data
from voxtune_orchestrator.state import exports, jobs, renaming, tables
from voxtune_orchestrator.state.catalogue import stored_model
from voxtune_orchestrator.state.resources import EXPORT, JOB, page_size
from voxtune_orchestrator.state.tasks import UNFINISHED, kept_checkpoints

LOG_LINES_PER_READ = 1000
LOG_POLL_SECONDS = 0.5

log = structlog.get_logger()


class Jobs(JobServiceServicer):
    def __init__(self, backend: Backend) -> None:
        self._backend, self._histories = backend, Histories(backend)

    async def PlanJob(self, request: pb.PlanJobRequest, context: Context) -> Plan:
        return (await plan_work(self._backend, request.spec))[0]

    async def CreateJob(self, request: pb.CreateJobRequest, context: Context) -> pb.Job:
        async def create() -> str:
            if not request.spec.training_sets:
                raise InvalidInput("A job needs a dataset to train on. Name one in training_sets.")
            plan, record = await plan_work(self._backend, request.spec)
            job = pb.Job(name=request.name, labels=request.labels, spec=request.spec, plan=plan)
            project, quotas = current_project.get(), self._backend.quotas
            await quotas.require_storage()
            most = quotas.limits.max_queued_jobs
            job = await self._backend.database.write(
                jobs.queue_work, JOB, project, job, record, request.request_id, most
            )
            log.info("job created", job_id=job.id, trainer=plan.trainer)
            return job.id

        return pb.Job.FromString((await self._backend.create_once(JOB, request.request_id, create)).job)

    async def GetJob(self, request: pb.GetJobRequest, context: Context) -> pb.Job:
        return await self._backend.read(jobs.get_job, request.id)

    async def ListJobs(self, request: pb.ListJobsRequest, context: Context) -> pb.ListJobsResponse:
        rows, token = await self._backend.page(JOB, request.page_size, request.page_token, request.filter)
        found = (pb.Job.FromString(row.job) for row in rows)
        return pb.ListJobsResponse(
            jobs=(job for job in found if job_matches(job, request.filter)), next_page_token=token
        )

    async def WatchJob(self, request: pb.WatchJobRequest, context: Context) -> AsyncIterator[pb.JobEvent]:
        await self._backend.read(JOB.find, request.id)
        async for event in self._backend.watchers.follow(request.id, request.after_sequence):
            yield event

    async def GetJobHistory(self, request: pb.GetJobHistoryRequest, context: Context) -> pb.JobHistory:
        return await self._histories.of(request.id)

    async def ReadJobLogs(self, request: pb.ReadJobLogsRequest, context: Context) -> AsyncIterator[pb.LogLine]:
        after = (
            await self._backend.database.read(_before_last, request.id, request.last_lines) if request.last_lines else 0
        )
        while True:
            rows, ended = await self._backend.read(_logs_after, request.id, after)
            for row in rows:
                after = row.number
                yield pb.LogLine(attempt=row.attempt, text=row.text)
            if len(rows) < LOG_LINES_PER_READ:
                if ended or not request.follow:
                    return
                await asyncio.sleep(LOG_POLL_SECONDS)

    async def CancelJob(self, request: pb.CancelJobRequest, context: Context) -> pb.Job:
        return await self._backend.delete(jobs.cancel_job, request.id)

    async def ResumeJob(self, request: pb.ResumeJobRequest, context: Context) -> pb.Job:
        plan, quotas = None, self._backend.quotas
        await quotas.require_storage()
        if request.WhichOneof("budget"):
            plan = await self._backend.fleet.hardware("Replan", await self._backend.read(jobs.to_replan, request))
            await documents.store_documents(self._backend, request.id)
        job = await self._backend.write(jobs.resume_job, request, plan, quotas.limits.max_queued_jobs)
        self._backend.reconciler.wake()
        return job

    async def UpdateJob(self, request: pb.UpdateJobRequest, context: Context) -> pb.Job:
        return await self._backend.write(renaming.update_job, request)

    async def DeleteJob(self, request: pb.DeleteJobRequest, context: Context) -> Empty:
        await self._backend.read(jobs.require_deletable, request.id)
        await self._backend.database.making_room(lambda: documents.store_documents(self._backend, request.id))
        await self._backend.delete(jobs.delete_job, request.id)
        return Empty()

    async def ListCheckpoints(self, request: pb.ListCheckpointsRequest, context: Context) -> pb.ListCheckpointsResponse:
        await self._backend.read(JOB.find, request.job_id)
        kept = await self._backend.database.read(kept_checkpoints, request.job_id)
        return pb.ListCheckpointsResponse(checkpoints=[stored.checkpoint for stored in kept])

    async def ExportCheckpoint(
        self, request: pb.ExportCheckpointRequest, context: Context
    ) -> AsyncIterator[pb.ExportCheckpointResponse]:
        backend = self._backend
        await backend.quotas.require_storage()
        export = await backend.write(exports.queue_export, request)
        try:
            async for news in updates_of(backend, EXPORT, export.id):
                yield pb.ExportCheckpointResponse(**news)
            export = await result_of(backend, EXPORT, export.id)
        finally:
            await asyncio.shield(backend.database.write(exports.drop_export, export.id))
        yield pb.ExportCheckpointResponse(model=(await backend.read(stored_model, export.model_id)).model)

    async def DownloadReport(self, request: pb.DownloadReportRequest, context: Context) -> AsyncIterator[FileChunk]:
        data = await self._backend.read(read_report_data, request.job_id)
        page = await asyncio.to_thread(rendering.page, data, self._backend.store)
        for chunk in bytes_chunks(PAGE, page):
            yield chunk

    async def ListArtifacts(self, request: pb.ListArtifactsRequest, context: Context) -> pb.ListArtifactsResponse:
        files = [each.file for each in await self._backend.read(_artifacts, request.job_id, request.path_prefix)]
        start = page_position(request.page_token)
        end = start + page_size(request.page_size)
        if end >= len(files):
            files += starmap(describe_bytes, (await self._event_files(request.job_id, request.path_prefix)).items())
        token = str(end) if end < len(files) else ""
        return pb.ListArtifactsResponse(artifacts=files[start:end], next_page_token=token)

    async def DownloadArtifacts(
        self, request: pb.DownloadArtifactsRequest, context: Context
    ) -> AsyncIterator[FileChunk]:
        stored = await self._backend.read(_artifacts, request.job_id, request.path_prefix)
        events = await self._event_files(request.job_id, request.path_prefix)
        async for chunk in send_files(self._backend, stored, events, request.resume):
            yield chunk

    async def _event_files(self, job_id: str, path_prefix: str) -> dict[str, bytes]:
        if not (path_prefix.startswith(tensorboard_files.FOLDER) or tensorboard_files.FOLDER.startswith(path_prefix)):
            return {}
        job = await self._backend.read(jobs.get_job, job_id)
        history = await self._backend.database.read(read_history, job_id)
        files = await asyncio.to_thread(tensorboard_files.event_files, job, history)
        return {path: content for path, content in files.items() if path.startswith(path_prefix)}


def _before_last(connection: Connection, job_id: str, lines: int) -> int:
    newest_first = (
        select(tables.logs.c.number).where(tables.logs.c.task_id == job_id).order_by(tables.logs.c.number.desc())
    )
    return connection.scalar(newest_first.offset(lines).limit(1)) or 0


def _logs_after(connection: Connection, project: str, job_id: str, after: int) -> tuple[list[Row[Any]], bool]:
    ended, logs = JOB.find(connection, project, job_id).state not in UNFINISHED, tables.logs
    later = select(logs).where(logs.c.task_id == job_id, logs.c.number > after).order_by(logs.c.number)
    return list(connection.execute(later.limit(LOG_LINES_PER_READ))), ended


def _artifacts(connection: Connection, project: str, job_id: str, path_prefix: str) -> list[StoredFile]:
    JOB.find(connection, project, job_id)
    table = tables.artifacts
    rows = connection.execute(select(table).where(table.c.task_id == job_id).order_by(table.c.path))
    wanted = (row for row in rows if row.path.startswith(path_prefix) and not row.path.startswith(REPORT_FOLDER))
    return [StoredFile.FromString(row.stored) for row in wanted]
