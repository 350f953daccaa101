"""Picks the recipe for a stage of a job."""

from voxtune_common.training.recipe import Context, Recipe
from voxtune_sovits.bases import GPT
from voxtune_sovits.sources import Weights
from voxtune_sovits.stages.flow import FlowRecipe
from voxtune_sovits.stages.gan import GanRecipe
from voxtune_sovits.stages.gpt import GptRecipe


def create(context: Context) -> Recipe:
    weights = Weights(context.source, context.settings.sovits.version, context.random_weights)
    if context.stage == GPT:
        return GptRecipe(context, weights)
    return FlowRecipe(context, weights) if weights.version.is_flow else GanRecipe(context, weights)
