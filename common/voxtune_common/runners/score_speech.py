"""Has one trainer's model score the speech that a job's base and finished model generated."""

from collections.abc import Iterator

import torch

from voxtune.internal.v1.samples_pb2 import Audition
from voxtune.internal.v1.work_pb2 import StageResult
from voxtune.v1.common_pb2 import Scores
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.sources import fetch_source, trainer_module
from voxtune_common.training.speech_metrics import SpokenClip
from voxtune_common.worker.attempt import Attempt


@torch.no_grad()
def run(attempt: Attempt, device: torch.device, ranks: Ranks) -> StageResult:
    work, store = attempt.assignment.listen, attempt.store
    attempt.progress("loading the listener")
    audition = Audition.FromString(store.read(work.audition))
    source = fetch_source(work.listener, store, attempt.cached)
    scorer = trainer_module(work.listener.trainer, "speech_metrics")
    metrics = scorer.score_speech(_spoken_clips(attempt, audition), source, device)
    return StageResult(
        audition=store.put(work.key, audition.SerializeToString()),
        scores={role: Scores(values=values) for role, values in metrics.scores.items()},
        deciding_score=metrics.deciding_score,
        higher_is_better=metrics.higher_is_better,
    )


def _spoken_clips(attempt: Attempt, audition: Audition) -> Iterator[SpokenClip]:
    for done, trial in enumerate(audition.trials):
        attempt.stop_if_asked()
        attempt.progress("listening", done, len(audition.trials))
        takes = {role: attempt.scratch / f"{role}.wav" for role in trial.takes}
        spoken = SpokenClip(trial, attempt.scratch / "voice.wav", takes)
        attempt.store.download(trial.voice, spoken.voice)
        for role, path in spoken.takes.items():
            attempt.store.download(trial.takes[role].wav, path)
        yield spoken
