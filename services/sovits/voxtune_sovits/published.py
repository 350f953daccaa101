"""The published files that GPT-SoVITS's work needs."""

from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.sovits_pb2 import SovitsStages
from voxtune_common.training.hub import Need
from voxtune_common.training.recipe import Context
from voxtune_sovits import bases
from voxtune_sovits.sources import Weights
from voxtune_sovits.text.languages import Language, parse_language
from voxtune_sovits.text.scripts import language_runs


def loading_needs(weights: Weights) -> list[Need]:
    """What a model must have to be loaded, as every export is."""
    if weights.smoke:
        return []
    paths = bases.PUBLISHED[weights.version]
    lacking = [paths.stage1] * (not weights.own.stage1) + [paths.stage2] * (not weights.has_own_stage2)
    vocoder = [bases.STAGE2_SUPPORT[weights.version]] if weights.version.is_flow else []
    return [*map(bases.need_of, lacking), bases.HUBERT, *vocoder]


def needs(context: Context) -> list[Need]:
    """The same for both stages of a job, so that the first does not train in vain."""
    settings = context.settings.sovits
    weights = Weights(context.source, settings.version)
    if weights.smoke:
        return []
    stages = settings.stages if context.stage else SovitsStages.SOVITS_STAGES_UNSPECIFIED
    paths, wanted = bases.PUBLISHED[weights.version], loading_needs(weights)
    if stages != SovitsStages.SOVITS_STAGES_SOVITS and (
        not context.stage or any(_has_mandarin(clip, settings.language) for clip in context.clips)
    ):
        wanted.append(bases.BERT)
    if stages != SovitsStages.SOVITS_STAGES_GPT and not weights.version.is_flow:
        if speaker_network := bases.STAGE2_SUPPORT.get(weights.version):
            wanted.append(speaker_network)
        if weights.lacks_posterior:
            wanted.append(bases.need_of(paths.stage2))
        if not weights.own.discriminator:
            wanted.append(bases.need_of(paths.discriminator))
    return wanted


def _has_mandarin(clip: Clip, default_language: str) -> bool:
    try:
        runs = language_runs(clip.text, parse_language(clip.language or default_language))
    except InvalidInput:  # The clip will be left out, with its reason.
        return False
    return any(run.language is Language.ZH for run in runs)
