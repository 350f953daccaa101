"""What the planner knows of a user's GPT-SoVITS model."""

from dataclasses import dataclass

from voxtune.v1.models_pb2 import Model
from voxtune_common.trainer import SMOKE
from voxtune_common.traits import Traits
from voxtune_sovits.bases import GPT


@dataclass(frozen=True, kw_only=True)
class SovitsTraits(Traits):
    has_stage2: bool = True
    # Of its stage 2, if that is a LoRA.
    lora_rank: int = 0


def traits_of(model: Model) -> SovitsTraits:
    return SovitsTraits.of(model, upgrade_from_details)


def upgrade_from_details(model: Model) -> SovitsTraits:
    """For a model that release 0.1.0 stored, which has no traits."""
    details = model.details
    return SovitsTraits(
        smoke=details.get("size") == SMOKE,
        has_stage2=details.get("stages") != GPT,
        lora_rank=int(details.get("lora_rank", 0)),
    )
