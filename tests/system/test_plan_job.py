"""PlanJob, over real gRPC."""

import pytest

from tests.datasets.rig import wav
from tests.training_rig import settings_for
from voxtune import Client
from voxtune.errors import DoesNotFit, InvalidInput, NotFound
from voxtune.v1.jobs_pb2 import JobSpec
from voxtune.v1.settings_pb2 import STAGE_KIND_TRAIN, STAGE_KIND_TRANSCRIBE


def spec_for(trainer, base, *dataset_ids, settings=None, **fields):
    fields = {"training_sets": [{"dataset_id": each} for each in dataset_ids], "placement": {"device": "cpu"}} | fields
    return JobSpec(trainer=trainer, base=base, settings=settings_for(trainer, settings or {}), **fields)


def decisions(plan):
    """Without the memory that was free at the moment, and whether the reconciler has fixed a stage since."""
    stages = [(s.name, s.kind, s.service, s.settings, s.device_name, s.estimated_peak_bytes) for s in plan.stages]
    notes = sorted(note for note in plan.notes if " free" not in note)
    return plan.trainer, plan.base, plan.base_license, stages, list(plan.listening_stages), notes


@pytest.fixture
def untranscribed(stack, tmp_path):
    for name in ("one", "two", "three"):
        (tmp_path / f"{name}.wav").write_bytes(wav(f"{name} to plan for"))
    return stack.client.add_dataset(tmp_path).id


@pytest.mark.parametrize(
    ("trainer", "base", "stages"),
    [("toy", "", ["regressor", "gan"]), ("funasr", "smoke", ["train"]), ("sovits", "smoke", ["gpt", "sovits"])],
)
def test_it_gives_the_plan_that_the_job_starts_with(stack, babble, trainer, base, stages):
    spec = spec_for(trainer, base, babble, settings={"seed": 77})

    plan = stack.client.plan_job(spec)
    job = stack.client.create_job(spec)
    stack.client.cancel_job(job.id)
    stack.finished(job.id)

    assert [(stage.name, stage.settings.common.seed) for stage in plan.stages] == [(name, 77) for name in stages]
    assert decisions(plan) == decisions(job.plan)


def test_a_stored_model_is_planned_from(stack, babble, two_stage_job):
    plan = stack.client.plan_job(spec_for("toy", two_stage_job.model_id, babble))

    assert (plan.base, [stage.name for stage in plan.stages]) == (two_stage_job.model_id, ["regressor", "gan"])


@pytest.mark.parametrize(
    ("fields", "error", "named"),
    [
        ({"trainer": "nonesuch"}, InvalidInput, "nonesuch"),
        ({"base": "nonesuch"}, InvalidInput, "nonesuch"),
        ({"base": "model-0"}, NotFound, "model-0"),
        ({"training_sets": [{"dataset_id": "ds-0"}]}, NotFound, "ds-0"),
        ({"evaluation_sets": [{"dataset_id": "ds-0"}]}, NotFound, "ds-0"),
        ({"settings": {"common": {"learning_rate": -1}}}, InvalidInput, "learning_rate"),
        ({"settings": {"rvc": {"silent_slices": 1}}}, InvalidInput, "rvc"),
        ({"placement": {"device": "GPU-nonesuch"}}, DoesNotFit, "GPU-nonesuch"),
        ({"placement": {"device": "cuda", "device_count": 64}}, DoesNotFit, "GPU|cuda"),
    ],
    ids=["trainer", "base", "model", "training set", "evaluation set", "limit", "settings", "device", "fit"],
)
def test_it_refuses_what_create_job_refuses_in_the_same_words(stack, babble, fields, error, named):
    spec = JobSpec(**{"trainer": "funasr", "base": "smoke", "training_sets": [{"dataset_id": babble}]} | fields)

    with pytest.raises(error, match=named) as planning:
        stack.client.plan_job(spec)
    with pytest.raises(error) as creating:
        stack.client.create_job(spec)

    assert str(planning.value) == str(creating.value)


def test_it_creates_nothing_and_holds_nothing(stack, untranscribed):
    client = stack.client

    def everything():
        return [each.id for each in (*client.list_jobs(), *client.list_datasets(), *client.list_models())]

    before = everything()
    plan = client.plan_job(spec_for("f5", "smoke", untranscribed, settings={"transcriber": "smoke"}))

    assert [stage.kind for stage in plan.stages] == [STAGE_KIND_TRANSCRIBE, STAGE_KIND_TRAIN]
    assert everything() == before
    client.delete_dataset(untranscribed)
    assert untranscribed not in everything()


def test_without_data_it_plans_for_a_typical_dataset_where_create_job_refuses(stack, babble):
    spec = spec_for("funasr", "smoke")

    typical, given = stack.client.plan_job(spec), stack.client.plan_job(spec_for("funasr", "smoke", babble))

    remark = "No data was given, so this is for a typical 30 minutes in clips of up to 15 s."
    assert (remark in typical.notes, remark in given.notes) == (True, False)
    windows = [plan.stages[0].settings.funasr.window_seconds for plan in (given, typical)]
    assert windows[0] < 15 <= windows[1]
    with pytest.raises(InvalidInput, match="needs a dataset to train on"):
        stack.client.create_job(spec)


def test_another_projects_datasets_and_models_cannot_be_planned_with(stack, babble, two_stage_job):
    model = two_stage_job.model_id
    specs = [
        (babble, spec_for("toy", "regressor", babble)),
        (babble, spec_for("toy", "regressor", evaluation_sets=[{"dataset_id": babble}])),
        (model, spec_for("toy", model)),
        (model, spec_for("toy", "regressor", settings={"transcriber": model})),
    ]
    with Client(stack.record.address, "other-key") as other:
        assert other.plan_job(spec_for("toy", "regressor")).base == "regressor"
        for hidden, spec in specs:
            with pytest.raises(NotFound, match=hidden):
                other.plan_job(spec)
    assert [stack.client.plan_job(spec).trainer for _, spec in specs[:3]] == ["toy"] * 3
