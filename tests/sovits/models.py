"""Small models and clips for the tests of the sovits service."""

import torch

from tests.common.audio.media import tone
from voxtune.v1.settings_pb2 import Settings
from voxtune_common.audio import Audio
from voxtune_common.training.recipe import Context, Source
from voxtune_sovits import export, recipe
from voxtune_sovits.reference import Reference
from voxtune_sovits.sources import Weights

CPU = torch.device("cpu")
WORDS = "Please call Stella and ask her."


def voice(seconds=3.0):
    return Audio(tone(seconds, 16_000), 16_000)


def write_smoke_model(folder, version="v2", stages=("gpt", "sovits"), reference=True):
    """The smoke base as an export of it would be, without training."""
    folder.mkdir(parents=True, exist_ok=True)
    weights = Weights(Source("smoke"), version)
    if "gpt" in stages:
        export.export_stage1(folder, weights.token_model(), weights.version, epoch=1)
    if "sovits" in stages and weights.version.is_flow:
        export.export_adapters(folder, weights.flow(adapter_rank=4), 4, epoch=1, step=2)
    elif "sovits" in stages:
        export.export_stage2(folder, weights.gan(to_train=True), epoch=1, step=2)
    if reference:
        Reference(voice(), WORDS, "en").write(folder)
    return folder


def recipe_for(stage, source=None, **own):
    settings = Settings(common={"batch_size": 2, "learning_rate": 1e-3}, sovits=own)
    return recipe.create(Context(stage, settings, source or Source("smoke"), CPU))
