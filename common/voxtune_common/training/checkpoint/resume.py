"""Saves a run's state to the object store and finds it again, on ranks that need not share a disk."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import torch.distributed as dist

from voxtune.errors import Damaged
from voxtune.internal.v1.stored_pb2 import StoredCheckpoint
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME
from voxtune_common.training.checkpoint.async_writer import AsyncWriter, Tensors
from voxtune_common.training.checkpoint.state import read_state, state_of, write_state
from voxtune_common.training.checkpoint.store import Checkpoints, PendingCheckpoint, fetch_checkpoint
from voxtune_common.training.distributed import PATIENCE, Ranks
from voxtune_common.training.step.stepper import Stepper
from voxtune_common.worker.attempt import Attempt

PURPOSE = "state"
# In the stored manifest.
TRAIN_STATE_KEY = "place"


class CheckpointManager:
    """Every rank makes the same calls. `checkpoints` is the first rank's; the others have none."""

    def __init__(
        self, attempt: Attempt, stepper: Stepper, ranks: Ranks, writer: AsyncWriter, checkpoints: Checkpoints | None
    ) -> None:
        self._attempt, self._stepper, self._ranks = attempt, stepper, ranks
        self._writer, self._checkpoints = writer, checkpoints
        self._folder = attempt.scratch / "checkpoint"
        # Unless the state is sharded, the first rank has all of it.
        self._writes, self._writers = ranks.first or stepper.sharded, Ranks()
        if stepper.sharded:
            # The writing threads need a group of their own, since the training threads go on using the other.
            self._writers = replace(ranks, control=dist.new_group(backend="gloo", timeout=PATIENCE))

    def reserve(self) -> None:
        if self._writes:
            self._writer.reserve(PURPOSE, state_of(self._stepper)[0])

    def save(self, step: int, train_state: Mapping[str, Any], wait: bool) -> None:
        if self._writes:
            tensors, layout = state_of(self._stepper)
            pending = PendingCheckpoint(self._attempt, CHECKPOINT_KIND_RESUME, step)
            state = {TRAIN_STATE_KEY: train_state, "optimizers": layout}
            self._writer.write(PURPOSE, tensors, lambda kept: self._store(kept, pending, state), self._announce, wait)
        # Here the others can wait for as long as it takes, which in an exchange of gradients they cannot.
        self._ranks.wait_for_all()

    def restore(self) -> dict[str, Any] | None:
        """Loads the newest whole checkpoint, and returns its TrainState's fields. None if the job has none yet."""
        damaged = []
        for stored in self._ranks.share(self._checkpoints.resumable() if self._checkpoints else []):
            state, fault = self._fetch(stored)
            if fault:
                self._attempt.notice(f"The checkpoint of step {stored.checkpoint.step} is passed over: {fault}")
                damaged.append(stored)
                continue
            if damaged and self._checkpoints:
                self._checkpoints.discard(damaged)
            read_state(self._stepper, self._folder, state["optimizers"], self._ranks)
            self._ranks.wait_for_all()
            if self._ranks.local_first:
                shutil.rmtree(self._folder)
            self._ranks.wait_for_all()
            return dict(state[TRAIN_STATE_KEY])
        if damaged:
            raise Damaged("Every checkpoint of this job is damaged. Restore the object store, or start a new job.")
        return None

    def _fetch(self, stored: StoredCheckpoint) -> tuple[dict[str, Any], str]:
        """Each machine gets all files. If any finds a fault, all are told."""
        state, fault = {}, ""
        if self._ranks.local_first:
            try:
                state = fetch_checkpoint(self._attempt.store, stored, self._folder)
            except Damaged as error:
                fault = str(error)
        return self._ranks.share(state), max(self._ranks.gather(fault))

    def _store(self, tensors: Tensors, pending: PendingCheckpoint, state: Mapping[str, Any]) -> StoredCheckpoint | None:
        writers = self._writers
        write_state(tensors, self._folder, writers)
        files = []
        if writers.local_first:
            files = pending.upload(self._folder)
            shutil.rmtree(self._folder)
        uploaded = writers.gather(files)
        return pending.commit([file for part in uploaded for file in part], state) if writers.first else None

    def _announce(self, saved: StoredCheckpoint | None) -> None:
        if saved and self._checkpoints:
            self._checkpoints.announce(saved)
