"""A HEAR stage: a recogniser listens to the clips that cleaning has to transcribe, align or check."""

import contextlib
from collections.abc import Iterator, Sequence

import torch

from voxtune.errors import Damaged, VoxtuneError
from voxtune.internal.v1.cleaning_pb2 import HearingBatch
from voxtune.internal.v1.work_pb2 import CleanWork, StageResult
from voxtune.v1.clips_pb2 import CLIP_FLAG_KIND_NO_SPEECH, Clip
from voxtune_common.corpus.cleaning import clips_to_align, is_on
from voxtune_common.corpus.draft import has_flag
from voxtune_common.corpus.layout import WORK
from voxtune_common.corpus.reader import Corpus
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.loaded import ClipListener
from voxtune_common.training.sources import fetch_source, trainer_module
from voxtune_common.transient import TransientError
from voxtune_common.worker.attempt import Attempt

BATCH_SECONDS, BATCH_CLIPS = 120, 60


@torch.no_grad()
def run(attempt: Attempt, device: torch.device, ranks: Ranks) -> StageResult:
    work, store = attempt.assignment.hear, attempt.store
    corpus = Corpus(store, work.draft)
    clips, timed = _wanted(corpus, work)
    whole, folder = HearingBatch(), f"{work.prefix}/{WORK}/hearings"
    if not clips:
        return StageResult()
    attempt.progress("loading the recogniser")
    try:
        source = fetch_source(work.transcriber, store, attempt.cached)
        listener: ClipListener = trainer_module(work.transcriber.trainer, "hearing").load(source, device, clips)
    except VoxtuneError as error:
        # Only the default one is done without, and a hub that may come back is first tried again.
        if work.options.transcriber or (isinstance(error, TransientError) and attempt.assignment.attempt < 3):
            raise
        return StageResult(caveats=[" ".join(str(error).split())])
    for number, batch in enumerate(_batches(clips)):
        attempt.progress("listening with the recogniser", len(whole.hearings), len(clips))
        attempt.stop_if_asked()
        heard = None
        with contextlib.suppress(Damaged):
            heard = store.get_sealed(f"{folder}/{number}")
        if heard is None:
            hearings = listener.hear(list(corpus.audio(batch)), timed)
            store.put_sealed(f"{folder}/{number}", heard := HearingBatch(hearings=hearings).SerializeToString())
        whole.MergeFromString(heard)
    return StageResult(files=[store.put(f"{folder}/all-{attempt.assignment.attempt}", whole.SerializeToString())])


def _wanted(corpus: Corpus, work: CleanWork) -> tuple[list[Clip], set[str]]:
    """The clips, and the ids of those whose words need times."""
    options, stored = work.options, list(corpus.by_id.values())
    # Another speaker's part of a text is spoken too, although its clips are dropped.
    spoken = [each for each in stored if not has_flag(each.clip, CLIP_FLAG_KIND_NO_SPEECH)]
    aligned = clips_to_align(list(corpus.scripts()), spoken) if is_on(options, "align") else []
    timed = {each.clip.id for clips in aligned for each in clips}

    def is_wanted(clip: Clip) -> bool:
        checked = is_on(options, "check_text") and not clip.machine_transcribed
        return clip.id in timed or (not clip.dropped and (checked if clip.text else is_on(options, "transcribe")))

    return [each.clip for each in stored if is_wanted(each.clip)], timed


def _batches(clips: Sequence[Clip]) -> Iterator[list[Clip]]:
    """Short clips are heard together, and a dataset may be sorted by text. Their ids put them in no such order."""
    batch: list[Clip] = []
    for clip in sorted(clips, key=lambda clip: (clip.language, clip.id)):
        if len(batch) == BATCH_CLIPS or sum(each.seconds for each in batch) > BATCH_SECONDS:
            yield batch
            batch = []
        batch.append(clip)
    yield batch
