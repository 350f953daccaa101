"""How long a checkpoint stalls training, on RVC's full-size state and a store in a temporary folder.

python -m benchmarks.checkpoints --device cpu|cuda
"""

import argparse
import json
import os
import statistics
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from harness.recipes import planned_recipe
from voxtune.internal.v1.work_pb2 import Assignment, TrainWork, Update
from voxtune.v1.settings_pb2 import StagePlan
from voxtune_common.hardware.machine import GIB
from voxtune_common.storage.store import Store
from voxtune_common.training.checkpoint.async_writer import AsyncWriter
from voxtune_common.training.checkpoint.resume import CheckpointManager
from voxtune_common.training.checkpoint.state import state_of
from voxtune_common.training.checkpoint.store import Checkpoints
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.step.stepper import Stepper
from voxtune_common.worker.attempt import Attempt

SAVES = 3
TICK_SECONDS = 0.001


def stepped(device: torch.device) -> Stepper:
    recipe = planned_recipe("rvc", "v2-40k", "train", {}, [3.0], device)
    stepper = Stepper(recipe, recipe.build())
    for optimizer in stepper.optimizers.values():
        for parameter in optimizer.parameters:
            parameter.grad = torch.ones_like(parameter)
        optimizer.step()
    return stepper


def measure(stepper: Stepper, folder: Path) -> dict[str, float]:
    told: list[Update] = []
    assignment = Assignment(stage=StagePlan(name="train"), train=TrainWork(prefix="job"))
    attempt = Attempt(assignment, Store((folder / "store").as_uri()), folder, folder, told.append)
    writer = AsyncWriter()
    manager = CheckpointManager(attempt, stepper, Ranks(), writer, Checkpoints(attempt, lambda _: 0))
    gib = sum(tensor.nbytes for tensor in state_of(stepper)[0].values()) / GIB
    manager.reserve()
    writer.finish()

    stalls, longest_pause = [], 0.0
    for step in range(SAVES):
        # Real checkpoints are minutes apart, so the system has long since written the last one out.
        os.sync()
        began = time.perf_counter()
        manager.save(step, {}, wait=False)
        stalls.append(time.perf_counter() - began)
        # A writer that held Python's lock for long would stall training after all.
        while len(told) <= step:
            began = time.perf_counter()
            time.sleep(TICK_SECONDS)
            writer.poll()
            longest_pause = max(longest_pause, time.perf_counter() - began)
    began = time.perf_counter()
    manager.save(SAVES, {}, wait=True)
    return {
        "gib": gib,
        "stall_seconds_per_gib": statistics.median(stalls) / gib,
        "worst_stall_seconds_per_gib": max(stalls) / gib,
        "longest_pause_seconds": longest_pause,
        "waited_for_seconds_per_gib": (time.perf_counter() - began) / gib,
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=("cpu", "cuda"), required=True)
    with TemporaryDirectory() as scratch:
        print(json.dumps(measure(stepped(torch.device(parser.parse_args().device)), Path(scratch))))
