"""The loop's promises, shown on a toy trainer with two stages, the second of them a GAN."""

import json

import pytest
import safetensors.torch
import torch

from tests.datasets.rig import wav, wavs
from voxtune.errors import Damaged, Diverged, InvalidInput, VoxtuneError, WrongState
from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_BEST, CHECKPOINT_KIND_RESUME, JOB_STATE_CANCELLED, JOB_STATE_SUCCEEDED
from voxtune_orchestrator.state import tables


def files_of(job):
    return {file.path: file.sha256 for file in job.model_source.model.files}


def weights_of(job):
    return {
        f"{path.stem}.{name}": tensor
        for path in job.export().iterdir()
        for name, tensor in safetensors.torch.load_file(path).items()
    }


def kept(job, kind):
    return [stored for stored in job.checkpoints if stored.checkpoint.kind == kind]


def saved_at(stage, step):
    def reached(update):
        checkpoint = update.checkpoint.saved.checkpoint
        return (checkpoint.stage, checkpoint.step, checkpoint.kind) == (stage, step, CHECKPOINT_KIND_RESUME)

    return reached


def artifacts_of(job):
    query = tables.artifacts.select().where(tables.artifacts.c.task_id == job.id)
    rows = job.rig.sql(lambda connection: connection.execute(query).all())
    return {row.path: job.rig.store.read(StoredFile.FromString(row.stored)) for row in rows}


def damage(rig, stored):
    """Flips bytes within the tensors, which torch would load without a word."""
    largest = max(rig.store.local_path(stored.manifest.key).parent.iterdir(), key=lambda path: path.stat().st_size)
    content = bytearray(largest.read_bytes())
    content[len(content) // 2] ^= 0xFF
    largest.write_bytes(content)


def test_both_stages_learn_and_make_one_model(rig, data):
    done = rig.train("toy", data, base="both", steps=60)

    assert done.job.state == JOB_STATE_SUCCEEDED
    assert sorted(files_of(done)) == ["gan.toy", "regressor.toy"]
    for report in done.job.reports:
        before, after = (each.sets["held-out"].values["loss"] for each in (report.baseline, report.best))
        assert after < 0.7 * before
    assert done.job.best == done.job.reports[-1].best.sets["held-out"].values
    assert [event.sequence for event in done.events] == list(range(1, len(done.events) + 1))
    assert artifacts_of(done)["samples/gan/step-60/first.wav"].startswith(b"RIFF")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"ema_decay": 0.9, "max_grad_norm": 0.1, "micro_batch_size": 3, "average_best": 2},
        {"precision": "bf16", "batch_seconds": 9, "data_splits": 2, "activation_checkpointing": True},
    ],
    ids=["plain", "averaged", "bucketed"],
)
def test_resumed_run_ends_with_the_same_weights(rig, data, settings):
    settings = settings | {"base": "both", "steps": 14, "checkpoint_every_steps": 3, "evaluate_every_steps": 5}
    broken = rig.job("toy", data, **settings).run(cancel_when=saved_at("regressor", 3))
    assert (broken.job.state, broken.job.stage, broken.job.step) == (JOB_STATE_CANCELLED, "regressor", 4)
    broken.resume().run(cancel_when=saved_at("gan", 6))
    assert (broken.job.state, broken.job.stage) == (JOB_STATE_CANCELLED, "gan")

    assert files_of(broken.resume().run()) == files_of(rig.train("toy", data, **settings))


def test_a_scoring_that_was_cut_short_is_done_on_resuming(rig, data):
    settings = {"base": "regressor", "steps": 8, "evaluate_every_steps": 4}
    broken = rig.job("toy", data, **settings).run(cancel_when=lambda update: update.progress.activity == "scoring")
    assert [stored.checkpoint.step for stored in broken.checkpoints] == [4]

    events = broken.resume().run().events
    assert [event.evaluation.step for event in events if event.HasField("evaluation")] == [0, 4, 8]


def test_another_seed_gives_other_weights(rig, data):
    assert files_of(rig.train("toy", data, base="gan", seed=1)) != files_of(rig.train("toy", data, base="gan", seed=2))


@pytest.mark.parametrize("base", ["steady-regressor", "steady-gan"])
@pytest.mark.parametrize("split", [{"micro_batch_size": 2}, {"activation_checkpointing": True}], ids=str)
def test_how_a_batch_is_split_does_not_change_what_is_learned(rig, data, base, split):
    whole, in_pieces = (rig.train("toy", data, base=base, batch_size=5, **each) for each in ({}, split))
    torch.testing.assert_close(weights_of(in_pieces), weights_of(whole), rtol=0, atol=1e-5)


def test_loader_processes_give_the_same_batches(rig, data):
    assert files_of(rig.train("toy", data, base="gan", loader_workers=1)) == files_of(
        rig.train("toy", data, base="gan")
    )


def test_the_best_checkpoint_is_exported_and_the_others_are_pruned(rig, data):
    # This rate is so high that the score wanders.
    done = rig.train("toy", data, base="regressor", steps=30, learning_rate=2, warmup_steps=29, evaluate_every_steps=2)
    scores = {e.evaluation.step: e.evaluation.sets["held-out"].values["loss"] for e in done.events if e.evaluation.step}
    best_step = min(scores, key=scores.get)
    assert best_step < 30

    assert [stored.checkpoint.step for stored in kept(done, CHECKPOINT_KIND_BEST)] == [best_step]
    assert len(kept(done, CHECKPOINT_KIND_RESUME)) == 2
    assert rig.train("toy", data, base=done, steps=1).job.baseline["loss"] == scores[best_step]


def test_the_export_can_be_the_mean_of_the_best_checkpoints(rig, data):
    settings = {"steps": 100, "learning_rate": 0.1, "warmup_steps": 99, "evaluate_every_steps": 5, "average_best": 3}
    done = rig.train("toy", data, base="regressor", **settings)

    folders = [rig.store.local_path(stored.manifest.key).parent for stored in kept(done, CHECKPOINT_KIND_BEST)]
    best = [safetensors.torch.load_file(folder / "weights.safetensors")["generator.2.weight"] for folder in folders]
    assert "The export is the mean of the 3 best checkpoints." in done.notices
    torch.testing.assert_close(weights_of(done)["regressor.2.weight"], sum(best) / 3)


def test_a_run_that_no_longer_improves_stops_and_a_larger_budget_goes_on(rig, data):
    settings = {"steps": 200, "learning_rate": 50, "warmup_steps": 199, "evaluate_every_steps": 2, "patience": 3}
    done = rig.train("toy", data, base="regressor", **settings)
    stopped_at = done.job.step
    assert stopped_at == done.job.reports[0].best.step + 6
    assert any("no new best" in notice for notice in done.notices)

    assert done.resume(steps=300).run().job.step == stopped_at + 6


def test_a_larger_budget_trains_every_stage_further_and_makes_a_new_model(rig, data):
    done = rig.train("toy", data, base="both", steps=6)
    first_model, first_loss = done.job.model_id, done.job.best["loss"]
    done.resume(steps=30).run()

    assert [report.step for report in done.job.reports] == [30, 30]
    assert done.notices.count("Going on from the checkpoint of step 6.") == 2
    assert done.job.model_id != first_model
    assert done.job.best["loss"] < first_loss


def test_epochs_are_counted_in_weighted_passes(rig):
    one, other = (
        rig.dataset(wavs(*(f"a{n}.wav" for n in range(8)))),
        rig.dataset(wavs(*(f"b{n}.wav" for n in range(4)))),
    )
    other.weight = 3
    done = rig.train("toy", [one, other], base="regressor", evaluation=[one], epochs=2, batch_size=4)
    assert done.job.step == 2 * (8 + 3 * 4) / 4


def test_a_damaged_checkpoint_gives_way_to_the_one_before(rig, data):
    settings = {"base": "gan", "steps": 12, "checkpoint_every_steps": 3}
    broken = rig.job("toy", data, **settings).run(cancel_when=saved_at("gan", 6))
    damage(rig, kept(broken, CHECKPOINT_KIND_RESUME)[-1])

    assert files_of(broken.resume().run()) == files_of(rig.train("toy", data, **settings))
    assert "Going on from the checkpoint of step 6." in broken.notices


def test_a_job_whose_checkpoints_are_all_damaged_does_not_start_afresh(rig, data):
    broken = rig.job("toy", data, base="gan", checkpoint_every_steps=3).run(cancel_when=saved_at("gan", 6))
    for stored in kept(broken, CHECKPOINT_KIND_RESUME):
        damage(rig, stored)
    with pytest.raises(Damaged, match="Every checkpoint"):
        broken.resume().run()


def test_a_checkpoint_of_a_newer_release_is_refused_by_name_and_kept(rig, data):
    job = rig.job("toy", data, base="gan", checkpoint_every_steps=3).run(cancel_when=saved_at("gan", 6))
    newest = job.checkpoints[-1]
    newest.manifest.CopyFrom(rig.store.put(newest.manifest.key, b'{"version": 2}'))
    row = (tables.checkpoints.c.task_id == job.id) & (tables.checkpoints.c.id == newest.checkpoint.id)
    rig.sql(lambda sql: sql.execute(tables.checkpoints.update().where(row).values(stored=newest.SerializeToString())))
    before = job.checkpoints

    with pytest.raises(WrongState, match=f"{newest.checkpoint.id} was written by a newer Voxtune"):
        job.resume().run()
    assert job.checkpoints == before


def test_non_finite_losses_fail_the_job_and_reach_no_checkpoint(rig, data):
    job = rig.job("toy", data, base="poisoned", steps=100, checkpoint_every_steps=10, evaluate_every_steps=10)
    with pytest.raises(Diverged, match="lower learning_rate"):
        job.run()
    (best,) = kept(job, CHECKPOINT_KIND_BEST)
    weights = safetensors.torch.load_file(rig.store.local_path(best.manifest.key).with_name("weights.safetensors"))
    assert all(tensor.isfinite().all() for tensor in weights.values())


def test_a_job_fails_if_its_export_does_not_load_back(rig, data):
    job = rig.job("toy", data, base="bad-export", steps=2)
    with pytest.raises(VoxtuneError, match="does not load back"):
        job.run()
    assert not job.job.model_id


def test_a_job_that_did_not_beat_its_base_says_so(rig, data):
    done = rig.train("toy", data, base="regressor", steps=3, learning_rate=50)
    assert any("did not beat the base" in notice for notice in done.notices)


def test_features_are_computed_once(rig):
    fresh = rig.dataset(wavs(*(f"fresh{n}.wav" for n in range(6))))
    first, second = (rig.train("toy", fresh, base="both", steps=2) for _ in range(2))
    preparing = [
        {e.stage for e in job.events if e.progress.activity == "preparing features"} for job in (first, second)
    ]
    assert preparing == [{"regressor"}, set()]


def test_clips_that_a_trainer_cannot_use_are_named(rig, data):
    long_only = rig.dataset({"long.wav": wav("long", 6), "long.txt": "a clip that is too long for the toy"})
    done = rig.train("toy", [data, long_only], base="regressor", evaluation=[data], steps=2)
    assert "long.wav was left out: it is longer than 5 s." in done.notices
    with pytest.raises(InvalidInput, match=r"None of the training clips can be used\. long\.wav was left out"):
        rig.train("toy", long_only, base="regressor", evaluation=[data])


def test_a_window_of_steps_is_profiled(rig, data):
    files = artifacts_of(rig.train("toy", data, base="regressor", profile_steps=2, memory_snapshot=True))

    names = [event.get("name", "") for event in json.loads(files["profile/regressor/trace.json"])["traceEvents"]]
    assert names.count("Optimizer.step#AdamW.step") == 2
    assert "aten::addmm" in [entry["operator"] for entry in json.loads(files["profile/regressor/memory.json"])]
