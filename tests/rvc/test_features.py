import json

import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from tests.rvc.models import V2
from tests.rvc.sounds import vowel
from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.rvc_pb2 import RvcSettings
from voxtune_common.audio import Audio
from voxtune_common.training.batches import collate
from voxtune_common.training.recipe import Rejected
from voxtune_rvc.architecture import full_size
from voxtune_rvc.features import Extractor
from voxtune_rvc.frozen import content_model, pitch_tracker
from voxtune_rvc.networks.objective import Objective
from voxtune_rvc.speakers import number_speakers

CPU = torch.device("cpu")
RATE = 22050
OVERHANG = (1024 - 320) // 2


@pytest.fixture(scope="module")
def content():
    return content_model("smoke", "v2", CPU)


@pytest.fixture
def extract(content):
    def run(*recordings, speakers=None, silent=0, model=content, seconds=3.0):
        run.notices = []
        settings = RvcSettings(slice_seconds=seconds, high_pass=True, normalize=True)
        tracker = pitch_tracker("yin", CPU)
        extractor = Extractor(full_size(V2), settings, speakers or {}, model, tracker, run.notices.append)
        clips = [(Clip(id=str(n), speaker=str(n)), Audio(np.float32(x), RATE)) for n, x in enumerate(recordings)]
        with torch.no_grad():
            return list(extractor.examples(clips, silent))

    return run


@pytest.mark.parametrize(("seconds", "frames"), [(3.0, 298), (3.7, 368)])
def test_audio_content_and_pitch_are_aligned(extract, seconds, frames):
    examples = extract(vowel(8, RATE, 200), seconds=seconds)
    assert len(examples[0].tensors["f0"]) == frames
    for example in examples:
        wave, features, f0 = (example.tensors[name] for name in ("wave", "content", "f0"))
        assert len(wave) - OVERHANG == 320 * len(f0) == 640 * len(features) == round(32000 * example.seconds)
        assert f0.median() == pytest.approx(200, abs=1)
        assert 0.75 < wave.abs().max() < 0.9


def test_the_spectrogram_of_a_padded_slice_has_no_click_at_its_end(extract):
    short, long = extract(vowel(1, RATE, 200), vowel(2, RATE, 200))
    wave = collate([short, long], {})["wave"]
    spectrogram = Objective(full_size(V2)).spectrogram.linear(wave)[0, :, : len(short.tensors["f0"])]
    # The vowel has nothing above 1.2 kHz.
    assert spectrogram[128:, -2:].max() < 0.05


def test_a_resampled_slices_length_is_rounded_up_as_in_applio(extract):
    # These are 16,079.1 samples at 16 kHz, and the fiftieth row of features needs 16,080.
    (example,) = extract(vowel(2, RATE)[:22159])
    assert len(example.tensors["content"]) == 50


@pytest.mark.parametrize("seconds", [0.21, 0.399, 0.41, 0.4301])
def test_a_clip_shorter_than_the_training_window_is_padded_and_reported(extract, seconds):
    (example,) = extract(vowel(seconds, RATE))
    assert len(example.tensors["wave"]) >= 12800
    assert "were padded" in extract.notices[0]


@pytest.mark.parametrize(
    ("samples", "reason"),
    [
        (np.zeros(RATE), "silent"),
        (np.full(RATE, np.nan), "not finite"),
        (vowel(1, RATE, peak=32767), "times full scale"),
        (vowel(0.1, RATE), "shorter than 0.2 s"),
    ],
    ids=["silent", "nan", "unscaled", "short"],
)
def test_an_unusable_clip_is_rejected_with_its_reason_and_the_rest_kept(extract, samples, reason):
    rejected, kept = extract(samples, vowel(1, RATE))
    assert (rejected.clip.id, kept.clip.id) == ("0", "1")
    assert reason in rejected.reason


def test_features_that_are_not_finite_never_reach_training(extract):
    overflowing = content_model("smoke", "v2", CPU)
    overflowing.encoder.encoder.layers[-1].final_layer_norm.weight.data.fill_(1e6)
    (result,) = extract(vowel(1, RATE), model=overflowing)
    assert isinstance(result, Rejected)
    assert "features or pitch are not finite" in result.reason


def test_a_quiet_recording_is_not_taken_for_one_long_pause(extract):
    assert sum(example.seconds for example in extract(vowel(2, RATE, peak=0.005))) == pytest.approx(2, abs=0.05)


def test_a_slices_features_do_not_depend_on_its_batch(extract):
    (alone,) = extract(vowel(1, RATE))
    together = extract(vowel(1, RATE), vowel(1, RATE, 300), vowel(2, RATE))
    torch.testing.assert_close(together[0].tensors["content"], alone.tensors["content"], atol=5e-3, rtol=0)


def test_each_speaker_gets_silent_slices_with_the_models_features_for_silence(extract):
    model = content_model("smoke", "v1", CPU)  # Its last layer has a bias, so silence does not give zeros.
    examples = extract(*[vowel(1, RATE)] * 3, speakers={"0": 5, "1": 7, "2": 5}, silent=2, model=model)
    silent = [example.tensors for example in examples if not example.tensors["wave"].any()]
    assert [tensors["speaker"] for tensors in silent] == [5, 5, 7, 7]
    assert all(tensors["content"].any() and not tensors["f0"].any() for tensors in silent)


@pytest.mark.parametrize(
    ("names", "known", "rows"),
    [
        (["bo", "ann", "bo"], {}, {"ann": 0, "bo": 1}),
        (["10", "2"], {}, {"2": 2, "10": 10}),
        (["1995", "2"], {}, {"1995": 0, "2": 1}),
        (["bo"], {"ann": 0, "bo": 1}, {"ann": 0, "bo": 1}),
    ],
)
def test_speakers_get_rows(names, known, rows):
    assert number_speakers(names, known, 109) == rows


class TestServersOwnContentModels:
    @pytest.fixture
    def folder(self, tmp_path, monkeypatch):
        monkeypatch.setenv("VOXTUNE_MODELS_DIR", str(tmp_path))
        (tmp_path / "rvc-content/ours").mkdir(parents=True)
        return tmp_path / "rvc-content/ours"

    @pytest.fixture
    def recogniser(self, folder):
        from transformers import Wav2Vec2Config, Wav2Vec2ForCTC

        config = Wav2Vec2Config(conv_dim=[8] * 7, num_hidden_layers=1, intermediate_size=8, num_conv_pos_embeddings=2)
        model = Wav2Vec2ForCTC(config).eval()
        model.save_pretrained(folder)
        return model

    def test_a_wav2vec2_recogniser_gives_the_features_that_transformers_does(self, recogniser):
        audio = torch.randn(1, 4000)
        torch.testing.assert_close(content_model("ours", "v2", CPU)(audio), recogniser.wav2vec2(audio)[0])

    @pytest.mark.usefixtures("recogniser")
    def test_what_cannot_work_is_explained(self, folder):
        with pytest.raises(InvalidInput, match="no final_proj layer"):
            content_model("ours", "v1", CPU)
        with pytest.raises(InvalidInput, match=r"no content model named 'theirs'.*contentvec.*ours"):
            content_model("theirs", "v2", CPU)
        with pytest.raises(InvalidInput, match="not a name"):
            content_model("../rvc-content/ours", "v2", CPU)
        save_file({"lm_head.bias": torch.ones(1)}, folder / "model.safetensors")
        with pytest.raises(InvalidInput, match="ours lacks"):
            content_model("ours", "v2", CPU)
        (folder / "config.json").write_text(json.dumps({"model_type": "hubert", "hidden_size": 1024}))
        with pytest.raises(InvalidInput, match="width 1024"):
            content_model("ours", "v2", CPU)
