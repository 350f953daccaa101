import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import DatasetSummary
from voxtune.v1.models_pb2 import Model
from voxtune.v1.settings_pb2 import PRECISION_FP32, Settings
from voxtune_common.hardware.machine import GIB, Device, DeviceKind
from voxtune_common.serving.limits import check_limits
from voxtune_common.trainer import Base, PlanInput
from voxtune_funasr.plan import TRAINER
from voxtune_funasr.toolkit.bases import CATALOGUE


def drafted(base="sensevoice-small", clips=720, longest=5.0, **settings):
    """An hour of audio by default. `base` is a name or a user's model."""
    model = None if isinstance(base, str) else base
    entry = Base("mine", "", "", model.version, 16000) if model else TRAINER.base(base)
    data = DatasetSummary(clip_count=clips, seconds=clips * longest, longest_seconds=longest)
    device = Device("0", DeviceKind.CUDA, "device", 16 * GIB, 16 * GIB)
    (stage,) = TRAINER.draft(PlanInput(entry, model, Settings(**settings), data, device, PRECISION_FP32))
    return stage


def test_an_hour_of_audio_reaches_its_peak_rate_early():
    common = drafted().choices.settings.common
    assert (common.batch_seconds, common.steps, common.warmup_steps) == (60, 600, 60)


@pytest.mark.parametrize(
    "settings",
    [
        {"common": {"steps": 3000, "learning_rate": 2e-4, "warmup_steps": 25000}},
        {
            "common": {"steps": 3000, "learning_rate": 2e-4},
            "funasr": {"scheduler": "warmuplr", "scheduler_args": {"warmup_steps": "25000"}},
        },
    ],
)
def test_a_warm_up_that_outlasts_the_run_is_pointed_out_with_the_rate_reached(settings):
    assert any("reaches only 2.4e-05" in note for note in drafted(**settings).choices.notes)


def test_a_batch_size_counts_clips_instead_of_seconds():
    stage = drafted(common={"batch_size": 8, "epochs": 2})
    assert not stage.choices.is_set("batch_seconds")
    assert stage.expected_steps == 180


def test_a_large_corpus_is_read_in_splits():
    assert drafted(clips=720_000).choices.settings.common.data_splits == 34
    assert not drafted().choices.is_set("data_splits")


def test_nano_keeps_its_encoder_frozen_unless_told_otherwise():
    usual, whole = drafted("fun-asr-nano"), drafted("fun-asr-nano", funasr={"train_encoder": True})
    own = [stage.choices.settings.funasr for stage in (usual, whole)]
    assert [(each.train_encoder, each.spec_augment) for each in own] == [(False, False), (True, True)]
    assert usual.memory.key != whole.memory.key


@pytest.mark.parametrize(
    ("hours", "settings", "encoder", "frozen"),
    [
        (999, {}, False, ["llm"]),
        (1000, {}, True, ["llm"]),
        (10_000, {}, True, []),
        (1, {"lora_rank": 8}, False, []),
        (1, {"freeze": ["audio_adaptor"]}, False, ["audio_adaptor"]),
        # Also what a job that was begun with the whole language model holds when it is planned again.
        (1, {"train_encoder": False}, False, []),
    ],
)
def test_nano_follows_funasrs_guide_unless_the_user_names_its_parts(hours, settings, encoder, frozen):
    stage = drafted("fun-asr-nano", clips=720 * hours, funasr=settings)
    chosen = stage.choices.settings.funasr
    assert (chosen.train_encoder, chosen.freeze) == (encoder, frozen)
    again = drafted("fun-asr-nano", clips=720 * hours, funasr=chosen)
    assert (again.choices.settings, again.memory) == (stage.choices.settings, stage.memory)


def test_a_users_model_is_planned_like_the_base_of_its_architecture_and_size():
    for parameters, base in (("220084533", "paraformer-zh"), ("900000", "smoke-paraformer")):
        assert drafted(Model(version="Paraformer", details={"parameters": parameters})).memory == drafted(base).memory


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"window_seconds": 5}, "window_seconds is a setting of Whisper alone"),
        ({"scheduler": "cosine"}, "no scheduler named 'cosine'. Use one of: warmuplr"),
    ],
)
def test_settings_that_cannot_work_are_refused_before_the_job_starts(settings, cause):
    with pytest.raises(InvalidInput, match=cause):
        drafted(funasr=settings)


@given(st.sampled_from(sorted(CATALOGUE)), st.integers(0, 10**7), st.floats(0.1, 300))
def test_any_dataset_gets_settings_within_their_limits(base, clips, longest):
    stage = drafted(base, clips, longest)
    check_limits(stage.choices.settings)
    assert stage.longest_seconds == min(longest, 40)


@pytest.mark.slow
def test_whispers_path_does_not_import_funasr(tmp_path):
    script = """
import pathlib, sys, torch
from voxtune.v1.settings_pb2 import Settings
from voxtune_common.training.recipe import Context, Source
from voxtune_funasr import inference, recipe
settings = Settings(common={"learning_rate": 1}, funasr={"scheduler": "warmuplr"})
recipe.create(Context("train", settings, Source("smoke"), torch.device("cpu"))).schedule(1, [])(0, 1)
inference.load(Source("smoke"), torch.device("cpu"))
inference.inspect(pathlib.Path.cwd())
sys.exit("funasr" in sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
