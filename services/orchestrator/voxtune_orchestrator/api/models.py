"""ModelService."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Sequence

from google.protobuf.empty_pb2 import Empty
from sqlalchemy import Connection, delete, insert

from voxtune.errors import InvalidInput
from voxtune.filters import model_matches
from voxtune.internal.v1.inference_pb2 import InferRequest
from voxtune.internal.v1.stored_pb2 import ModelSource, StoredFile
from voxtune.v1 import models_pb2 as pb
from voxtune.v1.common_pb2 import File, FileChunk
from voxtune.v1.jobs_pb2 import EvaluationSet, Job, JobSpec
from voxtune.v1.models_pb2_grpc import ModelServiceServicer
from voxtune_common.serving.access import current_project
from voxtune_common.serving.interceptor import Context
from voxtune_common.serving.sharing import turns_by_project
from voxtune_common.storage.models import reading_model
from voxtune_common.storage.store import Store
from voxtune_common.storage.uploads import discarding_damaged_uploads
from voxtune_orchestrator.api import inference
from voxtune_orchestrator.api.call_tasks import result_of, updates_of
from voxtune_orchestrator.api.downloads import send_files
from voxtune_orchestrator.api.evaluation_details import details_of
from voxtune_orchestrator.api.planning import model_named, plan_work
from voxtune_orchestrator.api.pulling import pull
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.report.documents import fresh_documents, stored_documents
from voxtune_orchestrator.state import catalogue, renaming, tables, uploads
from voxtune_orchestrator.state.database import now
from voxtune_orchestrator.state.jobs import queue_work
from voxtune_orchestrator.state.resources import EVALUATION, MODEL
from voxtune_orchestrator.state.scores import joined_gap
from voxtune_orchestrator.state.tasks import delete_task

IMPORT_SECONDS = 24 * 3600
IMPORTS_AT_ONCE = 2


class Models(ModelServiceServicer):
    def __init__(self, backend: Backend) -> None:
        self._backend, self._import_turns = backend, turns_by_project(IMPORTS_AT_ONCE)

    async def ListBases(self, request: pb.ListBasesRequest, context: Context) -> pb.ListBasesResponse:
        return await self._backend.fleet.hardware("ListBases", request)

    async def GetModel(self, request: pb.GetModelRequest, context: Context) -> pb.Model:
        return (await self._backend.read(catalogue.stored_model, request.id)).model

    async def ListModels(self, request: pb.ListModelsRequest, context: Context) -> pb.ListModelsResponse:
        rows, token = await self._backend.page(MODEL, request.page_size, request.page_token, request.filter)
        models = [ModelSource.FromString(row.source).model for row in rows]
        return pb.ListModelsResponse(
            models=[each for each in models if model_matches(each, request.filter)], next_page_token=token
        )

    async def InspectModel(self, request: pb.InspectModelRequest, context: Context) -> pb.Model:
        files = await self._backend.write(uploads.uploaded_files, request.files)
        model = await inference.inspect(self._backend, files, request.trainer)
        model.files.extend(stored.file for stored in files)
        return model

    async def ImportModel(self, request: pb.ImportModelRequest, context: Context) -> pb.Model:
        backend = self._backend

        async def create() -> str:
            await backend.quotas.require_storage()
            files = await backend.write(uploads.uploaded_files, request.files)
            model = await inference.inspect(backend, files, request.trainer)
            model.MergeFrom(pb.Model(id=MODEL.new_id(), name=request.name, labels=request.labels))
            folder = MODEL.folder(current_project.get(), model.id)
            await backend.database.write(_trash_unless_imported, folder)
            async with self._import_turns[current_project.get()]:
                copies = await asyncio.to_thread(_copy_uploads, backend.store, files, folder)
            return (await backend.write(_complete_import, model, copies, request.request_id)).id

        return ModelSource.FromString((await backend.create_once(MODEL, request.request_id, create)).source).model

    async def DownloadModel(self, request: pb.DownloadModelRequest, context: Context) -> AsyncIterator[FileChunk]:
        source = await self._backend.read(catalogue.stored_model, request.id)
        documents, notices = await asyncio.to_thread(stored_documents, self._backend.store, source)
        documents |= await fresh_documents(self._backend, source)
        with reading_model(source.model):
            async for chunk in send_files(self._backend, source.files, documents, request.resume):
                yield chunk
        for notice in notices:
            yield FileChunk(notice=notice)

    async def UpdateModel(self, request: pb.UpdateModelRequest, context: Context) -> pb.Model:
        return await self._backend.write(renaming.update_model, request)

    async def DeleteModel(self, request: pb.DeleteModelRequest, context: Context) -> Empty:
        backend = self._backend
        model = (await backend.read(catalogue.stored_model, request.id)).model
        await backend.database.write_to_free(catalogue.delete_resource, MODEL, current_project.get(), request.id)
        await backend.delete(uploads.release_uploads, [file.sha256 for file in model.files], model.create_time)
        return Empty()

    async def PullModel(self, request: pb.PullModelRequest, context: Context) -> AsyncIterator[pb.PullModelResponse]:
        async with contextlib.aclosing(pull(self._backend, request)) as responses:
            async for response in responses:
                yield response

    async def EvaluateModel(
        self, request: pb.EvaluateModelRequest, context: Context
    ) -> AsyncIterator[pb.EvaluateModelResponse]:
        backend, source = self._backend, await model_named(self._backend, request.model)
        spec = JobSpec(
            trainer=source.trainer,
            base=source.base or source.model.id,
            evaluation_sets=[EvaluationSet(dataset_id=request.dataset_id)],
            settings=request.settings,
            placement=request.placement,
        )
        plan, record = await plan_work(backend, spec, score_only=True)
        job = await backend.database.write(
            queue_work, EVALUATION, current_project.get(), Job(spec=spec, plan=plan), record
        )
        try:
            async for news in updates_of(backend, EVALUATION, job.id):
                yield pb.EvaluateModelResponse(**news)
            job = await result_of(backend, EVALUATION, job.id)
            if gap := joined_gap(job.baseline):
                yield pb.EvaluateModelResponse(notice=gap)
            if request.details:
                async for response in details_of(backend, job.id):
                    yield response
        finally:
            await asyncio.shield(backend.database.write(delete_task, job.id))
        yield pb.EvaluateModelResponse(scores=job.baseline)

    async def Synthesize(self, request: pb.SynthesizeRequest, context: Context) -> AsyncIterator[pb.AudioChunk]:
        call = await self._call(request.model, request.voice_sha256 or None)
        if (options := request.WhichOneof("options")) not in (None, call.source.trainer):
            raise InvalidInput(f"The options are for {options}, but the model is one of {call.source.trainer}.")
        call.synthesize.CopyFrom(request)
        async with contextlib.aclosing(inference.infer(self._backend, call)) as answers:
            async for answer in answers:
                yield pb.AudioChunk(notice=answer) if isinstance(answer, str) else answer.audio

    async def Convert(self, request: pb.ConvertRequest, context: Context) -> AsyncIterator[pb.AudioChunk]:
        call = await self._call(request.model, request.audio_sha256)
        call.convert.CopyFrom(request)
        async with contextlib.aclosing(inference.infer(self._backend, call)) as answers:
            async for answer in answers:
                yield pb.AudioChunk(notice=answer) if isinstance(answer, str) else answer.audio

    async def Transcribe(self, request: pb.TranscribeRequest, context: Context) -> AsyncIterator[pb.TranscriptSegment]:
        call = await self._call(request.model, request.audio_sha256)
        call.transcribe.CopyFrom(request)
        async with contextlib.aclosing(inference.infer(self._backend, call)) as answers:
            async for answer in answers:
                yield pb.TranscriptSegment(notice=answer) if isinstance(answer, str) else answer.segment

    async def _call(self, model: str, audio_sha256: str | None) -> InferRequest:
        call = InferRequest(source=await model_named(self._backend, model))
        if audio_sha256 is not None:
            (audio,) = await self._backend.write(uploads.uploaded_files, [File(path="The audio", sha256=audio_sha256)])
            call.audio.CopyFrom(audio)
        return call


def _copy_uploads(store: Store, files: Sequence[StoredFile], folder: str) -> list[StoredFile]:
    with discarding_damaged_uploads(store, files):
        # Numbered, since a user's name for a file may not be a valid key.
        return [store.copy(stored, f"{folder}/{number}") for number, stored in enumerate(files)]


def _trash_unless_imported(connection: Connection, folder: str) -> None:
    connection.execute(insert(tables.trash).values(prefix=folder, due_at=now(connection) + IMPORT_SECONDS))


def _complete_import(
    connection: Connection, project: str, model: pb.Model, files: Sequence[StoredFile], request_id: str
) -> pb.Model:
    connection.execute(delete(tables.trash).where(tables.trash.c.prefix == MODEL.folder(project, model.id)))
    return catalogue.add_model(connection, project, model, files, request_id)
