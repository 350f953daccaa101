"""Turns a result that the browser holds into a file to keep: sound in another format, or subtitles."""

import asyncio
import tempfile
from collections.abc import AsyncGenerator
from typing import Literal

from pydantic import BaseModel, Field
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from voxtune import subtitles
from voxtune.audio_files import FileFormat, encode
from voxtune.encoding import FORMATS
from voxtune.errors import InvalidInput
from voxtune.files import CHUNK_BYTES
from voxtune.narration import cues_of
from voxtune.v1.models_pb2 import AudioChunk, NarratedPiece, TranscriptSegment
from voxtune_gateway.calls import MESSAGE_MIB, from_json
from voxtune_gateway.exchange import Streamed, limited
from voxtune_gateway.openai_api.models import checked
from voxtune_gateway.uploads import admitted


class Sound(BaseModel):
    format: FileFormat
    rate: int = Field(ge=8000, le=192_000)
    stereo: bool = False


class Subtitles(BaseModel):
    format: Literal["srt", "vtt"]
    of: Literal["segments", "pieces"]


async def sound(request: Request) -> Response:
    """The body is 16-bit samples. Both files wait on disk, since a header states the length."""
    await admitted(request)
    asked = checked(Sound, dict(request.query_params))
    body = limited(request, request.app.state.config.http_max_form_mib, "Save it as WAV.").stream()
    encoded = tempfile.TemporaryFile()  # noqa: SIM115 - it is closed once it has been sent
    with tempfile.TemporaryFile() as pcm:
        async for part in body:
            await asyncio.to_thread(pcm.write, part)
        if pcm.tell() % (4 if asked.stereo else 2):
            raise InvalidInput("The body ends within a sample.")
        pcm.seek(0)
        parts = iter(lambda: pcm.read(CHUNK_BYTES), b"")
        chunks = (AudioChunk(pcm=part, sample_rate=asked.rate, stereo=asked.stereo) for part in parts)
        await asyncio.to_thread(encode, chunks, asked.format, encoded)

    async def content() -> AsyncGenerator[bytes]:
        with encoded:
            encoded.seek(0)
            while part := await asyncio.to_thread(encoded.read, CHUNK_BYTES):
                yield part

    return Streamed(content(), FORMATS[asked.format].media_type)


async def subtitle_file(request: Request) -> Response:
    """The body has a line of JSON for each segment or piece."""
    await admitted(request)
    asked = checked(Subtitles, dict(request.query_params))
    lines = (await limited(request, MESSAGE_MIB).body()).splitlines()

    def written() -> str:
        spoken = [from_json(line, NarratedPiece if asked.of == "pieces" else TranscriptSegment) for line in lines]
        cues = cues_of(spoken) if asked.of == "pieces" else subtitles.cues(spoken)
        return subtitles.srt(cues) if asked.format == "srt" else subtitles.vtt(cues)

    return PlainTextResponse(await asyncio.to_thread(written))


ROUTES = [Route("/studio/sound", sound, methods=["POST"]), Route("/studio/subtitles", subtitle_file, methods=["POST"])]
