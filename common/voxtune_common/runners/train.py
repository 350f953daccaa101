"""A training stage from end to end: features, the loop, and an export that is loaded back."""

from pathlib import Path

import torch

from voxtune.internal.v1.work_pb2 import StageResult, Update
from voxtune.v1.settings_pb2 import PARALLELISM_FSDP
from voxtune_common.runners.generate_speech import generate_speech
from voxtune_common.runners.recipes import build_phases, create_loader, create_recipe, write_export
from voxtune_common.training.checkpoint.disk_space import warn_of_small_disks
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.evaluation.evaluator import Evaluator
from voxtune_common.training.evaluation.samples import SampleWriter
from voxtune_common.training.exports import complete_model, store_files
from voxtune_common.training.loop import Loop
from voxtune_common.training.recipe import Source
from voxtune_common.training.sources import trainer_module
from voxtune_common.training.step.stepper import Stepper, saved_tensors
from voxtune_common.worker.attempt import Attempt


def run(attempt: Attempt, device: torch.device, ranks: Ranks) -> StageResult:
    work, folder = attempt.assignment.train, attempt.scratch / "export"
    _train_and_export(attempt, device, ranks, folder)
    if not ranks.first:
        return StageResult()
    if not work.last:
        return StageResult(files=store_files(attempt, folder))
    result = complete_model(attempt, folder)
    if not work.audition_clips:
        return result
    # The model is handed in first, so that nothing which goes wrong from here on can cost it.
    attempt.send(Update(exported=result))
    return generate_speech(attempt, Source("export", result.model, folder), device)


def _train_and_export(attempt: Attempt, device: torch.device, ranks: Ranks, folder: Path) -> None:
    work = attempt.assignment.train
    with ranks.first_then_rest():
        recipe, selection = create_recipe(attempt, device, attempt.assignment.stage)
        examples = selection.examples(recipe, attempt)
        phases, evaluator = build_phases(recipe), None
        if ranks.first:
            scorer, scorer_phases = recipe, phases
            if ranks.count > 1 and recipe.context.settings.common.parallelism == PARALLELISM_FSDP:
                scorer = trainer_module(work.base.trainer, "recipe").create(recipe.context)
                scorer_phases = build_phases(scorer)
            evaluator = Evaluator(attempt, scorer, scorer_phases, examples.evaluation, SampleWriter(attempt, selection))
            warn_of_small_disks(attempt, saved_tensors(phases).values())
            evaluator.score_base()

    loader = create_loader(recipe, examples, ranks)
    loop = Loop(attempt, recipe, Stepper(recipe, phases, ranks), loader, evaluator, ranks)
    if evaluator:
        evaluator.total_steps = loop.state.total_steps
    loop.run()
    last_weights = loop.scored_weights()
    ranks.finish_exchanges(device)
    if evaluator:
        attempt.progress("exporting")
        step = evaluator.load_best(last_weights, loop.state.step)
        folder.mkdir()
        attempt.store.download_all(work.exported, folder)
        write_export(evaluator.recipe, examples, loader, step, folder)
