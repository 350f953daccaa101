"""The training loop, for every trainer."""

import contextlib
import math
import time
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from voxtune.errors import Diverged
from voxtune.internal.v1.work_pb2 import Update
from voxtune.v1.jobs_pb2 import StepReport
from voxtune.v1.settings_pb2 import PRECISION_FP16, PRECISION_FP32
from voxtune_common.allocator import keep_freed_memory
from voxtune_common.storage.cache import COMPILED
from voxtune_common.training.checkpoint.async_writer import AsyncWriter
from voxtune_common.training.checkpoint.resume import CheckpointManager
from voxtune_common.training.data.loader import Loader, UpdateBatch
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.pinning import pinning
from voxtune_common.training.profiling import Profiler
from voxtune_common.training.recipe import Recipe
from voxtune_common.training.step.compile import keep_compiled_code
from voxtune_common.training.step.parallelize import whole
from voxtune_common.training.step.stepper import Stepper
from voxtune_common.transient import Overflowed
from voxtune_common.worker.attempt import Attempt, Stopped

if TYPE_CHECKING:
    from voxtune_common.training.evaluation.evaluator import Evaluator

REPORT_SECONDS = 1.0
# A long run reports more seldom, which bounds its events.
REPORTS_PER_DOUBLING = 200
CHECKPOINT_SECONDS = 600
# fp16 may skip several updates while its loss scale comes down.
MAX_SKIPPED = 25


@dataclass
class TrainState:
    """Where a run is. The data and the random draws follow from `step`."""

    total_steps: int
    step: int = 0
    scored_step: int = 0
    # The evaluator's costs.
    scores: list[float] = field(default_factory=list)
    # Scorings before this one do not try the patience: the run was given a larger budget after them.
    patient_from: int = 0

    def stalled(self, patience: int) -> bool:
        if not patience or not self.scores:
            return False
        since = max(self.scores.index(min(self.scores)) + 1, self.patient_from)
        return len(self.scores) - since >= patience


class Loop:
    """`evaluator` is the first rank's; the other ranks have none."""

    def __init__(
        self,
        attempt: Attempt,
        recipe: Recipe,
        stepper: Stepper,
        loader: Loader,
        evaluator: "Evaluator | None",
        ranks: Ranks,
    ) -> None:
        self._attempt, self._recipe, self._stepper, self._loader = attempt, recipe, stepper, loader
        self._evaluator, self._ranks = evaluator, ranks
        self._common = recipe.context.settings.common
        self.state = TrainState(self._common.epochs * loader.updates_per_epoch or self._common.steps)
        self._writer = AsyncWriter(ranks.count if stepper.sharded else 1)
        self._checkpoints = CheckpointManager(
            attempt, stepper, ranks, self._writer, evaluator.checkpoints if evaluator else None
        )
        self._started = self._reported_at = self._saved_at = time.monotonic()
        self._audio_seconds = 0.0

    def run(self) -> None:
        """Train to the end, or raise Stopped once a checkpoint holds everything done so far."""
        if self._recipe.context.device.type == "cpu":
            keep_freed_memory()
        if self._common.compile_blocks:
            keep_compiled_code(self._attempt.cached.workspace(COMPILED, "inductor"))
        pins = self._common.pinned_memory or not self._common.HasField("pinned_memory")
        with pinning(pins), contextlib.closing(self._writer) as writer:
            try:
                self._restore()
                self._train()
            except Exception as error:
                # What is still being written is sound, and spares the next attempt its work.
                with contextlib.suppress(Exception):
                    writer.finish()
                if isinstance(error, Diverged) and self._common.precision == PRECISION_FP16:
                    raise Overflowed(str(error)) from error
                raise
            writer.finish()

    def scored_weights(self) -> dict[str, Tensor]:
        """The moving average where there is one. Every rank must call this."""
        return {name: whole(tensor) for name, tensor in (self._stepper.weights | self._stepper.ema).items()}

    def _train(self) -> None:
        state, common = self.state, self._common
        schedule = self._recipe.schedule(self._loader.updates_per_epoch, state.scores)
        profiler = Profiler(self._attempt, self._recipe.context.device, state.total_steps) if self._evaluator else None
        # A stop may have cut a scoring short.
        if not self._score_if_due():
            raise Stopped
        # Loader processes are about to be forked, which no thread should be at work for.
        self._writer.finish()
        self._reported_at, first_step = time.monotonic(), state.step
        for update in self._loader.updates(range(state.step, state.total_steps)):
            if state.stalled(common.patience):
                self._attempt.notice(f"Stopped at step {state.step}: {common.patience} scorings brought no new best.")
                return
            rate_factor = schedule(state.step, state.total_steps)
            if profiler:
                profiler.before(state.step)
            self._stepper.update(update.micro_batches, state.step, rate_factor)
            if profiler:
                profiler.after(state.step)
            state.step += 1
            if state.step == first_step + 1:
                self._reserve_buffers()
            self._audio_seconds += update.audio_seconds
            self._after(update, rate_factor)

    def _reserve_buffers(self) -> None:
        """By now the optimizers have made their state."""
        left = self.state.total_steps - self.state.step
        if self._evaluator and 0 < self._common.evaluate_every_steps <= left:
            self._evaluator.reserve(self._writer)
        if 0 < self._common.checkpoint_every_steps <= left:
            self._checkpoints.reserve()

    def _after(self, update: UpdateBatch, rate_factor: float) -> None:
        self._writer.poll()
        now = time.monotonic()
        report_seconds = max(REPORT_SECONDS, (now - self._started) / REPORTS_PER_DOUBLING)
        stop, report, save = self._ranks.from_any(
            [
                self._attempt.stop_requested,
                now - self._reported_at >= report_seconds,
                now - self._saved_at >= CHECKPOINT_SECONDS,
            ]
        )
        score = self._due(self._common.evaluate_every_steps)
        save = save or self._due(self._common.checkpoint_every_steps)
        if not (stop or report or score or save):
            return
        self._attempt.require_unchanged_cache()
        self._report(update, rate_factor)
        self._check_finite(weights_too=stop or score or save)
        stop = stop or not self._score_if_due()
        ends = stop or self.state.step == self.state.total_steps or self.state.stalled(self._common.patience)
        if ends or save:
            self._checkpoints.save(self.state.step, asdict(self.state), wait=ends)
            self._saved_at = time.monotonic()
        if stop:
            raise Stopped
        self._reported_at = time.monotonic()

    def _due(self, interval: int) -> bool:
        step = self.state.step
        return step == self.state.total_steps or (interval > 0 and step % interval == 0)

    def _report(self, update: UpdateBatch, rate_factor: float) -> None:
        losses = self._stepper.take_losses()
        metrics = losses | {
            "loss": sum(losses.values()),
            "learning_rate": self._common.learning_rate * rate_factor,
            "audio_seconds_per_second": self._audio_seconds / max(1e-9, time.monotonic() - self._reported_at),
        }
        self._audio_seconds = 0.0
        state, draw = self.state, update.draw
        report = StepReport(
            step=state.step, total_steps=state.total_steps, epoch=draw.epoch, split=draw.split, metrics=metrics
        )
        self._attempt.send(Update(step=report))

    def _check_finite(self, weights_too: bool) -> None:
        skipped = self._stepper.skipped_in_a_row()
        sound = skipped < min(MAX_SKIPPED, self.state.total_steps) and not self._stepper.scale_has_collapsed()
        if sound and weights_too:
            trained = [tensor.detach() for tensor in self._stepper.weights.values() if tensor.requires_grad]
            sound = bool(whole(torch.nn.utils.get_total_norm(trained)).isfinite())
        if not sound:
            other_way = "" if self._common.precision == PRECISION_FP32 else ", or with precision fp32"
            raise Diverged(
                f"Training stopped giving finite numbers by step {self.state.step}; nothing since the last checkpoint "
                f"was saved. Train again with a lower learning_rate{other_way}."
            )

    def _score_if_due(self) -> bool:
        """False if a request to stop cut the scoring short."""
        state = self.state
        if state.step == state.scored_step or not self._due(self._common.evaluate_every_steps):
            return True
        weights, score = self.scored_weights(), math.nan
        if self._evaluator:
            with contextlib.suppress(Stopped):
                score = self._evaluator.score_and_keep(weights, state.step, self._writer)
        (score,) = self._ranks.from_first([score])
        if math.isnan(score):
            return False
        state.scores.append(score)
        state.scored_step = state.step
        return True

    def _restore(self) -> None:
        if (state := self._checkpoints.restore()) is None:
            return
        total_steps, self.state = self.state.total_steps, TrainState(**state)
        if total_steps != self.state.total_steps:
            self.state.total_steps, self.state.patient_from = total_steps, len(self.state.scores)
        self._attempt.notice(f"Going on from the checkpoint of step {self.state.step}.")
