"""What a person wants to make. A dataset remembers it in a label, which those made of it inherit."""

from collections.abc import Sequence

from voxtune.v1 import models_pb2
from voxtune.v1.datasets_pb2 import Dataset
from voxtune.v1.models_pb2 import Base, ModelUse
from voxtune_gateway.studio.visit import Visit

SPEAK, CONVERT, TRANSCRIBE = "synthesize", "convert", "transcribe"
USES = {
    SPEAK: models_pb2.MODEL_USE_SYNTHESIZE,
    CONVERT: models_pb2.MODEL_USE_CONVERT,
    TRANSCRIBE: models_pb2.MODEL_USE_TRANSCRIBE,
}
# The example also notes the base that it is meant for, and the dataset to score on.
GOAL_LABEL, BASE_LABEL, EVALUATION_LABEL = "use", "base", "evaluation"


def goal_of(visit: Visit, dataset: Dataset | None = None) -> str:
    asked = (visit.query.get("goal"), dataset.labels.get(GOAL_LABEL) if dataset else None)
    return next((each for each in asked if each and each in USES), SPEAK)


def goal_for(use: ModelUse) -> str:
    return next((goal for goal, each in USES.items() if each == use), "")


async def bases_of(visit: Visit) -> Sequence[Base]:
    return list((await visit.call("ListBases")).bases)


def goals_by_trainer(bases: Sequence[Base]) -> dict[str, str]:
    return {base.trainer: goal_for(base.use) for base in bases}
