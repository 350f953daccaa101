"""Answers Narrate: makes each piece, again if it slipped, and sends them in order."""

import asyncio
import contextlib
import hashlib
import random
from collections import Counter
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, field

from voxtune.errors import InvalidInput
from voxtune.files import MESSAGE_BYTES
from voxtune.internal.v1.inference_pb2 import InferRequest
from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.v1.models_pb2 import (
    AudioChunk,
    Confusion,
    NarratedPiece,
    NarrateRequest,
    NarrateResponse,
    TranscribeRequest,
)
from voxtune_common.corpus.text import shortened
from voxtune_orchestrator.api import inference
from voxtune_orchestrator.api.calls import recogniser_named
from voxtune_orchestrator.api.narration import checking
from voxtune_orchestrator.api.narration.casting import Voice, cast
from voxtune_orchestrator.api.narration.script import Piece, pieces_of
from voxtune_orchestrator.backend import Backend

MOST_TAKES = 3
# A worker keeps one model loaded, so within this many pieces each model speaks all of its own in a row.
WINDOW_PIECES = 24
SEEDS = 2**31
HIGHEST_BASE_RATE = 48_000


@dataclass
class Take:
    pcm: bytes = b""
    rate: int = 0
    notices: list[str] = field(default_factory=list)
    slips: Sequence[Confusion] = ()


async def narrate(backend: Backend, request: NarrateRequest) -> AsyncGenerator[NarrateResponse]:
    if request.speech.text:
        raise InvalidInput("The text belongs in `script`. Leave `speech.text` empty.")
    if not (pieces := await asyncio.to_thread(pieces_of, request.script, request.plain)):
        raise InvalidInput("The text has no words to speak.")
    voices = await cast(backend, pieces, request.speech)
    recogniser = await recogniser_named(backend, request.transcriber) if request.check else None
    narrator, told = Narrator(backend, request, pieces, voices, recogniser), set[str]()
    for start in range(0, len(pieces), WINDOW_PIECES):
        window = range(start, min(start + WINDOW_PIECES, len(pieces)))
        models = list(dict.fromkeys(voices[number].model for number in window))
        made: dict[int, list[NarrateResponse]] = {}
        for number in sorted(window, key=lambda number: models.index(voices[number].model)):
            made[number] = await narrator.make(number)
            while start in made:
                for response in made.pop(start):
                    if response.notice not in told:
                        told |= {response.notice} - {""}
                        yield response
                start += 1


class Narrator:
    def __init__(
        self,
        backend: Backend,
        request: NarrateRequest,
        pieces: Sequence[Piece],
        voices: Sequence[Voice],
        recogniser: ModelSource | None,
    ) -> None:
        self._backend, self._pieces, self._voices, self._recogniser = backend, pieces, voices, recogniser
        self._seed = request.speech.seed if request.speech.HasField("seed") else random.randrange(SEEDS)
        self._language, self._times = request.speech.language, Counter[object]()
        self._known, rates = (
            set(request.known_digests),
            {each.model: each.call.source.model.sample_rate for each in voices},
        )
        # A base states no rate. Alone, it keeps its own.
        highest = max(rate or HIGHEST_BASE_RATE for rate in rates.values())
        self._rate = request.speech.sample_rate or (highest if len(rates) > 1 else 0)

    async def make(self, number: int) -> list[NarrateResponse]:
        piece, takes = self._pieces[number], list[Take]()
        made_of = (self._voices[number].digest, piece.text, piece.pause_seconds, self._rate, bool(self._recogniser))
        # A sentence that comes again is spoken again, so each time needs its own digest.
        self._times[made_of] += 1
        spoken = NarratedPiece(
            number=number,
            piece_count=len(self._pieces),
            text=piece.text,
            line=piece.line,
            pause_seconds=piece.pause_seconds,
            digest=hashlib.sha256(repr((made_of, self._times[made_of])).encode()).hexdigest()[:16],
        )
        if spoken.digest in self._known:
            return [NarrateResponse(piece=spoken)]
        while not takes or (takes[-1].slips and len(takes) < MOST_TAKES):
            try:
                takes.append(await self._take(number, len(takes)))
            except InvalidInput as error:
                raise InvalidInput(f"Line {piece.line}, at {shortened(piece.text)!r}: {error}") from None
        best = min(takes, key=lambda take: checking.weight(take.slips))
        notices = [*best.notices, *([_still_wrong(piece, best.slips)] if best.slips else [])]
        pcm = bytes(2 * round(piece.pause_seconds * best.rate)) + best.pcm
        spoken.seconds, spoken.takes = len(pcm) / 2 / best.rate, len(takes)
        chunks = (pcm[at : at + MESSAGE_BYTES] for at in range(0, len(pcm), MESSAGE_BYTES))
        audio = [NarrateResponse(audio=AudioChunk(pcm=chunk, sample_rate=best.rate)) for chunk in chunks]
        return [*(NarrateResponse(notice=each) for each in notices), *audio, NarrateResponse(piece=spoken)]

    async def _take(self, number: int, earlier: int) -> Take:
        call, take, text = InferRequest(), Take(), self._pieces[number].text
        call.CopyFrom(self._voices[number].call)
        call.synthesize.text, call.synthesize.seed = text, (self._seed + number * MOST_TAKES + earlier) % SEEDS
        if self._rate:
            call.synthesize.sample_rate = self._rate
        async with contextlib.aclosing(inference.infer(self._backend, call)) as answers:
            async for answer in answers:
                if notice := answer if isinstance(answer, str) else answer.audio.notice:
                    take.notices.append(notice)
                elif not isinstance(answer, str):
                    take.pcm, take.rate = take.pcm + answer.audio.pcm, answer.audio.sample_rate
        if not take.pcm:
            raise InvalidInput("The model made no audio of it.")
        if self._recogniser:
            # On a GPU, the recogniser and the speaker would push each other out at every piece.
            asked = TranscribeRequest(expected_text=text, language=self._language, device="cpu", voice_activity=False)
            take.slips = await checking.listen(self._backend, self._recogniser, take.pcm, take.rate, asked)
        return take


def _still_wrong(piece: Piece, slips: Sequence[Confusion]) -> str:
    worst = max(slips, key=lambda each: checking.weight([each]))
    what = (
        f"lacks {shortened(worst.said)!r}" if len(worst.said) > len(worst.heard) else f"adds {shortened(worst.heard)!r}"
    )
    return f"Line {piece.line}: after {MOST_TAKES} takes, the recogniser hears that {shortened(piece.text)!r} {what}."
