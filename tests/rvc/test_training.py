"""Whole jobs at smoke size, through the real planner, store and loop."""

import numpy as np
import pytest
import soundfile
import torch

from tests.rvc.sounds import vowel
from voxtune.errors import Damaged, Diverged, InvalidInput
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME
from voxtune.v1.models_pb2 import ConvertRequest
from voxtune_common.audio import encode_wav
from voxtune_common.training.recipe import Source
from voxtune_rvc.checkpoints import read_generator
from voxtune_rvc.inference import load

QUICK = {"batch_size": 2, "loader_workers": 0, "silent_slices": 1}


def recordings(folder="", pitch=120, count=6, seconds=1.0):
    return {
        f"{folder}{number}.wav": encode_wav(vowel(seconds, 16000, pitch + 10 * number), 16000)
        for number in range(count)
    }


def stored(job, name="voice.pth"):
    return torch.load(job.export() / name, weights_only=True)


def convert(job, folder, **options):
    soundfile.write(folder / "in.wav", vowel(0.5, 22050), 22050)
    voice = load(Source("voice", folder=job.export()), torch.device("cpu"))
    return np.concatenate([piece.samples for piece in voice.convert(folder / "in.wav", ConvertRequest(rvc=options))])


@pytest.fixture(scope="module")
def data(rig):
    return rig.dataset(recordings())


@pytest.fixture(scope="module")
def trained(rig, data):
    return rig.train("rvc", data, steps=8, evaluate_every_steps=4, checkpoint_every_steps=4, export_pair=True, **QUICK)


def test_training_lowers_the_held_out_mel_loss(trained):
    assert trained.job.best["loss"] < trained.job.baseline["loss"]


def test_the_voice_is_laid_out_as_the_original_tools_expect(trained):
    voice = stored(trained)
    assert (voice["version"], voice["f0"], voice["sr"], voice["vocoder"]) == ("v2", 1, "32k", "HiFi-GAN")
    signal_path = [[10, 8, 2, 2], 64, [20, 16, 4, 4], 109, 16, 32000]
    assert voice["config"] == [513, 32, 16, 16, 32, 2, 2, 3, 0, "1", [3], [[1, 3, 5]], *signal_path]
    assert {tensor.dtype for tensor in voice["weight"].values()} == {torch.float16}
    assert "dec.ups.0.weight_g" in voice["weight"]
    assert not any(name.startswith("enc_q") for name in voice["weight"])


def test_the_voice_records_the_pitch_of_its_training_data(trained):
    # The six recordings are at 120 to 170 Hz, and one is held out.
    assert stored(trained)["speaker_pitches_hz"] == [pytest.approx(145, abs=5.5)]


def test_the_pair_holds_the_voices_weights_in_fp32(trained):
    voice, generator = stored(trained)["weight"], stored(trained, "G_voice.pth")["model"]
    assert generator["enc_q.pre.weight"].dtype == torch.float32
    assert all(torch.equal(generator[name].half(), tensor) for name, tensor in voice.items())
    assert "discriminators.2.conv_post.weight_v" in stored(trained, "D_voice.pth")["model"]


def test_the_index_holds_the_training_speech_and_no_silence(trained, data):
    summary = data.dataset.summary
    # HuBERT gives 49 rows for a second.
    assert trained.model_source.model.details["index_rows"] == str(49 * (summary.clip_count - summary.held_out_count))


def test_every_scoring_leaves_audio_to_listen_to(trained):
    samples = {
        path.parent.name: path for path in (trained.rig.home / "store").rglob("slice-1.wav") if trained.id in str(path)
    }
    assert samples.keys() == {"step-0", "step-4", "step-8"}
    assert soundfile.info(samples["step-8"]).duration == pytest.approx(1, abs=0.05)


def test_the_export_converts(trained, tmp_path):
    assert len(convert(trained, tmp_path)) == 16000


def test_the_exported_voice_scores_as_it_did_in_training(rig, data):
    unseen = rig.dataset(recordings(pitch=200, count=2))
    job = rig.train("rvc", data, evaluation=[unseen], steps=2, **QUICK)
    scored = rig.train("rvc", unseen, base=job, score_only=True)
    assert scored.job.baseline["loss"] == pytest.approx(job.job.best["loss"], rel=0.01)


def test_ones_own_model_is_a_base(rig, data, trained):
    again = rig.train("rvc", data, base=trained, steps=1, **QUICK)
    assert again.job.baseline["loss"] == pytest.approx(trained.job.best["loss"])
    # This one was exported without its pair.
    third = rig.train("rvc", data, base=again, steps=1, **QUICK)
    assert third.job.baseline["loss"] == pytest.approx(again.job.best["loss"], rel=0.01)
    assert any("no posterior encoder or discriminator" in note for note in third.job.plan.notes)


def test_a_stopped_run_resumes_to_the_same_generator_and_discriminator(rig, data, trained):
    job = rig.job("rvc", data, steps=8, evaluate_every_steps=4, checkpoint_every_steps=4, export_pair=True, **QUICK)
    job.run(cancel_when=lambda update: update.step.step >= 4)
    assert not job.job.model_id
    job.resume().run()
    assert any("Going on from the checkpoint" in notice for notice in job.notices)
    for name in ("G_voice.pth", "D_voice.pth"):
        torch.testing.assert_close(stored(job, name)["model"], stored(trained, name)["model"], atol=0, rtol=0)


def test_an_unreadable_checkpoint_is_an_error_and_not_a_fresh_start(rig, data):
    job = rig.job("rvc", data, steps=6, checkpoint_every_steps=1, **QUICK)
    job.run(cancel_when=lambda update: update.step.step >= 1)
    for checkpoint in job.checkpoints:
        if checkpoint.checkpoint.kind == CHECKPOINT_KIND_RESUME:
            (rig.home / "store" / checkpoint.manifest.key).write_bytes(b"{")
    with pytest.raises(Damaged):
        job.resume().run()


def test_a_run_that_turns_nan_fails_and_exports_nothing(rig, data):
    job = rig.job("rvc", data, steps=30, learning_rate=100, **QUICK)
    with pytest.raises(Diverged, match="lower learning_rate"):
        job.run()
    assert not job.job.model_id


def test_a_run_that_no_longer_improves_stops(rig, data):
    # Updates this small change no weight in fp32 by enough to move the score.
    job = rig.train("rvc", data, steps=50, learning_rate=1e-12, evaluate_every_steps=1, patience=2, **QUICK)
    assert job.job.step < 10
    assert job.job.model_id


def test_data_that_yields_no_slice_fails_there_with_the_reason(rig):
    with pytest.raises(InvalidInput, match=r"None of the training clips .* shorter than 0\.2 s"):
        rig.train("rvc", rig.dataset(recordings(seconds=0.15)), steps=1, **QUICK)


def test_several_speakers_share_a_v1_voice_without_pitch(rig, tmp_path):
    files = recordings("ann/", 220, count=3) | recordings("bo/", 100, count=3)
    table = "file,speaker\n" + "".join(f"{path},{path.split('/')[0]}\n" for path in files)
    variant = {"version": "v1", "sample_rate": 48000, "pitch_guidance": False}
    job = rig.train("rvc", rig.dataset(files | {"metadata.csv": table}), steps=2, **variant, **QUICK)
    voice = stored(job)
    assert (voice["version"], voice["f0"], voice["config"][-1], voice["speakers_id"]) == ("v1", 0, 48000, 2)
    assert not np.array_equal(convert(job, tmp_path, speaker="ann"), convert(job, tmp_path, speaker="bo"))


def test_a_refinegan_voice_is_trained_and_exported_with_a_pair_that_says_its_rate(rig, data, tmp_path):
    job = rig.train("rvc", data, steps=1, vocoder="refinegan", export_pair=True, **QUICK)
    assert (stored(job)["vocoder"], stored(job)["sr"]) == ("RefineGAN", "24k")
    assert read_generator(job.export() / "G_voice.pth").size.variant.sample_rate == 24_000
    converted = convert(job, tmp_path)
    assert len(converted) == 12_000
    assert np.array_equal(convert(job, tmp_path), converted)
    assert "lacks" not in job.model_source.model.details
