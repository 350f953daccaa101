import math

import pytest
import torch

from tests.rvc.models import REFINED, V2, generator_weights, save_checkpoint, save_index, voice_contents, with_new_names
from voxtune.errors import InvalidInput
from voxtune_common.training.recipe import Source
from voxtune_rvc.architecture import Variant, smoke_size
from voxtune_rvc.checkpoints import read_generator
from voxtune_rvc.inference import blend, inspect, load
from voxtune_rvc.usage import usage


def saved(folder, contents):
    folder.mkdir()
    torch.save(contents, folder / "voice.pth")
    return Source(folder.name, folder=folder)


def filled_with(value, speakers=109, **fields):
    contents = voice_contents(**fields)
    contents["weight"]["emb_g.weight"] = torch.zeros(speakers, 16).half()
    contents["weight"] = {name: torch.full_like(tensor, value) for name, tensor in contents["weight"].items()}
    return contents


def blend_of(tmp_path, first, second, ratio=0.5):
    notices = blend(saved(tmp_path / "ann", first), saved(tmp_path / "bo", second), ratio, tmp_path / "out")
    return read_generator(tmp_path / "out/blend.pth"), notices


@pytest.mark.parametrize("sixteenths", [0, 5, 16])
def test_every_weight_is_the_weighted_mean(tmp_path, sixteenths):
    second = filled_with(17)
    second["weight"] = with_new_names(second["weight"])
    file, notices = blend_of(tmp_path, filled_with(1), second, sixteenths / 16)
    assert torch.cat([tensor.flatten() for tensor in file.weights.values()]).unique().tolist() == [17 - sixteenths]
    assert notices == []


def test_a_blend_loads_and_says_that_it_has_no_index(tmp_path):
    first = saved(tmp_path / "ann", voice_contents(embedder_model="contentvec"))
    save_index(first.folder / "voice.index")
    save_checkpoint(tmp_path / "bo/G_5.pth", generator_weights(smoke_size(V2)))
    (notice,) = blend(first, Source("bo", folder=tmp_path / "bo"), 0.3, tmp_path / "out")
    assert "no index" in notice
    model = inspect(tmp_path / "out")
    assert (model.sample_rate, model.details["contents"]) == (32_000, "voice")
    assert '"$MODEL"/blend.pth --index-path ""' in usage(tmp_path / "out", model)[1]
    load(Source("blend", folder=tmp_path / "out"), torch.device("cpu"))


def test_only_the_speakers_that_both_have_remain(tmp_path):
    names = {"ann": 0, "bo": 1, "cy": 2}
    first = filled_with(1, speaker_names=names, speakers_id=3, speaker_pitches_hz=[100.0, 150.0, 200.0])
    second = filled_with(3, speakers=2, speaker_pitches_hz=[400.0])
    file, (notice,) = blend_of(tmp_path, first, second)
    assert torch.equal(file.weights["emb_g.weight"], torch.full((2, 16), 2.0).half())
    assert (file.metadata.speakers, file.metadata.pitches) == ({"ann": 0, "bo": 1}, {0: 200})
    assert "only the 2 that both have" in notice


def test_voices_that_trained_different_rows_are_warned_of(tmp_path):
    _, (notice,) = blend_of(tmp_path, filled_with(1, speaker_names={"5": 5}), filled_with(1, speakers_id=1))
    assert "no number in common" in notice


@pytest.mark.parametrize(
    ("other", "named"),
    [
        ({"variant": Variant("v2", 40_000, True)}, r"sample rate \(32 kHz and 40 kHz\)"),
        ({"variant": Variant("v1", 32_000, True)}, r"version \(v2 and v1\)"),
        ({"variant": Variant("v2", 32_000, False)}, r"pitch guidance \(on and off\)"),
        ({"variant": REFINED}, r"vocoder \(HiFi-GAN and RefineGAN\)"),
        ({"embedder_model": "spin"}, r"content model \(contentvec and spin\)"),
    ],
)
def test_a_difference_is_named_and_nothing_is_written(tmp_path, other, named):
    with pytest.raises(InvalidInput, match=f"ann and bo cannot be blended, since they differ in {named}\\."):
        blend_of(tmp_path, voice_contents(), voice_contents(**other))
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(("dilations", "named"), [([1, 3, 5], r"size \(smoke and custom\)"), ([1, 2, 4], "layers")])
def test_sizes_that_are_in_no_tensors_shape_must_agree_too(tmp_path, dilations, named):
    first, second = voice_contents(), voice_contents()
    first["config"][11], second["config"][11] = [dilations], [[1, 2, 3]]
    with pytest.raises(InvalidInput, match=named):
        blend_of(tmp_path, first, second)


def test_a_base_and_a_ratio_out_of_range_are_refused(tmp_path):
    voice = saved(tmp_path / "ann", voice_contents())
    with pytest.raises(InvalidInput, match="v2-32k is a base"):
        blend(voice, Source("v2-32k"), 0.5, tmp_path / "out")
    for ratio in (-0.1, 1.1, math.nan):
        with pytest.raises(InvalidInput, match="from 0 to 1"):
            blend(voice, voice, ratio, tmp_path / "out")
