"""Decides which clips a stage trains and scores on, and turns them into examples."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch

from voxtune.errors import InvalidInput
from voxtune.internal.v1.work_pb2 import DatasetUse, TrainWork
from voxtune.v1.clips_pb2 import Clip
from voxtune_common.audio.signal import Audio
from voxtune_common.corpus.reader import Corpus
from voxtune_common.storage.cache import FEATURES
from voxtune_common.storage.store import Store
from voxtune_common.training.data.feature_cache import CachedExamples, EarlierExamples, Joined, write_features
from voxtune_common.training.hub import prepared_revisions
from voxtune_common.training.recipe import Example, Recipe, Rejected, nothing_earlier
from voxtune_common.training.seeds import reseed
from voxtune_common.training.sources import identity
from voxtune_common.worker.attempt import Attempt

HELD_OUT_SET = "held-out"
CLIPS_NAMED = 3
CLIPS_READ_AHEAD = 4


@dataclass(frozen=True)
class Part:
    """Some of one dataset's clips."""

    use: DatasetUse
    corpus: Corpus
    clips: list[Clip]


@dataclass(frozen=True)
class Examples:
    training: Sequence[Example]
    # Of each training example.
    weights: list[float]
    # The first set picks the best checkpoint.
    evaluation: dict[str, Sequence[Example]]


class Selection:
    def __init__(self, work: TrainWork, store: Store) -> None:
        training = [_whole(use, store) for use in work.training]
        if work.evaluation:
            self.training, self.evaluation = training, {use.name: [_whole(use, store)] for use in work.evaluation}
        else:
            self.training = [_where(part, held_out=False) for part in training]
            self.evaluation = {HELD_OUT_SET: [_where(part, held_out=True) for part in training]}

    @property
    def training_clips(self) -> list[Clip]:
        return [clip for part in self.training for clip in part.clips]

    def read_audio(self, clip: Clip) -> Audio:
        corpus = next(part.corpus for part in self.training if clip in part.clips)
        return next(corpus.audio([clip]))[1]

    def examples(self, recipe: Recipe, attempt: Attempt) -> Examples:
        cached = _features(self.training, recipe, attempt, held_out=False)
        if self.training:
            _require_some(cached, "training clips")
        evaluation: dict[str, Sequence[Example]] = {}
        for name, parts in self.evaluation.items():
            scored = _features(parts, recipe, attempt, held_out=True)
            if name == HELD_OUT_SET and not any(scored):
                attempt.notice(
                    "No held-out clip is usable, so the scores come from training clips and flatter the model."
                )
                few = [Part(part.use, part.corpus, part.clips[:CLIPS_NAMED]) for part in self.training]
                scored = _features(few, recipe, attempt, held_out=True)
            _require_some(scored, "clips to score on")
            evaluation[name] = Joined(scored)
        weights = [
            part.use.weight or 1.0 for part, each in zip(self.training, cached, strict=True) for _ in range(len(each))
        ]
        return Examples(Joined(cached), weights, evaluation)


def _whole(use: DatasetUse, store: Store) -> Part:
    corpus = Corpus(store, use.dataset)
    return Part(use, corpus, list(corpus.clips()))


def _where(part: Part, held_out: bool) -> Part:
    return Part(part.use, part.corpus, [clip for clip in part.clips if clip.held_out == held_out])


def _features(parts: Sequence[Part], recipe: Recipe, attempt: Attempt, held_out: bool) -> list[CachedExamples]:
    cached = [_cached(part, recipe, attempt, held_out) for part in parts]
    for sentence in _left_out(cached):
        attempt.notice(sentence)
    return cached


def _cached(part: Part, recipe: Recipe, attempt: Attempt, held_out: bool) -> CachedExamples:
    activity = "preparing held-out clips" if held_out else "preparing features"

    def audio() -> Iterator[tuple[Clip, Audio]]:
        for done, pair in enumerate(_read_ahead(part.corpus.audio(part.clips))):
            attempt.stop_if_asked()
            attempt.progress(activity, done, len(part.clips))
            yield pair

    def fill(folder: Path) -> None:
        reseed(0, recipe.context.device)
        recipe.shared_folder = attempt.cached.workspace(FEATURES, (base, fingerprint))
        recipe.earlier = EarlierExamples(attempt.cached.recent(FEATURES, family), attempt.cached.take)
        with torch.no_grad():
            write_features(folder, recipe.features(audio(), held_out) if part.clips else ())
        recipe.earlier = nothing_earlier
        attempt.progress(activity, len(part.clips), len(part.clips))

    clips = {clip.id: clip for clip in part.clips}
    base, fingerprint = identity(attempt.assignment.train.base), part.use.dataset.manifest.file.sha256
    key = (base, recipe.feature_key(held_out), held_out, fingerprint, list(clips), *prepared_revisions())
    family = (base, recipe.feature_key(held_out), held_out, prepared_revisions())
    examples = CachedExamples(folder := attempt.cached.folder(FEATURES, key, fill), clips)
    attempt.cached.note_recent(FEATURES, family, folder)
    for rejected in examples.rejected:
        print(f"{_named(rejected)} was left out: {rejected.reason}.")
    return examples


def _read_ahead(pairs: Iterator[tuple[Clip, Audio]]) -> Iterator[tuple[Clip, Audio]]:
    """The next clips are fetched and decoded while the networks work on this one."""
    with ThreadPoolExecutor(1) as reader:
        coming = deque(reader.submit(next, pairs, None) for _ in range(CLIPS_READ_AHEAD))
        while pair := coming.popleft().result():
            coming.append(reader.submit(next, pairs, None))
            yield pair


def _left_out(cached: Sequence[CachedExamples]) -> list[str]:
    by_reason = defaultdict(list)
    for rejected in (each for examples in cached for each in examples.rejected):
        by_reason[rejected.reason].append(_named(rejected))
    commonest = sorted(by_reason.items(), key=lambda item: -len(item[1]))
    sentences = [
        f"{names[0]} was left out: {reason}."
        if len(names) == 1
        else f"{len(names)} clips, such as {', '.join(names[:CLIPS_NAMED])}, were each left out: {reason}."
        for reason, names in commonest[:10]
    ]
    if rest := sum(len(names) for _, names in commonest[10:]):
        sentences.append(f"{rest} more were left out; the job's log names each.")
    return sentences


def _named(rejected: Rejected) -> str:
    clip = rejected.clip
    return f"{clip.source} at {clip.start_seconds:.1f} s" if clip.start_seconds else clip.source


def _require_some(cached: Sequence[CachedExamples], what: str) -> None:
    if not any(cached):
        raise InvalidInput(" ".join([f"None of the {what} can be used.", *_left_out(cached)[:3]]))
