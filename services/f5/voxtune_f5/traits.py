"""What the planner knows of a user's F5-TTS model."""

from dataclasses import dataclass

from voxtune.v1.models_pb2 import Model
from voxtune_common.trainer import SMOKE
from voxtune_common.traits import Traits


@dataclass(frozen=True, kw_only=True)
class F5Traits(Traits):
    backbone: str = ""
    dim: int = 0
    depth: int = 0
    parameters: int = 0
    # A remark for the plan, if reading the model took a guess.
    assumed: str = ""


def traits_of(model: Model) -> F5Traits:
    return F5Traits.of(model, upgrade_from_details)


def upgrade_from_details(model: Model) -> F5Traits:
    """For a model that release 0.1.0 stored, which has no traits."""
    details = model.details
    return F5Traits(
        smoke=model.version == SMOKE,
        backbone=details.get("backbone", ""),
        dim=int(details.get("dim", 0)),
        depth=int(details.get("depth", 0)),
        parameters=int(details.get("parameters", 0)),
        assumed=details.get("assumed", ""),
    )
