"""Models made of kept checkpoints."""

import asyncio

import pytest

from tests.datasets.rig import wavs
from tests.training_rig import PROJECT
from voxtune.errors import Damaged, InvalidInput, NotFound, WrongState
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME
from voxtune_orchestrator.state import catalogue, exports, jobs
from voxtune_orchestrator.state.resources import DATASET
from voxtune_orchestrator.sweeper import Sweeper

EVERY_FOUR = {"steps": 16, "evaluate_every_steps": 4, "checkpoint_every_steps": 4, "keep_checkpoints": 9}


def files_of(job):
    return {file.path: file.sha256 for file in job.model_source.model.files}


def sweep(rig):
    asyncio.run(Sweeper(rig.database, rig.store).empty_trash())


def saved_at(step):
    def reached(update):
        checkpoint = update.checkpoint.saved.checkpoint
        return (checkpoint.step, checkpoint.kind) == (step, CHECKPOINT_KIND_RESUME)

    return reached


@pytest.fixture(scope="module")
def done(rig, data):
    return rig.train("toy", data, base="both", ema_decay=0.5, **EVERY_FOUR)


def test_the_best_checkpoint_gives_the_jobs_own_files(done):
    assert files_of(done.export_of("gan-best-16-2").run()) == files_of(done)


@pytest.mark.parametrize("kind", ["spaced", "resume"])
def test_a_checkpoint_gives_the_averaged_weights_that_were_scored_at_its_step(rig, data, done, kind):
    export = done.export_of(f"gan-{kind}-8-2").run()

    scored = next(e.evaluation for e in done.events if e.stage == "gan" and e.evaluation.step == 8)
    assert rig.train("toy", data, base=export, steps=1).job.baseline == scored.sets["held-out"].values
    assert files_of(export)["regressor.toy"] == files_of(done)["regressor.toy"]
    assert export.model_source.model.steps == {"regressor": 16, "gan": 8}
    assert "| Weights of gan | Step 8 of 16 |" in (export.download() / "README.md").read_text()


def test_each_stage_can_give_a_checkpoint_of_its_own(done):
    export = done.export_of("regressor-spaced-4-1", "gan-spaced-12-2").run()
    assert export.model_source.model.steps == {"regressor": 4, "gan": 12}
    assert not set(files_of(export).values()) & set(files_of(done).values())


def test_a_stage_that_has_not_begun_is_left_out(rig, data):
    job = rig.job("toy", data, base="both", **EVERY_FOUR).run(cancel_when=saved_at(4))
    assert list(files_of(job.export_of("regressor-resume-4-1").run())) == ["regressor.toy"]


@pytest.mark.parametrize("ending", ["run", "dropped"])
def test_a_checkpoint_that_is_pruned_while_its_export_waits_stays_until_then(rig, data, ending):
    job = rig.job("toy", data, base="regressor", **EVERY_FOUR | {"keep_checkpoints": 2}).run(cancel_when=saved_at(4))
    (stored,) = [each for each in job.checkpoints if each.checkpoint.id == "regressor-resume-4-1"]
    export = job.export_of(stored.checkpoint.id)
    job.resume().run()
    sweep(rig)
    assert stored not in job.checkpoints
    with pytest.raises(WrongState, match=f"{export.id} is using the job"):
        rig.sql(jobs.delete_job, PROJECT, job.id)

    if ending == "run":
        assert export.run().model_source.model.steps == {"regressor": 4}
    else:
        rig.sql(exports.drop_export, export.id)
    sweep(rig)
    assert not rig.store.local_path(stored.manifest.key).exists()
    rig.sql(jobs.delete_job, PROJECT, job.id)


@pytest.mark.parametrize(
    ("ids", "error", "message"),
    [
        ([], InvalidInput, "No checkpoint"),
        (["gan-best-4-2"], NotFound, "voxtune jobs checkpoints"),
        (["gan-spaced-4-2", "gan-spaced-8-2"], InvalidInput, "of one stage"),
    ],
)
def test_a_wrong_choice_is_explained(done, ids, error, message):
    with pytest.raises(error, match=message):
        done.export_of(*ids)


def test_an_export_fails_plainly_without_its_checkpoint_or_its_data(rig):
    data = rig.dataset(wavs(*(f"gone{number}.wav" for number in range(6))))
    job = rig.train("toy", data, base="regressor", steps=2)
    best = job.checkpoints[0]
    rig.store.put(best.manifest.key, b"{}")
    with pytest.raises(Damaged):
        job.export_of(best.checkpoint.id).run()

    rig.sql(catalogue.delete_resource, DATASET, PROJECT, data.id)
    with pytest.raises(WrongState, match="needs the base and the datasets"):
        job.export_of(best.checkpoint.id)
