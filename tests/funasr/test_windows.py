import numpy as np
import pytest
import soundfile

from voxtune_common.audio import open_mono
from voxtune_funasr.windows import windows


def windows_of(path, max_seconds):
    with open_mono(path) as stream:
        return list(windows(stream, max_seconds))


def recording(path, seconds, rate, pauses=()):
    samples = 0.3 * np.sin(np.arange(int(seconds * rate)) * 2 * np.pi * 220 / rate)
    for start, end in pauses:
        samples[int(start * rate) : int(end * rate)] = 0
    soundfile.write(path, samples, rate)
    return path


@pytest.mark.parametrize("rate", [8000, 16000, 44100])
def test_a_long_recording_is_cut_in_its_pauses_and_nothing_is_lost(tmp_path, rate):
    pauses = [(22.0, 22.4), (47.0, 47.4)]
    cut = windows_of(recording(tmp_path / "long.wav", 70, rate, pauses), 30)
    assert len(cut) == 3
    assert all(begin < start < end for (start, _), (begin, end) in zip(cut[1:], pauses, strict=True))
    assert sum(len(samples) for _, samples in cut) == pytest.approx(70 * 16000, abs=1)


def test_sound_without_a_pause_still_keeps_to_the_limit(tmp_path):
    lengths = [len(samples) for _, samples in windows_of(recording(tmp_path / "hum.wav", 25, 16000), 4)]
    assert max(lengths) <= 4 * 16000
    assert sum(lengths) == 25 * 16000


def test_silence_is_skipped_and_what_follows_keeps_its_time(tmp_path):
    ((start, samples),) = windows_of(recording(tmp_path / "late.wav", 100, 16000, [(0, 95)]), 30)
    assert start + np.flatnonzero(np.abs(samples) > 0.01)[0] / 16000 == pytest.approx(95, abs=0.01)
