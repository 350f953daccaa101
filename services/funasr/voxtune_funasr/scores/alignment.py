"""Shows where a transcript differs from what was said, by the same alignment that the error rates count."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from voxtune_common.corpus.text import SPACE_BESIDE_UNSPACED
from voxtune_funasr.scores.normalising import words_of

if TYPE_CHECKING:
    from voxtune.internal.v1.samples_pb2 import Take


@dataclass(frozen=True)
class Run:
    """Words that are all right, all replaced, all left out or all made up."""

    said: Sequence[str]
    heard: Sequence[str]

    @property
    def errors(self) -> int:
        return 0 if self.said == self.heard else max(len(self.said), len(self.heard))


def runs_of(reference: str, hypothesis: str, language: str) -> list[Run]:
    import jiwer  # A recipe's step must be importable without it.

    said, heard = words_of(reference, hypothesis, language=language)
    return [
        Run(said[run.ref_start_idx : run.ref_end_idx], heard[run.hyp_start_idx : run.hyp_end_idx])
        for run in jiwer.process_words(" ".join(said), " ".join(heard)).alignments[0]
    ]


def written(words: Sequence[str]) -> str:
    return SPACE_BESIDE_UNSPACED.sub("", " ".join(words))


def aligned(said: str, heard: str, language: str) -> Take:
    from voxtune.internal.v1.samples_pb2 import Take

    runs = runs_of(said, heard, language)
    take = Take(scores={"wer": sum(run.errors for run in runs) / max(1, sum(len(run.said) for run in runs))})
    for run in runs:
        take.reading.add(said=written(run.said), heard=written(run.heard))
    return take
