"""A recipe's error rates: clip by clip, and on the same clips joined into one recording."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from voxtune.v1.models_pb2 import EvaluateModelResponse, TranscribeRequest
from voxtune_common.corpus.text import joined
from voxtune_common.reporting import JOINED, MEAN
from voxtune_common.trainer import is_smoke
from voxtune_common.training.recipe import Context, Example
from voxtune_funasr.scores.alignment import aligned
from voxtune_funasr.scores.details import Heard, details_of, term_recalls
from voxtune_funasr.scores.error_rates import error_rates, headline

if TYPE_CHECKING:
    from voxtune.internal.v1.samples_pb2 import Take
    from voxtune.v1.clips_pb2 import Clip
    from voxtune_common.audio import Samples
    from voxtune_funasr.transcription.transcriber import Transcriber

SAMPLE_RATE = 16_000
SAMPLES = "samples"
TERM_RECALL = "term_recall"
PAUSE_SECONDS = (0.2, 1.0)
# A few clips come round again until the recording is this long, and so needs more than one window.
SHORTEST_JOINED_SECONDS = 45


class HeldOutScores:
    def __init__(self, context: Context) -> None:
        self._settings = context.settings.funasr
        self._trains = bool(context.clips)
        self._heard: Sequence[Heard] = ()
        self._rate = headline(clip.text for clip in context.clips)
        self.joins = self._settings.joined_score_seconds > 0
        # Random weights get no word right in a few updates, so their error rate cannot rank checkpoints.
        self.deciding = "loss" if is_smoke(context.source.name) else MEAN * self.joins + self._rate
        self.higher_is_better = (TERM_RECALL,) if self._settings.terms else ()

    def feature_key(self, held_out: bool) -> str:
        return "-samples" if held_out and self.joins else ""

    def kept_sound(self, samples: Samples | Tensor, held_out: bool) -> dict[str, Tensor]:
        """What an example needs besides its features."""
        return {SAMPLES: torch.tensor(np.asarray(samples)).half()} if held_out and self.joins else {}

    def scores(
        self,
        examples: Sequence[Example],
        heard: Sequence[Heard],
        transcriber: Callable[[], Transcriber],
        tick: Callable[[int], None],
    ) -> dict[str, float]:
        """`heard` is what the model wrote for each of the examples."""
        self._heard = heard
        scores = error_rates(*zip(*((each.clip.text, each.text, each.language) for each in heard), strict=True))
        recalls = term_recalls(heard, self._settings.terms)
        if said := sum(recall.said for recall in recalls):
            scores[TERM_RECALL] = sum(recall.recognised for recall in recalls) / said
        if self.joins:
            rate = self._rate if self._trains else headline(each.clip.text for each in heard)
            scores[JOINED + rate] = self._joined_rates(examples, transcriber(), lambda: tick(len(examples)))[rate]
            if self._trains:
                scores[MEAN + rate] = (scores[rate] + scores[JOINED + rate]) / 2
        return scores

    def readings(self) -> Iterator[tuple[Clip, Take]]:
        return ((clip, aligned(clip.text, text, language)) for clip, text, language in self._heard)

    def details(self) -> EvaluateModelResponse:
        return details_of(self._heard, self._settings.terms)

    def _joined_rates(
        self, examples: Sequence[Example], transcriber: Transcriber, tick: Callable[[], None]
    ) -> dict[str, float]:
        by_language = defaultdict(list)
        for place in self._drawn(examples):
            by_language[self._heard[place].language].append(examples[place])
        references, hypotheses = [], []
        for language, drawn in by_language.items():
            references.append(joined(example.clip.text for example in drawn if example.clip))
            texts = []
            for segment in transcriber.segments(_recording(drawn), TranscribeRequest(language=language)):
                texts.append(segment.text)
                tick()
            hypotheses.append(joined(texts))
        return error_rates(references, hypotheses, list(by_language))

    def _drawn(self, examples: Sequence[Example]) -> Iterator[int]:
        generator, seconds, most = np.random.default_rng(0), 0.0, self._settings.joined_score_seconds
        while seconds < min(most, SHORTEST_JOINED_SECONDS):
            for place in generator.permutation(len(examples)).tolist():
                yield place
                seconds += len(examples[place].tensors[SAMPLES]) / SAMPLE_RATE + sum(PAUSE_SECONDS) / 2
                if seconds >= most:
                    return


def without_sound(examples: Sequence[Example]) -> list[Example]:
    """For batching."""
    return [replace(each, tensors={k: v for k, v in each.tensors.items() if k != SAMPLES}) for each in examples]


def _recording(examples: Sequence[Example]) -> Iterator[Samples]:
    generator = np.random.default_rng(0)
    for example in examples:
        yield example.tensors[SAMPLES].float().numpy()
        yield np.zeros(int(generator.uniform(*PAUSE_SECONDS) * SAMPLE_RATE), np.float32)
