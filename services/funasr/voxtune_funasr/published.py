"""The published files that a recogniser needs. A user's model stands alone."""

from voxtune_common.trainer import is_smoke
from voxtune_common.training.hub import Need
from voxtune_common.training.recipe import Context
from voxtune_funasr.toolkit.bases import covers
from voxtune_funasr.whisper import sources as whisper


def needs(context: Context) -> list[Need]:
    source = context.source
    if source.folder or is_smoke(source.name):
        return []
    if covers(source.name, None):
        # Importing funasr takes many seconds, which Whisper is spared.
        from voxtune_funasr.toolkit import sources as toolkit

        return [toolkit.base_need(source.name)]
    return [whisper.base_need(source.name)]
