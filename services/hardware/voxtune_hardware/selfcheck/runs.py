"""A few updates of a recipe on made-up examples, and what differs between two such runs."""

import math
from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from voxtune_common.training.data.loader import Loader, UpdateBatch
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.recipe import Recipe
from voxtune_common.training.step.graph_cache import GraphCapture
from voxtune_common.training.step.parallelize import whole
from voxtune_common.training.step.stepper import Stepper

# Of the sum of an update's losses. Sound runs differ in the order of additions, and each update widens the gap.
LOSS_TOLERANCE = 0.05
# Adam's steps are of about the same length whatever noise the gradients have.
MOVEMENT_TOLERANCE = 0.2
SAMPLED_OF_EACH_TENSOR = 256


class Run:
    def __init__(
        self,
        recipe: Recipe,
        lengths: Sequence[float],
        ranks: Ranks = Ranks(),  # noqa: B008
        capture: GraphCapture | None = None,
    ) -> None:
        examples = [recipe.synthetic_example(seconds) for seconds in lengths]
        self.stepper = Stepper(recipe, recipe.build(), ranks, capture)
        self.loader = Loader(recipe, examples, [1.0] * len(examples), ranks)
        self.losses: list[dict[str, float]] = []
        self.skipped = 0
        self._first_weights = self.sampled_weights()

    def train(self, steps: range, rate_factor: float = 1.0) -> "Run":
        for step, update in zip(steps, self.loader.updates(steps), strict=True):
            self.update(update, step, rate_factor)
        return self

    def update(self, update: UpdateBatch, step: int, rate_factor: float) -> None:
        """It waits for the device, to read the losses."""
        self.stepper.update(update.micro_batches, step, rate_factor)
        self.losses.append(self.stepper.take_losses())
        self.skipped += self.stepper.skipped_in_a_row() > 0

    def sampled_weights(self) -> Tensor:
        """Every rank must call this."""
        trained = (whole(each.detach()) for each in self.stepper.weights.values() if each.requires_grad)
        return torch.cat([each.flatten()[:SAMPLED_OF_EACH_TENSOR].clone() for each in trained]).cpu()

    def movement(self) -> float:
        """How far the weights are from where they began. Every rank must call this."""
        return float((self.sampled_weights() - self._first_weights).norm())


def hold_gradients(stepper: Stepper) -> None:
    """As an update that is split does after its first pass, which is what the estimates count."""
    for optimizer in stepper.optimizers.values():
        for parameter in optimizer.parameters:
            parameter.grad = torch.zeros_like(parameter)


def loss_gap(losses: Iterable[dict[str, float]], expected: Iterable[dict[str, float]]) -> float:
    """The widest in any update, as a share of that update's losses. Infinite if one is not finite."""
    gaps = [
        sum(abs(got[name] - wanted[name]) for name in wanted) / (sum(map(abs, wanted.values())) or 1)
        for got, wanted in zip(losses, expected, strict=True)
    ]
    return max(gaps) if all(map(math.isfinite, gaps)) else math.inf


def difference(gap: float, movement: float, expected_movement: float) -> str:
    """What is wrong with a run that has this `loss_gap` and `movement`, as a clause. Empty if nothing is."""
    if math.isinf(gap):
        return "a loss is not finite"
    if gap > LOSS_TOLERANCE:
        return f"the losses differ by {gap:.1%}"
    if not (movement > 0 and math.isclose(movement, expected_movement, rel_tol=MOVEMENT_TOLERANCE)):
        return f"the weights moved by {movement:.3g} against {expected_movement:.3g}"
    return ""


def difference_between(run: Run, expected: Run) -> str:
    """Over the updates that `run` has made, which must be the last of `expected`."""
    gap = loss_gap(run.losses, expected.losses[-len(run.losses) :])
    return difference(gap, run.movement(), expected.movement())
