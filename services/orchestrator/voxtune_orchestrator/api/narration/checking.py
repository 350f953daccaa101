"""Has a recogniser listen to a piece, for words that were dropped or repeated."""

import asyncio
import contextlib
import secrets
from collections.abc import Iterable

from voxtune.internal.v1.inference_pb2 import InferRequest
from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.subtitles import display_width
from voxtune.v1.models_pb2 import Confusion, TranscribeRequest
from voxtune_common.serving.access import current_project
from voxtune_orchestrator.api import inference
from voxtune_orchestrator.api.calls import stored_pcm
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state.resources import throw_away_later

# A recogniser's own errors mostly swap a word for one that sounds alike, and so is about as long.
LEAST_DIFFERENCE = 3


def slips(differences: Iterable[Confusion]) -> list[Confusion]:
    """Those that are words too few or too many, and not only words that were misheard."""
    return [each for each in differences if _weight(each) >= LEAST_DIFFERENCE]


def weight(found: Iterable[Confusion]) -> int:
    return sum(map(_weight, found))


def _weight(difference: Confusion) -> int:
    said, heard = sorted(display_width(side.replace(" ", "")) for side in (difference.said, difference.heard))
    return heard + LEAST_DIFFERENCE if not said else heard - said if heard >= 2 * said else 0


async def listen(
    backend: Backend, recogniser: ModelSource, pcm: bytes, rate: int, asked: TranscribeRequest
) -> list[Confusion]:
    folder = f"projects/{current_project.get()}/takes/{secrets.token_hex(8)}"
    await backend.database.write(throw_away_later, folder)
    take = await stored_pcm(backend, f"{folder}/wav", pcm, rate)
    try:
        call = InferRequest(source=recogniser, audio=take, transcribe=asked)
        async with contextlib.aclosing(inference.infer(backend, call)) as answers:
            segments = [answer.segment async for answer in answers if not isinstance(answer, str)]
    finally:
        await asyncio.shield(asyncio.to_thread(backend.store.delete_folder, folder))
    return slips(each for segment in segments for each in segment.differences)
