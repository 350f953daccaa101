"""Through the command line and real services."""

import json

import pytest
import soundfile
import torch

from tests.real_stack import RealStack, has_ended, wait_until


def test_a_smoke_job_exports_a_voice_that_speaks(stack, babble_folder, tmp_path):
    folder, wav = tmp_path / "voice", tmp_path / "said.wav"
    job = stack.json("train", "f5", babble_folder, "--base", "smoke", "--steps", 2, "--out", folder)
    assert job["best"]["loss"] < job["baseline"]["loss"]
    wanted = {"model.safetensors", "vocab.txt", "config.yaml", "reference.wav", "reference.txt", "README.md"}
    assert wanted <= {path.name for path in folder.iterdir()}

    stack.run("say", job["model_id"], "Good morning to you.", "--out", wav, "--steps", 4, "--seed", 1)
    samples, rate = soundfile.read(wav)
    assert rate == 24000 and 1 < len(samples) / rate < 4 and samples.std() > 0.001


@pytest.mark.slow
def test_an_official_checkpoint_is_imported_tuned_and_spoken_with_offline(babble_folder, tmp_path):
    from tests.f5 import official

    model, checkpoint, wav = official.lively(official.cfm()), tmp_path / "model_last.pt", tmp_path / "said.wav"
    torch.save(official.training_checkpoint(model, model, update=50_000, ema_step=50_000), checkpoint)
    (home := tmp_path / "home").mkdir()
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub"), "VOXTUNE_MODELS_DIR": str(tmp_path / "models")}

    with RealStack(home, only=("f5",), VOXTUNE_INFERENCE_IDLE_SECONDS="15", **offline) as stack:

        def warm():
            return [each["pid"] for each in stack.logged("inference process started") if not has_ended(each["pid"])]

        imported = stack.json("models", "import", checkpoint, "--trainer", "f5")
        assert (imported["trainer"], imported["sample_rate"]) == ("f5", 24000)
        say = ("say", imported["id"], "Good morning.", "--out", wav, "--steps", 2, "--voice", babble_folder / "3.wav")
        first = warm()
        assert "vocos-mel-24khz" in stack.error(*say)
        stack.run(*say, "--set", "vocoder=griffin-lim")
        assert soundfile.info(wav).samplerate == 24000
        assert warm() == first != []

        trained = stack.run(
            "train", "f5", babble_folder, "--base", imported["id"], "--steps", 2, "--set", "sample_steps=1", "--json"
        )
        assert json.loads(trained.stdout)["step"] == 2
        assert "without a vocoder" in " ".join(trained.stderr.split())
        wait_until(lambda: not warm())
