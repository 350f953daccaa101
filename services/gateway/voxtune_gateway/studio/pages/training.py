"""Train: the plan with its reasons, before anything starts."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from starlette.datastructures import FormData
from starlette.responses import Response

from voxtune.errors import DoesNotFit, InvalidInput, NotFound, OverQuota, WrongState
from voxtune.fields import shown_settings
from voxtune.plan_notes import notes_of
from voxtune.v1.datasets_pb2 import DATASET_STATE_READY, Dataset, DatasetFilter
from voxtune.v1.jobs_pb2 import JobSpec
from voxtune.v1.models_pb2 import Base
from voxtune_gateway.studio import goals
from voxtune_gateway.studio.forms import SettingsForm
from voxtune_gateway.studio.visit import Visit, action, command, field, page

CHOICES_LISTED = 50
# The command line has flags of its own for these.
PLACEMENT_FLAGS = {"device": "--device", "device_count": "--gpus", "worker_count": "--workers"}


async def train_page(visit: Visit) -> Response:
    dataset, bases, models, others = await asyncio.gather(
        visit.call("GetDataset", id=visit.id),
        goals.bases_of(visit),
        visit.call("ListModels", page_size=CHOICES_LISTED),
        visit.call("ListDatasets", page_size=CHOICES_LISTED, filter=DatasetFilter(states=[DATASET_STATE_READY])),
    )
    names = {each.id: each.name for each in others.datasets if each.id != dataset.id}
    evaluation = dataset.labels.get(goals.EVALUATION_LABEL, "")
    base = _usual_base(bases, goals.goal_of(visit, dataset), dataset)
    chosen = {"name": dataset.name, "base": base, "evaluation": evaluation * (evaluation in names), **visit.query}
    spec, form, where = _spec(dataset.id, chosen)
    plan, refusal = None, next(iter(form.errors + where.errors), "")
    try:
        plan = await visit.call("PlanJob", spec=spec)
    except (InvalidInput, DoesNotFit, OverQuota, NotFound, WrongState) as error:
        refusal = refusal or str(error)
    options = [("--base", spec.base), ("--eval", chosen["evaluation"]), ("--name", chosen["name"])]
    options += [(PLACEMENT_FLAGS[each.name], each.value) for each in where]
    return visit.page(
        "train.html",
        dataset=dataset,
        goal=goals.goals_by_trainer(bases).get(spec.trainer) or goals.goal_of(visit, dataset),
        chosen=chosen,
        bases=bases,
        goals=goals.goals_by_trainer(bases),
        models=models.models,
        others=names,
        trainer=spec.trainer,
        form=form,
        where=where,
        plan=plan,
        notes=notes_of(plan) if plan else [],
        planned={
            name: value for stage in (plan.stages if plan else ()) for name, value in shown_settings(stage.settings)
        },
        refusal=refusal,
        command=command("train", spec.trainer, dataset.id, *(each for each in options if each[1]), form.flags),
    )


async def start_job(visit: Visit, form: FormData) -> str:
    spec, *settings = _spec(visit.id, form)
    for each in settings:
        each.require_valid()
    job = await visit.call("CreateJob", spec=spec, name=field(form, "name"), request_id=field(form, "request_id"))
    return f"/jobs/{job.id}"


def _spec(dataset_id: str, chosen: Mapping[str, Any]) -> tuple[JobSpec, SettingsForm, SettingsForm]:
    trainer, _, base = chosen.get("base", "").partition("/")
    spec = JobSpec(trainer=trainer, base=base, training_sets=[{"dataset_id": dataset_id}])
    if evaluation := chosen.get("evaluation"):
        spec.evaluation_sets.add(dataset_id=evaluation)
    # A trainer need have no settings of its own.
    groups = [name for name in dict.fromkeys((trainer, "common")) if name in spec.settings.DESCRIPTOR.fields_by_name]
    form = SettingsForm(chosen, **{name: getattr(spec.settings, name) for name in groups})
    return spec, form, SettingsForm(chosen, placement=spec.placement)


def _usual_base(bases: Sequence[Base], goal: str, dataset: Dataset) -> str:
    suited = [base for base in bases if base.use == goals.USES[goal]] or bases
    best = max(suited, key=lambda base: (base.name == dataset.labels.get(goals.BASE_LABEL), base.is_default))
    return f"{best.trainer}/{best.name}"


ROUTES = [page("/recordings/{id}/train", train_page), action("/recordings/{id}/train", start_job)]
