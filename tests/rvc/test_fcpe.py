import numpy as np
import pytest
import soundfile
import torch

from tests.rvc.sounds import vowel
from tests.rvc.test_yin import cents
from voxtune_rvc import yin
from voxtune_rvc.frozen import pitch_tracker


@pytest.fixture(scope="module")
def track():
    return pitch_tracker("fcpe", torch.device("cpu"))


def test_steady_pitches_are_found_and_silence_is_unvoiced(track):
    pitches = np.array([55, 147, 523.3, 1046.5])
    f0 = track(np.stack([*(vowel(0.5, 16000, pitch) for pitch in pitches), np.zeros(8000, np.float32)]))
    assert f0.shape == (5, 51)
    assert cents(f0[:4, 4:-4], pitches[:, None]).max() < 25
    assert not f0[4].any()


def test_real_speech_has_the_pitch_that_yin_finds(track, speech):
    audio, _ = soundfile.read(speech / "other/aishell-BAC009S0724W0121.flac", dtype="float32")
    ours, other = track(audio[None])[0], yin.track_pitch(audio)
    assert np.median(cents(ours[other > 0], other[other > 0])) < 25
