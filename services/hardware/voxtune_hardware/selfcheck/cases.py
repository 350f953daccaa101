"""The trainers that can be checked here, and the stages of their bases. Nothing here imports torch."""

from collections.abc import Sequence

from voxtune.internal.v1.fleet_pb2 import Demand
from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.local.services import missing_packages
from voxtune.v1.clips_pb2 import DatasetSummary
from voxtune.v1.settings_pb2 import Settings
from voxtune_hardware.planning.pipeline import Stage, read_demand
from voxtune_hardware.planning.registry import IN_CHECKOUT, INSTALLED, Registry


def is_installed() -> bool:
    """As opposed to being run from a checkout."""
    return bool(INSTALLED.names())


def known_trainers() -> Registry:
    return INSTALLED if is_installed() else IN_CHECKOUT


def lacking_packages(trainer: str) -> list[str]:
    """A checkout cannot tell, and there the check's own imports find out."""
    return missing_packages(trainer) if is_installed() else []


def stages_of(
    trainer: str, base: str, settings: Settings | None = None, training: Sequence[DatasetSummary] = ()
) -> dict[str, Stage]:
    """By name. Without `training` they are for a typical dataset."""
    demand = Demand(base=ModelSource(trainer=trainer, base=base), settings=settings, training=training)
    return {stage.name: stage for stage in read_demand(demand, known_trainers()).stages}
