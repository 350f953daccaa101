"""The datasets service: a worker that prepares datasets, and reads and edits the prepared ones."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import TypeVar

from voxtune.internal.v1.corpus_pb2 import (
    EditCorpusRequest,
    ExportCorpusRequest,
    ReadClipAudioRequest,
    ReadClipsRequest,
    ReadClipsResponse,
    ReadProblemsRequest,
    ReadProblemsResponse,
    StoreStyleRequest,
    StoreStyleResponse,
    UnpackArchiveRequest,
    UnpackArchiveResponse,
)
from voxtune.internal.v1.corpus_pb2_grpc import CorpusServiceServicer, add_CorpusServiceServicer_to_server
from voxtune.internal.v1.stored_pb2 import StoredDataset
from voxtune.v1.clips_pb2 import Clip, Problem
from voxtune.v1.common_pb2 import FileChunk
from voxtune_common.corpus.reader import Corpus
from voxtune_common.serving.interceptor import Context
from voxtune_common.serving.server import Server, run_service
from voxtune_common.serving.streams import in_thread
from voxtune_common.storage.store import Store
from voxtune_common.worker.service import WorkerServer
from voxtune_datasets.clip_audio import clip_chunks
from voxtune_datasets.clip_search import ClipSearch
from voxtune_datasets.editing import edited
from voxtune_datasets.export import export
from voxtune_datasets.model_files import store_style, unpack

# Well within the 4 MiB that gRPC clients accept by default.
REPLY_BYTES = 2 << 20
# Each holds all its clips in memory.
RECENT_DATASETS, EDITS_AT_ONCE = 4, 2

M = TypeVar("M", Clip, Problem)


class CorpusServicer(CorpusServiceServicer):
    def __init__(self, store: Store, scratch: Path) -> None:
        self._store, self._scratch = store, scratch
        # Someone who reviews a dataset asks for one clip after another.
        self._recent = lru_cache(RECENT_DATASETS)(
            lambda dataset: ClipSearch(Corpus(store, StoredDataset.FromString(dataset)))
        )
        self._editing = asyncio.Semaphore(EDITS_AT_ONCE)

    async def ReadClips(self, request: ReadClipsRequest, context: Context) -> ReadClipsResponse:
        def search() -> ReadClipsResponse:
            found = self._opened(request.dataset).find(request.filter, request.dropped)
            page = _page(found[request.offset : request.offset + request.count], request.count)
            return ReadClipsResponse(clips=page, total=len(found))

        if request.HasField("filter"):
            return await asyncio.to_thread(search)
        corpus = await asyncio.to_thread(Corpus, self._store, request.dataset)
        clips = corpus.clips(request.offset, request.dropped)
        return ReadClipsResponse(clips=await asyncio.to_thread(_page, clips, request.count))

    async def ReadClipAudio(self, request: ReadClipAudioRequest, context: Context) -> AsyncIterator[FileChunk]:
        def chunks() -> Iterator[FileChunk]:
            ancestor = self._opened(request.ancestor).corpus if request.HasField("ancestor") else None
            yield from clip_chunks(self._opened(request.dataset).corpus, request.clip_id, ancestor)

        async for chunk in in_thread(chunks()):
            yield chunk

    async def EditCorpus(self, request: EditCorpusRequest, context: Context) -> StoredDataset:
        async with self._editing:
            return await asyncio.to_thread(edited, self._store, request)

    async def ReadProblems(self, request: ReadProblemsRequest, context: Context) -> ReadProblemsResponse:
        corpus = await asyncio.to_thread(Corpus, self._store, request.dataset)
        problems = await asyncio.to_thread(_page, corpus.problems(request.offset), request.count)
        return ReadProblemsResponse(problems=problems)

    async def ExportCorpus(self, request: ExportCorpusRequest, context: Context) -> AsyncIterator[FileChunk]:
        corpus = await asyncio.to_thread(Corpus, self._store, request.dataset)
        async for chunk in in_thread(export(corpus, request.resume)):
            yield chunk

    async def UnpackArchive(self, request: UnpackArchiveRequest, context: Context) -> UnpackArchiveResponse:
        return UnpackArchiveResponse(files=await asyncio.to_thread(unpack, self._store, request, self._scratch))

    async def StoreStyle(self, request: StoreStyleRequest, context: Context) -> StoreStyleResponse:
        return await asyncio.to_thread(store_style, self._store, request, self._scratch)

    def _opened(self, dataset: StoredDataset) -> ClipSearch:
        # Its summary has maps, whose order is otherwise not fixed.
        return self._recent(dataset.SerializeToString(deterministic=True))


def _page(items: Iterable[M], count: int) -> list[M]:
    page: list[M] = []
    size = 0
    for item in islice(items, count):
        size += item.ByteSize()
        if page and size > REPLY_BYTES:
            break
        page.append(item)
    return page


async def main(server: Server) -> None:
    worker = WorkerServer(server, "datasets", "voxtune_datasets.prepare")
    servicer = CorpusServicer(Store(server.config.store_location), worker.scratch)
    server.add(servicer, add_CorpusServiceServicer_to_server, "voxtune.internal.v1.CorpusService")
    await worker.serve()


def serve(name: str) -> None:
    run_service(name, main)
