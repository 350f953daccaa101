"""Separation, denoising and quality, with the real weights of all but the separator."""

import io

import numpy as np
import pytest
import torch

from harness import mixtures
from harness.mixtures import lj, noisy
from harness.separator import small_separator
from tests.cleaner.rig import CPU, cleaned, flags
from tests.datasets.rig import babble, prepared
from voxtune_cleaner.models import separator
from voxtune_cleaner.models.quality import QualityModel
from voxtune_common.audio import Audio, decode, encode_wav

RATE = 22_050


def with_texts(sounds):
    """A clip that has text stays whole."""
    texts = {f"{name}.txt": "These words keep the clip whole, whatever it says." for name in sounds}
    return {f"{name}.wav": encode_wav(samples, RATE) for name, samples in sounds.items()} | texts


def test_only_noisy_speech_is_denoised(speech, tmp_path):
    voice = lj(speech, 4, RATE)
    sounds = {"clean": voice, "noisy": noisy(voice, RATE, "white", 0), "sung": mixtures.glide(RATE, 4)}
    parent = prepared(tmp_path, with_texts(sounds))
    result = cleaned(parent, find_speakers=False)

    assert [new.id == old.id for new, old in zip(result.clips, parent.clips, strict=True)] == [True, False, True]
    assert mixtures.si_sdr(result.samples()[1], voice) > 9
    assert [problem.file for problem in result.problems if "was denoised" in problem.message] == ["noisy.wav"]
    assert cleaned(parent, find_speakers=False, denoise=False).clips[:2] == parent.clips[:2]
    forced = cleaned(parent, find_speakers=False, denoise=True)
    assert not {clip.id for clip in forced.clips} & {clip.id for clip in parent.clips}


def test_music_is_separated_or_else_flagged_with_the_cause(speech, tmp_path, monkeypatch):
    monkeypatch.setenv("VOXTUNE_MODELS_DIR", str(tmp_path / "models"))
    voice = lj(speech, 4, RATE)
    parent = prepared(tmp_path, with_texts({"music": noisy(voice, RATE, "music", 0), "plain": voice}))
    (damaged := tmp_path / "models" / separator.WEIGHTS.repository).mkdir(parents=True)
    (damaged / separator.FILE).write_bytes(b"half a download")
    without = cleaned(parent, find_speakers=False, separate=None)
    assert (without.outcome("separate"), without.outcome("denoise")) == ("not_possible", "done")
    assert separator.FILE in without.steps["separate"].message
    assert list(map(flags, without.clips)) == [["music"], []]

    monkeypatch.setenv("VOXTUNE_MODELS_DIR", str(tmp_path / "others"))
    small_separator(tmp_path / "others")
    result = cleaned(parent, find_speakers=False, separate=None, denoise=False)
    assert (result.outcome("separate"), list(map(flags, result.clips))) == ("done", [[], []])
    assert [new.id == old.id for new, old in zip(result.clips, parent.clips, strict=True)] == [False, True]
    assert result.summary.seconds == pytest.approx(parent.summary.seconds)


@pytest.mark.parametrize("seconds", [0.1, 6.1, 14.1])
def test_the_separators_chunks_add_up_to_the_whole(tmp_path, seconds):
    class Transparent(separator.Separator):
        def __init__(self):
            self._network, self._device, self.rate, self._chunk = torch.nn.Identity(), CPU, 8000, 64_000

    samples = babble(seconds)
    np.testing.assert_allclose(Transparent().vocals(Audio(samples, 8000)), samples, atol=1e-6)


def test_the_worst_clip_is_ranked_last_and_flagged(speech, tmp_path):
    sounds = {str(number): lj(speech, number, RATE)[: 2 * RATE] for number in range(1, 6)}
    sounds["3"] = noisy(sounds["3"], RATE, "pink", 10)
    result = cleaned(prepared(tmp_path, with_texts(sounds)), find_speakers=False, score_quality=True)
    assert [(clip.source, clip.quality_rank) for clip in result.clips if flags(clip)] == [("3.wav", 0)]
    assert sorted(clip.quality_rank for clip in result.clips) == [0, 0.25, 0.5, 0.75, 1]


@torch.no_grad()
def test_a_short_clip_gets_the_score_that_the_package_gives_it():
    model, audio = QualityModel(CPU), decode(io.BytesIO(encode_wav(babble(1.01, 16_000), 16_000)))
    assert model.score(audio) == pytest.approx(float(model.network(torch.from_numpy(audio.samples)[None])), abs=1e-4)
