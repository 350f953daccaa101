import json

import numpy as np
import pytest

from tests.common.audio.media import filmed, written
from tests.datasets.rig import babble, prepared
from voxtune.v1.clips_pb2 import PROBLEM_SEVERITY_NOTE, PROBLEM_SEVERITY_WARNING

RATE = 8000
FIRST, SECOND = (np.rint(babble(2, seed=seed) * 32768) / 32768 for seed in (1, 2))


def cues(first, second):
    return (
        f"1\n00:00:0{first},000 --> 00:00:0{first + 2},000\nhas never been surpassed.\n\n"
        f"2\n00:00:0{second},000 --> 00:00:0{second + 2},000\nin being comparatively modern.\n"
    )


@pytest.mark.parametrize(
    ("first", "second", "severity"), [(2, 4, PROBLEM_SEVERITY_NOTE), (0, 5, PROBLEM_SEVERITY_WARNING)]
)
def test_each_cue_gets_its_own_sound_after_a_late_start_or_a_gap(tmp_path, first, second, severity):
    video = filmed([(first, FIRST), (second, SECOND)], RATE)
    result = prepared(tmp_path, {"talk.mkv": video, "talk.srt": cues(first, second)})
    assert [(clip.text, clip.start_seconds) for clip in result.clips] == [
        ("has never been surpassed.", first),
        ("in being comparatively modern.", second),
    ]
    np.testing.assert_array_equal(result.samples(), [FIRST, SECOND])
    assert result.brief == [("REPAIRED", "talk.mkv", 0)]
    assert [problem.severity for problem in result.problems if problem.file] == [severity]


@pytest.mark.parametrize("transcript", [{"talk.txt": "has never been surpassed."}, {}])
def test_a_recording_that_stays_whole_gets_none_of_the_silence_before_it(tmp_path, transcript):
    result = prepared(tmp_path, {"talk.mkv": filmed([(400, FIRST)], RATE, seconds=1)} | transcript)
    assert [(clip.start_seconds, clip.seconds) for clip in result.clips] == [(400, 2)]
    np.testing.assert_array_equal(result.samples(), [FIRST])
    assert result.summary.discarded_seconds == 0


def test_clips_that_are_cut_at_pauses_are_on_the_videos_clock(tmp_path):
    sound = np.concatenate([babble(9), np.zeros(3 * RATE, np.float32), babble(8, seed=1)])
    result = prepared(tmp_path, {"talk.mkv": filmed([(100, sound)], RATE, seconds=1)})
    spans = [(clip.start_seconds, clip.seconds) for clip in result.clips]
    np.testing.assert_allclose(spans, [(99.8, 9.4), (111.8, 8.2)], atol=0.03)


def test_floats_that_hold_16_bit_values_give_the_clip_of_the_16_bit_file(tmp_path):
    plain = prepared(tmp_path, {"a.wav": written(FIRST, RATE)})
    odd = prepared(tmp_path, {"a.wav": written(FIRST * 32768, RATE, "FLOAT")})
    assert [clip.id for clip in odd.clips] == [clip.id for clip in plain.clips]
    assert [problem.message for problem in odd.problems if problem.file] == [
        "The samples go past full scale, so they were divided by 32,768."
    ]


def test_a_repair_is_reported_once_however_many_channels_are_read(tmp_path):
    rows = [json.dumps({"audio_filepath": "call.wav", "channel": side, "text": "Some words"}) for side in (0, 1)]
    call = written([FIRST * 32768, SECOND * 32768], RATE, "FLOAT")
    result = prepared(tmp_path, {"call.wav": call, "m.jsonl": "\n".join(rows)})
    np.testing.assert_array_equal(result.samples(), [FIRST, SECOND])
    assert result.brief == [("REPAIRED", "call.wav", 0)]
