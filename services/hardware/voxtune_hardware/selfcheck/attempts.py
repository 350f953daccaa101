"""Runs the attempts at one training stage, and keeps between them what the orchestrator would."""

import asyncio
import math
import os
from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp

from google.protobuf import text_format

from voxtune.internal.v1.work_pb2 import Assignment, Outcome, StageResult, TrainWork, Update
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME
from voxtune.v1.settings_pb2 import StagePlan
from voxtune_common.config import Config
from voxtune_common.runners.__main__ import run_stage
from voxtune_common.storage.store import Store
from voxtune_common.training.step.graph_cache import WITHOUT_GRAPHS
from voxtune_common.worker import pipes
from voxtune_common.worker.attempt import ASSIGNMENT_FILE, Attempt, outcome_of
from voxtune_common.worker.child import Child
from voxtune_common.worker.launch import child_command, child_environment
from voxtune_hardware.selfcheck.bench import Bench, CheckFailed

PROJECT = "check"


class StageAttempts:
    def __init__(self, stage: StagePlan, work: TrainWork, bench: Bench, config: Config) -> None:
        self._stage, self._bench, self._config = stage, bench, config
        self._work, self._attempts = TrainWork(), 0
        self._work.CopyFrom(work)
        self._notices: list[str] = []
        # By the latest attempt.
        self.reported_steps: list[int] = []

    def stop_after(self, step: int) -> int:
        """Returns the step of the checkpoint that it left."""
        self._attempt("stopped", step)
        kept = [each.checkpoint for each in self._work.checkpoints]
        if not (steps := [each.step for each in kept if each.kind == CHECKPOINT_KIND_RESUME]):
            raise CheckFailed("A stop left no checkpoint to resume from.")
        return max(steps)

    def finish(self) -> StageResult:
        return self._attempt("finished").finished

    def _attempt(self, expected: str, stop_after: float = math.inf) -> Outcome:
        self._attempts, self.reported_steps = self._attempts + 1, []
        devices, config = self._bench.order.devices, self._config
        assignment = Assignment(
            job_id="check",
            attempt=self._attempts,
            stage=self._stage,
            devices=devices,
            train=self._work,
            project=PROJECT,
        )

        def take(update: Update) -> None:
            self._note(update)
            if update.step.step >= stop_after:
                attempt.request_stop()

        scratch = Path(mkdtemp(dir=self._bench.scratch))
        attempt = Attempt(assignment, Store(config.store_location), scratch, config.cache, take)
        # One rank runs here, which saves loading torch for each attempt.
        outcome = _run_here(attempt) if len(devices) == 1 else asyncio.run(self._on_ranks(attempt, take))
        if outcome.WhichOneof("how") != expected:
            how = outcome.failed.message or text_format.MessageToString(outcome, as_one_line=True, as_utf8=True)
            raise CheckFailed(f"Attempt {self._attempts} at the stage {self._stage.name} went wrong. {how}")
        if dropped := [notice for notice in self._notices if WITHOUT_GRAPHS in notice]:
            raise CheckFailed(f"In the stage {self._stage.name}: {dropped[0]}")
        return outcome

    async def _on_ranks(self, attempt: Attempt, take: Callable[[Update], None]) -> Outcome:
        host, devices, outcome = self._bench.target.host, attempt.assignment.devices, None
        (attempt.scratch / ASSIGNMENT_FILE).write_bytes(attempt.assignment.SerializeToString())
        command = child_command("voxtune_common.runners", attempt.scratch, len(devices), host.system)
        child = await Child.start(command, child_environment(os.environ, devices, host.cpus, len(devices)), print)
        async for line in child.lines():
            if (update := pipes.decode(line, Update)).HasField("outcome"):
                outcome = update.outcome
                break
            take(update)
        ending = await child.end()
        return outcome or Outcome(died=ending)

    def _note(self, update: Update) -> None:
        if update.HasField("step"):
            self.reported_steps.append(update.step.step)
        elif update.HasField("checkpoint"):
            news = update.checkpoint
            kept = [*self._work.checkpoints, *([news.saved] if news.HasField("saved") else [])]
            copied = TrainWork(checkpoints=[each for each in kept if each.checkpoint.id not in news.superseded])
            self._work.ClearField("checkpoints")
            self._work.MergeFrom(copied)
        elif update.HasField("scored") and not update.scored.evaluation.step:
            self._work.baseline.CopyFrom(update.scored.evaluation)
        elif update.notice:
            self._notices.append(update.notice)
            print(update.notice)


def _run_here(attempt: Attempt) -> Outcome:
    """A missing package is raised, since it says nothing of the card."""
    missing: list[ModuleNotFoundError] = []

    def work(attempt: Attempt) -> StageResult:
        try:
            return run_stage(attempt)
        except Exception as error:
            missing.extend(each for each in (error, error.__cause__) if isinstance(each, ModuleNotFoundError))
            raise

    outcome = outcome_of(work, attempt)
    if missing:
        raise missing[0]
    return outcome
