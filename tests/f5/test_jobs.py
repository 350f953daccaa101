"""Whole jobs, in this process."""

import pytest
import torch
import yaml
from safetensors.torch import load_file

from tests.f5 import official
from voxtune.errors import Diverged
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME

QUICK = {"steps": 6, "sample_count": 0, "evaluate_every_steps": 6, "checkpoint_every_steps": 2, "keep_checkpoints": 2}


@pytest.fixture(scope="module")
def done(rig, data):
    return rig.train("f5", data, **QUICK)


def resumable(job):
    stored = [each for each in job.checkpoints if each.checkpoint.kind == CHECKPOINT_KIND_RESUME]
    return sorted(stored, key=lambda each: each.checkpoint.step)


def weights_of(job):
    return (job.export() / "model.safetensors").read_bytes()


@pytest.mark.slow
def test_a_longer_run_lowers_the_held_out_loss_and_the_official_loader_reads_it(rig, speech):
    from f5_tts.infer.utils_infer import load_model

    job = rig.train("f5", rig.dataset(speech / "ljspeech"), steps=60, sample_count=0, evaluate_every_steps=30)
    assert job.job.best["loss"] < 0.7 * job.job.baseline["loss"]

    folder = job.export()
    config = yaml.safe_load((folder / "config.yaml").read_text())["model"]
    model = load_model(
        getattr(official.networks, config["backbone"]),
        config["arch"],
        str(folder / "model.safetensors"),
        config["mel_spec"]["mel_spec_type"],
        str(folder / "vocab.txt"),
        device="cpu",
    )
    saved = load_file(folder / "model.safetensors")
    assert all(torch.equal(tensor, saved[f"ema_model.{name}"]) for name, tensor in model.state_dict().items())
    assert (folder / "reference.txt").read_text().strip() in (speech / "ljspeech" / "metadata.csv").read_text()


def test_starting_from_a_fine_tune_is_a_new_run_from_the_weights_that_were_scored(rig, data, done):
    further = rig.train("f5", data, base=done, **QUICK | {"steps": 2}).job
    assert further.baseline["loss"] == pytest.approx(done.job.best["loss"], rel=1e-6)
    assert further.step == 2 and further.best["loss"] < further.baseline["loss"] < done.job.baseline["loss"]


def test_few_checkpoints_are_kept_and_the_export_holds_the_weights_alone(done):
    assert [each.checkpoint.step for each in resumable(done)] == [4, 6]
    assert len(weights_of(done)) < 1.05 * 4 * 268_804


def test_a_damaged_checkpoint_gives_way_to_the_one_before_and_changes_nothing(rig, data, done):
    job = rig.job("f5", data, **QUICK).run(lambda update: update.checkpoint.saved.checkpoint.step == 4)
    rig.store.put(resumable(job)[-1].manifest.key, b"cut")
    job.resume().run()
    assert any("passed over" in notice for notice in job.notices)
    assert weights_of(job) == weights_of(done)


def test_a_run_that_diverges_stops_and_exports_nothing(rig, data):
    job = rig.job("f5", data, **QUICK | {"learning_rate": 100, "weight_decay": 10, "steps": 40, "warmup_steps": 0})
    with pytest.raises(Diverged, match="lower learning_rate"):
        job.run()
    assert not job.job.model_id


def test_recomputing_activations_changes_no_weight(rig, data, done):
    assert weights_of(rig.train("f5", data, activation_checkpointing=True, **QUICK)) == weights_of(done)


def test_a_split_batch_in_bf16_learns_too(rig, data):
    job = rig.train("f5", data, micro_batch_size=2, precision="bf16", **QUICK).job
    assert job.best["loss"] < job.baseline["loss"]


def test_clips_that_cannot_be_used_are_reported_before_the_first_step(rig, babble_folder):
    files = {path.name: path.read_bytes() for path in babble_folder.iterdir()}
    data = rig.dataset(files | {"0.wav": files["0.wav"][:30]})
    assert any(problem.file == "0.wav" for problem in data.dataset.problems)

    job = rig.train("f5", data, max_clip_seconds=3, loader_workers=0, **QUICK | {"steps": 1})
    before = [event.notice for event in job.events[: [event.HasField("step") for event in job.events].index(True)]]
    assert any("longer than max_clip_seconds (3 s)" in notice for notice in before)
