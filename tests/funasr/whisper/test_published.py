"""whisper-tiny's published weights, through the real services, with no settings given."""

import numpy as np
import pytest
import webvtt

from harness import recordings
from tests.common.audio.media import written
from voxtune_common.audio import decode

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2400)]


def test_tuning_on_digits_keeps_whole_recordings_and_ordinary_speech(stack, speech, tmp_path):
    """The bounds leave room for another processor's rounding. `benchmarks.recognition` has the figures."""
    from faster_whisper import WhisperModel
    from transformers import pipeline

    digits, out = speech / "digits", tmp_path / "model"
    # Each scored clip costs a 30 s window, so a tenth of them will do.
    (scored := tmp_path / "scored").mkdir()
    rows = (digits / "test/metadata.csv").read_text().splitlines()[::11]
    (scored / "metadata.csv").write_text("\n".join(rows))
    for name in (row.partition("|")[0] for row in rows):
        (scored / name).symlink_to(digits / "test" / name)
    options = ["--eval", scored, "--base", "whisper-tiny", "--format", "ctranslate2", "--out", out]
    job = stack.json("train", "funasr", digits / "train", *options)
    assert job["reports"][0]["deciding_score"] == "mean_wer"
    assert job["best"]["wer"] <= job["baseline"]["wer"] / 2

    stock = pipeline("automatic-speech-recognition", model=str(out), device="cpu")
    faster = WhisperModel(str(out / "ctranslate2"), compute_type="int8")
    for whole, most in ((recordings.digits(speech, seed=1), 0.15), (recordings.reading(speech, 13, 18), 0.1)):
        texts = [
            stack.run("transcribe", job["model_id"], whole.written(tmp_path / "whole.wav")).stdout,
            stock(whole.samples, return_timestamps=True, generate_kwargs={"num_beams": 1})["text"],
            "".join(segment.text for segment in faster.transcribe(whole.samples, language="en")[0]),
        ]
        assert max(map(whole.wer, texts)) <= most, texts
    assert stack.run("transcribe", job["model_id"], digits / "test/7_george_0.flac").stdout.strip() == "seven"


def test_subtitles_begin_with_the_speech_and_music_gets_none(stack, speech, tmp_path):
    read, music = recordings.reading(speech, 5, 8, pause=1.5), recordings.without_speech(5)["music"]
    path = recordings.Recording(np.concatenate([music, read.samples]), "").written(tmp_path / "talk.wav")
    stack.run("transcribe", "whisper-tiny", path, "--format", "vtt", "--hot-words", "Gutenberg", "--out", tmp_path)
    cues = webvtt.read(tmp_path / "talk.vtt")
    starts = [cue.start_time.in_seconds() + cue.start_time.milliseconds / 1000 - 5 for cue in cues]
    assert min(starts) > -0.5
    assert all(min(abs(start - onset) for start in starts) < 0.5 for onset in read.starts)
    assert read.wer(text := " ".join(cue.text for cue in cues)) < 0.1
    assert "Gutenberg" in text


def test_speech_whose_channels_cancel_is_understood(stack, speech, tmp_path):
    audio = decode(speech / "ljspeech" / "wavs" / "LJ001-0008.wav")
    (tmp_path / "inverted.wav").write_bytes(written([audio.samples, -audio.samples], audio.rate))
    assert (
        stack.run("transcribe", "whisper-tiny", tmp_path / "inverted.wav").stdout.strip() == "has never been surpassed."
    )
