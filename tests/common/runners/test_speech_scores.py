"""Scores of generated speech, and the promise that they never cost a model. The toy's speech is an echo."""

import asyncio
import subprocess

import pytest
import torch
from sqlalchemy import update

from harness.programs import VOXTUNE, environment_for
from harness.servers import free_port
from tests.real_stack import wait_until
from tests.training_rig import PROJECT, Rig
from voxtune.errors import InvalidInput
from voxtune.internal.v1.samples_pb2 import Trial
from voxtune.internal.v1.work_pb2 import Update
from voxtune.v1.jobs_pb2 import JOB_STATE_SUCCEEDED, Job, StageReport
from voxtune_common.audio import decode, encode_wav
from voxtune_common.config import Config
from voxtune_common.runners.__main__ import run_stage
from voxtune_common.runners.score_speech import SpokenClip
from voxtune_common.training.recipe import Source
from voxtune_funasr.speech_metrics import score_speech
from voxtune_orchestrator.fleet import Fleet
from voxtune_orchestrator.scheduler.reconciler import Reconciler
from voxtune_orchestrator.state import jobs, tables
from voxtune_orchestrator.state.scores import shortfall
from voxtune_sovits.networks.speaker import SpeakerConfig, SpeakerNetwork

SCORED = {"base": "regressor", "steps": 4, "speech_score_clips": 2, "transcriber": "smoke"}

pytestmark = pytest.mark.usefixtures("speaker_network")


def test_one_listeners_failure_leaves_the_others_score_and_a_longer_run_is_scored_anew(rig, data):
    done = rig.train("toy", data, **SCORED)
    for steps in (4, 8):
        job = done.job
        assert (job.state, job.step) == (JOB_STATE_SUCCEEDED, steps)
        assert [report.name for report in job.reports] == ["regressor", "intelligibility"]
        assert job.best.keys() == job.baseline.keys() == {"loss", "wer", "cer"}
        assert job.best["wer"] == job.reports[1].recordings.sets["held-out"].values["wer"] >= 1
        (caveat,) = job.caveats
        assert caveat.startswith("The likeness score was left out.")
        assert caveat in done.page().replace("&#39;", "'")
        if steps == 4:
            assert not done.resume(steps=8).job.caveats
            done.run()


@pytest.mark.parametrize("how", [{"died": "was killed"}, {"out_of_memory": True}, {"stopped": True}, {"hindered": "."}])
def test_the_model_survives_whatever_ends_its_speaking(rig, data, how):
    class Ended(BaseException):
        pass

    def end(update):
        if update.progress.activity == "speaking":
            raise Ended

    job = rig.job("toy", data, **SCORED)
    attempt = job.begin(end)
    with pytest.raises(Ended):
        run_stage(attempt)
    attempt.send(Update(outcome=how))

    assert job.job.state == JOB_STATE_SUCCEEDED
    assert job.job.caveats[0].startswith("Scores of the model's speech were left out.")
    assert [path.name for path in job.export().iterdir()] == ["regressor.toy"]


@pytest.mark.parametrize("activity", ["speaking", "listening", "waiting"])
def test_cancelling_after_training_keeps_the_model(rig, data, activity):
    job = rig.job("toy", data, **SCORED)
    if activity == "waiting":
        job.attempt(lambda update: False)
        rig.sql(jobs.cancel_job, PROJECT, job.id)
    job.run(cancel_when=lambda update: update.progress.activity == activity)

    assert (job.job.state, bool(job.job.model_id)) == (JOB_STATE_SUCCEEDED, True)
    assert "cancelled after its training had ended" in job.job.caveats[-1]


@pytest.mark.slow
def test_a_job_does_not_wait_for_listeners_that_are_not_there(tmp_path, babble_folder):
    rig, address = Rig(tmp_path), f"127.0.0.1:{free_port()}"
    job = rig.job("toy", rig.dataset(babble_folder), **SCORED)
    job.attempt(lambda update: False)

    def has_succeeded():
        rig.sql(lambda connection: connection.execute(update(tables.tasks).values(due_at=0)))  # It has waited long.
        return job.job.state == JOB_STATE_SUCCEEDED

    async def reconcile():
        config = Config(home=tmp_path, hardware_address=address)
        running = asyncio.create_task(Reconciler(rig.database, Fleet(config), config).run())
        await asyncio.to_thread(wait_until, has_succeeded)
        running.cancel()

    environment = environment_for(tmp_path, VOXTUNE_LISTEN=address)
    with subprocess.Popen([*VOXTUNE, "serve", "hardware"], env=environment) as hardware:
        try:
            asyncio.run(reconcile())
        finally:
            hardware.terminate()
    assert job.job.caveats == [
        "The intelligibility score was left out. It needs the funasr service, and no worker of that was up.",
        "The likeness score was left out. It needs the sovits service, and no worker of that was up.",
    ]


@pytest.mark.parametrize(("trainer", "real"), [("f5", "F5TTS_v1_Small"), ("rvc", "pretrained"), ("sovits", "v2")])
def test_speech_is_scored_unless_the_base_is_smoke_or_the_user_says_no(rig, data, trainer, real):
    def listeners(**settings):
        return [stage.service for stage in rig.job(trainer, data, **settings).job.plan.listening_stages]

    assert listeners(base=real) == listeners(speech_score_clips=1) == ["funasr", "sovits"]
    assert listeners() == listeners(base=real, speech_score_clips=0) == []


def test_a_recogniser_has_no_speech_to_score(rig, data):
    with pytest.raises(InvalidInput, match="for models that speak"):
        rig.job("funasr", data, speech_score_clips=1)


@pytest.mark.parametrize(
    ("stage", "score", "base", "tuned", "said"),
    [
        ("train", "loss", 2, 1, ""),
        ("train", "wer", 0.25, 0.25, "did not beat the base on the held-out clips (WER 25.0% against 25.0%)"),
        ("intelligibility", "wer", 0, 0, ""),
        ("intelligibility", "wer", 0.1, 0.5, "did not beat the base in intelligibility (WER 50.0% against 10.0%)"),
        ("intelligibility", "wer", 1, 1, "did not beat the base in intelligibility"),
        ("likeness", "likeness", 0.5, 0.75, ""),
        ("likeness", "likeness", 0.75, 0.5, "did not beat the base in likeness"),
    ],
)
def test_each_score_is_compared_the_right_way_round(stage, score, base, tuned, said):
    before, after = ({"sets": {"set": {"values": {score: value}}}} for value in (base, tuned))
    report = StageReport(name=stage, deciding_set="set", deciding_score=score, baseline=before, best=after)
    sentence = shortfall(Job(plan={"stages": [{"name": "train", "kind": "STAGE_KIND_TRAIN"}]}), report)
    assert said in sentence and bool(said) == bool(sentence)


@pytest.mark.slow
def test_likeness_comes_from_a_speaker_network_in_the_published_layout(rig, data, speaker_network):
    torch.save(SpeakerNetwork(SpeakerConfig()).state_dict(), speaker_network)
    job = rig.train("toy", data, **SCORED | {"speech_score_clips": 1}).job
    assert -1 <= job.best["likeness"] == job.reports[-1].recordings.sets["held-out"].values["likeness"] < 1


@pytest.mark.slow
@pytest.mark.parametrize("transcribed", [True, False])
@torch.no_grad()
def test_whisper_tells_speech_from_the_same_sound_backwards(speech, tmp_path, transcribed):
    recording, backwards = next((speech / "ljspeech" / "wavs").glob("LJ001-0002.*")), tmp_path / "backwards.wav"
    audio = decode(recording)
    backwards.write_bytes(encode_wav(audio.samples[::-1], audio.rate))
    trial = Trial(clip={"text": "in being comparatively modern." * transcribed})
    spoken = SpokenClip(trial, recording, {"recording": recording, "base": backwards, "tuned": recording})

    scores = score_speech([spoken], Source("whisper-tiny"), torch.device("cpu")).scores
    assert scores["tuned"]["wer"] <= 0.25 < 0.75 <= scores["base"]["wer"]
    assert ("recording" in scores) == transcribed
    assert "comparatively modern" in trial.clip.text
