import json
import shutil

import numpy as np
import pytest
import torch

from tests.common.audio.media import written
from tests.sovits.models import CPU, WORDS, voice, write_smoke_model
from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import SynthesizeRequest
from voxtune_common.audio import Audio, encode_wav
from voxtune_common.training.recipe import Source
from voxtune_sovits import inference
from voxtune_sovits.checkpoints import read_checkpoint
from voxtune_sovits.export import write_stage2


def load(folder):
    return inference.load(Source("mine", folder=folder), CPU)


@torch.no_grad()
def say(narrator, text="Hi.", recording=None, seed=0, **request):
    torch.manual_seed(seed)
    parts = list(narrator.synthesize(recording, SynthesizeRequest(text=text, **request)))
    return [part for part in parts if isinstance(part, Audio)], [part for part in parts if isinstance(part, str)]


@pytest.fixture(scope="module")
def v2(tmp_path_factory):
    return write_smoke_model(tmp_path_factory.mktemp("v2"))


@pytest.fixture(scope="module")
def narrator(v2):
    return load(v2)


@pytest.fixture
def copy(v2, tmp_path):
    return shutil.copytree(v2, tmp_path / "模型 copy")


def recorded(folder, audio):
    path = folder / "voice.wav"
    path.write_bytes(encode_wav(audio.samples, audio.rate))
    return path


@pytest.mark.reference
def test_inspect_names_the_version_of_every_sample_checkpoint(reference, tmp_path):
    samples = reference / "sovits" / "checkpoints"
    for name, expected in json.loads((samples / "expected.json").read_bytes()).items():
        folder = tmp_path / name
        folder.mkdir()
        shutil.copy(samples / name, folder)
        if "symbols" not in expected:
            with pytest.raises(InvalidInput, match="does not tell which version"):
                inference.inspect(folder)
            continue
        model = inference.inspect(folder)
        assert model.version == expected.get("version", expected["symbols"]), name
        assert model.details["symbols"] == expected["symbols"], name
        assert int(model.details.get("lora_rank", 0)) == (expected.get("lora_rank") or 0), name


def test_another_tools_weights_are_not_claimed(tmp_path):
    torch.save({"weight": {"emb_g.weight": torch.ones(2), "dec.conv_pre.weight": torch.ones(2)}}, tmp_path / "rvc.pth")
    assert inference.inspect(tmp_path) is None


def test_stages_of_different_versions_are_refused_by_name(copy):
    write_smoke_model(copy, "v1", stages=["gpt"])
    with pytest.raises(InvalidInput, match=r"gpt.ckpt is a stage 1 of v1, but sovits.pth is a stage 2 of v2"):
        inference.inspect(copy)


def test_two_files_of_one_stage_are_refused_by_name(copy):
    shutil.copy(copy / "gpt.ckpt", copy / "other-e5.ckpt")
    with pytest.raises(InvalidInput, match=r"gpt.ckpt and other-e5.ckpt are both stage 1"):
        inference.inspect(copy)


def test_an_export_may_lack_the_posterior_encoder_but_nothing_else(copy):
    export = read_checkpoint(copy / "sovits.pth")
    assert not any(key.startswith("enc_q.") for key in export.weights)
    load(copy)

    del export.weights["dec.conv_post.weight"]
    write_stage2(copy / "sovits.pth", export.weights, export.config, "v2", 1, 2)
    with pytest.raises(InvalidInput, match=r"1 missing \(such as dec.conv_post.weight\)"):
        load(copy)


@pytest.mark.parametrize(
    "sizes", [{"n_heads": 5}, {"n_layers": 10**9}, {"gin_channels": "wide"}, {"upsample_rates": 7}]
)
def test_a_config_that_describes_no_network_is_refused(copy, sizes):
    export = read_checkpoint(copy / "sovits.pth")
    write_stage2(
        copy / "sovits.pth", export.weights, export.config | {"model": export.config["model"] | sizes}, "v2", 1, 2
    )
    with pytest.raises(InvalidInput, match=r"config in sovits.pth"):
        load(copy)


@pytest.mark.parametrize("words", ["not json", "[]", '{"language": "en"}', '{"text": 5}'])
def test_a_broken_reference_text_says_what_it_should_be(copy, words):
    (copy / "reference.json").write_text(words)
    with pytest.raises(InvalidInput, match=r"reference.json must be JSON like"):
        load(copy)


def test_each_piece_is_streamed_by_itself_after_a_pause(narrator):
    (first, second), _ = say(narrator, "Hello. World.", sovits={"pause_seconds": 0.5})
    assert first.rate == 32_000
    assert first.samples[:100].any()
    assert not second.samples[:16_000].any()
    assert second.samples[16_000:16_100].any()
    assert len(say(narrator, "Hello. World.", sovits={"split": "SOVITS_SPLIT_NONE"})[0]) == 1


def test_the_seed_decides_the_audio(narrator):
    once, again, other = (say(narrator, seed=seed)[0][0].samples for seed in (1, 1, 2))
    assert np.array_equal(once, again)
    assert not np.array_equal(once, other)


def test_a_reference_that_is_kept_changes_no_call(v2, narrator, tmp_path):
    other = {"recording": recorded(tmp_path, voice(4)), "voice_text": WORDS}
    for request in ({}, {"speed": 2}, other, other | {"voice_text": "Other words."}, {}):
        (fresh,), _ = say(load(v2), **request)
        (again,), _ = say(narrator, **request)
        assert np.array_equal(fresh.samples, again.samples)


def test_runaway_speech_is_cut_off_with_a_notice(narrator):
    # A random stage 1 does not end. "Hello there." has 8 phonemes, and no speech is slower than 3 of them a second.
    (audio,), (notice,) = say(narrator, "Hello there.")
    assert audio.seconds == pytest.approx(8 / 3, abs=0.04)
    assert "cut off" in notice


def test_twice_the_speed_takes_half_as_long(narrator):
    usual, fast = (say(narrator, speed=speed)[0][0].seconds for speed in (1, 2))
    assert fast == pytest.approx(usual / 2, abs=0.03)


def test_a_given_voice_replaces_the_models_own_with_or_without_its_text(narrator, tmp_path):
    recording = recorded(tmp_path, Audio(voice(2).samples[::2], 16_000))
    own = say(narrator)[0][0].samples
    for text in (WORDS, ""):
        (audio,), notices = say(narrator, recording=recording, voice_text=text)
        assert not np.array_equal(audio.samples, own)
        assert "does best with 3 to 10 s" in notices[0]


@pytest.mark.parametrize(
    ("audio", "cause"), [(Audio(np.zeros(64_000, np.float32), 16_000), "it is silent"), (voice(0.1), "it lasts 0.10 s")]
)
def test_an_unusable_voice_is_refused_with_the_cause(narrator, tmp_path, audio, cause):
    with pytest.raises(InvalidInput, match=cause):
        say(narrator, recording=recorded(tmp_path, audio))


@pytest.mark.parametrize(
    ("request_", "message"), [({"text": "?!"}, "nothing to pronounce"), ({"language": "de"}, "en, zh, ja, ko or yue")]
)
def test_a_text_that_cannot_be_spoken_is_refused(narrator, request_, message):
    with pytest.raises(InvalidInput, match=message):
        say(narrator, **request_)


def test_a_voice_whose_channels_cancel_is_heard_all_the_same(narrator, tmp_path):
    sound, heard = voice(), []
    for channels in ([sound.samples], [sound.samples, -sound.samples]):
        (tmp_path / "voice.wav").write_bytes(written(channels, sound.rate, "FLOAT"))
        (audio,), notices = say(narrator, recording=tmp_path / "voice.wav", voice_text=WORDS)
        heard.append(audio.samples)
    np.testing.assert_array_equal(*heard)
    assert "cancel" in notices[0]


def test_a_model_without_a_reference_asks_for_a_voice():
    with pytest.raises(InvalidInput, match="Give a voice"):
        say(inference.load(Source("smoke"), CPU))


def test_flow_matching_needs_the_words_of_the_voice(tmp_path):
    narrator = load(write_smoke_model(tmp_path / "model", "v4", stages=["sovits"]))
    with pytest.raises(InvalidInput, match="v4 needs the words"):
        say(narrator, recording=recorded(tmp_path, voice()))
