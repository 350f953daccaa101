"""Looks up what a request names, and has the hardware service plan it."""

from collections.abc import Sequence

from voxtune.errors import InvalidInput
from voxtune.internal.v1.fleet_pb2 import Demand, PlanWorkRequest
from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.internal.v1.tasks_pb2 import TaskRecord
from voxtune.internal.v1.work_pb2 import DatasetUse
from voxtune.v1.hardware_pb2 import DescribedGpu
from voxtune.v1.jobs_pb2 import JobSpec
from voxtune.v1.models_pb2 import ListBasesRequest
from voxtune.v1.settings_pb2 import Plan
from voxtune_common.stage_kinds import kind_of
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state.catalogue import ready_dataset, stored_model
from voxtune_orchestrator.state.resources import DATASET, MODEL


async def model_named(backend: Backend, name: str) -> ModelSource:
    """A stored model, or a base of any trainer."""
    if name.startswith(MODEL.id_prefix):
        return await backend.read(stored_model, name)
    trainer, _, base_name = name.rpartition("/")
    bases = (await backend.fleet.hardware("ListBases", ListBasesRequest())).bases
    found = [base for base in bases if base.name.lower() == base_name.lower() and trainer in ("", base.trainer)]
    if len(found) > 1:
        choices = " or ".join(f"{base.trainer}/{base.name}" for base in found)
        raise InvalidInput(f"Several trainers have a base named {name!r}. Say {choices}.")
    if not found:
        raise InvalidInput(
            f"{name!r} is not a model's id or name, or a base. See `voxtune models list` and `voxtune models bases`."
        )
    return ModelSource(trainer=found[0].trainer, base=found[0].name)


async def plan_work(
    backend: Backend, spec: JobSpec, *, gpu: DescribedGpu | None = None, score_only: bool = False
) -> tuple[Plan, TaskRecord]:
    record = TaskRecord()
    for each in spec.training_sets:
        dataset = await backend.read(ready_dataset, each.dataset_id)
        record.training.append(DatasetUse(id=each.dataset_id, dataset=dataset, weight=each.weight or 1.0))
    for scored in spec.evaluation_sets:
        dataset = await backend.read(ready_dataset, scored.dataset_id)
        record.evaluation.append(
            DatasetUse(id=scored.dataset_id, dataset=dataset, name=scored.name or scored.dataset_id)
        )
    _check_names(record.evaluation)

    demand = Demand(
        base=await source_of(backend, spec.trainer, spec.base),
        settings=spec.settings,
        placement=spec.placement,
        training=[use.dataset.summary for use in record.training],
        weights=[use.weight for use in record.training],
        evaluation=[use.dataset.summary for use in record.evaluation],
        score_only=score_only,
    )
    if (transcriber := spec.settings.common.transcriber).startswith(MODEL.id_prefix):
        demand.transcriber.CopyFrom((await backend.read(stored_model, transcriber)).model)
    plan: Plan = await backend.fleet.hardware("PlanWork", PlanWorkRequest(demand=demand, gpu=gpu))
    backend.quotas.require_devices(plan, spec.placement.worker_count)
    # A later release may have another default base; this job keeps its own.
    if not demand.base.files:
        demand.base.base = plan.base
    record.demand.CopyFrom(demand)

    for stage in (plan.stages[0], *plan.listening_stages):
        if (kind_of(stage).transcribes or kind_of(stage).follows_model) and stage.settings.common.transcriber:
            record.transcriber.CopyFrom(await source_of(backend, stage.service, stage.settings.common.transcriber))
    if kind_of(plan.stages[0]).transcribes:
        for use in (*record.training, *record.evaluation):
            if use.dataset.summary.transcribed_count < use.dataset.summary.clip_count:
                record.transcribed_ids[use.id] = DATASET.new_id()
    return plan, record


async def source_of(backend: Backend, trainer: str, name: str) -> ModelSource:
    if not name.startswith(MODEL.id_prefix):
        return ModelSource(trainer=trainer, base=name)
    source = await backend.read(stored_model, name)
    if source.trainer != trainer:
        raise InvalidInput(f"{name} is a model of {source.trainer}, and {trainer} cannot use it. Name one of its own.")
    return source


def _check_names(evaluation: Sequence[DatasetUse]) -> None:
    names = [use.name for use in evaluation]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InvalidInput(f"Two evaluation sets are named {twice!r}. Give each its own name.")
