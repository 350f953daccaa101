"""The recipe on its own, with made-up clips."""

import numpy as np
import pytest
import soundfile
import torch
import yaml
from f5_tts.model.modules import MelSpec
from safetensors.torch import load_file, save_file

from tests.f5 import official
from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.models_pb2 import SynthesizeRequest
from voxtune.v1.settings_pb2 import Settings
from voxtune_common.audio import Audio
from voxtune_common.training.recipe import Context, Rejected, Source
from voxtune_f5 import inference
from voxtune_f5.recipe import create

CPU = torch.device("cpu")
EMBEDDING = "transformer.text_embed.text_embed.weight"
SMOKE = Source("smoke")


def clip(text="Hello there.", seconds=1.0, name="one"):
    return Clip(id=name, source=f"{name}.wav", text=text, seconds=seconds)


def audio_of(clip, rate=24000):
    noise = np.random.default_rng(len(clip.text)).integers(-3000, 3000, int(clip.seconds * rate))
    return Audio((noise / 32768).astype(np.float32), rate)


def recipe_for(clips=(), source=SMOKE, notices=None, common=None, **own):
    defaults = {"max_clip_seconds": 30, "tokenizer": "pinyin", "sample_count": 1, "sample_steps": 2}
    settings = Settings(common=common, f5=defaults | own)
    notify = print if notices is None else notices.append
    return create(Context("train", settings, source, CPU, clips, read_audio=audio_of, notify=notify))


def built(*arguments, **options):
    recipe = recipe_for(*arguments, **options)
    recipe.build()[0].module.eval()
    return recipe


def examples_of(recipe, clips):
    return list(recipe.features(((each, audio_of(each)) for each in clips), held_out=False))


def exported(recipe, folder):
    folder.mkdir()
    recipe.export(folder, [], step=12, epoch=3)
    return folder


def rows_by_token(folder):
    tokens = (folder / "vocab.txt").read_text(encoding="utf-8").split("\n")[:-1]
    rows = load_file(folder / "model.safetensors")[f"ema_model.{EMBEDDING}"]
    return dict(zip(["filler", *tokens], rows.tolist(), strict=True))


def test_features_are_the_official_mel_and_ids():
    (example,) = examples_of(recipe_for(), [clip("Hi 你好")])
    expected = MelSpec()(torch.tensor(audio_of(clip("Hi 你好")).samples)[None])[0].T
    torch.testing.assert_close(example.tensors["mel"], expected)
    ids = [official.cfm().vocab_char_map[token] for token in ("H", "i", " ", " ", "ni2", " ", "hao3")]
    assert example.tensors["text"].tolist() == ids + [-1] * (24000 // 256 + 1 - len(ids))


def test_audio_of_any_rate_gives_the_same_number_of_frames():
    (example,) = recipe_for().features([(clip(), audio_of(clip(), rate=8000))], held_out=False)
    assert example.tensors["mel"].shape == (94, 100)


@pytest.mark.parametrize(
    ("unfit", "reason"),
    [
        (clip(" \n"), "no transcript"),
        (clip("क", seconds=0.2), "shorter than 0.3 s"),
        (clip("क", seconds=31), "longer than max_clip_seconds (30 s)"),
        (clip("क" * 200), "too long to be what it says"),
    ],
    ids=["untranscribed", "short", "long", "wordy"],
)
def test_an_unfit_clip_is_reported_and_adds_no_tokens(unfit, reason):
    recipe = recipe_for([unfit])
    (result,) = examples_of(recipe, [unfit])
    assert isinstance(result, Rejected) and reason in result.reason
    assert recipe.feature_key(False) == recipe_for().feature_key(False)


def test_new_characters_extend_the_vocabulary_also_of_ones_own_fine_tune(tmp_path):
    notices = []
    base = exported(built([clip()]), tmp_path / "base")
    first = exported(built([clip("ख क")], notices=notices), tmp_path / "first")
    second = exported(built([clip("ग क")], Source("mine", folder=first), notices), tmp_path / "second")

    assert "lacks क ख." in notices[0] and "lacks ग." in notices[1]
    base_rows, first_rows, second_rows = map(rows_by_token, (base, first, second))
    assert list(second_rows) == [*base_rows, "क", "ख", "ग"]
    assert base_rows.items() <= first_rows.items() <= second_rows.items()
    assert recipe_for([clip("क")]).feature_key(False) != recipe_for([clip("ख")]).feature_key(False)


@pytest.mark.parametrize(
    ("settings", "tokens"),
    [({"tokenizer": "char"}, " .abc"), ({"tokenizer": "custom", "vocabulary": " \nz\nb\n"}, " zbac")],
    ids=["char", "custom"],
)
def test_another_tokenizer_keeps_what_the_base_knew_of_each_token(tmp_path, settings, tokens):
    base = rows_by_token(exported(built([clip()]), tmp_path / "base"))
    rows = rows_by_token(exported(built([clip("cab")], **settings), tmp_path / "other"))
    assert list(rows.items()) == [(token, base[token]) for token in ("filler", *tokens)]


def test_the_held_out_loss_depends_on_the_weights_and_the_clips_alone():
    recipe = built()
    examples = examples_of(recipe, [clip(), clip("Another one.", 0.6)])

    def score(recipe, examples, seed):
        torch.manual_seed(seed)
        return recipe.score(examples, lambda done: None)["loss"]

    first = score(recipe, examples, 1)
    assert score(built(), examples[::-1], 2) == pytest.approx(first, rel=1e-6)
    recipe.network.transformer.proj_out.bias.data += 1
    assert score(recipe, examples, 1) != pytest.approx(first, rel=1e-2)


def test_a_sample_is_what_the_export_will_say(tmp_path):
    recipe = built([clip()])
    recipe.network.transformer.proj_out.bias.data -= 2
    torch.manual_seed(0)
    samples = recipe.samples(examples_of(recipe, [clip("Something new.", name="held")]))

    speaker = inference.load(Source("mine", folder=exported(recipe, tmp_path / "model")), CPU)
    torch.manual_seed(0)
    parts = speaker.synthesize(None, SynthesizeRequest(text="Something new.", f5={"steps": 2}))
    said = np.concatenate([part.samples for part in parts])
    # A speaker's blocks round otherwise than those that train.
    np.testing.assert_allclose(samples["held"].audio.samples, said, rtol=0, atol=1e-5)


def test_the_export_has_the_chosen_reference_clip_and_its_words(tmp_path):
    clips = [clip(seconds=5), clip('Say "two" $HOME', name="two")]
    folder = exported(built(clips, reference_clip="two.wav"), tmp_path / "model")
    samples, rate = soundfile.read(folder / "reference.wav", dtype="float32")
    np.testing.assert_array_equal(samples[:rate], audio_of(clips[1]).samples)
    assert (folder / "reference.txt").read_text() == 'Say "two" $HOME\n'
    with pytest.raises(InvalidInput, match="reference_clip 'three'"):
        built(clips, reference_clip="three")


def test_the_weights_file_alone_keeps_its_design_and_vocabulary(tmp_path):
    (old := tmp_path / "F5TTS_Base").mkdir()
    save_file(official.cfm().state_dict(), old / "model_1200000.safetensors")
    folder = exported(built([clip("क")], Source("mine", folder=old)), tmp_path / "model")
    assert yaml.safe_load((folder / "config.yaml").read_text())["model"]["arch"]["pe_attn_head"] == 1

    for path in folder.iterdir():
        if path.suffix != ".safetensors":
            path.unlink()
    again = exported(built([clip()], Source("mine", folder=folder)), tmp_path / "again")
    assert yaml.safe_load((again / "config.yaml").read_text())["model"]["arch"]["pe_attn_head"] == 1
    assert list(rows_by_token(again))[-1] == "क"


def test_the_official_trainer_can_start_from_the_export(tmp_path):
    folder = exported(built([clip("क")]), tmp_path / "model")
    config = yaml.safe_load((folder / "config.yaml").read_text())["model"]
    average = official.EMA(official.cfm("DiT", config["arch"], folder / "vocab.txt"), include_online_model=False)
    average.load_state_dict(load_file(folder / "model.safetensors"))
    assert average.step == 0


@pytest.mark.parametrize(
    ("scheduler", "expected"),
    [("linear", [0.5, 1, 0.75, 0.25]), ("cosine", [0.5, 1, 0.8536, 0.1464]), ("constant", [0.5, 1, 1, 1])],
)
def test_the_rate_warms_up_and_then_follows_the_scheduler(scheduler, expected):
    schedule = recipe_for(common={"warmup_steps": 1}, scheduler=scheduler).schedule(10, [])
    assert [schedule(step, 101) for step in (0, 1, 26, 76)] == pytest.approx(expected, abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "path"),
    [
        ("F5TTS_v1_Base", "SWivid/F5-TTS/F5TTS_v1_Base/model_1250000.safetensors"),
        ("E2TTS_Base", "SWivid/E2-TTS/E2TTS_Base/model_1200000.safetensors"),
    ],
)
def test_a_published_base_is_read_from_the_models_folder(tmp_path, models_dir, name, path):
    config = official.preset(name)
    theirs = official.lively(official.cfm(config["backbone"], config["arch"])).eval()
    (file := models_dir / path).parent.mkdir(parents=True)
    save_file(official.average_of(theirs, 1_250_000), file)
    recipe = built([clip()], Source(name))
    file.unlink()

    inputs = torch.randn(1, 12, 100), torch.randn(1, 12, 100), torch.tensor([[5, 9, 2]]), torch.tensor([0.4])
    with torch.no_grad():
        assert torch.equal(recipe.network.transformer(*inputs), theirs.transformer(*inputs))
    folder = exported(recipe, tmp_path / "model")
    found = inference.inspect(folder)
    (folder / "model.safetensors").unlink()
    assert found.version == name and found.license.startswith("CC-BY-NC")
