"""Looks up what a request to run a model names."""

import asyncio
import contextlib
import io
import secrets
import wave
from collections.abc import AsyncGenerator

from voxtune.bases import default_transcriber
from voxtune.errors import InvalidInput
from voxtune.internal.v1.inference_pb2 import InferRequest, InferResponse
from voxtune.internal.v1.stored_pb2 import ModelSource, StoredFile
from voxtune.v1 import models_pb2 as pb
from voxtune.v1.common_pb2 import File
from voxtune_common.serving.access import current_project
from voxtune_common.stage_kinds import CLEANER_SERVICE
from voxtune_orchestrator.api import inference
from voxtune_orchestrator.api.planning import model_named
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state import uploads
from voxtune_orchestrator.state.resources import throw_away, throw_away_later
from voxtune_orchestrator.state.styles import style_named

USES = {pb.MODEL_USE_SYNTHESIZE: "speak", pb.MODEL_USE_CONVERT: "convert", pb.MODEL_USE_TRANSCRIBE: "transcribe"}
# Longer than the longest song takes on a CPU.
STEMS_SECONDS = 7 * 24 * 3600
TRIAL_RATE = 16_000


async def uploaded_audio(backend: Backend, sha256: str) -> StoredFile:
    return (await backend.write(uploads.uploaded_files, [File(path="The audio", sha256=sha256)]))[0]


async def stored_pcm(backend: Backend, key: str, pcm: bytes, rate: int) -> StoredFile:
    with wave.open(content := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, rate, 0, "NONE", ""))
        file.writeframes(pcm)
    return await asyncio.to_thread(backend.store.put, key, content.getvalue())


async def speech_call(backend: Backend, request: pb.SynthesizeRequest) -> InferRequest:
    call = InferRequest(source=await model_named(backend, request.model), synthesize=request)
    if (options := request.WhichOneof("options")) not in (None, call.source.trainer):
        raise InvalidInput(f"The options are for {options}, but the model is one of {call.source.trainer}.")
    if request.style and (request.voice_sha256 or request.voice_text):
        raise InvalidInput("A style is a voice recording with its text. Give the style or those, and not both.")
    if request.style:
        style, wav = style_named(call.source, request.style)
        call.audio.CopyFrom(wav)
        call.synthesize.voice_text = style.text
    elif request.voice_sha256:
        call.audio.CopyFrom(await uploaded_audio(backend, request.voice_sha256))
    return call


async def require_speaker(backend: Backend, source: ModelSource) -> None:
    await _require_use(backend, source, pb.MODEL_USE_SYNTHESIZE)


async def recogniser_named(backend: Backend, name: str) -> ModelSource:
    bases = (await backend.fleet.hardware("ListBases", pb.ListBasesRequest())).bases
    default = default_transcriber(bases)
    await _require_use(backend, source := await model_named(backend, name or default), pb.MODEL_USE_TRANSCRIBE)
    return source


async def convert(backend: Backend, request: pb.ConvertRequest) -> AsyncGenerator[InferResponse | str]:
    source = await model_named(backend, request.model)
    call = InferRequest(source=source, audio=await uploaded_audio(backend, request.audio_sha256), convert=request)
    async with contextlib.AsyncExitStack() as stack:
        if request.song:
            await _require_use(backend, source, pb.MODEL_USE_CONVERT)
            folder = f"projects/{current_project.get()}/stems/{secrets.token_hex(8)}"
            await backend.database.write(throw_away_later, folder, STEMS_SECONDS)
            stack.push_async_callback(backend.database.write, throw_away, folder)
            # Separating takes minutes, so what the model would refuse is found out first.
            silence = await stored_pcm(backend, f"{folder}/silence", bytes(TRIAL_RATE), TRIAL_RATE)
            trial = InferRequest(source=source, audio=silence, convert=request)
            trial.convert.audio_sha256 = ""
            async for _ in await stack.enter_async_context(contextlib.aclosing(inference.infer(backend, trial))):
                pass
            yield "Taking the vocals out of the music."
            # Any other device is one of the trainer's worker, which the cleaner's may not have.
            on_cpu = request.device.strip().lower() == "cpu"
            cleaner = InferRequest(source=ModelSource(trainer=CLEANER_SERVICE), audio=call.audio, separate_into=folder)
            async for answer in await stack.enter_async_context(
                contextlib.aclosing(inference.infer(backend, cleaner, on_cpu))
            ):
                if isinstance(answer, str):
                    yield answer
                else:
                    call.audio.CopyFrom(answer.stems.vocals)
                    call.backing.CopyFrom(answer.stems.backing)
        async for answer in await stack.enter_async_context(contextlib.aclosing(inference.infer(backend, call))):
            yield answer


async def _require_use(backend: Backend, source: ModelSource, use: pb.ModelUse) -> None:
    bases = (await backend.fleet.hardware("ListBases", pb.ListBasesRequest(trainer=source.trainer))).bases
    # A trainer need not state its use.
    if bases[0].use and bases[0].use != use:
        name = source.model.name or source.model.id or source.base
        raise InvalidInput(f"{name} is a model of {source.trainer}, which cannot {USES[use]}.")
