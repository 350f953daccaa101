"""Reads windows with a SenseVoice, Paraformer or Fun-ASR-Nano model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from voxtune.v1.models_pb2 import TranscribeRequest
from voxtune_common.corpus.languages import language_code
from voxtune_common.training.batches import collate, moved
from voxtune_common.training.recipe import Example
from voxtune_funasr.toolkit.bases import MIN_CLIP_SECONDS, WINDOW_SECONDS
from voxtune_funasr.toolkit.family import Family, Lengths, Network, Recognised, Style
from voxtune_funasr.traits import SMOKE_PARAMETERS
from voxtune_funasr.transcription.reading import Reading, Token, geometric_mean, spread_words, timed_words
from voxtune_funasr.transcription.transcriber import Transcriber
from voxtune_funasr.transcription.windows import Limits, Window

# These models tell one moment for a token. It is taken to last this long before and after, if its neighbours allow.
TOKEN_REACH_SECONDS = 0.25


class ToolkitTranscriber(Transcriber):
    def __init__(self, family: Family, network: Network, style: Style, lengths: Lengths) -> None:
        super().__init__(sum(each.numel() for each in network.parameters()) < SMOKE_PARAMETERS)
        self._family, self._network, self._style, self._lengths = family, network, style, lengths

    def limits(self, request: TranscribeRequest) -> Limits:
        if asked := min(request.max_segment_seconds, WINDOW_SECONDS):
            return Limits(asked, asked)
        return Limits(self._lengths.usual, self._lengths.longest)

    def ignored(self, request: TranscribeRequest) -> Sequence[str]:
        asked = {"The prompt": bool(request.prompt)}
        if not self._family.generates:
            asked |= {"The list of hot words": bool(request.hot_words), "The beam size": request.beam_size > 1}
        name = self._family.folder.architecture
        return [f"{what} has no effect on {name}." for what, given in asked.items() if given]

    def reader(self, request: TranscribeRequest) -> "ToolkitReader":
        language = language_code(request.language) if request.language else self._style.language
        style = replace(self._style, language=language, hot_words=list(filter(None, map(str.strip, request.hot_words))))
        return ToolkitReader(self._family, self._network, style, request.beam_size or 1)


@dataclass(frozen=True)
class ToolkitReader:
    family: Family
    network: Network
    style: Style
    beams: int

    def read(self, windows: Sequence[Window]) -> list[Reading]:
        usable = [window for window in windows if window.seconds >= MIN_CLIP_SECONDS]
        results = dict(zip(usable, self._recognised(usable) if usable else (), strict=True))
        return [self._reading(results.get(window, Recognised([])), window) for window in windows]

    def _recognised(self, windows: Sequence[Window]) -> list[Recognised]:
        family, device, examples = self.family, next(self.network.parameters()).device, []
        for window in windows:
            speech = family.frontend(window.samples)
            tensors = {"speech": speech, **family.prompt(self.style, len(speech))}
            if self.network.takes_encoded:
                tensors["speech"] = family.encoded(self.network, speech)
            examples.append(Example(tensors, window.seconds))
        return self.network.recognise(moved(collate(examples, {}), device), self.beams)

    def _reading(self, result: Recognised, window: Window) -> Reading:
        hypothesis = self.family.read(result.tokens)
        reading = Reading(hypothesis.text, self.style.language or hypothesis.language, overran=result.overran)
        if not result.frames or not hypothesis.text:
            return replace(reading, align=partial(spread_words, hypothesis.text, window))
        align = partial(timed_words, self._tokens(result), lambda ids: self.family.read(ids).text, window)
        return replace(reading, align=align, confidence=geometric_mean(result.probabilities))

    def _tokens(self, result: Recognised) -> list[Token]:
        times = [frame * self.family.frontend.frame_seconds for frame in result.frames]
        around = zip([-times[0], *times], times, [*times[1:], float("inf")], strict=False)
        spans = [
            (max((before + at) / 2, at - TOKEN_REACH_SECONDS), min((at + after) / 2, at + TOKEN_REACH_SECONDS))
            for before, at, after in around
        ]
        return [
            Token(*each) for each in zip(result.tokens, *zip(*spans, strict=True), result.probabilities, strict=True)
        ]
