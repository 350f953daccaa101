"""The published files that F5-TTS's work needs."""

from voxtune_common.trainer import is_smoke
from voxtune_common.training.hub import Need
from voxtune_common.training.recipe import Context
from voxtune_f5.bases import PUBLISHED
from voxtune_f5.traits import traits_of

VOCOS = Need("charactr/vocos-mel-24khz", ("config.yaml", "pytorch_model.bin"))


def base_need(name: str) -> Need | None:
    return Need(each.repository, (each.path,)) if (each := PUBLISHED.get(name)) else None


def needs(context: Context) -> list[Need]:
    """A job can do without the vocoder: its samples then sound rough."""
    source = context.source
    base = None if source.folder else base_need(source.name)
    speaks = not context.stage and not is_smoke(source.name, traits_of(source.model) if source.model else None)
    return [*filter(None, [base]), *[VOCOS] * speaks]
