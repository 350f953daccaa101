"""The training step by itself, on synthetic examples."""

from dataclasses import replace

import pytest
import torch

from tests.rvc.models import REFINED, V2, save_pair, save_voice
from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.settings_pb2 import PRECISION_BF16, PRECISION_FP32, Settings
from voxtune_common.training.batches import collate
from voxtune_common.training.recipe import Context, Source
from voxtune_common.training.step.micro_batch import MicroBatch
from voxtune_common.training.step.stepper import Stepper
from voxtune_rvc.architecture import REFINEGAN, VARIANTS, Variant, smoke_size
from voxtune_rvc.bases import published_file
from voxtune_rvc.recipe import create


def recipe_for(variant=V2, source=None, speakers=("",), precision=PRECISION_FP32, recompute=False, **rvc):
    own = {"version": variant.version, "sample_rate": variant.sample_rate, "pitch_guidance": variant.pitch}
    # Jobs of earlier releases name none.
    own |= {"vocoder": variant.vocoder} if variant.vocoder == REFINEGAN else {}
    common = {"learning_rate": 1e-3, "precision": precision, "activation_checkpointing": recompute}
    settings = Settings(common=common, rvc=own | rvc)
    clips = [Clip(speaker=name) for name in speakers]
    torch.manual_seed(1)
    return create(Context("train", settings, source or Source("smoke"), torch.device("cpu"), clips))


def take_step(recipe):
    stepper = Stepper(recipe, recipe.build())
    examples = [recipe.synthetic_example(seconds) for seconds in (0.2, 0.3)]
    stepper.update([MicroBatch(collate(examples, {}), 0, recipe.counts(examples), 2)], 0, 1.0)
    return stepper


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_every_variant_sends_a_gradient_to_every_parameter(variant):
    recipe = recipe_for(variant)
    phases = recipe.build()
    shared = recipe.forward(collate([recipe.synthetic_example(0.2)], {}))
    assert shared["fake"].shape == shared["real"].shape == (1, 1, 16 * variant.sample_rate // 100)
    for phase in phases:
        gradients = torch.autograd.grad(sum(phase.losses(shared).values()), list(phase.module.parameters()))
        assert all(gradient.isfinite().all() for gradient in gradients)


@pytest.mark.parametrize("variant", [V2, REFINED], ids=str)
def test_a_step_in_bf16_gives_nearly_the_losses_of_fp32(variant):
    half, full = (
        take_step(recipe_for(variant, precision=precision, multiscale_mel=True)).take_losses()
        for precision in (PRECISION_BF16, PRECISION_FP32)
    )
    assert half.keys() == {"discriminator", "adversarial", "feature_matching", "mel", "kl"}
    assert half != full
    assert half == pytest.approx(full, rel=0.1)


@pytest.mark.parametrize("variant", [V2, REFINED], ids=str)
def test_recomputation_gives_the_same_update(variant):
    plain, recomputed = (take_step(recipe_for(variant, recompute=recompute)).weights for recompute in (False, True))
    torch.testing.assert_close(recomputed, plain)


def test_the_rate_falls_once_an_epoch():
    schedule = recipe_for(learning_rate_decay=0.5).schedule(10, [])
    assert [schedule(step, 100) for step in (0, 9, 10, 25)] == [1, 1, 0.5, 0.25]


def test_features_are_keyed_by_every_setting_that_shapes_them():
    changes = [{"slice_seconds": 3.7}, {"high_pass": True}, {"normalize": True}, {"silent_slices": 1}]
    changes += [{"content_model": "spin"}, {"pitch_method": "yin"}, {"multi_speaker": True, "speakers": "ab"}, {}]
    changes += [
        {"variant": replace(V2, **part)} for part in ({"version": "v1"}, {"sample_rate": 40_000}, {"pitch": False})
    ]
    assert len({recipe_for(**change).feature_key(False) for change in changes}) == len(changes)
    assert recipe_for(voice_name="x", multiscale_mel=True).feature_key(False) == recipe_for().feature_key(False)


def test_a_users_pair_is_where_training_starts(tmp_path):
    generator, discriminator = save_pair(tmp_path / "G.pth", tmp_path / "D.pth", smoke_size(V2))
    recipe = recipe_for(source=Source("mine", folder=tmp_path))
    recipe.build()
    torch.testing.assert_close(dict(recipe.generator.state_dict()), generator, atol=0, rtol=0)
    torch.testing.assert_close(dict(recipe.discriminator.state_dict()), discriminator, atol=0, rtol=0)


def test_the_speaker_table_grows_for_more_speakers_than_the_base_has(tmp_path):
    save_voice(tmp_path / "voice.pth")
    table = torch.load(tmp_path / "voice.pth")["weight"]["emb_g.weight"].float()
    names = [f"speaker {number}" for number in range(111)]
    recipe = recipe_for(source=Source("mine", folder=tmp_path), speakers=names, multi_speaker=True)
    recipe.build()
    torch.testing.assert_close(recipe.generator.emb_g.weight.data, torch.cat([table, table.mean(0).expand(2, -1)]))


def test_published_files_have_the_hubs_names():
    assert published_file("G", Variant("v2", 40_000, True)) == "pretrained_v2/f0G40k.pth"
    assert published_file("D", Variant("v1", 48_000, False)) == "pretrained/D48k.pth"
    assert published_file("G", REFINED) == "Resources/refinegan/f0G32k.pth"


def test_a_wrong_file_in_the_place_of_a_published_base_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("VOXTUNE_MODELS_DIR", str(tmp_path))
    folder = tmp_path / "lj1995/VoiceConversionWebUI/pretrained_v2"
    save_pair(folder / "f0G32k.pth", folder / "f0D32k.pth", smoke_size(Variant("v1", 48_000, True)))
    with pytest.raises(InvalidInput, match=r"f0G32k\.pth should be .* v2 at 32 kHz .* but is .* v1 at 48 kHz"):
        recipe_for(source=Source("pretrained")).build()
