"""/v1/audio/transcriptions."""

import contextlib
import json
import math
import zlib
from collections.abc import AsyncGenerator, Sequence
from typing import Any, Literal

from pydantic import BaseModel, Field
from starlette.datastructures import UploadFile
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from voxtune import subtitles
from voxtune.errors import InvalidInput, VoxtuneError
from voxtune.v1.models_pb2 import MODEL_USE_TRANSCRIBE, TranscribeRequest, TranscriptSegment
from voxtune_common.corpus.text import joined
from voxtune_gateway.exchange import Streamed, while_connected
from voxtune_gateway.openai_api.models import checked, id_of
from voxtune_gateway.refusals import openai_json
from voxtune_gateway.uploads import admitted, upload, within_form_limit

Segments = AsyncGenerator[TranscriptSegment]


class Fields(BaseModel):
    model: str = Field(min_length=1)
    language: str = ""
    prompt: str = ""
    response_format: Literal["json", "text", "srt", "vtt", "verbose_json"] = "json"
    timestamp_granularities: list[Literal["word", "segment"]] = []
    stream: bool = False


async def transcribe(request: Request) -> Response:
    caller = await admitted(request)
    async with within_form_limit(request).form(max_files=1, max_fields=32) as form:
        if not isinstance(file := form.get("file"), UploadFile):
            raise InvalidInput("The recording is missing. Send it as the field `file` of a multipart form.")
        granularities = [*form.getlist("timestamp_granularities[]"), *form.getlist("timestamp_granularities")]
        fields = checked(Fields, {**form, "timestamp_granularities": granularities})
        model = await id_of(caller, fields.model, MODEL_USE_TRANSCRIBE) or fields.model
        sha256 = await upload(caller, file.file)
    word_times = fields.response_format in ("srt", "vtt") or "word" in fields.timestamp_granularities
    asked = TranscribeRequest(
        model=model, audio_sha256=sha256, language=fields.language, prompt=fields.prompt, word_times=word_times
    )
    if fields.stream:
        return Streamed(_events(caller.stream("Transcribe", asked)), "text/event-stream")
    segments = await while_connected(request, _spoken(caller.stream("Transcribe", asked)))
    text = joined(segment.text for segment in segments)
    match fields.response_format:
        case "text":
            return PlainTextResponse(f"{text}\n")
        case "srt":
            return PlainTextResponse(subtitles.srt(subtitles.cues(segments)))
        case "vtt":
            return PlainTextResponse(subtitles.vtt(subtitles.cues(segments)))
        case "verbose_json":
            return JSONResponse({"task": "transcribe", "text": text, **_details(segments, word_times)})
    return JSONResponse({"text": text})


async def _spoken(segments: Segments) -> list[TranscriptSegment]:
    async with contextlib.aclosing(segments):
        return [segment async for segment in segments if segment.text]


async def _events(segments: Segments) -> AsyncGenerator[bytes]:
    def event(content: dict[str, Any]) -> bytes:
        return f"data: {json.dumps(content)}\n\n".encode()

    text = ""
    async with contextlib.aclosing(segments):
        try:
            async for segment in (segment async for segment in segments if segment.text):
                text, length = joined([text, segment.text]), len(text)
                yield event({"type": "transcript.text.delta", "delta": text[length:]})
            yield event({"type": "transcript.text.done", "text": text})
        except VoxtuneError as error:
            if not text:
                raise
            yield event(openai_json(error))


def _details(segments: Sequence[TranscriptSegment], word_times: bool) -> dict[str, Any]:
    words = [
        {"word": word.text.strip(), "start": word.start_seconds, "end": word.end_seconds}
        for segment in segments
        for word in segment.words
    ]
    return {
        "language": next((segment.language for segment in segments if segment.language), ""),
        "duration": segments[-1].end_seconds if segments else 0.0,
        "segments": [_segment(number, segment) for number, segment in enumerate(segments)],
        **({"words": words} if word_times else {}),
    }


def _segment(number: int, segment: TranscriptSegment) -> dict[str, Any]:
    """Typed clients need every field. Those that Voxtune does not report are zero or empty."""
    text = segment.text.encode()
    return {
        "id": number,
        "start": segment.start_seconds,
        "end": segment.end_seconds,
        "text": segment.text,
        "avg_logprob": math.log(max(segment.confidence, 1e-9)) if segment.HasField("confidence") else 0.0,
        "compression_ratio": len(text) / len(zlib.compress(text)),
        "seek": 0,
        "tokens": [],
        "temperature": 0.0,
        "no_speech_prob": 0.0,
    }


ROUTES = [Route("/v1/audio/transcriptions", transcribe, methods=["POST"])]
