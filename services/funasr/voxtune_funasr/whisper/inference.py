"""Transcribes with a Whisper model, and tells what a folder holds."""

from collections.abc import Iterator
from pathlib import Path

import torch

from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import Model, TranscribeRequest, TranscriptSegment
from voxtune_common.audio import AudioStream, open_mono
from voxtune_common.corpus.languages import language_code
from voxtune_common.training.recipe import Source
from voxtune_funasr.traits import whisper_traits
from voxtune_funasr.whisper.bases import SAMPLE_RATE, VERSION, WINDOW_SECONDS
from voxtune_funasr.whisper.checkpoints import find_model, open_folder
from voxtune_funasr.whisper.decoding import detect_language, transcribe
from voxtune_funasr.whisper.features import encode
from voxtune_funasr.whisper.sources import open_source
from voxtune_funasr.windows import windows


class WhisperRecogniser:
    def __init__(self, source: Source, device: torch.device) -> None:
        pretrained = open_source(source)
        self._vocabulary = pretrained.vocabulary
        self._network = pretrained.network(device)

    def transcribe(self, recording: Path, request: TranscribeRequest) -> Iterator[TranscriptSegment]:
        with open_mono(recording) as stream:
            yield from self._segments(stream, request)
        yield from (TranscriptSegment(notice=notice) for notice in stream.repairs.notices())

    def _segments(self, stream: AudioStream, request: TranscribeRequest) -> Iterator[TranscriptSegment]:
        vocabulary, decoder = self._vocabulary, self._network.decoder
        language = self._language(request.language)
        for start, samples in windows(stream, request.max_segment_seconds or WINDOW_SECONDS):
            seconds = len(samples) / SAMPLE_RATE
            audio = encode(self._network, torch.from_numpy(samples))
            # Detected once, since a recording's last stretch can be too short to tell a language by.
            language = language or detect_language(decoder, vocabulary, audio)
            (text,) = transcribe(decoder, vocabulary, audio, [language], [seconds])
            yield TranscriptSegment(start_seconds=start, end_seconds=start + seconds, text=text, language=language)

    def _language(self, asked: str) -> str:
        """Empty if it is to be detected."""
        if not asked:
            return self._vocabulary.tuned_language
        language = self._vocabulary.known(asked)
        if language_code(asked) and not language:
            known = ", ".join(sorted(self._vocabulary.languages or {"en"}))
            raise InvalidInput(f"This model does not know the language {asked!r}. Use auto, or one of: {known}.")
        return language


def inspect(folder: Path) -> Model | None:
    found = find_model(folder)
    if found is None:
        return None
    pretrained = open_folder(found)
    network = pretrained.network(torch.device("cpu"))
    details = {
        "parameters": sum(parameter.numel() for parameter in network.parameters()),
        "width": pretrained.size.d_model,
        "encoder_layers": pretrained.size.encoder_layers,
        "decoder_layers": pretrained.size.decoder_layers,
        "language": pretrained.vocabulary.tuned_language,
    }
    return Model(
        version=VERSION,
        sample_rate=SAMPLE_RATE,
        traits=whisper_traits(pretrained.size.d_model, pretrained.size.decoder_layers).to_struct(),
        details={k: str(v) for k, v in details.items() if v},
    )
