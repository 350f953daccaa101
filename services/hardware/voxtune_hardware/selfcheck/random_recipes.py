"""A trainer's recipe with random weights, which needs no download and no service."""

from collections.abc import Callable
from dataclasses import replace
from importlib import import_module

import torch

from voxtune.v1.settings_pb2 import Settings
from voxtune_common.speedups import SPEEDUPS
from voxtune_common.training.recipe import Context, Recipe, Source
from voxtune_common.training.seeds import reseed
from voxtune_hardware.planning.pipeline import Stage


def eager(stage: Stage) -> Stage:
    """With none of the speed-ups that it does not ask for."""
    settings = Settings(common=dict.fromkeys(SPEEDUPS, False))
    settings.MergeFrom(stage.settings)
    return replace(stage, settings=settings)


def random_recipe(
    stage: Stage, settings: Settings, device: torch.device, notify: Callable[[str], None] = print
) -> Recipe:
    """`settings` are as planned. Its weights and examples are the same each time."""
    context = Context(stage.name, settings, Source(stage.base.name), device, notify=notify, random_weights=True)
    create = import_module(f"{stage.trainer.package}.recipe").create
    reseed(0, device)
    recipe: Recipe = create(context)
    return recipe
