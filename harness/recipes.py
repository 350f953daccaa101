"""A trainer's recipe with random weights and the planner's settings, built with no service running."""

from collections.abc import Callable, Mapping, Sequence

import torch

from voxtune.fields import set_field
from voxtune.v1.clips_pb2 import DatasetSummary
from voxtune.v1.settings_pb2 import Settings
from voxtune_common.hardware.host import probe_host
from voxtune_common.training.recipe import Recipe
from voxtune_hardware.planning.fit_stage import plan_stage
from voxtune_hardware.planning.pipeline import ANY_DEVICE
from voxtune_hardware.planning.target import Target
from voxtune_hardware.selfcheck.cases import stages_of
from voxtune_hardware.selfcheck.random_recipes import random_recipe
from voxtune_hardware.selfcheck.torch_cards import torch_card


def planned_recipe(
    trainer: str,
    base: str,
    stage_name: str,
    values: Mapping[str, object],
    lengths: Sequence[float],
    device: torch.device,
    notify: Callable[[str], None] = print,
) -> Recipe:
    settings = Settings()
    for name, value in values.items():
        set_field([settings.common, getattr(settings, trainer)], name, value, trainer)
    # Enough clips that no trainer lowers the batch for want of them.
    clips = 4 * len(lengths)
    data = DatasetSummary(
        clip_count=clips, transcribed_count=clips, seconds=4 * sum(lengths), longest_seconds=max(lengths)
    )
    stage = stages_of(trainer, base, settings, [data])[stage_name]
    card = ANY_DEVICE if device.type == "cpu" else torch_card(device.index or 0)
    return random_recipe(stage, plan_stage(stage, Target(probe_host(), card)).plan.settings, device, notify)
