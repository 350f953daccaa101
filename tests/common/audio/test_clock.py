import io
import random

import av
import numpy as np
import pytest

from tests.common.audio.media import encoded, filmed, tone
from voxtune_common.audio import Fault, TooLong, decode, decode_voice, open_mono
from voxtune_common.audio.clock import Clock, Piece, Timeline
from voxtune_common.audio.repairs import Repairs

RATE = 48000
VIDEOS = [
    ("matroska", "pcm_s16le"),
    ("matroska", "aac"),
    ("matroska", "libopus"),
    ("matroska", "mp3"),
    ("mp4", "aac"),
    ("mpegts", "mp2"),
    ("asf", "wmav2"),
]


def read(data):
    with open_mono(io.BytesIO(data)) as stream:
        return np.concatenate(list(stream.blocks)), [repair.fault for repair in stream.repairs]


def sounding(samples):
    """The times at which sound starts and stops."""
    loud = np.abs(samples[: len(samples) // 480 * 480]).reshape(-1, 480).max(axis=1) > 0.1
    return np.flatnonzero(np.diff(loud, prepend=False, append=False)) / 100


def end_to_end(data):
    """The decoded frames, whatever their times."""
    parts, resampler = [], av.AudioResampler("flt")
    with av.open(io.BytesIO(data)) as container:
        for packet in container.demux(audio=0):
            try:
                parts += [each.to_ndarray()[0] for frame in packet.decode() for each in resampler.resample(frame)]
            except av.InvalidDataError:
                continue
    return np.concatenate(parts)


@pytest.mark.parametrize(("container", "codec"), VIDEOS)
def test_a_late_start_and_a_gap_become_silence(container, codec):
    samples, faults = read(filmed([(2, tone(1, RATE)), (4.5, tone(1, RATE))], RATE, container, codec))
    assert sounding(samples) == pytest.approx([2, 3, 4.5, 5.5], abs=0.06)
    assert faults == [Fault.LATE_START, Fault.GAPS]


@pytest.mark.parametrize(("container", "codec"), VIDEOS)
def test_a_start_later_than_ffmpeg_looks_ahead_is_found_too(container, codec):
    samples, _ = read(filmed([(40, tone(1, RATE))], RATE, container, codec))
    assert sounding(samples) == pytest.approx([40, 41], abs=0.06)


@pytest.mark.parametrize(
    "make",
    [
        *(lambda sound, kind=kind: filmed([(0, sound)], RATE, *kind) for kind in [*VIDEOS, ("avi", "mp3")]),
        lambda sound: filmed([(0, sound)], RATE, "mp4", "aac", movflags="frag_keyframe+empty_moov"),
        lambda sound: filmed([(0, sound)], RATE, "mpegts", "mp2", output_ts_offset="600"),
        # The 33 bits of MPEG's clock run out at 95,443.7 s.
        lambda sound: filmed([(0, sound)], RATE, "mpegts", "mp2", output_ts_offset="95443"),
        lambda sound: filmed([(0, sound)], RATE, "mpegts", "mp2") * 2,
        lambda sound: encoded(sound, RATE, "ogg", "libopus") * 3,
        lambda sound: encoded(sound[:8000], 8000, "mp3", "mp3") * 8,
        lambda sound: encoded(sound[:8000], 8000, "ipod", "aac"),
    ],
)
def test_ordinary_files_are_neither_shifted_nor_chopped(make):
    data = make(tone(2, RATE))
    samples, faults = read(data)
    np.testing.assert_array_equal(samples, end_to_end(data))
    assert faults == []


@pytest.mark.parametrize(("container", "codec", "time"), [("matroska", "flac", 36_000), ("mpegts", "mp2", 60)])
def test_a_wild_time_makes_no_silence_and_is_reported(container, codec, time):
    samples, faults = read(filmed([(0, tone(1, RATE)), (time, tone(1, RATE))], RATE, container, codec, seconds=1))
    assert (len(samples) / RATE, faults) == (pytest.approx(2, abs=0.05), [Fault.JUMPS])


def test_silence_counts_towards_the_limit():
    with pytest.raises(TooLong):
        decode(io.BytesIO(filmed([(0, tone(1, RATE)), (30, tone(1, RATE))], RATE, seconds=1, live="1")), 10)


def test_a_voice_is_read_from_its_first_sound():
    audio, notices = decode_voice(io.BytesIO(filmed([(7, tone(1, RATE))], RATE)))
    np.testing.assert_allclose(audio.samples, tone(1, RATE), atol=1e-4)
    assert notices == []


def followed(times, timeline=None, level=None):
    """Pieces of 20 ms at 1 kHz, each filled with its own number from 1 unless `level` says otherwise."""
    values = [level(index) if level else index + 1 for index in range(len(times))]
    pieces = [Piece(time, np.full((20, 1), value, np.float32)) for time, value in zip(times, values, strict=True)]
    repairs = Repairs()
    return np.concatenate(list(Clock(timeline or Timeline(0), 1000, repairs).follow(pieces)))[:, 0], repairs


@pytest.mark.parametrize("seed", range(50))
def test_every_piece_lands_at_its_time_whatever_the_gaps_overlaps_jitter_and_strays(seed):
    draw = random.Random(seed)
    start, position = draw.uniform(-5, 90_000), draw.choice([0, draw.randint(200, 5000)])
    times, expected = [], np.zeros(60_000, np.float32)
    for _ in range(draw.randint(1, 6)):
        count = draw.randint(80, 150)
        stray = draw.randrange(60, count - 1)
        for index in range(count):
            told = start + position / 1000 + draw.uniform(-0.0002, 0.0002)
            times.append(draw.choice([None, told + 1e6, told - 3, told + 0.5]) if index == stray else told)
            place = expected[position : position + 20]
            place[place == 0] = len(times)
            position += 20
        position += draw.choice([draw.randint(110, 4000), -draw.randint(110, 600)])
    samples, _ = followed(times, Timeline(start))
    np.testing.assert_array_equal(samples, np.trim_zeros(expected, "b"))


def test_a_live_recorders_jitter_changes_nothing():
    draw = random.Random(0)
    samples, repairs = followed([0] + [index / 50 + draw.uniform(-0.08, 0.15) for index in range(1, 2000)])
    assert (len(samples), list(repairs)) == (40_000, [])


def test_a_clock_that_runs_fast_is_caught_up_with_in_pauses():
    samples, _ = followed([index / 50 * 1.005 for index in range(5000)], level=lambda index: index % 100 < 90)
    edges = np.flatnonzero(np.diff(samples, prepend=0)).reshape(-1, 2)
    assert set(edges[:, 1] - edges[:, 0]) == {1800}
    assert len(samples) == pytest.approx(100_500, abs=120)


def test_a_clock_that_starts_again_loses_no_sound():
    samples, repairs = followed([index % 100 / 50 for index in range(300)])
    assert (len(samples), [repair.fault for repair in repairs]) == (6000, [Fault.JUMPS])


def test_many_gaps_make_at_most_an_hour_of_silence():
    samples, repairs = followed([index / 50 + index // 50 * 800 for index in range(5000)])
    assert (len(samples) / 1000, repairs.gaps.count, repairs.jumps.count) == (100 + 4 * 800, 4, 95)


def test_times_past_the_stated_end_are_not_believed():
    samples, _ = followed([index / 50 + index // 50 * 60 for index in range(100)], Timeline(0, end=2))
    assert len(samples) == 2000
