"""What users stored with each release must open, whole, in this one."""

import json
import re
import shutil
import tarfile
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.real_stack import RealStack
from tests.releases.make import final_losses
from tests.training_rig import PROJECT, Rig, RigJob
from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.internal.v1.work_pb2 import DatasetUse
from voxtune.v1.jobs_pb2 import JOB_STATE_CANCELLED, JOB_STATE_QUEUED, JOB_STATE_SUCCEEDED
from voxtune_common.training.sources import trainer_module
from voxtune_orchestrator.state.catalogue import ready_dataset, stored_model

RELEASES = {path.name.removesuffix(".tar.xz"): path for path in sorted(Path(__file__).parent.glob("*.tar.xz"))}
# Processors round differently. This is a share of what the stage gained over its base.
TOLERANCE = 0.002
BUDGET_NOTE = re.compile(r"(\[\w+\] )?(steps|epochs) ")


@cache
def expected_of(release):
    with tarfile.open(RELEASES[release]) as archive:
        expected = json.load(archive.extractfile(next(entry for entry in archive if entry.name == "expected.json")))
    if "stopped" in expected:
        return expected
    # The first archive has one job and one model.
    stopped = {
        "job": expected["job"],
        "step": expected["step"],
        "unbroken_losses": {"train": expected["unbroken_loss"]},
    }
    return expected | {"stopped": {"whisper": stopped}, "unstarted": {}, "models": {"whisper": expected["model"]}}


def for_each(kind, argument):
    found = {f"{each}-{name}": (each, what) for each in RELEASES for name, what in expected_of(each)[kind].items()}
    return pytest.mark.parametrize(("release", argument), found.values(), ids=found)


@pytest.fixture(scope="session")
def unpacked(tmp_path_factory):
    @cache
    def folder_of(release):
        with tarfile.open(RELEASES[release]) as archive:
            archive.extractall(folder := tmp_path_factory.mktemp("release"), filter="data")
        return folder

    return folder_of


@pytest.fixture
def home(release, unpacked, tmp_path):
    yield shutil.copytree(unpacked(release), tmp_path / "home")
    shutil.rmtree(tmp_path / "home")


@pytest.fixture
def rig(home):
    rig = Rig(home)
    yield rig
    rig.database.close()


def assert_ends_as_unbroken(job, notices, stopped):
    assert f"Going on from the checkpoint of step {stopped['step']}." in notices
    assert job.state == JOB_STATE_SUCCEEDED, job.failure
    losses = final_losses(job)
    assert losses.keys() == stopped["unbroken_losses"].keys()
    for report in job.reports:
        base, unbroken = report.baseline.sets["held-out"].values["loss"], stopped["unbroken_losses"][report.name]
        assert losses[report.name] == pytest.approx(unbroken, abs=TOLERANCE * (base - unbroken))


def lasting_notes(plan):
    """Without those on the memory that was free at the moment."""
    return sorted(note for note in plan.notes if " free" not in note)


def test_there_is_a_release_to_open():
    assert RELEASES


@for_each("stopped", "stopped")
def test_a_stopped_job_goes_on_to_what_an_unbroken_one_gave(rig, release, stopped):
    job = RigJob(rig, stopped["job"])
    stage, seen = job.job.stage, len(job.events)
    if job.job.plan.trainer == "rvc":
        # Release 0.1.0 scored slices with a click at their end, so its unbroken model is scored again without.
        model = SimpleNamespace(model_source=rig.sql(stored_model, PROJECT, expected_of(release)["models"]["rvc"]))
        again = rig.train("rvc", list(job.record.training), base=model, steps=1, batch_size=2)
        stopped = stopped | {"unbroken_losses": {"train": again.job.baseline["loss"]}}

    job.resume().run()

    assert_ends_as_unbroken(job.job, job.notices, stopped)
    assert min(e.step.step for e in job.events[seen:] if e.HasField("step") and e.stage == stage) > stopped["step"]


@for_each("stopped", "stopped")
def test_a_stored_jobs_report_shows_its_curves_and_its_plan(rig, stopped):
    job = RigJob(rig, stopped["job"])

    page = job.page()

    assert job.id in page
    assert "<svg" in page
    assert "a fixed seed makes the run repeatable" in page


@for_each("unstarted", "job_id")
def test_a_larger_budget_takes_the_note_on_the_old_one_out_of_the_plan(rig, job_id):
    job = RigJob(rig, job_id)
    before = list(job.job.plan.notes)
    assert any(map(BUDGET_NOTE.match, before))

    after = job.resume(steps=10**6).job

    assert after.state == JOB_STATE_QUEUED
    assert {stage.settings.common.steps for stage in after.plan.stages} == {10**6}
    assert list(after.plan.notes) == [note for note in before if not BUDGET_NOTE.match(note)]
    assert not [note for note in after.plan.typed_notes if note.setting in ("steps", "epochs")]


@for_each("models", "model_id")
def test_a_stored_model_is_the_same_base_as_its_files_are_today(rig, release, model_id, tmp_path):
    stored, dataset_id = rig.sql(stored_model, PROJECT, model_id), expected_of(release)["dataset"]
    data = DatasetUse(id=dataset_id, dataset=rig.sql(ready_dataset, PROJECT, dataset_id), name=dataset_id, weight=1)
    rig.store.download_all(stored.files, tmp_path / "model")
    model = trainer_module(stored.trainer, "inference").inspect(tmp_path / "model")
    model.id, model.trainer, model.license = model_id, stored.trainer, stored.model.license
    model.files.extend(stored.model.files)
    inspected = ModelSource(trainer=stored.trainer, model=model, files=stored.files)

    job, twin = (
        rig.job(stored.trainer, data, base=SimpleNamespace(model_source=source), steps=1, batch_size=2)
        for source in (stored, inspected)
    )

    def decisions(plan):
        return [(stage.name, stage.settings, stage.estimated_peak_bytes) for stage in plan.stages], lasting_notes(plan)

    assert job.job.plan.base == model_id
    assert decisions(job.job.plan) == decisions(twin.job.plan)
    assert job.run().job.state == JOB_STATE_SUCCEEDED


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_the_services_list_download_run_and_resume_what_is_there(release, home, tmp_path):
    expected = expected_of(release)
    steps = {each["job"]: each["step"] for each in expected["stopped"].values()}
    steps |= dict.fromkeys(expected["unstarted"].values(), 0)
    with RealStack(home) as stack:
        client = stack.client
        assert {job.id: job.step for job in client.list_jobs()} == steps
        assert {list(client.watch_job(job_id))[-1].state.state for job_id in steps} == {JOB_STATE_CANCELLED}
        clips = list(client.list_clips(expected["dataset"]))
        assert "This is clip number two." in [clip.text for clip in clips]
        assert len(client.export_dataset(expected["dataset"], tmp_path / "clips")) == len(clips) + 1
        for name, model_id in expected["models"].items():
            downloaded = {path.name for path in client.download_model(model_id, tmp_path / name)}
            assert downloaded > {"README.md", "report.html"}
            assert downloaded >= {file.path for file in client.get_model(model_id).files}
            job = client.get_job(expected["stopped"][name]["job"])
            assert client.evaluate(model_id, expected["dataset"])["loss"] < job.baseline["loss"]

        # Unlike the rig, the reconciler plans each attempt again from the stored plan.
        stopped = max(expected["stopped"].values(), key=lambda each: len(each["unbroken_losses"]))
        before = client.resume_job(stopped["job"]).plan
        job = stack.finished(stopped["job"])
        assert_ends_as_unbroken(job, [event.notice for event in client.watch_job(job.id)], stopped)
        # Which weights are exported is today's rule, and no choice of the plan's.
        passing = re.compile("device CPU|The last weights are exported")
        choices = [[note for note in lasting_notes(plan) if not passing.search(note)] for plan in (before, job.plan)]
        assert choices[0] == choices[1]
