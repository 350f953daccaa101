import io
import json

import numpy as np
import pytest
import soundfile

from tests.common.audio.media import encoded
from tests.datasets.rig import Prepared, attempt_at, babble, prepared, upload, wav, wavs
from voxtune.errors import InvalidInput
from voxtune.internal.v1.work_pb2 import PrepareWork
from voxtune.v1.clips_pb2 import PROBLEM_KIND_TOO_LITTLE_DATA
from voxtune_common.audio import decode, encode_wav, resample
from voxtune_common.storage.store import Store
from voxtune_common.worker.attempt import Stopped
from voxtune_datasets.limits import Limits
from voxtune_datasets.prepare import prepare


def written(samples, subtype, rate=8000):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format="WAV")
    return file.getvalue()


def test_ljspeech_comes_through_sample_for_sample_with_no_problems(tmp_path, speech):
    result = prepared(tmp_path, speech / "ljspeech")
    rows = [line.split("|") for line in (speech / "ljspeech" / "metadata.csv").read_text("utf-8").splitlines()]
    assert [(clip.source, clip.text) for clip in result.clips] == [(f"wavs/{row[0]}.wav", row[2]) for row in rows]
    for clip, samples in zip(result.clips, result.samples(), strict=True):
        np.testing.assert_array_equal(samples, soundfile.read(speech / "ljspeech" / clip.source, dtype="float32")[0])
    assert result.problems == []
    assert dict(result.summary.seconds_by_rate) == {22050: pytest.approx(164, abs=0.1)}


def test_short_quiet_words_raise_no_false_alarms(tmp_path, speech):
    result = prepared(tmp_path, speech / "digits" / "train")
    assert (result.summary.transcribed_count, result.problems) == (300, [])


def test_bandwidth_is_the_sounds_and_not_the_files(tmp_path, speech):
    source = decode(speech / "other" / "librispeech-1995-1837-0001.flac")
    upsampled = encode_wav(resample(source.samples, 16000, 48000), 48000)
    assert prepared(tmp_path, {"a.wav": upsampled}).summary.bandwidth_hz == pytest.approx(8000, abs=500)
    assert prepared(tmp_path, {"a.wav": wav("a", rate=48000)}).summary.bandwidth_hz == 24000


def test_each_faulty_file_is_named_and_costs_only_itself(tmp_path):
    files = wavs("good.wav", "wordy.wav", "unlisted.wav") | {
        "broken.wav": b"RIFF and nothing more",
        "silent.wav": encode_wav(np.full(8000, 0.1), 8000),
        "loud.wav": encode_wav(babble(1) * 12, 8000),
        "twin.wav": written(decode(io.BytesIO(wav("good.wav"))).samples, "FLOAT"),
        "terse.wav": wav("terse", 12),
        "long.wav": wav("long", 31),
        "blip.wav": wav("blip", 0.05),
        "cut.wav": wav("cut", 2)[:16044],
    }
    texts = dict.fromkeys(["good", "broken", "silent", "loud", "twin", "terse", "blip", "cut", "gone"], "Some words")
    texts |= {"wordy": "word " * 30, "long": "word " * 80}
    result = prepared(tmp_path, files | {"m.csv": "".join(f"{name}|{text}\n" for name, text in texts.items())})
    assert [clip.source[:-4] for clip in result.clips] == ["cut", "good", "long", "loud", "terse", "wordy"]
    assert result.brief == [
        ("UNREADABLE", "broken.wav", 0),
        ("MISSING", "m.csv", 9),
        ("SILENT", "m.csv", 3),
        ("DUPLICATE", "twin.wav", 0),
        ("CLIP_LENGTH", "m.csv", 7),
        ("UNLISTED", "unlisted.wav", 0),
        ("UNREADABLE", "cut.wav", 0),
        ("TEXT_LENGTH", "m.csv", 6),
        ("TEXT_LENGTH", "m.csv", 10),
        ("CLIP_LENGTH", "m.csv", 11),
        ("CLIPPED", "m.csv", 4),
    ]
    assert PROBLEM_KIND_TOO_LITTLE_DATA in [problem.kind for problem in result.problems]
    assert all(problem.message and problem.remedy for problem in result.problems)
    assert (result.summary.longest_seconds, result.summary.discarded_seconds) == pytest.approx((31, 2.05))


def test_spans_and_channels_give_exactly_their_samples(tmp_path):
    stereo = np.rint(np.stack([babble(70, seed=1), babble(70, seed=2)], axis=1) * 32768).astype(np.int16)
    spans = [(60, 5, 0), (30, 6, 0), (32, 2, 0), (1, 2, 1), (68, 2.3, 1), (69, 5, 1), (80, 1, 0), (1, 1, 2)]
    lines = [
        json.dumps(
            {"audio_filepath": "call.wav", "offset": start, "duration": length, "channel": side, "text": "a b c d e"}
        )
        for start, length, side in spans
    ]
    result = prepared(tmp_path, {"call.wav": written(stereo, "PCM_16"), "m.jsonl": "\n".join(lines)})
    expected = [(30, 36, 0), (32, 34, 0), (60, 65, 0), (1, 3, 1), (68, 70, 1)]
    for clip, samples, (start, end, side) in zip(result.clips, result.samples(), expected, strict=True):
        assert (clip.start_seconds, clip.channel) == (start, side)
        np.testing.assert_array_equal(samples * 32768, stereo[start * 8000 : end * 8000, side])
    assert result.brief == [("OUTSIDE_AUDIO", "m.jsonl", line) for line in (6, 7, 8)]
    assert result.summary.discarded_seconds == pytest.approx(140 - 15)


def test_the_first_of_several_segments_may_not_take_a_recording_that_is_too_short_for_it(tmp_path):
    rows = "file,start,end,text\ntalk.wav,0,9,A long first sentence\ntalk.wav,9,12,And a second\n"
    result = prepared(
        tmp_path,
        {
            "talk.wav": written(babble(2), "PCM_16"),
            "ok.wav": written(babble(2, seed=5), "PCM_16"),
            "m.csv": rows + "ok.wav,0,9,Fine\n",
        },
    )
    assert [clip.text for clip in result.clips] == ["Fine"]
    assert result.brief == [("OUTSIDE_AUDIO", "m.csv", 2), ("OUTSIDE_AUDIO", "m.csv", 3)]


def test_stated_lengths_give_way_to_measured_ones(tmp_path):
    table = "file,start,end,text\na,0,9,Claims too much\nb,0.5,1.5,Was cut from elsewhere\n"
    assert [clip.seconds for clip in prepared(tmp_path, wavs("a.wav", "b.wav") | {"m.csv": table}).clips] == [1, 1]


def test_a_video_is_cut_by_its_subtitles(tmp_path):
    video = encoded(babble(5, 16000), 16000, "mp4", "aac", video=True)
    result = prepared(tmp_path, {"讲座.mp4": video, "讲座.srt": "1\n00:00:01,000 --> 00:00:03,500\n大家好\n"})
    assert [(clip.text, clip.start_seconds, clip.seconds) for clip in result.clips] == [("大家好", 1, 2.5)]


def test_deep_audio_keeps_24_bits_and_hot_audio_is_turned_down_not_clipped(tmp_path):
    deep, hot = babble(1, seed=1), babble(1, seed=2, level=3)
    found = prepared(tmp_path, {"deep.wav": written(deep, "PCM_24"), "hot.wav": written(hot, "FLOAT")}).samples()
    np.testing.assert_allclose(found[0], deep, atol=2**-23)
    np.testing.assert_allclose(found[1], hot / np.abs(hot).max(), atol=2**-22)


def test_channels_that_cancel_are_not_mixed_into_silence(tmp_path):
    voice = babble(1)
    result = prepared(tmp_path, {"a.wav": written(np.stack([voice, -voice], axis=1), "PCM_16")})
    np.testing.assert_allclose(result.samples()[0], voice, atol=1e-4)
    assert result.brief == [("OUT_OF_PHASE", "a.wav", 0)]


@pytest.mark.parametrize(
    ("limits", "place"),
    [
        (Limits(file_bytes=20_000), "big.wav"),
        (Limits(recording_seconds=2), "big.wav"),
    ],
)
def test_a_file_past_a_limit_is_refused_alone(tmp_path, limits, place):
    result = prepared(tmp_path, {"a.wav": wav("a"), "big.wav": wav("big", 3), "big.txt": "Some words"}, limits)
    assert [clip.source for clip in result.clips] == ["a.wav"]
    assert result.brief[0] == ("OVER_LIMIT", place, 0)


def test_a_text_that_is_too_long_for_a_clip_is_kept_to_be_aligned(tmp_path):
    result = prepared(tmp_path, {"big.wav": wav("big", 3), "big.txt": "Some words"}, Limits(clip_seconds=2))
    assert ([script.text for script in result.corpus.scripts()], result.summary.transcribed_count) == (
        ["Some words"],
        0,
    )
    assert "UNALIGNED_TEXT" in str(result.brief)


def test_too_many_files_are_refused(tmp_path):
    with pytest.raises(InvalidInput, match="more than 2 files"):
        prepared(tmp_path, wavs("1.wav", "2.wav", "3.wav"), Limits(file_count=2))


def test_a_dataset_without_a_clip_fails_with_the_causes(tmp_path):
    with pytest.raises(InvalidInput, match=r"(?s)No usable audio.*a\.wav: The audio file is empty"):
        prepared(tmp_path, {"a.wav": b""})


def test_a_source_is_read_in_place_and_its_links_do_not_lead_out(tmp_path):
    folder = tmp_path / "granted"
    (folder / "é #1").mkdir(parents=True)
    (folder / "é #1" / "50% [中].wav").write_bytes(wav("a"))
    (folder / "m.csv").write_text("50% [中]|Some words", "utf-8")
    (tmp_path / "private.wav").write_bytes(wav("private"))
    (folder / "link.wav").symlink_to(tmp_path / "private.wav")
    store = Store((tmp_path / "store").as_uri())
    work = PrepareWork(source_url=folder.as_uri(), prefix="datasets/d")
    result = Prepared(store, prepare(attempt_at(tmp_path, store, work)).datasets[0])
    assert [(clip.source, clip.text) for clip in result.clips] == [("é #1/50% [中].wav", "Some words")]
    assert result.brief == [("REFUSED", "link.wav", 0)]


@pytest.fixture(scope="module")
def three_batches(tmp_path_factory):
    files = {f"{number:04}.wav": wav(str(number), 0.2) for number in range(1001)}
    return files, prepared(tmp_path_factory.mktemp("unbroken"), files).dataset


def test_an_interrupted_preparation_keeps_its_finished_shards(tmp_path, three_batches):
    files, unbroken = three_batches
    store = Store((tmp_path / "store").as_uri())
    work = PrepareWork(listing=upload(store, files), prefix="datasets/d")
    first = attempt_at(tmp_path, store, work, lambda update: update.progress.total and first.request_stop())
    with pytest.raises(Stopped):
        prepare(first, processes=1)
    assert len(list(store.entries("datasets/d/shards"))) == 1

    # Were the finished files read again, they would now be reported as gone.
    for line in store.read(work.listing).splitlines()[:500]:
        store.delete(json.loads(line)["key"])
    resumed = prepare(attempt_at(tmp_path, store, work), processes=1).datasets[0]
    assert (resumed.manifest.file.sha256, resumed.summary.clip_count) == (unbroken.manifest.file.sha256, 1001)


def test_several_processes_give_the_dataset_that_one_does(tmp_path, three_batches):
    files, unbroken = three_batches
    assert prepared(tmp_path, files, processes=2).dataset.manifest.file.sha256 == unbroken.manifest.file.sha256
