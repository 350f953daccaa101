from itertools import pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from harness import recordings
from voxtune_common.audio import open_mono
from voxtune_funasr.transcription.windows import Limits, resampled, windows

WHISPER = Limits(30, 30, 2, 30)


def tone(seconds, rate=16000, pauses=()):
    samples = 0.3 * np.sin(np.arange(int(seconds * rate)) * 2 * np.pi * 220 / rate)
    for start, end in pauses:
        samples[int(start * rate) : int(end * rate)] = 0
    return samples.astype(np.float32)


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_a_long_recording_is_cut_in_its_pauses(tmp_path, rate):
    pauses = [(22.0, 22.4), (47.0, 47.4)]
    soundfile.write(tmp_path / "long.wav", tone(70, rate, pauses), rate)
    with open_mono(tmp_path / "long.wav") as stream:
        cut = list(windows(resampled(stream), WHISPER, voice_activity=False))
    assert all(begin < window.start < end for window, (begin, end) in zip(cut[1:], pauses, strict=True))
    assert sum(window.seconds for window in cut) == pytest.approx(70, abs=0.001)
    assert [window.looks_ahead for window in cut] == [True, True, False]


@given(
    st.lists(st.tuples(st.floats(0.01, 35), st.floats(0, 4)), min_size=1, max_size=4),
    st.sampled_from([WHISPER, Limits(2, 2, 2, 30), Limits(0.5, 1), Limits(9, 20)]),
)
def test_every_sound_is_in_one_window_and_each_keeps_to_the_limits(parts, limits):
    sound = np.concatenate([np.repeat([0.3, 0], [int(16000 * each) for each in part]) for part in parts], dtype="f")
    cut = list(windows(np.array_split(sound, 3), limits, voice_activity=False))
    assert all(0 < window.seconds <= limits.longest and window.heard_seconds <= limits.heard for window in cut)
    assert all(first.start + first.seconds <= second.start + 1e-9 for first, second in pairwise(cut))
    own = [sound[round(each.start * 16000) : round((each.start + each.seconds) * 16000)] for each in cut]
    assert sum(map(np.count_nonzero, own)) == np.count_nonzero(sound)


def test_silence_is_skipped_and_what_follows_keeps_its_time():
    (window,) = windows([tone(100, pauses=[(0, 95)])], WHISPER, voice_activity=False)
    assert window.start + np.flatnonzero(np.abs(window.samples) > 0.01)[0] / 16000 == pytest.approx(95, abs=0.01)


def test_noise_gives_no_window_and_music_hardly_any():
    for name, sound in recordings.without_speech(20).items():
        heard = sum(window.speech_seconds for window in windows([sound], WHISPER, voice_activity=True))
        assert heard <= 0.3 * (name == "music"), name


def test_single_words_after_pauses_are_all_found(speech):
    digits = recordings.digits(speech, seed=0, count=30, pauses=(2.2, 3))
    cut = list(windows([digits.samples], WHISPER, voice_activity=True))
    assert [window.start for window in cut] == pytest.approx([start - 0.2 for start in digits.starts], abs=0.35)


@pytest.mark.parametrize("frames", range(20, 34))
def test_a_word_with_an_early_gap_stays_whole_if_the_model_can_take_it(frames):
    (window,) = windows([tone(frames * 0.032, pauses=[(0.09, 0.3)])], Limits(0.6, 4), voice_activity=False)
    assert window.seconds == pytest.approx(frames * 0.032, abs=0.001)
