import io
import json

import numpy as np
import pytest
import soundfile
import torch

from tests.datasets.rig import wav
from tests.sovits.models import CPU
from voxtune.errors import InvalidInput
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_BEST, JOB_STATE_CANCELLED
from voxtune.v1.models_pb2 import SynthesizeRequest
from voxtune_common.audio import Audio
from voxtune_common.training.recipe import Source
from voxtune_sovits import inference
from voxtune_sovits.checkpoints import read_checkpoint

BRIEF = {"steps": 2, "batch_size": 2}
RESUMABLE = {"steps": 6, "batch_size": 2, "dpo": True, "checkpoint_every_steps": 1}


def clips(count, text="this is a clip"):
    files = {f"{number}.wav": wav(f"clip {number}", seconds=1 + number % 3 / 4) for number in range(count)}
    return files | {f"{number}.txt": text for number in range(count)}


@pytest.fixture(scope="module")
def data(rig):
    return rig.dataset(clips(10))


@pytest.fixture(scope="module")
def unbroken(rig, data):
    return rig.train("sovits", data, **RESUMABLE)


def weights_of(folder):
    return {name: read_checkpoint(folder / name).weights for name in ("gpt.ckpt", "sovits.pth")}


@pytest.mark.parametrize(
    ("version", "marker", "rate"),
    [
        ("v1", b"PK", 32_000),
        ("v2", b"01", 32_000),
        ("v2Pro", b"05", 32_000),
        ("v2ProPlus", b"06", 32_000),
        ("v3", b"03", 24_000),
        ("v4", b"04", 48_000),
    ],
)
def test_each_version_trains_exports_and_speaks(rig, data, version, marker, rate):
    done = rig.train("sovits", data, version=version, **BRIEF)
    folder = done.export()

    assert [(report.name, report.step) for report in done.job.reports] == [("gpt", 2), ("sovits", 2)]
    model = inference.inspect(folder)
    assert (model.version, model.sample_rate) == (version, rate)
    assert (folder / "sovits.pth").read_bytes()[:2] == marker
    stage1 = torch.load(folder / "gpt.ckpt", weights_only=True)
    stage2 = torch.load(io.BytesIO(b"PK" + (folder / "sovits.pth").read_bytes()[2:]), weights_only=True)
    assert (stage1["info"], stage2["info"]) == ("GPT-e1", "1epoch_2iteration")
    assert {tensor.dtype for file in (stage1, stage2) for tensor in file["weight"].values()} == {torch.float16}
    assert stage2.get("lora_rank") == (32 if version in ("v3", "v4") else None)
    assert json.loads((folder / "reference.json").read_bytes())["text"] == "this is a clip"

    with torch.no_grad():
        request = SynthesizeRequest(text="Hi.", sovits={"steps": 2, "guidance": 0.5})
        parts = inference.load(Source("tuned", model, folder), CPU).synthesize(None, request)
        (audio,) = (part for part in parts if isinstance(part, Audio))
    assert audio.rate == rate
    assert 11 / 25 - 0.02 <= audio.seconds <= 2
    assert 0 < np.abs(audio.samples).max() <= 1


def test_a_job_resumed_within_either_stage_ends_with_the_same_weights(rig, data, unbroken):
    job = rig.job("sovits", data, **RESUMABLE)
    for stage in ("gpt", "sovits"):
        job.run(cancel_when=lambda update, stage=stage: update.step.step == 3 and job.job.stage == stage)
        assert (job.job.state, job.job.stage) == (JOB_STATE_CANCELLED, stage)
        assert job.job.step < 6
        job.resume()
    job.run()

    torch.testing.assert_close(weights_of(job.export()), weights_of(unbroken.export()), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("stage", "tuned", "kept"), [("gpt", "gpt.ckpt", "sovits.pth"), ("sovits", "sovits.pth", "gpt.ckpt")]
)
def test_one_stage_of_a_users_model_is_trained_further_and_the_other_kept(rig, data, unbroken, stage, tuned, kept):
    further = rig.train("sovits", data, base=unbroken, stages=stage, **BRIEF)

    before, after = unbroken.export(), further.export()
    assert [report.name for report in further.job.reports] == [stage]
    assert (after / kept).read_bytes() == (before / kept).read_bytes()
    assert not all(map(torch.equal, weights_of(after)[tuned].values(), weights_of(before)[tuned].values()))


def test_adapters_are_scored_as_they_were_exported(rig, data):
    held_out = rig.dataset(clips(2))
    tuned = rig.train("sovits", data, evaluation=[held_out], version="v4", stages="sovits", lora_rank=4, **BRIEF)

    scored = rig.train("sovits", held_out, base=tuned, score_only=True)

    gain = tuned.job.baseline["loss"] - tuned.job.best["loss"]
    assert abs(scored.job.baseline["loss"] - tuned.job.best["loss"]) < gain / 10


def test_a_dataset_with_nothing_usable_is_refused_with_a_count_of_the_reasons(rig):
    garrulous = rig.dataset(clips(5, "a transcript that is far too long to have been said in about one second"))
    with pytest.raises(InvalidInput, match=r"None of the training clips.*\d clips, such as.*over 25 phonemes a second"):
        rig.train("sovits", garrulous, **BRIEF)


def test_a_run_shorter_than_the_save_interval_still_exports(rig, data):
    done = rig.train("sovits", data, stages="gpt", checkpoint_every_steps=100, evaluate_every_steps=100, **BRIEF)
    assert {path.name for path in done.export().iterdir()} == {"gpt.ckpt", "reference.wav", "reference.json"}


@pytest.mark.slow
@pytest.mark.parametrize("version", ["v2Pro", "v3"])
def test_half_precision_with_recomputation_and_split_batches_learns(rig, data, version):
    frugal = {"precision": "bf16", "activation_checkpointing": True, "micro_batch_size": 1}
    done = rig.train("sovits", data, version=version, steps=3, batch_size=2, dpo=True, **frugal)
    assert [held_out(report.best) < held_out(report.baseline) for report in done.job.reports] == [True, True]


@pytest.mark.slow
def test_training_on_real_speech_lowers_the_held_out_loss_of_both_stages(rig, speech):
    done = rig.train("sovits", rig.dataset(speech / "ljspeech"), steps=15, batch_size=4)
    assert [held_out(report.best) < 0.9 * held_out(report.baseline) for report in done.job.reports] == [True, True]


def held_out(evaluation):
    return evaluation.sets["held-out"].values["loss"]


@pytest.mark.slow
def test_the_command_line_trains_inspects_and_speaks(stack, babble_folder, tmp_path):
    folder, spoken = tmp_path / "我的 voice", tmp_path / "hello.wav"
    job = stack.json("train", "sovits", babble_folder, "--base", "smoke", "--steps", 2, "--out", folder)

    assert stack.json("models", "inspect", folder / "sovits.pth")["version"] == "v2"
    stack.run("say", job["model_id"], "Good morning.", "--out", spoken, "--set", "top_k=5", "--seed", 1)
    samples, rate = soundfile.read(spoken)
    assert rate == 32_000
    assert len(samples) > 0.4 * rate
    assert samples.any()


@pytest.mark.parametrize(
    ("settings", "worse", "notice"),
    [
        ({"learning_rate": 0.3, "steps": 7}, (1.01, 1.2), "The last weights are exported"),
        ({"learning_rate": 0.3, "steps": 7, "average_best": 1}, (1.01, 1.2), ""),
        ({"learning_rate": 1, "steps": 8}, (1.2, 10), "score over 20% worse"),
    ],
    ids=["a little worse", "the user asks for the best", "clearly worse"],
)
def test_the_last_weights_are_exported_unless_they_score_clearly_worse(rig, data, settings, worse, notice):
    done = rig.train("sovits", data, stages="SOVITS_STAGES_GPT", evaluate_every_steps=1, **settings)
    scored = (event.evaluation for event in done.events if event.evaluation.step)
    losses = {each.step: each.sets["held-out"].values["loss"] for each in scored}
    last, best = settings["steps"], min(losses, key=losses.get)
    assert worse[0] < losses[last] / losses[best] < worse[1]

    exported = last if notice.startswith("The last") else best
    assert done.model_source.model.steps == {"gpt": exported}
    assert done.job.best["loss"] == losses[exported]
    kept = (each.checkpoint for each in done.checkpoints)
    assert {each.step for each in kept if each.kind == CHECKPOINT_KIND_BEST} == {best, exported}
    assert [notice in each for each in done.notices] == [True] * bool(notice)
