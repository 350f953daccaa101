"""Finds the voice that each piece of a script is spoken in."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from voxtune.errors import InvalidInput, NotFound
from voxtune.internal.v1.inference_pb2 import InferRequest
from voxtune.v1.models_pb2 import SynthesizeRequest
from voxtune_orchestrator.api.calls import require_speaker, speech_call
from voxtune_orchestrator.api.names import id_of
from voxtune_orchestrator.api.narration.script import Piece
from voxtune_orchestrator.api.planning import model_named
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state.resources import MODEL
from voxtune_orchestrator.state.styles import styles_of

FIRST_VOICE = "default"
MOST_VOICES = 200


@dataclass(frozen=True, eq=False)
class Voice:
    # Without a text.
    call: InferRequest

    @property
    def model(self) -> str:
        return self.call.source.model.id or f"{self.call.source.trainer}/{self.call.source.base}"

    @cached_property
    def digest(self) -> str:
        """Of all that decides its sound. A model's name and the device do not."""
        how = SynthesizeRequest.FromString(self.call.synthesize.SerializeToString())
        how.model = how.device = how.style = ""
        source, recording = self.call.source, self.call.audio.file.sha256
        weights = (source.trainer, source.base, sorted(each.file.sha256 for each in source.files))
        return hashlib.sha256(
            repr((weights, recording, how.SerializeToString(deterministic=True))).encode()
        ).hexdigest()


async def cast(backend: Backend, pieces: Sequence[Piece], speech: SynthesizeRequest) -> list[Voice]:
    """One for each piece. A mistyped tag on the last page is refused before the first is spoken."""
    first = voice = await _voice(backend, speech)
    known: dict[tuple[str, str], Voice] = {}
    voices = []
    for piece in pieces:
        for line, tag in piece.tags:
            if (key := (voice.model, tag)) not in known:
                if len(known) == MOST_VOICES**2:
                    raise InvalidInput(f"The script changes between too many voices. Use at most {MOST_VOICES}.")
                try:
                    known[key] = first if tag.casefold() == FIRST_VOICE else await _tagged(backend, tag, voice, speech)
                except (InvalidInput, NotFound) as error:
                    raise InvalidInput(
                        f"Line {line} begins with [{tag[:80]}], which changes the voice. {error} "
                        "If it is only text, take the brackets away, or read everything as text with --plain."
                    ) from None
            voice = known[key]
        voices.append(voice)
    return voices


async def _tagged(backend: Backend, tag: str, current: Voice, speech: SynthesizeRequest) -> Voice:
    model, style = tag, ""
    if tag.casefold() in styles_of(current.call.source):
        model, style = current.model, tag
    elif ":" in tag.replace("：", ":") and await id_of(backend, tag, MODEL) == tag:
        model, _, style = tag.replace("：", ":").rpartition(":")
    model = await id_of(backend, model.strip() or current.model, MODEL, bases=True)
    asked = SynthesizeRequest.FromString(speech.SerializeToString())
    asked.model, asked.style, asked.voice_sha256, asked.voice_text = model, style.strip(), "", ""
    if (options := asked.WhichOneof("options")) and options != (await model_named(backend, model)).trainer:
        asked.ClearField("options")
    return await _voice(backend, asked)


async def _voice(backend: Backend, asked: SynthesizeRequest) -> Voice:
    call = await speech_call(backend, asked)
    await require_speaker(backend, call.source)
    return Voice(call)
