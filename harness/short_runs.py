"""Short runs of every recipe at its smoke size, on made-up examples."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from harness.recipes import planned_recipe
from voxtune_common.speedups import SPEEDUPS
from voxtune_common.training.data.loader import Loader
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.step.graph_cache import GraphCapture
from voxtune_common.training.step.stepper import Stepper

STEPS = 200
WINDOWS = [slice(start, start + 40) for start in range(0, STEPS, 40)]
# Trainer, base, stage, and the settings that bring the most into the step.
RECIPES = {
    "rvc": ("rvc", "smoke", "train", {"multiscale_mel": True}),
    "sovits-gpt": ("sovits", "smoke", "gpt", {"dpo": True, "gpt_batch_size": 4}),
    "sovits-gan": ("sovits", "smoke", "sovits", {"version": "v2Pro"}),
    "sovits-flow": ("sovits", "smoke", "sovits", {"version": "v3", "lora_rank": 2}),
    "f5": ("f5", "smoke", "train", {"ema_decay": 0.9}),
    "whisper": ("funasr", "smoke", "train", {"train_encoder": True, "window_seconds": 2}),
    "whisper-decoder": ("funasr", "smoke", "train", {"train_encoder": False, "lora_rank": 2}),
    "sensevoice": ("funasr", "smoke-sensevoice", "train", {"spec_augment": True, "dropout": 0.1}),
    "paraformer": ("funasr", "smoke-paraformer", "train", {"spec_augment": True, "dropout": 0.1}),
    "nano": ("funasr", "smoke-nano", "train", {"spec_augment": True, "dropout": 0.1}),
}
# Each bucket holds two updates, whose clips differ in length.
ONE_BUCKET = (0.4, 0.7, 0.7, 0.72)
TWO_BUCKETS = (*ONE_BUCKET, 1.0, 1.26, 1.28, 1.3)


@dataclass
class Run:
    stepper: Stepper
    notices: list[str]
    losses: list[dict[str, float]]

    @property
    def weights(self) -> dict[str, Tensor]:
        return {name: tensor.detach() for name, tensor in (self.stepper.weights | self.stepper.ema).items()}

    def mean_loss(self, steps: slice) -> float:
        return sum(sum(each.values()) for each in self.losses[steps]) / len(self.losses[steps])


def trained(
    name: str,
    steps: int,
    *,
    lengths: Sequence[float] = TWO_BUCKETS,
    capture: GraphCapture | None = None,
    device: str = "cpu",
    **settings: object,
) -> Run:
    """`settings` of the common message are put in after planning, so that the planner cannot overrule them."""
    trainer, base, stage, own = RECIPES[name]
    notices, values = [], {"steps": steps, "batch_size": 2, "precision": "fp32", **own}
    recipe = planned_recipe(trainer, base, stage, values, lengths, torch.device(device), notices.append)
    plain = dict.fromkeys(SPEEDUPS, False) | {"loader_workers": 0}
    for setting, value in (plain | settings).items():
        setattr(recipe.context.settings.common, setting, value)
    examples = [recipe.synthetic_example(seconds) for seconds in lengths]
    run = Run(Stepper(recipe, recipe.build(), capture=capture), notices, [])
    loader = Loader(recipe, examples, [1.0] * len(examples), Ranks())
    for step, update in enumerate(loader.updates(range(steps))):
        run.stepper.update(update.micro_batches, step, rate_factor=1 - step / steps)
        run.losses.append(run.stepper.take_losses())
    return run
