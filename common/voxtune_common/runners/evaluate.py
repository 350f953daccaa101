"""Scores a model on datasets, and trains nothing."""

import torch

from voxtune.internal.v1.work_pb2 import StageResult
from voxtune_common.reporting import DETAILS_PATH
from voxtune_common.runners.recipes import build_phases, create_recipe
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.evaluation.evaluator import Evaluator
from voxtune_common.worker.attempt import Attempt


def run(attempt: Attempt, device: torch.device, ranks: Ranks) -> StageResult:
    recipe, selection = create_recipe(attempt, device, attempt.assignment.stage)
    sets = selection.examples(recipe, attempt).evaluation
    Evaluator(attempt, recipe, build_phases(recipe), sets).score_base()
    if details := recipe.details():
        attempt.save_artifact(DETAILS_PATH, details.SerializeToString())
    return StageResult()
