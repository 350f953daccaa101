import io

import numpy as np
import pytest

from tests.common.audio.media import encoded, tone, written
from voxtune_common.audio import BadAudio, Fault, open_mono
from voxtune_common.audio.stream import BLOCK_FRAMES

RATE = 48000
BLOCK = BLOCK_FRAMES / RATE
VOICE, OTHER = tone(1, RATE), tone(1, RATE, 700)


def read(data, channel=None):
    with open_mono(io.BytesIO(data), channel=channel) as stream:
        return np.concatenate(list(stream.blocks)), [repair.fault for repair in stream.repairs]


def mixed(*channels):
    return read(written(channels, RATE, "FLOAT"))


@pytest.mark.parametrize(
    "gains", [(1, -1), (1, -0.7), (0, 1, -1), (1, -1, 0, 0, 0, 0), (1, 1, -1, -1), (1, -0.5, -0.5)], ids=str
)
def test_channels_that_cancel_give_way_to_one_that_holds_the_sound(gains):
    samples, faults = mixed(*(gain * VOICE for gain in gains))
    np.testing.assert_array_equal(samples, VOICE)
    assert faults == [Fault.CANCELLING]


def test_an_offset_does_not_hide_that_channels_cancel():
    assert mixed(0.01 * VOICE + 0.1, -0.01 * VOICE + 0.1)[1] == [Fault.CANCELLING]


@pytest.mark.parametrize(
    ("left", "right"), [(VOICE, VOICE), (VOICE, OTHER), (0 * VOICE, VOICE), (0 * VOICE, 0 * VOICE)]
)
def test_other_channels_are_averaged(left, right):
    samples, faults = mixed(left, right)
    np.testing.assert_array_equal(samples, (left + right) / 2)
    assert faults == []


def test_hum_that_cancels_in_a_pause_changes_nothing():
    hum = tone(3 * BLOCK, RATE, 50, level=0.001)
    left, right = np.concatenate([VOICE, hum, VOICE]), np.concatenate([OTHER, -hum, OTHER])
    np.testing.assert_array_equal(mixed(left, right)[0], (left + right) / 2)


def test_an_inverted_voice_between_jingles_is_heard_from_its_first_word_and_without_a_click():
    left = tone(6 * BLOCK, RATE, 100)
    right = 0.2 * left
    voice = slice(round(2.8 * BLOCK_FRAMES), round(4.2 * BLOCK_FRAMES))
    right[voice] = -left[voice]
    samples, _ = mixed(left, right)
    np.testing.assert_array_equal(samples[voice.start :], left[voice.start :])
    np.testing.assert_array_equal(samples[:BLOCK_FRAMES], (left + right)[:BLOCK_FRAMES] / 2)
    assert np.abs(np.diff(samples)).max() < 1.1 * np.abs(np.diff(left)).max()


def test_the_mean_returns_when_only_the_other_channel_sounds():
    first, second = tone(BLOCK, RATE), tone(BLOCK, RATE, 700)
    samples, _ = mixed(np.concatenate([first, 0 * second]), np.concatenate([-first, second]))
    np.testing.assert_array_equal(samples[:BLOCK_FRAMES], first)
    np.testing.assert_array_equal(samples[-RATE:], second[-RATE:] / 2)


def test_a_channel_that_is_asked_for_is_given_as_it_is():
    samples, faults = read(written([VOICE, -VOICE], RATE, "FLOAT"), channel=1)
    assert (samples.tolist(), faults) == ((-VOICE).tolist(), [])


@pytest.mark.parametrize("scale", [2**15, 2**23, 2**31])
@pytest.mark.parametrize("subtype", ["FLOAT", "DOUBLE"])
def test_floats_that_hold_integers_are_divided_by_their_range(scale, subtype):
    sound = np.concatenate([tone(BLOCK, RATE, level=1e-5), VOICE])
    samples, faults = read(written(sound * scale, RATE, subtype))
    np.testing.assert_array_equal(samples, sound)
    assert faults == [Fault.SCALE]


def test_floats_in_a_video_are_scaled_too():
    np.testing.assert_array_equal(read(encoded(VOICE * 2**15, RATE, "matroska", "pcm_f32le", video=True))[0], VOICE)


@pytest.mark.parametrize("peak", [1.02, 3, 40])
def test_a_hot_recording_is_turned_down_as_a_whole(peak):
    sound = np.concatenate([tone(BLOCK, RATE, level=0.1), 2 * VOICE])
    np.testing.assert_allclose(read(written(sound * peak, RATE, "FLOAT"))[0], sound, atol=1e-6)


def test_a_spike_does_not_silence_the_rest():
    samples, faults = read(written(np.append(VOICE, 20_000), RATE, "FLOAT"))
    assert (samples.tolist(), faults) == ([*VOICE, 1], [Fault.SPIKES])


def test_samples_too_large_to_add_up_are_refused():
    with pytest.raises(BadAudio, match="not finite"):
        mixed(np.full(100, 3e38), np.full(100, 3e38))
