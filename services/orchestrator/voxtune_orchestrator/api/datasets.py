"""DatasetService."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from typing import Any
from urllib.parse import quote

from google.protobuf.empty_pb2 import Empty
from sqlalchemy import Connection

from voxtune.errors import Damaged, InvalidInput, NotFound, NotOffered
from voxtune.files import check_relative
from voxtune.filters import dataset_matches
from voxtune.internal.v1.corpus_pb2 import (
    EditCorpusRequest,
    ExportCorpusRequest,
    ReadClipAudioRequest,
    ReadClipsRequest,
    ReadProblemsRequest,
)
from voxtune.internal.v1.corpus_pb2_grpc import CorpusServiceStub
from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune.internal.v1.work_pb2 import PrepareWork
from voxtune.v1 import datasets_pb2 as pb
from voxtune.v1.common_pb2 import File, FileChunk
from voxtune.v1.datasets_pb2_grpc import DatasetServiceServicer
from voxtune_common.serving.access import current_project
from voxtune_common.serving.interceptor import Context
from voxtune_common.serving.sharing import turns_by_project
from voxtune_common.storage.store import Store
from voxtune_orchestrator.api import deriving, uploading
from voxtune_orchestrator.api.datasets_worker import datasets_worker, on_datasets_worker
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.page_tokens import page_position
from voxtune_orchestrator.state import catalogue, derived, renaming, uploads
from voxtune_orchestrator.state.resources import DATASET, page_size, throw_away_later
from voxtune_orchestrator.state.tasks import find_task

MAX_FILES = 2_000_000
MAX_LISTING_BYTES = 512 * 2**20
LISTINGS_AT_ONCE = 4
READ_SECONDS, EDIT_SECONDS = 60, 900


class Datasets(DatasetServiceServicer):
    def __init__(self, backend: Backend) -> None:
        self._backend, self._receiver = backend, uploading.Receiver(backend)
        self._creating_turns = turns_by_project(LISTINGS_AT_ONCE)

    async def FindMissingFiles(
        self, request: pb.FindMissingFilesRequest, context: Context
    ) -> pb.FindMissingFilesResponse:
        return await self._receiver.missing(request.sha256)

    async def UploadFile(
        self, requests: AsyncIterator[pb.UploadFileRequest], context: Context
    ) -> pb.UploadFileResponse:
        await self._receiver.receive(requests)
        return pb.UploadFileResponse()

    async def CreateDataset(self, requests: AsyncIterator[pb.CreateDatasetRequest], context: Context) -> pb.Dataset:
        async with self._creating_turns[current_project.get()]:
            first, files = await _received(requests)
            if first.replaces:
                await self._backend.write(catalogue.forget_request, first.replaces, first.request_id)
            return await self._made_once(first.request_id, lambda: self._create(first, files))

    async def CleanDataset(self, request: pb.CleanDatasetRequest, context: Context) -> pb.Dataset:
        return await self._made_once(request.request_id, lambda: deriving.queue_cleaning(self._backend, request))

    async def TranscribeDataset(self, request: pb.TranscribeDatasetRequest, context: Context) -> pb.Dataset:
        return await self._made_once(request.request_id, lambda: deriving.queue_transcription(self._backend, request))

    async def EditDataset(self, request: pb.EditDatasetRequest, context: Context) -> pb.Dataset:
        if not request.edits:
            raise InvalidInput("There are no edits. Give at least one.")
        return await self._made_once(request.request_id, lambda: self._edit(request))

    async def WatchDataset(self, request: pb.WatchDatasetRequest, context: Context) -> AsyncIterator[pb.Dataset]:
        dataset = await self._backend.read(catalogue.get_dataset, request.id)
        yield dataset
        if dataset.state == pb.DATASET_STATE_PREPARING:
            async for _ in self._backend.watchers.follow(request.id, 0):
                if (latest := await self._backend.read(catalogue.get_dataset, request.id)) != dataset:
                    yield (dataset := latest)

    async def GetDataset(self, request: pb.GetDatasetRequest, context: Context) -> pb.Dataset:
        return await self._backend.read(catalogue.get_dataset, request.id)

    async def ListDatasets(self, request: pb.ListDatasetsRequest, context: Context) -> pb.ListDatasetsResponse:
        rows, token = await self._backend.page(DATASET, request.page_size, request.page_token, request.filter)
        datasets = await self._backend.database.read(
            lambda connection: [catalogue.dataset_message(connection, row) for row in rows]
        )
        return pb.ListDatasetsResponse(
            datasets=[each for each in datasets if dataset_matches(each, request.filter)], next_page_token=token
        )

    async def ListClips(self, request: pb.ListClipsRequest, context: Context) -> pb.ListClipsResponse:
        dataset = await self._backend.read(catalogue.ready_dataset, request.dataset_id)
        offset = page_position(request.page_token)
        run = ReadClipsRequest(
            dataset=dataset, offset=offset, count=page_size(request.page_size), dropped=request.dropped
        )
        if request.filter.ByteSize():
            run.filter.CopyFrom(request.filter)
        read = await self._read_corpus("ReadClips", run)
        if run.HasField("filter") and not read.HasField("total"):
            raise NotOffered("The datasets service is from a release that cannot search clips. Upgrade it.")
        whole = dataset.summary.dropped_count if request.dropped else dataset.summary.clip_count
        total = read.total if read.HasField("total") else whole
        return pb.ListClipsResponse(
            clips=read.clips,
            total=total,
            next_page_token=_next(offset, read.clips, total),
            previous_page_token=str(max(0, offset - run.count)) if offset else "",
        )

    async def DownloadClip(self, request: pb.DownloadClipRequest, context: Context) -> AsyncIterator[FileChunk]:
        backend = self._backend
        dataset = await backend.read(catalogue.ready_dataset, request.dataset_id)
        ancestor = await backend.read(derived.before_cleaning, request.dataset_id) if request.before_cleaning else None
        asked = ReadClipAudioRequest(dataset=dataset, clip_id=request.clip_id, ancestor=ancestor)
        async with backend.download_turns[current_project.get()]:
            async for chunk in backend.fleet.stream(
                await datasets_worker(backend), CorpusServiceStub, "ReadClipAudio", asked
            ):
                yield chunk

    async def ListProblems(self, request: pb.ListProblemsRequest, context: Context) -> pb.ListProblemsResponse:
        dataset = await self._backend.read(catalogue.ready_dataset, request.dataset_id)
        offset = page_position(request.page_token)
        run = ReadProblemsRequest(dataset=dataset, offset=offset, count=page_size(request.page_size))
        problems = (await self._read_corpus("ReadProblems", run)).problems
        token = _next(offset, problems, dataset.summary.problem_count)
        return pb.ListProblemsResponse(problems=problems, next_page_token=token)

    async def ExportDataset(self, request: pb.ExportDatasetRequest, context: Context) -> AsyncIterator[FileChunk]:
        backend = self._backend
        dataset = await backend.read(catalogue.ready_dataset, request.id)
        export = ExportCorpusRequest(dataset=dataset, resume=request.resume)
        async with backend.download_turns[current_project.get()]:
            async for chunk in backend.fleet.stream(
                await datasets_worker(backend), CorpusServiceStub, "ExportCorpus", export
            ):
                yield chunk

    async def UpdateDataset(self, request: pb.UpdateDatasetRequest, context: Context) -> pb.Dataset:
        return await self._backend.write(renaming.update_dataset, request)

    async def DeleteDataset(self, request: pb.DeleteDatasetRequest, context: Context) -> Empty:
        backend, hashes = self._backend, []
        if listing := await backend.read(_listing_if_ready, request.id):
            with contextlib.suppress(Damaged):
                hashes = await asyncio.to_thread(_hashes, backend.store, listing)
        made = (await backend.read(catalogue.get_dataset, request.id)).create_time
        await backend.database.write_to_free(catalogue.delete_resource, DATASET, current_project.get(), request.id)
        await backend.delete(uploads.release_uploads, hashes, made)
        return Empty()

    async def _made_once(self, request_id: str, make: Callable[[], Awaitable[str]]) -> pb.Dataset:
        async def within_quota() -> str:
            await self._backend.quotas.require_storage()
            return await make()

        row = await self._backend.create_once(DATASET, request_id, within_quota)
        return await self._backend.database.read(catalogue.dataset_message, row)

    async def _edit(self, request: pb.EditDatasetRequest) -> str:
        backend = self._backend
        parent = await backend.read(catalogue.ready_dataset, request.dataset_id)
        dataset = await deriving.child_of(backend, request)
        edit = EditCorpusRequest(
            dataset=parent, edits=request.edits, prefix=DATASET.folder(current_project.get(), dataset.id)
        )
        # Whatever becomes of this call, the folder goes unless its dataset has been added by then.
        await backend.database.write(throw_away_later, edit.prefix)
        async with self._creating_turns[current_project.get()]:
            stored = await on_datasets_worker(backend, "EditCorpus", edit, EDIT_SECONDS)
        await backend.write(derived.add_edited, dataset, stored, request.request_id)
        return dataset.id

    async def _create(self, request: pb.CreateDatasetRequest, files: Sequence[File]) -> str:
        if bool(files) == request.HasField("source"):
            raise InvalidInput("A dataset is made from uploaded files or from a source. Give one of the two.")
        dataset = pb.Dataset(id=DATASET.new_id(), name=request.name, labels=request.labels, options=request.options)
        work = PrepareWork(options=request.options, prefix=DATASET.folder(current_project.get(), dataset.id))
        if files:
            listing = await asyncio.to_thread(_listing, await self._backend.write(uploads.uploaded_files, files))
            work.listing.CopyFrom(
                await asyncio.to_thread(self._backend.store.put, f"{work.prefix}/files.jsonl", listing)
            )
        else:
            work.source_url = self._granted_url(request.source)
        await self._backend.write(catalogue.begin_dataset, dataset, work, request.request_id)
        return dataset.id

    def _granted_url(self, asked: pb.SourcePrefix) -> str:
        source = self._backend.config.sources.get(asked.source)
        if source is None or current_project.get() not in source.projects:
            raise NotFound(f"The project has no source {asked.source!r}. The operator grants one in VOXTUNE_SOURCES.")
        if prefix := asked.prefix.strip("/"):
            check_relative(prefix)
        return f"{source.url.rstrip('/')}/{quote(prefix)}"

    async def _read_corpus(self, method: str, request: object) -> Any:
        return await on_datasets_worker(self._backend, method, request, READ_SECONDS)


def _listing(files: Sequence[StoredFile]) -> bytes:
    rows = (
        {"path": f.file.path, "sha256": f.file.sha256, "size_bytes": f.file.size_bytes, "key": f.key} for f in files
    )
    return "\n".join(map(json.dumps, rows)).encode()


def _listing_if_ready(connection: Connection, project: str, dataset_id: str) -> StoredFile | None:
    """The files of one that failed or was stopped are kept, since they are likely to be sent again."""
    task = find_task(connection, dataset_id) if DATASET.find(connection, project, dataset_id).stored else None
    return task.record.prepare.listing if task and task.record.prepare.HasField("listing") else None


def _hashes(store: Store, listing: StoredFile) -> list[str]:
    return [json.loads(line)["sha256"] for line in store.read(listing).splitlines()]


def _next(offset: int, page: Sequence[object], total: int) -> str:
    return str(offset + len(page)) if page and offset + len(page) < total else ""


async def _received(requests: AsyncIterator[pb.CreateDatasetRequest]) -> tuple[pb.CreateDatasetRequest, list[File]]:
    first = await anext(requests, pb.CreateDatasetRequest())
    files, size = list(first.files), 0
    async for request in requests:
        files += request.files
        if len(files) > MAX_FILES:
            raise InvalidInput(f"A dataset may have {MAX_FILES:,} files. Split it, or pack its files in archives.")
        if (size := size + request.ByteSize()) > MAX_LISTING_BYTES:
            raise InvalidInput("The list of a dataset's files may take 512 MiB. Pack the files in archives.")
    return first, files
