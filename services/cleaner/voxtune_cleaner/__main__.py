"""The child process of the cleaner service: one attempt at one stage."""

from voxtune.internal.v1.work_pb2 import StageResult
from voxtune_common.worker.attempt import Attempt, run_child


def run_stage(attempt: Attempt) -> StageResult:
    attempt.progress("starting")
    # torch takes seconds to load, and by now the child already listens to its worker.
    import torch

    from voxtune_cleaner.stages import clean
    from voxtune_common.training import devices, hub

    assignment = attempt.assignment
    with devices.device_errors(), hub.for_attempt(attempt):
        kind = devices.device_type(assignment.devices[0].kind)
        device = torch.device(kind, 0) if kind == "cuda" else torch.device(kind)
        devices.tune(device, assignment.stage.memory_limit_bytes)
        return StageResult(datasets=[clean(attempt, device)])


if __name__ == "__main__":
    run_child(run_stage)
