"""A stage's checkpoints in the object store: writing them, checking them, and choosing which to keep."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voxtune.files import files_under
from voxtune.internal.v1.stored_pb2 import StoredCheckpoint, StoredFile
from voxtune.internal.v1.work_pb2 import CheckpointSaved, Update
from voxtune.v1.common_pb2 import File
from voxtune.v1.jobs_pb2 import (
    CHECKPOINT_KIND_BEST,
    CHECKPOINT_KIND_RESUME,
    CHECKPOINT_KIND_SPACED,
    Checkpoint,
    CheckpointKind,
    Evaluation,
)
from voxtune_common.storage.checkpoint_manifest import decode_manifest, encode_manifest
from voxtune_common.worker.attempt import Attempt

if TYPE_CHECKING:
    from voxtune_common.storage.store import Store

KEEP_SPACED = 3
# The one file of a best or spaced checkpoint.
WEIGHTS_FILE = "weights.safetensors"


@dataclass(frozen=True)
class PendingCheckpoint:
    """A checkpoint on its way to the store. Any thread of any rank may upload a part; the manifest goes last."""

    attempt: Attempt
    kind: CheckpointKind
    step: int

    @property
    def _name(self) -> str:
        assignment, purpose = self.attempt.assignment, CheckpointKind.Name(self.kind).removeprefix("CHECKPOINT_KIND_")
        return f"{assignment.stage.name}-{purpose.lower()}-{self.step}-{assignment.attempt}"

    def upload(self, folder: Path) -> list[File]:
        store = self.attempt.store
        return [store.put_file(self._key(path), source, path).file for path, source in files_under(folder).items()]

    def commit(
        self, files: Sequence[File], state: Mapping[str, Any], scores: Evaluation | None = None
    ) -> StoredCheckpoint:
        manifest = self.attempt.store.put(self._key("manifest.json"), encode_manifest(files, state))
        return self.described(manifest, sum(file.size_bytes for file in files), scores)

    def described(self, manifest: StoredFile, size: int, scores: Evaluation | None) -> StoredCheckpoint:
        """The manifest may be that of another checkpoint with the same weights."""
        stage = self.attempt.assignment.stage.name
        return StoredCheckpoint(
            checkpoint=Checkpoint(
                id=self._name, kind=self.kind, stage=stage, step=self.step, size_bytes=size, evaluation=scores
            ),
            manifest=manifest,
        )

    def _key(self, path: str) -> str:
        return f"{self.attempt.assignment.train.prefix}/checkpoints/{self._name}/{path}"


Cost = Callable[[Evaluation], float]


class Checkpoints:
    """The lower an evaluation's `cost`, the better. One ranking drives pruning and averaging.

    `cost` may favour the last weights. Those with the lowest `plain_cost` are then kept too: the user may prefer them,
    and a longer run is held against them.
    """

    def __init__(self, attempt: Attempt, cost: Cost, plain_cost: Cost | None = None) -> None:
        self._attempt, self._cost, self._plain_cost = attempt, cost, plain_cost or cost
        self._kept = list(attempt.assignment.train.checkpoints)
        common = attempt.assignment.stage.settings.common
        self._keep_resumable, self.keep_best = max(1, common.keep_checkpoints), max(1, common.average_best)
        self._keep_spaced = common.keep_spaced if common.HasField("keep_spaced") else KEEP_SPACED

    def resumable(self) -> list[StoredCheckpoint]:
        """Newest first."""
        return [each for each in reversed(self._kept) if each.checkpoint.kind == CHECKPOINT_KIND_RESUME]

    def best(self) -> list[StoredCheckpoint]:
        """Best first; of equals, the one with the lower loss, and then the earlier."""
        scored = [each for each in self._kept if each.checkpoint.kind == CHECKPOINT_KIND_BEST]
        return sorted(scored, key=lambda each: self._rank(each.checkpoint.evaluation))

    def among_best(self, evaluation: Evaluation) -> bool:
        others = [each.checkpoint.evaluation for each in self.best()]
        # A resumed run may score a step again.
        if any(other.step == evaluation.step for other in others):
            return False
        return sum(self._rank(other) < self._rank(evaluation) for other in others) < self.keep_best

    def spaced(self) -> list[StoredCheckpoint]:
        """Oldest first."""
        return [each for each in self._kept if each.checkpoint.kind == CHECKPOINT_KIND_SPACED]

    def begins_part(self, step: int, total_steps: int) -> bool:
        """Whether this is the first scoring in one of the run's equal parts.

        The first part has the base, and the end has a checkpoint to resume from, which can be exported too.
        """
        parts = self._keep_spaced + 1
        latest = max((each.checkpoint.step for each in self.spaced()), default=0)
        return step < total_steps and step * parts // total_steps > latest * parts // total_steps

    def announce(self, saved: StoredCheckpoint) -> None:
        """Tell the orchestrator of a committed checkpoint, and of those that it makes needless."""
        self._kept.append(saved)
        surplus = [*self.resumable()[self._keep_resumable :], *self._outranked(), *self._crowded()]
        self._attempt.send(Update(checkpoint=CheckpointSaved(saved=saved, superseded=_ids(surplus))))
        self._kept = [each for each in self._kept if each not in surplus]

    def fetch(self, stored: StoredCheckpoint, folder: Path) -> dict[str, Any]:
        return fetch_checkpoint(self._attempt.store, stored, folder)

    def discard(self, damaged: Sequence[StoredCheckpoint]) -> None:
        self._attempt.send(Update(checkpoint=CheckpointSaved(superseded=_ids(damaged))))
        self._kept = [each for each in self._kept if each not in damaged]

    def _outranked(self) -> list[StoredCheckpoint]:
        lowest = min(self.best(), key=lambda each: self._plain_cost(each.checkpoint.evaluation), default=None)
        return [each for each in self.best()[self.keep_best :] if each is not lowest]

    def _crowded(self) -> list[StoredCheckpoint]:
        """A larger budget brings more spaced ones. The one that lies closest after another, or the start, gives way."""
        spaced = self.spaced()
        if len(spaced) <= self._keep_spaced:
            return []
        gaps = [later - earlier for earlier, later in pairwise([0, *(each.checkpoint.step for each in spaced[:-1])])]
        return [spaced[gaps.index(min(gaps))]]

    def _rank(self, evaluation: Evaluation) -> tuple[float, float, int]:
        loss = sum(scores.values.get("loss", 0) for _, scores in sorted(evaluation.sets.items()))
        return self._cost(evaluation), loss, evaluation.step


def fetch_checkpoint(store: "Store", stored: StoredCheckpoint, folder: Path) -> dict[str, Any]:
    """Download a checkpoint and return its state. Some of its files are pickles, so every hash is checked first."""
    files, state = decode_manifest(stored, store.read(stored.manifest))
    shutil.rmtree(folder, ignore_errors=True)
    store.download_all(files, folder)
    return state


def _ids(checkpoints: Sequence[StoredCheckpoint]) -> list[str]:
    return [each.checkpoint.id for each in checkpoints]
