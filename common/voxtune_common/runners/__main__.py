"""The child process of a trainer service: one attempt at one stage."""

from importlib import import_module

from voxtune.internal.v1.work_pb2 import StageResult
from voxtune_common.stage_kinds import kind_of
from voxtune_common.worker.attempt import Attempt, run_child


def run_stage(attempt: Attempt) -> StageResult:
    attempt.progress("starting")
    # torch takes seconds to load, and by now the child already listens to its worker.
    from voxtune_common.training import devices, distributed, hub

    assignment = attempt.assignment
    runner = import_module(f"{__package__}.{kind_of(assignment.stage).runner}")
    with distributed.lost_peers(), devices.device_errors(), hub.for_attempt(attempt):
        device_type = devices.device_type(assignment.devices[0].kind)
        ranks, device = distributed.join_ranks(device_type, attempt.scratch / "ranks")
        devices.tune(device, assignment.stage.memory_limit_bytes)
        result: StageResult = runner.run(attempt, device, ranks)
        return result


if __name__ == "__main__":
    run_child(run_stage)
