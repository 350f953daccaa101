"""What the planner knows of a user's RVC model."""

from dataclasses import dataclass

from voxtune.v1.models_pb2 import Model
from voxtune_common.trainer import SMOKE
from voxtune_common.traits import Traits
from voxtune_rvc.architecture import HIFI_GAN


@dataclass(frozen=True, kw_only=True)
class RvcTraits(Traits):
    # Layer sizes or a rate of its own, with which it can convert but not be trained.
    custom_size: bool = False
    pitch: bool = True
    vocoder: str = HIFI_GAN
    # Empty where its files do not say.
    content_model: str = ""
    pitch_method: str = ""
    has_posterior: bool = True
    has_discriminator: bool = True

    @property
    def lacking(self) -> str:
        """The parts that only training needs and that it has not, in words."""
        parts = {"posterior encoder": self.has_posterior, "discriminator": self.has_discriminator}
        return " or ".join(part for part, present in parts.items() if not present)


def traits_of(model: Model) -> RvcTraits:
    return RvcTraits.of(model, upgrade_from_details)


def upgrade_from_details(model: Model) -> RvcTraits:
    """For a model that release 0.1.0 stored, which has no traits."""
    details = model.details
    return RvcTraits(
        smoke=details.get("size") == SMOKE,
        custom_size=details.get("size") == "custom",
        pitch=details.get("pitch") == "true",
        content_model=details.get("content_model", ""),
        pitch_method=details.get("pitch_method", ""),
        has_posterior="posterior encoder" not in details.get("lacks", ""),
        has_discriminator="discriminator" not in details.get("lacks", ""),
    )
