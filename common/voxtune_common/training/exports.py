"""What follows the writing of an export: it is loaded back, described for its card, and stored.

A trainer's `usage.py` has `usage(folder, model)`, which returns a sentence and the command that it introduces, and
`PACKAGES`, the distributions whose versions bear on its models.
"""

import gc
import platform
from importlib.metadata import distributions, version
from pathlib import Path

import torch

from voxtune.errors import InvalidInput, VoxtuneError
from voxtune.files import files_under, sha256_of
from voxtune.internal.v1.stored_pb2 import Provenance, StoredFile
from voxtune.internal.v1.work_pb2 import StageResult
from voxtune.v1.models_pb2 import Model
from voxtune_common.training.recipe import Source
from voxtune_common.training.sources import trainer_module
from voxtune_common.worker.attempt import Attempt


def complete_model(attempt: Attempt, folder: Path) -> StageResult:
    trainer = attempt.assignment.train.base.trainer
    attempt.require_unchanged_cache()
    gc.collect()
    model, usage = _load_back(trainer, folder), trainer_module(trainer, "usage")
    instruction, command = usage.usage(folder, model)
    installed = [name for name in ("voxtune", "torch", *usage.PACKAGES) if any(distributions(name=name))]
    versions = {name: version(name) for name in installed}
    provenance = Provenance(
        instruction=instruction, command=command, versions=versions | {"python": platform.python_version()}
    )
    return StageResult(files=store_files(attempt, folder), model=model, provenance=provenance)


def store_files(attempt: Attempt, folder: Path) -> list[StoredFile]:
    work = attempt.assignment.train
    earlier = {(stored.file.path, stored.file.sha256): stored for stored in work.exported}
    prefix = f"{work.model_prefix}/{attempt.assignment.attempt}"
    return [
        (earlier and earlier.get((path, sha256_of(source)))) or attempt.store.put_file(f"{prefix}/{path}", source, path)
        for path, source in files_under(folder).items()
    ]


def _load_back(trainer: str, folder: Path) -> Model:
    inference = trainer_module(trainer, "inference")
    try:
        if (model := inference.inspect(folder)) is None:
            raise InvalidInput(f"It is not a model of {trainer}.")
        with torch.no_grad():
            inference.load(Source("export", model, folder), torch.device("cpu"))
    except InvalidInput as error:
        raise VoxtuneError(f"The export does not load back, which is a fault in Voxtune. {error}") from error
    model.trainer = trainer
    return model
