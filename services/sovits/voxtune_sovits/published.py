"""The published files that GPT-SoVITS's work needs."""

from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.sovits_pb2 import SovitsStages
from voxtune_common.training.hub import Need
from voxtune_common.training.recipe import Context
from voxtune_sovits import bases
from voxtune_sovits.sources import POSTERIOR, Weights, under
from voxtune_sovits.text.languages import Language, parse_language
from voxtune_sovits.text.scripts import language_runs


def speaking_needs(weights: Weights) -> list[Need]:
    """BERT is left until a text is in Mandarin."""
    if weights.smoke:
        return []
    paths, support = bases.PUBLISHED[weights.version], bases.STAGE2_SUPPORT.get(weights.version)
    lacking = [paths.stage1] * (not weights.own.stage1) + [paths.stage2] * (not weights.has_own_stage2)
    return [*map(bases.need_of, lacking), bases.HUBERT, *filter(None, [support])]


def needs(context: Context) -> list[Need]:
    """The same for both stages of a job, so that the first does not train in vain."""
    settings = context.settings.sovits
    weights = Weights(context.source, settings.version)
    if weights.smoke:
        return []
    own, paths, wanted = weights.own, bases.PUBLISHED[weights.version], speaking_needs(weights)
    if context.stage and settings.stages == SovitsStages.SOVITS_STAGES_SOVITS:
        wanted = [need for need in wanted if need != bases.need_of(paths.stage1)]
    elif not context.stage or any(_has_mandarin(clip, settings.language) for clip in context.clips):
        wanted.append(bases.BERT)
    if context.stage and settings.stages == SovitsStages.SOVITS_STAGES_GPT:
        return [need for need in wanted if need != bases.STAGE2_SUPPORT.get(weights.version)]
    if not weights.version.is_flow:
        if own.stage2 and not under(own.stage2, POSTERIOR):
            wanted.append(bases.need_of(paths.stage2))
        if not own.discriminator:
            wanted.append(bases.need_of(paths.discriminator))
    return wanted


def _has_mandarin(clip: Clip, default_language: str) -> bool:
    try:
        runs = language_runs(clip.text, parse_language(clip.language or default_language))
    except InvalidInput:  # The clip will be left out, with its reason.
        return False
    return any(run.language is Language.ZH for run in runs)
