"""What the planner knows of a user's recogniser."""

from dataclasses import dataclass

from voxtune.v1.models_pb2 import Model
from voxtune_common.trainer import is_smoke
from voxtune_common.traits import Traits
from voxtune_funasr.toolkit.bases import VERSIONS
from voxtune_funasr.whisper.bases import nearest_base

# A SenseVoice, Paraformer or Fun-ASR-Nano with fewer parameters than this is taken to be a smoke base's.
SMOKE_PARAMETERS = 10_000_000


@dataclass(frozen=True, kw_only=True)
class FunasrTraits(Traits):
    # Of a Whisper model.
    width: int = 0
    decoder_layers: int = 0


def whisper_traits(width: int, decoder_layers: int) -> FunasrTraits:
    smoke = is_smoke(nearest_base(width, decoder_layers))
    return FunasrTraits(smoke=smoke, width=width, decoder_layers=decoder_layers)


def toolkit_traits(parameters: int) -> FunasrTraits:
    return FunasrTraits(smoke=parameters < SMOKE_PARAMETERS)


def traits_of(model: Model) -> FunasrTraits:
    return FunasrTraits.of(model, upgrade_from_details)


def upgrade_from_details(model: Model) -> FunasrTraits:
    """For a model that release 0.1.0 stored, which has no traits."""
    details = model.details
    if model.version in VERSIONS:
        return toolkit_traits(int(details.get("parameters", SMOKE_PARAMETERS)))
    return whisper_traits(int(details.get("width", 0)), int(details.get("decoder_layers", 0)))
