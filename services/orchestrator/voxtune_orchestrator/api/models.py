"""ModelService."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence

from google.protobuf.empty_pb2 import Empty

from voxtune.cards import PAGE, is_private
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
from voxtune_orchestrator.api import calls, importing, inference, styles
from voxtune_orchestrator.api.call_tasks import result_of, updates_of
from voxtune_orchestrator.api.downloads import send_files
from voxtune_orchestrator.api.evaluation_details import details_of
from voxtune_orchestrator.api.narration.narrator import narrate
from voxtune_orchestrator.api.planning import model_named, plan_work
from voxtune_orchestrator.api.pulling import pull
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.report.documents import fresh_documents, stored_documents
from voxtune_orchestrator.state import catalogue, renaming, uploads
from voxtune_orchestrator.state.jobs import queue_work
from voxtune_orchestrator.state.resources import EVALUATION, MODEL
from voxtune_orchestrator.state.scores import joined_gap
from voxtune_orchestrator.state.styles import delete_style, put_style
from voxtune_orchestrator.state.tasks import delete_task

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
        backend = self._backend
        async with importing.new_folder(backend) as (_, folder):
            files, _ = styles.apart(await self._unpacked(request.files, folder))
            model = await inference.inspect(backend, files, request.trainer)
        model.files.extend(stored.file for stored in files)
        return model

    async def ImportModel(self, request: pb.ImportModelRequest, context: Context) -> pb.Model:
        backend = self._backend

        async def create() -> str:
            await backend.quotas.require_storage()
            async with importing.new_folder(backend) as (model_id, folder):
                files, named = styles.apart(await self._unpacked(request.files, folder))
                model = await inference.inspect(backend, files, request.trainer)
                model.MergeFrom(pb.Model(id=model_id, name=request.name, labels=request.labels))
                kept = [await styles.imported(backend, model_id, name, *pair) for name, pair in named.items()]
                async with self._import_turns[current_project.get()]:
                    copies = await asyncio.to_thread(importing.copied, backend.store, files, folder)
                await backend.write(importing.add, model, copies, kept, request.request_id)
            return model_id

        return await self._made_once(request.request_id, create)

    async def BlendModels(self, request: pb.BlendModelsRequest, context: Context) -> pb.BlendModelsResponse:
        await self._backend.quotas.require_storage()
        notices: list[str] = []
        model = await self._made_once(request.request_id, lambda: importing.blend(self._backend, request, notices))
        return pb.BlendModelsResponse(model=model, notices=notices)

    async def SetStyle(self, request: pb.SetStyleRequest, context: Context) -> pb.Model:
        backend = self._backend
        source = await backend.read(catalogue.stored_model, request.model)
        await calls.require_speaker(backend, source)
        await backend.quotas.require_storage()
        recording = await calls.uploaded_audio(backend, request.audio_sha256)
        kept = await styles.stored_style(backend, source.model.id, request.name, request.text, recording)
        return await backend.write(put_style, source.model.id, kept)

    async def DeleteStyle(self, request: pb.DeleteStyleRequest, context: Context) -> pb.Model:
        return await self._backend.delete(delete_style, request.model, request.name)

    async def DownloadModel(self, request: pb.DownloadModelRequest, context: Context) -> AsyncIterator[FileChunk]:
        source = await self._backend.read(catalogue.stored_model, request.id)
        documents, notices = await asyncio.to_thread(stored_documents, self._backend.store, source)
        documents = styles.text_files(source) | documents | await fresh_documents(self._backend, source)
        files = [*source.files, *source.styles]
        if request.without_report:
            documents.pop(PAGE, None)
            if private := [each.file.path for each in files if is_private(each.file.path)]:
                more = f" and {len(private) - 1:,} more" * (len(private) > 1)
                notices.append(f"Left out, as it may hold training data: {private[0]}{more}.")
            files = [each for each in files if not is_private(each.file.path)]
        with reading_model(source.model):
            async for chunk in send_files(self._backend, files, documents, request.resume):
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
        call = await calls.speech_call(self._backend, request)
        async with contextlib.aclosing(inference.infer(self._backend, call)) as answers:
            async for answer in answers:
                yield pb.AudioChunk(notice=answer) if isinstance(answer, str) else answer.audio

    async def Narrate(self, request: pb.NarrateRequest, context: Context) -> AsyncIterator[pb.NarrateResponse]:
        async with contextlib.aclosing(narrate(self._backend, request)) as responses:
            async for response in responses:
                yield response

    async def Convert(self, request: pb.ConvertRequest, context: Context) -> AsyncIterator[pb.AudioChunk]:
        async with contextlib.aclosing(calls.convert(self._backend, request)) as answers:
            async for answer in answers:
                yield pb.AudioChunk(notice=answer) if isinstance(answer, str) else answer.audio

    async def Transcribe(self, request: pb.TranscribeRequest, context: Context) -> AsyncIterator[pb.TranscriptSegment]:
        source = await model_named(self._backend, request.model)
        audio = await calls.uploaded_audio(self._backend, request.audio_sha256)
        call = InferRequest(source=source, audio=audio, transcribe=request)
        async with contextlib.aclosing(inference.infer(self._backend, call)) as answers:
            async for answer in answers:
                yield pb.TranscriptSegment(notice=answer) if isinstance(answer, str) else answer.segment

    async def _unpacked(self, files: Sequence[File], folder: str) -> list[StoredFile]:
        uploaded = await self._backend.write(uploads.uploaded_files, files)
        async with self._import_turns[current_project.get()]:
            return await importing.unpacked(self._backend, uploaded, folder)

    async def _made_once(self, request_id: str, create: Callable[[], Awaitable[str]]) -> pb.Model:
        return ModelSource.FromString((await self._backend.create_once(MODEL, request_id, create)).source).model
