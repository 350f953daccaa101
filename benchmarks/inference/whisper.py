"""whisper-small on about a minute of speech, against faster-whisper with the same weights."""

from collections.abc import Iterable, Iterator

import soundfile
import torch

from benchmarks.inference.inputs import Given, Piece, Run
from voxtune.v1.models_pb2 import TranscribeRequest
from voxtune_common.training.recipe import Source
from voxtune_funasr import inference
from voxtune_funasr.whisper.export import write_ctranslate2
from voxtune_funasr.whisper.sources import open_source

BASE = Source("whisper-small")


def prepare(given: Given) -> None:
    given.record(55)
    base = open_source(BASE)
    write_ctranslate2(given.model / "converted", base, base.read_weights())


def _pieces(given: Given, texts: Iterable[str]) -> Iterator[Piece]:
    seconds = soundfile.info(given.recording).duration
    return (Piece(0 if number else seconds, text) for number, text in enumerate(texts))


def ours(given: Given) -> Run:
    model = inference.load(BASE, torch.device("cpu"))

    def run(number: int) -> Iterator[Piece]:
        answers = model.transcribe(given.recording, TranscribeRequest())
        return _pieces(given, (each.text for each in answers if not isinstance(each, str)))

    return run


def baseline(given: Given) -> Run:
    from faster_whisper import WhisperModel

    model = WhisperModel(str(given.model / "converted"), compute_type="int8", cpu_threads=torch.get_num_threads())
    # Without timestamps it skips whole sentences of this recording.
    greedy = {"beam_size": 1, "temperature": 0}
    return lambda number: _pieces(given, (each.text for each in model.transcribe(str(given.recording), **greedy)[0]))
