"""Every trainer's whole job on this card's plan: features, a stop, a resume, an export, and the model's use."""

import pytest
import torch

from harness.posing.state import GPU
from tests.datasets.rig import wav
from voxtune.smoke_inputs import quick_options
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME, JOB_STATE_CANCELLED
from voxtune.v1.models_pb2 import ConvertRequest, SynthesizeRequest, TranscribeRequest
from voxtune_common.training.recipe import Source
from voxtune_common.training.sources import trainer_module

HAS_BF16 = torch.cuda.is_bf16_supported(including_emulation=False)
TUNED_PATH = {"cuda_graphs": True, "data_on_device": True}
SHORT = {"steps": 4, "batch_size": 2, "checkpoint_every_steps": 2, "evaluate_every_steps": 4}
JOBS = {
    "rvc": ("rvc", "smoke", {"silent_slices": 0}),
    "f5": ("f5", "smoke", {"sample_steps": 1, "sample_count": 1, "ema_decay": 0.9}),
    "sovits": ("sovits", "smoke", {"gpt_batch_size": 2}),
    "sovits-v4": ("sovits", "smoke", {"gpt_batch_size": 2, "version": "v4"}),
    "whisper": ("funasr", "smoke", {}),
    "whisper-joined": ("funasr", "smoke", {"joined_windows": 2, "rehearsal_clips": 1, "joined_score_seconds": 2}),
    "sensevoice": ("funasr", "smoke-sensevoice", {}),
    "paraformer": ("funasr", "smoke-paraformer", {}),
    "nano": ("funasr", "smoke-nano", {}),
}
NEVER_FP16 = ("paraformer", "nano")


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    """Of one length, so that the second update of an attempt is a replay."""
    folder = tmp_path_factory.mktemp("recordings")
    for number in range(5):
        (folder / f"{number}.wav").write_bytes(wav(f"posed {number}", seconds=1.2))
        (folder / f"{number}.txt").write_text("this is a clip")
    return folder


@pytest.fixture(scope="module")
def clips(rig, recordings):
    return rig.dataset(recordings, language="en")


def saved_to_resume(update):
    return update.checkpoint.saved.checkpoint.kind == CHECKPOINT_KIND_RESUME


@pytest.mark.parametrize("name", JOBS)
def test_a_job_runs_to_a_loaded_export_on_its_tuned_path(rig, clips, recordings, gpu, name, tmp_path):
    trainer, base, own = JOBS[name]
    job = rig.job(trainer, clips, base=base, **SHORT | TUNED_PATH | own)
    assert job.run(cancel_when=saved_to_resume).job.state == JOB_STATE_CANCELLED
    job.resume().run()

    stages = job.job.plan.stages
    assert job.job.attempt == len(stages) + 1
    assert [report.step for report in job.job.reports] == [4] * len(stages)
    assert all(getattr(stage.settings.common, setting) for stage in stages for setting in TUNED_PATH)
    assert not [notice for notice in job.notices if "CUDA graph" in notice or "from the host" in notice]
    assert not gpu.capture_faults
    assert gpu.replays >= 2 * len(stages)
    half_types = {torch.bfloat16} if HAS_BF16 else set() if name in NEVER_FP16 else {torch.float16}
    assert set(gpu.products) - {torch.float32, torch.float64} == half_types

    gpu.products.clear()
    with torch.no_grad():
        model = trainer_module(trainer, "inference").load(Source("tuned", job.model_source.model, job.export()), GPU)
        if trainer == "funasr":
            # A random model writes as many tokens as the length allows.
            (tmp_path / "short.wav").write_bytes(wav("posed", seconds=0.5))
            list(model.transcribe(tmp_path / "short.wav", TranscribeRequest()))
        elif trainer == "rvc":
            assert list(model.convert(recordings / "0.wav", ConvertRequest()))
        else:
            assert list(model.synthesize(None, SynthesizeRequest(text="One.", seed=1, **quick_options(trainer))))
    assert gpu.products
