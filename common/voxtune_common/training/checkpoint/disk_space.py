"""Warns before the first update if a run's checkpoints will not fit on its disks."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from torch import Tensor

from voxtune.v1.settings_pb2 import OPTIMIZER_ADAMW_8BIT, CommonSettings
from voxtune_common.hardware.machine import size_text
from voxtune_common.training.checkpoint.store import KEEP_SPACED
from voxtune_common.worker.attempt import Attempt


def checkpoint_bytes(weight_bytes: int, common: CommonSettings) -> tuple[float, float]:
    """One checkpoint to resume from, and all that the store holds while the next is written."""
    moments = 0.5 if common.optimizer == OPTIMIZER_ADAMW_8BIT else 2
    one = weight_bytes * (1 + moments + (common.ema_decay > 0))
    spaced = common.keep_spaced if common.HasField("keep_spaced") else KEEP_SPACED
    return one, one * (max(1, common.keep_checkpoints) + 1) + weight_bytes * (max(1, common.average_best) + spaced)


def warn_of_small_disks(attempt: Attempt, weights: Iterable[Tensor]) -> None:
    assignment = attempt.assignment
    one, kept = checkpoint_bytes(sum(each.nbytes for each in weights), assignment.stage.settings.common)
    kept -= sum(stored.checkpoint.size_bytes for stored in assignment.train.checkpoints)
    needs: dict[Path, float] = {attempt.scratch: one}
    if store := attempt.store.local_path(""):
        folder = attempt.scratch if store.stat().st_dev == attempt.scratch.stat().st_dev else store
        needs[folder] = needs.get(folder, 0) + kept
    for folder, needed in needs.items():
        if needed > (free := shutil.disk_usage(folder).free):
            attempt.notice(
                f"Checkpoints will take about {size_text(needed)}, and the worker's disk has {size_text(free)} free. "
                "Free some space, or train again with a lower keep_checkpoints and keep_spaced."
            )
