"""StorageService."""

import asyncio
import shutil
from collections.abc import AsyncIterator, MutableSequence, Sequence
from typing import Any

from voxtune.errors import InvalidInput, VoxtuneError
from voxtune.files import size_under
from voxtune.internal.v1 import caches_pb2
from voxtune.internal.v1.caches_pb2_grpc import CacheServiceStub
from voxtune.internal.v1.fleet_pb2 import WorkerReport
from voxtune.v1 import storage_pb2 as pb
from voxtune.v1.common_pb2 import Progress
from voxtune.v1.storage_pb2_grpc import StorageServiceServicer
from voxtune_common.serving.access import DEFAULT_PROJECT, current_project
from voxtune_common.serving.interceptor import Context
from voxtune_common.serving.sharing import turns_by_project
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state.jobs import dependent_jobs
from voxtune_orchestrator.storage import freeing, holdings
from voxtune_orchestrator.storage.checking import Check
from voxtune_orchestrator.storage.usage import added_up, stored_items
from voxtune_orchestrator.sweeper import Sweeper

DEFAULT_LARGEST = 10
MOST_ITEMS = 1000
CALLS_AT_ONCE = 4
MEASURING_SECONDS, WORKING_SECONDS = 60, 3600
PROGRESS_SECONDS = 0.5

Notices = MutableSequence[str]


class Storage(StorageServiceServicer):
    def __init__(self, backend: Backend, sweeper: Sweeper, on_workstation: bool) -> None:
        self._backend, self._sweeper, self._on_workstation = backend, sweeper, on_workstation
        self._turns = turns_by_project(CALLS_AT_ONCE)

    async def GetStorageUsage(self, request: pb.GetStorageUsageRequest, context: Context) -> pb.StorageUsage:
        backend, usage = self._backend, pb.StorageUsage()
        async with self._turns[project := current_project.get()]:
            names = await backend.read(holdings.names_of)
            items = await asyncio.to_thread(stored_items, backend.store, project, names)
            items += added_up(item for _, disk in await self._disks(usage.notices) for item in disk.items)
        if self._scope.machine:
            items += self._machine_items()
            usage.free_bytes = shutil.disk_usage(backend.config.home).free
        largest = request.largest if request.HasField("largest") else DEFAULT_LARGEST
        usage.totals.extend(added_up(items, by_kind=True))
        usage.largest.extend(added_up(item for item in items if item.id)[:largest])
        return usage

    async def FreeStorage(self, request: pb.FreeStorageRequest, context: Context) -> pb.FreeStorageResponse:
        if not (request.caches or request.uploads or request.old_checkpoints):
            raise InvalidInput("Nothing was asked for. Name the caches, the uploads or old checkpoints.")
        if request.job_id and not request.old_checkpoints:
            raise InvalidInput("A job limits only which old checkpoints are freed. Ask for those, or name no job.")
        backend, dry_run, result = self._backend, request.dry_run, pb.FreeStorageResponse()
        async with self._turns[current_project.get()]:
            if request.old_checkpoints:
                result.MergeFrom(await freeing.free_checkpoints(backend, request.job_id, dry_run))
            if request.uploads:
                result.MergeFrom(await freeing.free_uploads(backend, dry_run))
            if request.caches:
                asked = caches_pb2.FreeCachesRequest(scope=self._scope, dry_run=dry_run)
                for answer in await self._on_each_disk("FreeCaches", asked, result.notices):
                    result.MergeFrom(answer)
            if not dry_run:
                await self._sweeper.empty_trash()
        return pb.FreeStorageResponse(
            freed=_largest(result.freed),
            kept=_largest(result.kept),
            freed_bytes=sum(each.item.size_bytes for each in result.freed),
            dry_run=dry_run,
            notices=result.notices,
        )

    async def CheckStorage(
        self, request: pb.CheckStorageRequest, context: Context
    ) -> AsyncIterator[pb.CheckStorageResponse]:
        check, summary = Check(self._backend), pb.CheckSummary()
        async with self._turns[current_project.get()]:
            work = check.one_dataset(request.dataset_id) if request.dataset_id else self._check_all(check, summary)
            running = asyncio.create_task(work)
            try:
                while check.found.damage or check.found.notices or not running.done():
                    await asyncio.wait([running], timeout=PROGRESS_SECONDS)
                    news = pb.CheckStorageResponse(damage=check.found.damage[:MOST_ITEMS], notices=check.found.notices)
                    news.progress.CopyFrom(Progress(activity="checking", done=check.size_bytes))
                    del check.found.damage[:MOST_ITEMS], check.found.notices[:]
                    summary.damage_count += len(news.damage)
                    summary.costly_count += sum(each.costly for each in news.damage)
                    yield news
                running.result()
            finally:
                running.cancel()
                check.abandon()
        summary.file_count += check.file_count
        summary.size_bytes += check.size_bytes
        yield pb.CheckStorageResponse(summary=summary)

    async def ListDependentJobs(
        self, request: pb.ListDependentJobsRequest, context: Context
    ) -> pb.ListDependentJobsResponse:
        return pb.ListDependentJobsResponse(job_ids=await self._backend.read(dependent_jobs, request.id))

    async def _check_all(self, check: Check, summary: pb.CheckSummary) -> None:
        file = self._backend.database.file
        if file and self._scope.machine and (findings := await asyncio.to_thread(file.findings, thorough=True)):
            cost = "Any dataset, job or model may be missing or wrong. Nothing else was checked."
            finding = f"{file.path}: {'; '.join(findings)[:500]}"
            check.found.damage.add(
                kind=pb.STORAGE_KIND_DATABASE, costly=True, finding=finding, cost=cost, remedy=file.remedy
            )
            return
        await check.everything()
        asked = caches_pb2.CheckCachesRequest(scope=self._scope)
        for answer in await self._on_each_disk("CheckCaches", asked, check.found.notices):
            check.found.damage.extend(answer.damage)
            summary.file_count += answer.summary.file_count
            summary.size_bytes += answer.summary.size_bytes

    @property
    def _scope(self) -> caches_pb2.CacheScope:
        project = current_project.get()
        return caches_pb2.CacheScope(project=project, machine=self._on_workstation and project == DEFAULT_PROJECT)

    def _machine_items(self) -> list[pb.StorageItem]:
        file, run = self._backend.database.file, self._backend.config.home / "run"
        files = {pb.STORAGE_KIND_DATABASE: file.files if file else [], pb.STORAGE_KIND_LOGS: list(run.glob("*.log"))}
        sizes = {kind: size_under(*paths) for kind, paths in files.items()}
        return [pb.StorageItem(kind=kind, file_count=count, size_bytes=size) for kind, (count, size) in sizes.items()]

    async def _disks(self, notices: Notices) -> list[tuple[WorkerReport, caches_pb2.MeasureCachesResponse]]:
        """One worker for each cache folder, since several may share one."""
        reports, asked = await self._backend.fleet.workers(), caches_pb2.MeasureCachesRequest(scope=self._scope)
        answers = await self._ask(reports, "MeasureCaches", asked, MEASURING_SECONDS, notices)
        return list({answer.cache_id: (report, answer) for report, answer in answers}.values())

    async def _on_each_disk(self, method: str, request: object, notices: Notices) -> list[Any]:
        reports = [report for report, _ in await self._disks(notices)]
        return [answer for _, answer in await self._ask(reports, method, request, WORKING_SECONDS, notices)]

    async def _ask(
        self, reports: Sequence[WorkerReport], method: str, request: object, seconds: float, notices: Notices
    ) -> list[tuple[WorkerReport, Any]]:
        async def ask(report: WorkerReport) -> Any:
            try:
                return await self._backend.fleet.call(report, CacheServiceStub, method, request, seconds)
            except VoxtuneError as error:
                notices.append(f"The caches of the worker {report.worker.id} were left out. {error}")

        answers = await asyncio.gather(*map(ask, reports))
        return [pair for pair in zip(reports, answers, strict=True) if pair[1] is not None]


def _largest(items: Sequence[pb.FreedItem]) -> list[pb.FreedItem]:
    return sorted((each for each in items if each.item.size_bytes), key=lambda each: -each.item.size_bytes)[:MOST_ITEMS]
