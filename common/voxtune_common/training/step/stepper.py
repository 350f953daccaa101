"""One update: every phase's losses over every micro-batch, then its optimizer.

Nothing is read back from a GPU, except to settle fp16's loss scale at the start and to check each graph once.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch
from torch import Tensor, nn

from voxtune.v1.settings_pb2 import PARALLELISM_FSDP, PRECISION_BF16, PRECISION_FP16
from voxtune_common.training.devices import fixed_shapes
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.recipe import Batch, Losses, Phase, Recipe
from voxtune_common.training.seeds import reseed
from voxtune_common.training.step import parallelize
from voxtune_common.training.step.compile import CompiledBlocks
from voxtune_common.training.step.cpu_layers import speed_up_training
from voxtune_common.training.step.cuda_graphs import CudaGraphCapture
from voxtune_common.training.step.graph_cache import GraphCache, GraphCapture
from voxtune_common.training.step.micro_batch import Inputs, MicroBatch, Restart
from voxtune_common.training.step.optimizers import LEAST_LOSS_SCALE, GuardedOptimizer

HALF_TYPES = {PRECISION_FP16: torch.float16, PRECISION_BF16: torch.bfloat16}
# The loss scale is first lowered in steps of this, and then ends one step lower, since the next batch may ask for more.
SCALE_STEP = 4
# A batch that overflows at any scale is skipped, and the next is asked. After so many, fp16 will not do.
SETTLING_BATCHES = 3


class PhaseModule(nn.Module):
    """A phase as one module, since DDP and FSDP2 must see the forward pass begin."""

    def __init__(self, recipe: Recipe, phase: Phase, last: bool) -> None:
        super().__init__()
        self.module = phase.module
        self._recipe, self._losses, self._last = recipe, phase.losses, last

    def forward(self, batch: Batch, restart: Callable[[int], None], shared: bool) -> Losses:
        if not shared:
            restart(0)
            with torch.set_grad_enabled(self._last):
                batch = self._recipe.forward(dict(batch))
        restart(1 + self._last)
        return self._losses(batch)


def saved_tensors(phases: Sequence[Phase]) -> dict[str, Tensor]:
    """What training can change: trainable parameters and lasting buffers. The rest comes from the base."""
    tensors: dict[str, Tensor] = {}
    for phase in phases:
        lasting = phase.module.state_dict().keys()
        trained = [(name, each) for name, each in phase.module.named_parameters() if each.requires_grad]
        buffers = [(name, each) for name, each in phase.module.named_buffers() if name in lasting]
        tensors |= {f"{phase.name}.{name}": tensor for name, tensor in (*trained, *buffers)}
    return tensors


class Stepper:
    """`capture` takes the place of CUDA's graphs."""

    def __init__(
        self,
        recipe: Recipe,
        phases: Sequence[Phase],
        ranks: Ranks = Ranks(),  # noqa: B008
        capture: GraphCapture | None = None,
    ) -> None:
        self._recipe, self._ranks = recipe, ranks
        common, self._device = recipe.context.settings.common, recipe.context.device
        self._half_type, self._ema_decay = HALF_TYPES.get(common.precision), common.ema_decay
        self.sharded = ranks.count > 1 and common.parallelism == PARALLELISM_FSDP

        if self._device.type == "cpu":
            for phase in phases:
                speed_up_training(phase.module)
        if common.activation_checkpointing:
            parallelize.recompute(recipe.blocks())
        self._modules: list[nn.Module] = [PhaseModule(recipe, phase, phase is phases[-1]).train() for phase in phases]
        if self.sharded:
            (only_phase,) = self._modules
            parallelize.shard(only_phase, recipe.blocks(), self._device, ranks.count)
        elif ranks.count > 1:
            self._modules = [parallelize.replicate(module) for module in self._modules]

        scaled = self._unsettled = common.precision == PRECISION_FP16
        self.optimizers = {
            phase.name: GuardedOptimizer(phase, common, scaled=scaled, sharded=self.sharded) for phase in phases
        }
        self.weights = saved_tensors(phases)
        trained = {name: tensor for name, tensor in self.weights.items() if tensor.requires_grad}
        self.ema = {name: tensor.detach().clone() for name, tensor in trained.items()} if self._ema_decay else {}
        self._loss_sums: dict[str, Tensor] = {}
        self._summed_updates = 0

        notify = recipe.context.notify
        self._compiled = CompiledBlocks(recipe.blocks() if common.compile_blocks else (), notify)
        if common.cuda_graphs and self._device.type == "cuda":
            capture = capture or CudaGraphCapture(self._device)
        self.graph_cache = (
            GraphCache(capture, self._run, self._trial_losses, self._drop_gradients, self._device, notify)
            if capture
            else None
        )

    def update(self, micro_batches: Sequence[MicroBatch], step: int, rate_factor: float) -> None:
        inputs = Inputs.of(micro_batches, self._device)
        for optimizer in self.optimizers.values():
            optimizer.set_rate(rate_factor)
        with fixed_shapes():
            self._compiled.prepare(inputs.shape, partial(self._warm_up, inputs))
            with self._compiled.in_use():
                if self._unsettled and step < SETTLING_BATCHES and self.skipped_in_a_row() == step:
                    self._settle_loss_scales(inputs, last_chance=step == SETTLING_BATCHES - 1)
                if self.graph_cache:
                    self.graph_cache.run(inputs)
                else:
                    self._run(inputs, self._restarting(inputs))

        self._summed_updates += 1
        if self.ema:
            # Early on the average is short, or the base would outweigh a brief run. A graph could hold this only with
            # the decay as a tensor, which costs a kernel for each weight where a number costs a few for all.
            decay = min(self._ema_decay, (1 + step) / (10 + step))
            with torch.no_grad():
                torch._foreach_lerp_(list(self.ema.values()), [self.weights[name] for name in self.ema], 1 - decay)

    def take_losses(self) -> dict[str, float]:
        """Each loss's mean since the last call. This waits for the device, and every rank must call it."""
        sums = torch.stack(list(self._loss_sums.values()))
        if self._ranks.count > 1:
            torch.distributed.all_reduce(sums)
        means = dict(zip(self._loss_sums, (sums / self._summed_updates).tolist(), strict=True))
        torch._foreach_zero_(list(self._loss_sums.values()))
        self._summed_updates = 0
        return means

    def skipped_in_a_row(self) -> int:
        return max(0, *(-int(optimizer.streak) for optimizer in self.optimizers.values()))

    def scale_has_collapsed(self) -> bool:
        return any(float(optimizer.loss_scale) < LEAST_LOSS_SCALE for optimizer in self.optimizers.values())

    def _settle_loss_scales(self, inputs: Inputs, last_chance: bool) -> None:
        """Otherwise the first dozen updates are skipped while the scale falls, which may be all of a short run."""
        optimizers, too_high = list(self.optimizers.values()), [True] * len(self.optimizers)
        before = [optimizer.loss_scale.clone() for optimizer in optimizers]
        for optimizer in optimizers:
            optimizer.loss_scale.mul_(SCALE_STEP)
        while any(too_high) and not self.scale_has_collapsed():
            with self._leaving_no_trace():
                self._run(inputs, self._restarting(inputs), warming_up=True)
                too_high = self._ranks.from_any([not each.scaled_norm().isfinite() for each in optimizers])
            for optimizer in itertools.compress(optimizers, too_high):
                optimizer.loss_scale.div_(SCALE_STEP)
        self._unsettled = any(too_high)
        for optimizer, scale, unsettled in zip(optimizers, before, too_high, strict=True):
            optimizer.loss_scale.copy_(scale if unsettled and not last_chance else optimizer.loss_scale / SCALE_STEP)

    def _trial_losses(self, update: Callable[[], object]) -> dict[str, float]:
        """Runs a whole update, or its replay, with every optimizer's step skipped."""
        optimizers, sums = self.optimizers.values(), list(self._loss_sums.values())
        counters = [tensor for each in optimizers for tensor in (each.enabled, each.streak, each.loss_scale)]
        with self._leaving_no_trace(*counters, *sums):
            for tensor in (*(each.enabled for each in optimizers), *sums):
                tensor.zero_()
            update()
            return dict(zip(self._loss_sums, torch.stack(sums).tolist(), strict=True))

    def _run(self, inputs: Inputs, restart: Restart, warming_up: bool = False) -> None:
        """What a graph holds. All that differs between updates must be in a tensor that stays where it is."""
        shared, last = None, len(inputs.batches) - 1
        if len(self._modules) > 1 and not last:
            restart(0, 0)
            with self._autocast():
                shared = self._recipe.forward(dict(inputs.batches[0]))

        earlier: list[Tensor] = []
        for module, optimizer in zip(self._modules, self.optimizers.values(), strict=True):
            with _frozen(earlier):
                for number, batch in enumerate(inputs.batches):
                    with parallelize.accumulating(module, last_micro_batch=number == last and not warming_up):
                        with self._autocast():
                            losses = module(shared or batch, partial(restart, number), shared is not None)
                        terms = {
                            name: each.float().reshape(()) * inputs.share(number, name) for name, each in losses.items()
                        }
                        # DDP and FSDP2 take the mean over ranks, where we want the sum.
                        (torch.stack([*terms.values()]).sum() * (optimizer.loss_scale * self._ranks.count)).backward()
                    if not warming_up:
                        self._add_up(terms)
            if not warming_up:
                optimizer.step()
            earlier += optimizer.parameters

    def _add_up(self, terms: Losses) -> None:
        for name, term in terms.items():
            if name not in self._loss_sums:
                self._loss_sums[name] = torch.zeros_like(term)
            self._loss_sums[name] += term.detach()

    def _warm_up(self, inputs: Inputs) -> None:
        with self._leaving_no_trace():
            self._run(inputs, self._restarting(inputs), warming_up=True)

    @contextlib.contextmanager
    def _leaving_no_trace(self, *others: Tensor) -> Iterator[None]:
        """Afterwards there are no gradients, and the networks' buffers and `others` are as before."""
        buffers = (tensor for tensor in self.weights.values() if not tensor.requires_grad)
        kept = [(tensor, tensor.clone()) for tensor in (*buffers, *others)]
        try:
            yield
        finally:
            self._drop_gradients()
            for tensor, before in kept:
                tensor.copy_(before)

    def _restarting(self, inputs: Inputs) -> Restart:
        return lambda micro_batch, salt: reseed(inputs.seed(micro_batch, salt), self._device)

    def _drop_gradients(self) -> None:
        for optimizer in self.optimizers.values():
            optimizer.inner.zero_grad()

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self._device.type, self._half_type, enabled=self._half_type is not None)


@contextlib.contextmanager
def _frozen(parameters: Sequence[Tensor]) -> Iterator[None]:
    """In a generator's phase, the discriminator's own gradients would be computed only to be thrown away."""
    for parameter in parameters:
        parameter.requires_grad_(False)
    try:
        yield
    finally:
        for parameter in parameters:
            parameter.requires_grad_(True)
