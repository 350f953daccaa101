"""Transcribes with a SenseVoice, Paraformer or Fun-ASR-Nano model, and tells what its folder holds."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from voxtune.v1.models_pb2 import Model, TranscribeRequest, TranscriptSegment
from voxtune_common.audio import AudioStream, open_mono
from voxtune_common.corpus.languages import language_code
from voxtune_common.training.batches import collate, moved
from voxtune_common.training.recipe import Example, Source
from voxtune_funasr.toolkit.bases import MIN_CLIP_SECONDS, SAMPLE_RATE
from voxtune_funasr.toolkit.checkpoints import ModelFolder, open_folder
from voxtune_funasr.toolkit.sources import open_family, open_source
from voxtune_funasr.traits import toolkit_traits
from voxtune_funasr.windows import windows

# The longest clips in FunASR's recipes.
WINDOW_SECONDS = 20


class ToolkitRecogniser:
    def __init__(self, source: Source, device: torch.device) -> None:
        self._family, self._device = open_source(source), device
        self._network = self._family.load_network().to(device).eval()

    def transcribe(self, recording: Path, request: TranscribeRequest) -> Iterator[TranscriptSegment]:
        with open_mono(recording) as stream:
            yield from self._segments(stream, request)
        yield from (TranscriptSegment(notice=notice) for notice in stream.repairs.notices())

    def _segments(self, stream: AudioStream, request: TranscribeRequest) -> Iterator[TranscriptSegment]:
        family, style = self._family, self._family.default_style()
        if request.language:
            style = replace(style, language=language_code(request.language))
        for start, samples in windows(stream, min(request.max_segment_seconds or WINDOW_SECONDS, WINDOW_SECONDS)):
            if (seconds := len(samples) / SAMPLE_RATE) < MIN_CLIP_SECONDS:
                continue
            speech = family.frontend(samples)
            batch = collate([Example({"speech": speech, **family.prompt(style, len(speech))}, seconds)], {})
            hypothesis = family.read(self._network.recognise(moved(batch, self._device))[0])
            language = style.language or hypothesis.language
            yield TranscriptSegment(
                start_seconds=start, end_seconds=start + seconds, text=hypothesis.text, language=language
            )


def inspect(root: Path) -> Model:
    folder = open_folder(root)
    family = open_family(folder)
    parameters = sum(parameter.numel() for parameter in family.load_network().parameters())
    details = {"parameters": str(parameters), "language": family.default_style().language}
    return Model(
        version=folder.architecture.value,
        sample_rate=SAMPLE_RATE,
        traits=toolkit_traits(parameters).to_struct(),
        details={name: value for name, value in details.items() if value},
        license=_stated_licence(folder),
    )


def _stated_licence(folder: ModelFolder) -> str:
    """From the header of the model card. A licence that the hub does not list is "other", with its name beside it."""
    if folder.card is None:
        return ""
    with folder.card.open(encoding="utf-8-sig", errors="replace") as card:
        stated = dict(re.findall(r"^(license|license_name): *[\"']?([^\"'\n]{1,200})", card.read(8192), re.MULTILINE))
    return str(stated.get("license_name") or stated.get("license", "")).strip()
