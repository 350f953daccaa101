"""The modules that a trainer's child will import, for its fork server. Only their names are handled here."""

from importlib import import_module
from importlib.util import find_spec

from voxtune.internal.v1.inference_pb2 import InferRequest
from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.internal.v1.work_pb2 import Assignment
from voxtune_common.stage_kinds import kind_of
from voxtune_common.trainer import Trainer

RUNNERS = "voxtune_common.runners"
EVERY_CHILD = (
    "torch",
    "voxtune_common.config",
    "voxtune_common.storage.store",
    "voxtune_common.worker.attempt",
    "voxtune_common.worker.pipes",
    "voxtune_common.training.devices",
    "voxtune_common.published.finder",
)
# By the field of `Assignment.work`: its field that names the weights, and the trainer's modules that run them.
WORK = {
    "train": ("base", ("recipe", "inference")),
    "transcribe": ("transcriber", ("inference",)),
    "hear": ("transcriber", ("hearing",)),
    "listen": ("listener", ("speech_metrics",)),
}


def attempt_imports(trainer: Trainer, assignment: Assignment) -> list[str]:
    kind = kind_of(assignment.stage)
    if kind.work not in WORK:
        return []
    field, own = WORK[kind.work]
    return [
        *EVERY_CHILD,
        f"{RUNNERS}.{kind.runner}",
        # torch imports it with the first optimizer.
        *(["torch._dynamo"] if kind.trains else []),
        *(f"{trainer.package}.{name}" for name in own),
        *_late_imports(trainer, getattr(getattr(assignment, kind.work), field)),
    ]


def inference_imports(trainer: Trainer, request: InferRequest) -> list[str]:
    late = [] if request.inspect else _late_imports(trainer, request.source)
    return [
        *EVERY_CHILD,
        f"{RUNNERS}.answers",
        "voxtune_common.training.sources",
        f"{trainer.package}.inference",
        *late,
    ]


def _late_imports(trainer: Trainer, source: ModelSource) -> list[str]:
    if not find_spec(name := f"{trainer.package}.imports"):
        return []
    return list(import_module(name).late_imports(source.base, source.model if source.files else None))
