"""Shows where a transcript differs from what was said, by the same alignment that the error rates count."""

from __future__ import annotations

from typing import TYPE_CHECKING

from voxtune_funasr.scoring import SPACE_BESIDE_UNSPACED, UNSPACED_CHARACTER, normalise

if TYPE_CHECKING:
    from voxtune.internal.v1.samples_pb2 import Take


def aligned(said: str, heard: str, language: str) -> Take:
    # A recipe's step must be importable without these.
    import jiwer

    from voxtune.internal.v1.samples_pb2 import Take

    words = [UNSPACED_CHARACTER.sub(r" \g<0> ", normalise(text, language)).split() for text in (said, heard)]
    compared = jiwer.process_words(" ".join(words[0]), " ".join(words[1]))
    take = Take(scores={"wer": compared.wer})
    for run in compared.alignments[0]:
        parts = words[0][run.ref_start_idx : run.ref_end_idx], words[1][run.hyp_start_idx : run.hyp_end_idx]
        said, heard = (SPACE_BESIDE_UNSPACED.sub("", " ".join(part)) for part in parts)
        take.reading.add(said=said, heard=heard)
    return take
