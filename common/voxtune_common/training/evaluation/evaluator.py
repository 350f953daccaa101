"""Scores weights on the held-out clips, keeps the best, and puts them back for the export. The first rank runs it."""

import contextlib
import math
import shutil
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from voxtune.errors import Damaged, Diverged
from voxtune.internal.v1.stored_pb2 import StoredCheckpoint
from voxtune.internal.v1.work_pb2 import Scored, Update
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_BEST, CHECKPOINT_KIND_SPACED, CheckpointKind, Evaluation
from voxtune_common.trainer import CLEARLY_WORSE, load_trainer
from voxtune_common.training.checkpoint.async_writer import AsyncWriter
from voxtune_common.training.checkpoint.store import WEIGHTS_FILE, Checkpoints, PendingCheckpoint
from voxtune_common.training.evaluation.samples import SampleWriter
from voxtune_common.training.recipe import Example, Phase, Recipe
from voxtune_common.training.seeds import reseed
from voxtune_common.training.step.stepper import saved_tensors
from voxtune_common.worker.attempt import Attempt

PURPOSE = "weights"

Weights = Mapping[str, Tensor]


class Evaluator:
    def __init__(
        self,
        attempt: Attempt,
        recipe: Recipe,
        phases: Sequence[Phase],
        sets: Mapping[str, Sequence[Example]],
        samples: SampleWriter | None = None,
    ) -> None:
        self.recipe = recipe
        # Known once the data has been batched. The spaced checkpoints are spread over it.
        self.total_steps = 0
        self._attempt, self._phases, self._sets, self._samples = attempt, phases, sets, samples
        self._deciding_set = next(iter(sets))
        self._weights = saved_tensors(phases)
        self._folder = attempt.scratch / "best"
        self._baseline = attempt.assignment.train.baseline
        trainer = load_trainer(attempt.assignment.train.base.trainer)
        self._prefers_last = trainer.prefers_last(attempt.assignment.stage.settings.common)
        self.checkpoints = Checkpoints(attempt, self._ranked_cost, self.cost)

    def cost(self, evaluation: Evaluation) -> float:
        """The deciding score, negated if higher is better, so that all that ranks by it looks for the lowest."""
        name = self.recipe.deciding_score
        score = evaluation.sets[self._deciding_set].values[name]
        return -score if name in self.recipe.higher_is_better else score

    def score_base(self) -> None:
        if not self._baseline.sets:
            self._baseline = self._score(0, "scoring the base")
            self._report(self._baseline, best=False)

    def reserve(self, writer: AsyncWriter) -> None:
        writer.reserve(PURPOSE, self._weights)

    def score_and_keep(self, weights: Weights, step: int, writer: AsyncWriter) -> float:
        """Returns the cost. The orchestrator hears of the scores once the weights that got them are stored."""
        # The ranking must know all earlier checkpoints.
        writer.finish()
        with self._swapped_in(weights):
            evaluation = self._score(step, "scoring")
        if not math.isfinite(cost := self.cost(evaluation)):
            name = self.recipe.deciding_score
            raise Diverged(
                f"The held-out {name} was {evaluation.sets[self._deciding_set].values[name]} at step {step}. "
                "The earlier checkpoints are intact. Train again with a lower learning_rate."
            )
        if self._prefers_last and step == self.total_steps:
            self._explain_choice(evaluation)
        kinds = [CHECKPOINT_KIND_BEST] * self.checkpoints.among_best(evaluation)
        kinds += [CHECKPOINT_KIND_SPACED] * self.checkpoints.begins_part(step, self.total_steps)
        if kinds:
            store = partial(self._store, kinds, evaluation)
            writer.write(PURPOSE, weights, store, self._announce, wait=step == self.total_steps)
        writer.afterwards(lambda: self._report(evaluation, self.checkpoints.best()[0].checkpoint.step == step))
        return cost

    def load_best(self, last: Weights, last_step: int) -> int:
        """Leave the networks holding the weights to export, and return their step."""
        chosen, mean, count = self._read_best()
        if chosen is None:
            self._attempt.notice("The best weights are damaged in the object store, so the last ones are exported.")
            self._load(last)
            chosen = self._score(last_step, "scoring")
        elif count > 1:
            chosen = self._average_if_better(chosen, mean, count)
        self._report(chosen, best=True)
        for phase in self._phases:
            phase.module.eval()
        return chosen.step

    def _ranked_cost(self, evaluation: Evaluation) -> float:
        cost = self.cost(evaluation)
        if self._prefers_last and evaluation.step == self.total_steps:
            return cost / (1 + CLEARLY_WORSE) if cost > 0 else cost / (1 - CLEARLY_WORSE)
        return cost

    def _explain_choice(self, last: Evaluation) -> None:
        """Say which weights are exported, if the last ones did not score best."""
        best = next((each.checkpoint.evaluation for each in self.checkpoints.best()), last)
        if self.cost(best) >= self.cost(last):
            return
        name = self.recipe.deciding_score
        ours, theirs = (each.sets[self._deciding_set].values[name] for each in (last, best))
        figures = f"held-out {name} {ours:.4g} against {theirs:.4g}"
        self._attempt.notice(
            f"The last weights are exported: they score within {CLEARLY_WORSE:.0%} of step {best.step} ({figures})."
            if self.checkpoints.among_best(last)
            else f"Step {best.step} is exported: the last weights score over {CLEARLY_WORSE:.0%} worse ({figures})."
        )

    def _store(self, kinds: Sequence[CheckpointKind], scores: Evaluation, weights: Weights) -> list[StoredCheckpoint]:
        self._folder.mkdir(exist_ok=True)
        on_host = {name: tensor.detach().cpu().contiguous() for name, tensor in weights.items()}
        safetensors.torch.save_file(on_host, self._folder / WEIGHTS_FILE)
        *others, last = (PendingCheckpoint(self._attempt, kind, scores.step) for kind in kinds)
        stored = last.commit(last.upload(self._folder), {}, scores)
        shutil.rmtree(self._folder)
        return [*(each.described(stored.manifest, stored.checkpoint.size_bytes, scores) for each in others), stored]

    def _announce(self, committed: Sequence[StoredCheckpoint]) -> None:
        for saved in committed:
            self.checkpoints.announce(saved)

    def _read_best(self) -> tuple[Evaluation | None, dict[str, Tensor], int]:
        """Load the best weights that are whole. Returns their scores, and the mean of all kept with their number."""
        best, mean, count = None, {}, 0
        for stored in self.checkpoints.best():
            try:
                self.checkpoints.fetch(stored, self._folder)
            except Damaged as error:
                self._attempt.notice(f"The weights of step {stored.checkpoint.step} are passed over: {error}")
                continue
            weights, count = _read_weights(self._folder / WEIGHTS_FILE), count + 1
            if best is None:
                best, mean = stored.checkpoint.evaluation, weights
                self._load(weights)
            for name, tensor in weights.items():
                if count > 1 and tensor.is_floating_point():
                    mean[name].lerp_(tensor, 1 / count)
            if count == self.checkpoints.keep_best:
                break
        return best, mean, count

    def _average_if_better(self, best: Evaluation, mean: Weights, count: int) -> Evaluation:
        with self._swapped_in(mean):
            averaged = self._score(best.step, "scoring the average", with_samples=False)
        if self.cost(averaged) <= self.cost(best):
            self._attempt.notice(f"The export is the mean of the {count} best checkpoints.")
            self._load(mean)
            return averaged
        self._attempt.notice(f"The mean of the {count} best checkpoints scored worse, so the best one is exported.")
        return best

    def _score(self, step: int, activity: str, with_samples: bool = True) -> Evaluation:
        attempt, evaluation = self._attempt, Evaluation(step=step)
        with self._held_out_conditions():
            for name, examples in self._sets.items():

                def tick(done: int, total: int = len(examples)) -> None:
                    attempt.stop_if_asked()
                    attempt.progress(activity, done, total)

                tick(0)
                reseed(0, self.recipe.context.device)
                evaluation.sets[name].values.update(self.recipe.score(examples, tick))
                if name == self._deciding_set and with_samples and self._samples:
                    reseed(0, self.recipe.context.device)
                    self._samples.keep(step, self.recipe.samples(examples), self.recipe.readings())
        return evaluation

    def _report(self, evaluation: Evaluation, best: bool) -> None:
        where, score = self._deciding_set, self.recipe.deciding_score
        scored = Scored(evaluation=evaluation, best=best, deciding_set=where, deciding_score=score)
        scored.higher_is_better.extend(self.recipe.higher_is_better)
        self._attempt.send(Update(scored=scored))

    @contextlib.contextmanager
    def _held_out_conditions(self) -> Iterator[None]:
        for phase in self._phases:
            phase.module.eval()
        try:
            with torch.no_grad():
                yield
        finally:
            for phase in self._phases:
                phase.module.train()

    @contextlib.contextmanager
    def _swapped_in(self, weights: Weights) -> Iterator[None]:
        """For this while, `weights` hold the networks' own."""
        self._swap(weights)
        try:
            yield
        finally:
            self._swap(weights)

    @torch.no_grad()
    def _swap(self, weights: Weights) -> None:
        # In place and one by one: a graph knows the addresses, and the device may have no room for a third set.
        for name, other in weights.items():
            if (own := self._weights[name]) is not other:
                held = own.clone()
                own.copy_(other)
                other.copy_(held)

    @torch.no_grad()
    def _load(self, weights: Weights) -> None:
        for name, tensor in weights.items():
            self._weights[name].copy_(tensor)


def _read_weights(path: Path) -> dict[str, Tensor]:
    # Copies, since the file is about to be replaced.
    return {name: tensor.clone() for name, tensor in safetensors.torch.load_file(path).items()}
