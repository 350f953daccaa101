"""Scores the kept clips' quality, ranks them, and flags the worst."""

from collections.abc import Sequence

import numpy as np

from voxtune.cli.text import count
from voxtune.internal.v1.cleaning_pb2 import ClipBatch
from voxtune.internal.v1.manifest_pb2 import StoredClip
from voxtune.v1.cleaning_pb2 import CLEANING_STEP_SCORE_QUALITY, STEP_OUTCOME_NOT_POSSIBLE
from voxtune.v1.clips_pb2 import CLIP_FLAG_KIND_LOW_QUALITY, Clip
from voxtune_cleaner.batches import Batches, grouped
from voxtune_cleaner.models.lazy import Lazy
from voxtune_cleaner.models.quality import QualityModel
from voxtune_common.audio import Audio
from voxtune_common.corpus.draft import Draft

BATCH_SECONDS = 45
# The scale shifts with the microphone and the voice, so there is no fixed bar. A clip is flagged if it is among the
# worst tenth and this far below the median, or that far below it whatever its rank.
WORST_SHARE, BELOW, FAR_BELOW = 0.1, 0.4, 0.9


def score_quality(draft: Draft, batches: Batches, lazy: Lazy[QualityModel]) -> None:
    if not (model := lazy.get()):
        draft.note(CLEANING_STEP_SCORE_QUALITY, lazy.fault, STEP_OUTCOME_NOT_POSSIBLE)
        return
    kept, reader = draft.kept, draft.reader()

    def scored(clips: Sequence[StoredClip]) -> ClipBatch:
        sounds = (Audio(x, stored.clip.sample_rate) for stored, x in zip(clips, reader.samples(clips), strict=True))
        return ClipBatch(clips=[StoredClip(clip=Clip(quality=round(model.score(audio), 3))) for audio in sounds])

    groups = grouped(kept, lambda stored: stored.clip.seconds + 0.5, BATCH_SECONDS)
    results = batches.results("scoring quality", groups, scored, ClipBatch, lambda clips: [s.sha256 for s in clips])
    scores = np.array([stored.clip.quality for batch in results for stored in batch.clips])
    flagged = rank([stored.clip for stored in kept], scores)
    message = f"The scores run from {scores.min():.1f} to {scores.max():.1f}, with a median of {np.median(scores):.1f}."
    draft.note(CLEANING_STEP_SCORE_QUALITY, message + f" Flagged and kept: {count(flagged, 'clip')}." * bool(flagged))


def rank(clips: Sequence[Clip], scores: np.ndarray) -> int:
    """Returns how many it flagged."""
    ranks, median, flagged = np.searchsorted(np.sort(scores), scores) / max(1, len(scores) - 1), np.median(scores), 0
    for clip, score, share in zip(clips, scores, ranks, strict=True):
        clip.quality, clip.quality_rank = score, round(share, 4)
        if median - score >= (BELOW if share < WORST_SHARE else FAR_BELOW):
            reason = f"Its quality is {score:.1f}, against the dataset's median of {median:.1f}."
            clip.flags.add(kind=CLIP_FLAG_KIND_LOW_QUALITY, reason=reason)
            flagged += 1
    return flagged
