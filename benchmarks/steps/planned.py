"""A case's recipe, and made-up examples for it."""

from collections.abc import Callable

import torch

from benchmarks.steps.cases import Job
from harness.recipes import planned_recipe
from voxtune_common.training.recipe import Example, Recipe

# The planner is told of a long job, so that it turns on whatever pays in one.
PLANNED_STEPS = 20_000


def recipe_and_examples(job: Job, notify: Callable[[str], None] = print) -> tuple[Recipe, list[Example]]:
    case = job.case
    batch: dict[str, object] = {"batch_size": job.rows * case.passes}
    if case.by_seconds and job.on_gpu:
        batch = {"batch_seconds": job.rows * case.longest_seconds}
    if case.passes > 1:
        batch["micro_batch_size"] = job.rows
    values = {"steps": PLANNED_STEPS, **batch, **case.settings, **job.settings}
    device = torch.device("cuda", 0) if job.on_gpu else torch.device("cpu")
    recipe = planned_recipe(case.trainer, case.base, case.stage, values, job.lengths, device, notify)
    return recipe, [recipe.synthetic_example(seconds) for seconds in job.lengths]
