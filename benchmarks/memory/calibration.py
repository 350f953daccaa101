"""Finds what a recipe's updates take of memory, by running the loop's own step on synthetic batches."""

import gc
from collections.abc import Callable, Sequence

from benchmarks.memory.meters import Meter
from voxtune_common.hardware.memory import GRADIENT_BYTES, MOMENTS_BYTES, Figures, WorkingMemory, mode_name
from voxtune_common.training.batches import collate
from voxtune_common.training.recipe import Recipe
from voxtune_common.training.step import parallelize
from voxtune_common.training.step.micro_batch import MicroBatch
from voxtune_common.training.step.stepper import Stepper
from voxtune_hardware.selfcheck.runs import hold_gradients

_FEW_ROWS, _MORE_ROWS = 4, 8


class Trial:
    """A recipe, built and ready to be stepped. Its figures leave out whatever was live before."""

    def __init__(self, recipe: Recipe, meter: Meter) -> None:
        self._recipe, self._meter = recipe, meter
        gc.collect()
        self._before = meter.live_bytes()
        with meter.watching():
            phases = recipe.build()
            gc.collect()
            self.weight_bytes = meter.live_bytes() - self._before
            self.stepper = Stepper(recipe, phases)
        trained = [each for optimizer in self.stepper.optimizers.values() for each in optimizer.parameters]
        self.trainable_parameters = sum(each.numel() for each in trained)
        block_bytes = [sum(each.nbytes for each in block.parameters()) for block in recipe.blocks()]
        self.gathered_bytes = self.weight_bytes - sum(block_bytes) + 2 * max(block_bytes, default=0)
        self._has_stepped = False

    def start_recomputing(self) -> bool:
        """False if the recipe has nothing to recompute."""
        parallelize.recompute(self._recipe.blocks())
        return bool(self._recipe.blocks())

    def peak_bytes(self, rows: int, seconds: float) -> int:
        """Of an update that holds gradients from the start, as one that is split does after its first pass."""
        if not self._has_stepped:  # An optimizer makes its state at its first step.
            self._update(1, seconds)
            self._has_stepped = True
        self._meter.take_peak_bytes()
        self._update(rows, seconds)
        return self._meter.take_peak_bytes() - self._before

    def _update(self, rows: int, seconds: float) -> None:
        examples = [self._recipe.synthetic_example(seconds)] * rows
        batch, counts = collate(examples, self._recipe.padding()), self._recipe.counts(examples)
        with self._meter.watching(updating=True):
            batch = {name: each.to(self._meter.device, copy=True) for name, each in batch.items()}
            hold_gradients(self.stepper)
            self.stepper.update([MicroBatch(batch, 0, counts, rows)], step=0, rate_factor=1.0)


def calibrate(create: Callable[[bool], tuple[Recipe, float]], meter: Meter) -> Figures:
    """`create(half)` gives the recipe, with no moving average, recomputation or 8 bits, and its longest example."""
    working: dict[str, WorkingMemory] = {}
    for half in (False, True):
        recipe, longest = create(half)
        trial = Trial(recipe, meter)
        sizes = trial.weight_bytes, trial.trainable_parameters, trial.gathered_bytes
        working[mode_name(half, False)] = _working_memory(trial, longest)
        if trial.start_recomputing():
            working[mode_name(half, True)] = _working_memory(trial, longest)
        features = example_bytes(recipe, longest)
        del recipe, trial
    return Figures(*sizes, working, meter.gpu_name, features)


def example_bytes(recipe: Recipe, longest: float) -> tuple[int, int]:
    examples = map(recipe.synthetic_example, (longest / 2, longest))
    half, whole = (sum(tensor.nbytes for tensor in example.tensors.values()) for example in examples)
    return max(0, 2 * half - whole), round(2 * (whole - half) / longest)


def _working_memory(trial: Trial, longest: float) -> WorkingMemory:
    resident = trial.weight_bytes + trial.trainable_parameters * (GRADIENT_BYTES + MOMENTS_BYTES)
    lengths = [longest / 8, longest / 3, longest]
    least = trial.peak_bytes(1, lengths[0]) - resident
    few = [trial.peak_bytes(_FEW_ROWS, seconds) - resident for seconds in lengths]
    more = trial.peak_bytes(_MORE_ROWS, longest) - resident
    fixed = few[-1] - (more - few[-1]) * _FEW_ROWS // (_MORE_ROWS - _FEW_ROWS)
    return WorkingMemory(least, fixed, _parabola(lengths, [(each - fixed) / _FEW_ROWS for each in few]))


def _parabola(lengths: Sequence[float], sizes: Sequence[float]) -> tuple[float, float, float]:
    """Through three points. Padding can bend them the wrong way, and then it is the line through the outer two."""
    (short, middle, long), (least, between, most) = lengths, sizes
    square = max(0.0, ((most - between) / (long - middle) - (between - least) / (middle - short)) / (long - short))
    linear = (most - least) / (long - short) - square * (long + short)
    return round(most - linear * long - square * long**2), round(linear), round(square)
