"""A loaded model that answers Synthesize calls."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import SynthesizeRequest
from voxtune_common.audio import Audio, decode_voice
from voxtune_common.networks.cpu_linear import speed_up_linears
from voxtune_f5.cpu_blocks import speed_up_blocks
from voxtune_f5.export import VOICE_FILE, VOICE_TEXT_FILE
from voxtune_f5.features import tidy, tokenize
from voxtune_f5.frozen import load_vocoder
from voxtune_f5.network import load_network
from voxtune_f5.reference import Reference, example_voice, prepare_voice
from voxtune_f5.sources import Pretrained, read_text
from voxtune_f5.synthesis import SpeechGenerator, SynthesisOptions
from voxtune_f5.vocabulary import listed

# Before the silence at its edges is cut.
LONGEST_RECORDING_SECONDS = 120


def own_voice(folder: Path) -> Reference | None:
    recording = min(folder.rglob(VOICE_FILE), default=None)
    if recording is None:
        return None
    if not (words := recording.with_name(VOICE_TEXT_FILE)).is_file():
        raise InvalidInput(f"{VOICE_FILE} needs its words in a {VOICE_TEXT_FILE} beside it.")
    audio, _ = decode_voice(recording, LONGEST_RECORDING_SECONDS)
    return prepare_voice(audio, tidy(read_text(words)))


class F5Speaker:
    def __init__(self, base: Pretrained, voice: Reference | None, device: torch.device) -> None:
        self._architecture, self._vocabulary = base.architecture, base.vocabulary
        self._network = load_network(base, base.vocabulary).eval().to(device)
        speed_up_blocks(self._network.transformer)
        speed_up_linears(self._network)
        self._voice, self._device = voice, device
        # By vocoder. None is fetched until it is needed, so that an export can be checked without a network.
        self._synthesizers: dict[str, SpeechGenerator] = {}

    def synthesize(self, voice: Path | None, request: SynthesizeRequest) -> Iterator[Audio | str]:
        text = tidy(request.text)
        unknown = self._unknown_tokens(text)
        reference, notices = self._reference(voice, tidy(request.voice_text))
        given = {field.name: value for field, value in request.f5.ListFields()}
        name = given.pop("vocoder", "")
        options = replace(SynthesisOptions(request.speed or 1.0), **given)
        if name not in self._synthesizers:
            vocoder = load_vocoder(self._architecture, self._device, name)
            self._synthesizers[name] = SpeechGenerator(self._network, self._vocabulary, vocoder)
        yield from notices
        if unknown:
            yield f"The model reads these as spaces, since they are not in its vocabulary: {listed(unknown)}"
        if voice is None and self._voice is None:
            yield "This model has no reference voice, so it imitates F5-TTS's example. Give one with --voice."
        yield from self._synthesizers[name].speak(reference, text, options)

    def _reference(self, recording: Path | None, words: str) -> tuple[Reference, list[str]]:
        if recording is None:
            if words:
                raise InvalidInput("voice_text is the transcript of a voice recording, and none was given.")
            return self._voice or example_voice(), []
        if not words:
            raise InvalidInput(
                "F5-TTS needs the words of the voice recording. Give them as voice_text (--voice-text); "
                "`voxtune transcribe` can write them down."
            )
        audio, notices = decode_voice(recording, LONGEST_RECORDING_SECONDS)
        return prepare_voice(audio, words), notices

    def _unknown_tokens(self, text: str) -> list[str]:
        """A stray symbol can be passed over, but not a script that the model never saw."""
        tokens = tokenize(text)
        spoken = [token for token in tokens if token.isalnum()]
        if not spoken:
            raise InvalidInput("The text has no words to speak.")
        unknown = self._vocabulary.lacking(tokens)
        if 2 * sum(token in self._vocabulary.ids for token in spoken) < len(spoken):
            raise InvalidInput(
                f"Most of the text is not in this model's vocabulary: {listed(unknown)}. "
                "Train the model on speech in that language first."
            )
        return unknown
