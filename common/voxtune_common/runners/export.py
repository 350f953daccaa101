"""Makes a model of kept checkpoints, of any kind."""

import shutil
from collections.abc import Sequence
from dataclasses import replace

import safetensors
import torch
import torch.distributed.checkpoint as dcp

from voxtune.errors import Damaged
from voxtune.internal.v1.stored_pb2 import StoredCheckpoint
from voxtune.internal.v1.work_pb2 import StageResult
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME
from voxtune_common.runners.recipes import build_phases, create_loader, create_recipe, write_export
from voxtune_common.trainer import check_export_formats
from voxtune_common.training.checkpoint.store import WEIGHTS_FILE, fetch_checkpoint
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.exports import complete_model
from voxtune_common.training.recipe import Phase
from voxtune_common.training.step.stepper import saved_tensors
from voxtune_common.worker.attempt import Attempt


def run(attempt: Attempt, device: torch.device, ranks: Ranks) -> StageResult:
    """Each stage writes its checkpoint as it would have at the end of training, from the same training examples."""
    work, folder = attempt.assignment.train, attempt.scratch / "export"
    folder.mkdir()
    # What the job said of its data and its base need not be said again.
    quiet = replace(attempt, send=lambda update: None if update.notice else attempt.send(update))
    quiet.cached = attempt.cached
    for stage, stored in zip(work.source_stages, work.checkpoints, strict=True):
        recipe, selection = create_recipe(quiet, device, stage)
        check_export_formats(stage.settings.common.export_formats, recipe.export_formats)
        examples = selection.examples(recipe, quiet)
        attempt.progress("exporting")
        _load_checkpoint(attempt, stored, build_phases(recipe))
        write_export(recipe, examples, create_loader(recipe, examples, ranks), stored.checkpoint.step, folder)
    return complete_model(attempt, folder)


@torch.no_grad()
def _load_checkpoint(attempt: Attempt, stored: StoredCheckpoint, phases: Sequence[Phase]) -> None:
    """As when they are scored, the moving average is taken where there is one."""
    folder, own = attempt.scratch / "checkpoint", saved_tensors(phases)
    try:
        fetch_checkpoint(attempt.store, stored, folder)
    except Damaged as error:
        raise Damaged(f"The checkpoint {stored.checkpoint.id} is damaged: {error} Export another one.") from error
    if stored.checkpoint.kind == CHECKPOINT_KIND_RESUME:
        saved = dcp.FileSystemReader(folder).read_metadata().state_dict_metadata
        keys = {name: f"ema/{name}" if f"ema/{name}" in saved else f"weights/{name}" for name in own}
        dcp.load({keys[name]: tensor.detach() for name, tensor in own.items()}, checkpoint_id=folder, no_dist=True)
    else:
        with safetensors.safe_open(folder / WEIGHTS_FILE, "pt") as file:
            for name, tensor in own.items():
                tensor.copy_(file.get_tensor(name))
    shutil.rmtree(folder)
    for phase in phases:
        phase.module.eval()
