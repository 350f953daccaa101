"""What the stages that run a recipe share. Each step is seeded, so that an export equals the job's own."""

from pathlib import Path

import torch

from voxtune.v1.settings_pb2 import StagePlan
from voxtune_common.training import hub
from voxtune_common.training.data.loader import Loader
from voxtune_common.training.data.selection import Examples, Selection
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.recipe import Context, Phase, Recipe
from voxtune_common.training.seeds import reseed
from voxtune_common.training.sources import fetch_source, published_needs, trainer_module
from voxtune_common.worker.attempt import Attempt


def create_recipe(attempt: Attempt, device: torch.device, stage: StagePlan) -> tuple[Recipe, Selection]:
    work = attempt.assignment.train
    attempt.progress("loading the base")
    selection = Selection(work, attempt.store)
    source = fetch_source(work.base, attempt.store, attempt.cached)
    context = Context(
        stage.name, stage.settings, source, device, selection.training_clips, selection.read_audio, attempt.notice
    )
    hub.prepare(published_needs(work.base.trainer, context))
    attempt.progress("loading the base")
    return trainer_module(work.base.trainer, "recipe").create(context), selection


def build_phases(recipe: Recipe) -> list[Phase]:
    # New weights, such as an adapter's, must be the same on every rank and in every attempt.
    reseed(recipe.context.settings.common.seed, recipe.context.device)
    return list(recipe.build())


@torch.no_grad()
def create_loader(recipe: Recipe, examples: Examples, ranks: Ranks) -> Loader:
    reseed(0, recipe.context.device)
    return Loader(recipe, examples.training, examples.weights, ranks)


@torch.no_grad()
def write_export(recipe: Recipe, examples: Examples, loader: Loader, step: int, folder: Path) -> None:
    reseed(0, recipe.context.device)
    recipe.export(folder, examples.training, step, -(-step // loader.updates_per_epoch))
