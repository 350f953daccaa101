import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.common.audio.media import tone
from tests.datasets.rig import babble, prepared
from voxtune.v1.clips_pb2 import CUTTER_NONE, CUTTER_VOICE_ACTIVITY
from voxtune_common.audio import AudioStream, decode, encode_wav
from voxtune_datasets.cutting import EnergyDetector, cut_at_pauses
from voxtune_datasets.track import Track

RATE = 8000


def hush(seconds, rate=RATE):
    return np.zeros(round(seconds * rate), np.float32)


def spans(blocks, longest=15):
    track = Track(AudioStream(RATE, 1, False, None, iter(blocks)))
    return [(start / RATE, end / RATE) for start, end in cut_at_pauses(track, EnergyDetector(RATE), longest)]


@pytest.mark.parametrize("level", [0.5, 0.02])
def test_long_pauses_are_cut_out_whatever_the_recordings_level(level):
    blocks = [hush(40), babble(4, level=level), hush(0.5), babble(2, level=level), hush(3), babble(5, level=level)]
    np.testing.assert_allclose(spans(blocks), [(39.8, 46.7), (49.3, 54.5)], atol=0.05)


def test_a_long_phrase_is_cut_at_its_longest_pause():
    blocks = [babble(6), hush(0.2), babble(3), hush(0.4), babble(3), hush(0.2), babble(6)]
    np.testing.assert_allclose(spans(blocks), [(0, 9.4), (9.4, 18.8)], atol=0.03)


def test_a_note_without_pauses_is_kept_entire():
    found = spans([tone(50, RATE)])
    assert (found[0][0], found[-1][1]) == (0, 50)
    assert [end for _, end in found[:-1]] == [start for start, _ in found[1:]]


@given(st.lists(st.tuples(st.integers(2, 120), st.integers(0, 30)), min_size=1, max_size=6), st.integers(3, 20))
def test_clips_are_in_order_within_the_limit_and_lose_no_sound(phrases, longest):
    samples = np.concatenate([part for on, off in phrases for part in (tone(on / 10, RATE), hush(off / 10))])
    position = 0
    for start, end in spans(np.array_split(samples, 3), longest):
        assert position <= start < end <= start + longest + 1e-6
        assert end - start >= 0.1
        samples[round(start * RATE) : round(end * RATE)] = 0
        position = end
    assert not samples.any()


def test_memory_does_not_grow_with_the_recording():
    sound, silence = babble(10), hush(10)
    tracemalloc.start()
    found = spans((sound if index < 180 else silence).copy() for index in range(360))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found[-1][1] == pytest.approx(1800.2)
    # The hour is 115 MB of samples.
    assert peak < 8_000_000


def test_discarded_seconds_are_reported_and_the_cutter_is_recorded(tmp_path):
    files = {"long.wav": encode_wav(np.concatenate([babble(8), hush(10.4), babble(8, seed=1)]), RATE)}
    result = prepared(tmp_path, files)
    assert (result.summary.seconds, result.summary.discarded_seconds) == pytest.approx((16.4, 10))
    assert [clip.start_seconds for clip in result.clips] == pytest.approx([0, 18.2])
    uncut = prepared(tmp_path, files, cutter=CUTTER_NONE, language="EN-gb")
    assert [(clip.seconds, clip.language) for clip in uncut.clips] == [(26.4, "en")]
    assert (uncut.corpus.manifest.options.cutter, result.corpus.manifest.options.max_clip_seconds) == (CUTTER_NONE, 15)


def test_voice_activity_finds_speech_in_noise_that_energy_keeps(tmp_path, speech):
    first, second = (decode(speech / "ljspeech" / "wavs" / f"LJ001-000{n}.wav") for n in (1, 3))
    samples = np.concatenate([hush(6, first.rate), first.samples, hush(8, first.rate), second.samples])
    samples += np.random.default_rng(0).normal(0, 0.02, len(samples))
    files = {"noisy.wav": encode_wav(samples, first.rate)}
    assert prepared(tmp_path, files).summary.discarded_seconds < 0.1
    clips = prepared(tmp_path, files, cutter=CUTTER_VOICE_ACTIVITY).clips
    expected = [(6, first.seconds), (14 + first.seconds, second.seconds)]
    np.testing.assert_allclose([(clip.start_seconds, clip.seconds) for clip in clips], expected, atol=0.5)
