"""/v1/audio/speech."""

import asyncio
import contextlib
from collections.abc import AsyncGenerator
from typing import Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from voxtune.encoding import FORMATS, Encoder, Format, FormatName
from voxtune.v1.models_pb2 import MODEL_USE_SYNTHESIZE, AudioChunk, GetModelRequest, SynthesizeRequest
from voxtune_gateway.exchange import Streamed, caller_of, limited
from voxtune_gateway.openai_api.models import MODEL_ID, checked, id_of

BODY_MIB = 1


class Voice(BaseModel):
    id: str


class Fields(BaseModel):
    model: str = Field(min_length=1)
    input: str
    voice: str | Voice = ""
    response_format: FormatName = "mp3"
    speed: float | None = None
    stream_format: Literal["audio"] = "audio"
    # These two are Voxtune's own.
    language: str = ""
    seed: int | None = Field(default=None, ge=0, lt=2**31)


async def speak(request: Request) -> Response:
    caller, fields = await caller_of(request), checked(Fields, await limited(request, BODY_MIB).body())
    # A tuned model is a voice, and many programs let their users choose only that.
    voice = fields.voice if isinstance(fields.voice, str) else fields.voice.id
    chosen = voice if MODEL_ID.fullmatch(voice) else await id_of(caller, voice, MODEL_USE_SYNTHESIZE)
    model = chosen or await id_of(caller, fields.model, MODEL_USE_SYNTHESIZE) or fields.model
    asked = SynthesizeRequest(
        model=model, text=fields.input, speed=fields.speed, language=fields.language, seed=fields.seed
    )
    if voice and not chosen and MODEL_ID.fullmatch(model):
        styles = (await caller.call("GetModel", GetModelRequest(id=model))).styles
        asked.style = next((style.name for style in styles if style.name.casefold() == voice.casefold()), "")
    format_ = FORMATS[fields.response_format]
    return Streamed(_encoded(caller.stream("Synthesize", asked), format_), format_.media_type)


async def _encoded(chunks: AsyncGenerator[AudioChunk], format_: Format) -> AsyncGenerator[bytes]:
    encoder = None
    async with contextlib.aclosing(chunks):
        async for chunk in (chunk async for chunk in chunks if chunk.pcm):
            encoder = encoder or Encoder(format_, chunk.sample_rate)
            yield await asyncio.to_thread(encoder.encode, chunk.pcm)
    if encoder:
        yield encoder.finish()


ROUTES = [Route("/v1/audio/speech", speak, methods=["POST"])]
