import json
import pathlib
from dataclasses import replace

import pytest
import torch

from tests.rvc.models import (
    REFINED,
    V2,
    generator_weights,
    save_checkpoint,
    save_index,
    save_pair,
    save_voice,
    voice_contents,
    with_new_names,
)
from tests.rvc.reference_cases import read_shapes
from voxtune.errors import InvalidInput
from voxtune_common.vits.discriminators import Discriminator
from voxtune_rvc.architecture import PERIODS, REFINEGAN, VARIANTS, Variant, full_size, smoke_size
from voxtune_rvc.checkpoints import read_discriminator, read_generator
from voxtune_rvc.inference import inspect


def save_empty_index(path):
    faiss = pytest.importorskip("faiss")
    index = faiss.index_factory(768, "IVF1,Flat")
    index.train(torch.randn(40, 768).numpy())
    faiss.write_index(index, str(path))


def hollow(shapes):
    """Tensors of these shapes that take no room in a file."""
    return {key: torch.ones(()).expand(shape) for key, shape in shapes.items()}


@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_variant_is_told_from_the_tensors_of_a_voice_and_of_a_g_file(tmp_path, variant):
    save_voice(tmp_path / "voice.pth", variant)
    save_checkpoint(tmp_path / "G.pth", generator_weights(smoke_size(variant)))
    assert read_generator(tmp_path / "voice.pth").size == smoke_size(variant)
    told = variant.sample_rate if variant.vocoder == REFINEGAN else 0
    assert read_generator(tmp_path / "G.pth", told).size == smoke_size(variant)


@pytest.mark.parametrize("rate", [24_000, 32_000])
@pytest.mark.parametrize("told_by", ["name", "config", "voice"])
def test_a_refinegan_pair_needs_its_rate_from_somewhere(tmp_path, told_by, rate):
    variant = replace(REFINED, sample_rate=rate)
    save_pair(tmp_path / "G_9.pth", tmp_path / "D_9.pth", smoke_size(variant))
    (tmp_path / "config.json").write_text("[]")
    with pytest.raises(InvalidInput, match=r"G_9\.pth .* whether it is for 24 or 32 kHz"):
        inspect(tmp_path)
    if told_by == "name":
        (tmp_path / "G_9.pth").rename(tmp_path / f"f0G{rate // 1000}k.pth")
    elif told_by == "config":
        (tmp_path / "config.json").write_text(json.dumps({"data": {"sample_rate": rate}}))
    else:
        save_voice(tmp_path / "voice.pth", variant)
    model = inspect(tmp_path)
    assert (model.sample_rate, model.details["vocoder"], "lacks" in model.details) == (rate, "refinegan", False)


@pytest.mark.parametrize("zipped", [True, False])
def test_old_and_new_weight_norm_names_give_the_same_voice(tmp_path, zipped):
    contents = voice_contents()
    renamed = contents | {"weight": with_new_names(contents["weight"])}
    torch.save(renamed, tmp_path / "a.pth", _use_new_zipfile_serialization=zipped)
    assert inspect(tmp_path).version == "v2"
    loaded = read_generator(tmp_path / "a.pth").voice().state_dict()
    torch.testing.assert_close(loaded, {key: tensor.float() for key, tensor in contents["weight"].items()})


def test_an_early_voice_with_no_version_and_a_rate_in_words_is_v1(tmp_path):
    contents = voice_contents(Variant("v1", 40_000, True))
    torch.save({"weight": contents["weight"], "config": [*contents["config"][:-1], "40k"]}, tmp_path / "old.PTH")
    model = inspect(tmp_path)
    assert (model.version, model.sample_rate, model.details["pitch"]) == ("v1", 40_000, "true")


def test_a_webui_folder_is_sorted_by_contents(tmp_path):
    save_voice(tmp_path / "mine.pth")
    save_pair(tmp_path / "logs/G_2333333.pth", tmp_path / "logs/D_2333333.pth", smoke_size(V2))
    save_index(tmp_path / "logs/added_IVF1_Flat_nprobe_1_mine_v2.index")
    save_empty_index(tmp_path / "logs/trained_IVF1_Flat_nprobe_1_mine_v2.index")
    (tmp_path / "logs/._added.index").write_bytes(b"\0\5\26\7 left by macOS")
    details = inspect(tmp_path).details
    assert details["contents"] == "voice, training generator (G), discriminator (D), index"
    assert details["index_rows"] == "50"
    assert "lacks" not in details


def test_an_index_of_the_other_versions_width_is_refused(tmp_path):
    save_voice(tmp_path / "voice.pth")
    save_index(tmp_path / "old.index", width=256)
    with pytest.raises(InvalidInput, match=r"old\.index .* width 256, but voice\.pth is a v2 voice"):
        inspect(tmp_path)


def test_the_empty_trained_index_is_refused(tmp_path):
    save_voice(tmp_path / "voice.pth")
    save_empty_index(tmp_path / "trained_IVF1.index")
    with pytest.raises(InvalidInput, match=r"trained_IVF1\.index is an empty index.*added_"):
        inspect(tmp_path)


def test_a_d_file_or_an_index_alone_is_explained(tmp_path):
    save_index(tmp_path / "a.index")
    with pytest.raises(InvalidInput, match="no use alone"):
        inspect(tmp_path)
    save_checkpoint(tmp_path / "D_100.pth", Discriminator(PERIODS["v2"], 256).state_dict())
    with pytest.raises(InvalidInput, match=r"D_100\.pth is an RVC discriminator"):
        inspect(tmp_path)


def test_several_voices_are_not_guessed_between(tmp_path):
    save_voice(tmp_path / "a_10e.pth")
    save_voice(tmp_path / "a_20e.pth")
    with pytest.raises(InvalidInput, match="2 voices"):
        inspect(tmp_path)


def test_another_trainers_files_are_left_to_it(tmp_path):
    torch.save({"weight": {"enc_p.ssl_proj.weight": torch.ones(1)}, "config": {}}, tmp_path / "s2G.pth")
    torch.save({"weight": Discriminator((2, 3, 5, 7, 11), 256).state_dict()}, tmp_path / "s2D.pth")
    assert inspect(tmp_path) is None


def test_pickled_code_is_refused_and_not_run(tmp_path):
    class Touch:
        def __reduce__(self):
            return pathlib.Path.touch, (tmp_path / "ran",)

    save_voice(tmp_path / "voice.pth", info=Touch())
    with pytest.raises(InvalidInput, match="runs no pickled code"):
        inspect(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_cut_voice_is_refused_by_name(tmp_path):
    path = tmp_path / "voice.pth"
    save_voice(path)
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(InvalidInput, match=r"voice\.pth .* cut short"):
        inspect(tmp_path)


def test_a_missing_tensor_is_an_error_and_not_left_random(tmp_path):
    contents = voice_contents()
    del contents["weight"]["dec.ups.0.weight_g"]
    torch.save(contents, tmp_path / "voice.pth")
    with pytest.raises(InvalidInput, match=r"1 missing \(such as dec\.ups\.0\.weight_g\)"):
        inspect(tmp_path)


def test_a_voice_saved_after_its_training_turned_nan_is_refused(tmp_path):
    contents = voice_contents()
    contents["weight"]["dec.conv_post.weight"][0, 0, 0] = torch.nan
    torch.save(contents, tmp_path / "voice.pth")
    with pytest.raises(InvalidInput, match="diverged"):
        inspect(tmp_path)


@pytest.mark.parametrize(
    ("position", "value"),
    [
        (0, "x"),
        (0, 1),
        (0, 10**9),
        (2, 10**9),
        (5, 0),
        (5, 3),
        (6, 10**9),
        (7, None),
        (11, [[0, 3, 5]]),
        (12, []),
        (17, 44100),
    ],
)
def test_a_config_that_does_not_describe_the_weights_is_refused(tmp_path, position, value):
    contents = voice_contents()
    contents["config"][position] = value
    torch.save(contents, tmp_path / "voice.pth")
    with pytest.raises(InvalidInput, match=r"voice\.pth"):
        inspect(tmp_path)


def test_a_d_file_of_the_other_version_is_refused(tmp_path):
    save_checkpoint(tmp_path / "D.pth", Discriminator(PERIODS["v1"], 256).state_dict())
    with pytest.raises(InvalidInput, match=r"holds 7 discriminators, but a v2 generator .* 9"):
        read_discriminator(tmp_path / "D.pth", full_size(V2))


def test_a_g_file_with_its_own_number_of_speakers_keeps_it(tmp_path):
    save_checkpoint(tmp_path / "G.pth", generator_weights(replace(smoke_size(V2), speakers=3)))
    file = read_generator(tmp_path / "G.pth")
    assert (file.size.speakers, file.scale) == (3, "smoke")


@pytest.mark.reference
@pytest.mark.usefixtures("reference")
class TestApplioLayouts:
    def test_the_mrf_vocoder_is_refused_by_name(self, tmp_path):
        save_checkpoint(tmp_path / "G.pth", hollow(read_shapes("generator_v2_40k_mrf")))
        with pytest.raises(InvalidInput, match="uses Applio's MRF HiFi-GAN vocoder"):
            inspect(tmp_path)

    @pytest.mark.parametrize(("version", "variant", "name"), [("v3", V2, "RefineGAN"), ("v2", REFINED, "HiFi-GAN")])
    def test_the_other_vocoders_discriminator_is_refused_by_name(self, tmp_path, version, variant, name):
        save_checkpoint(tmp_path / "D.pth", hollow(read_shapes(f"discriminator_{version}")))
        with pytest.raises(InvalidInput, match=f"is a discriminator for {name}"):
            read_discriminator(tmp_path / "D.pth", full_size(variant))

    @pytest.mark.parametrize("rate", [32_000, 48_000])
    def test_v1_rates_that_differ_only_in_their_spectrum_are_told_apart(self, tmp_path, rate):
        save_checkpoint(tmp_path / "G.pth", hollow(read_shapes(f"generator_v1_{rate // 1000}k_f0")))
        model = inspect(tmp_path)
        assert (model.version, model.sample_rate, model.details["size"]) == ("v1", rate, "full")
