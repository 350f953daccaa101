"""whisper-tiny's published weights, through the real services, with no settings given."""

import pytest

from tests.common.audio.media import written
from voxtune_common.audio import decode, resample

pytestmark = [pytest.mark.slow, pytest.mark.timeout(2400)]


def test_tuning_on_digits_halves_the_error_rate_and_keeps_ordinary_speech(stack, speech, tmp_path):
    from transformers import pipeline

    digits, out = speech / "digits", tmp_path / "model"
    # Each scored clip costs a 30 s window, so a fifth of them will do.
    (scored := tmp_path / "scored").mkdir()
    rows = (digits / "test/metadata.csv").read_text().splitlines()[::5]
    (scored / "metadata.csv").write_text("\n".join(rows))
    for name in (row.partition("|")[0] for row in rows):
        (scored / name).symlink_to(digits / "test" / name)
    job = stack.json("train", "funasr", digits / "train", "--eval", scored, "--base", "whisper-tiny", "--out", out)
    assert job["baseline"]["wer"] > 0.2
    assert job["best"]["wer"] <= job["baseline"]["wer"] / 2

    # The base scores 5.3% on these.
    assert stack.json("evaluate", job["model_id"], speech / "ljspeech")["scores"]["wer"] <= 0.1

    seven = digits / "test" / "7_george_0.flac"
    assert stack.run("transcribe", job["model_id"], seven).stdout.strip() == "seven"
    audio = decode(seven)
    stock = pipeline("automatic-speech-recognition", model=str(out), device="cpu")
    assert stock(resample(audio.samples, audio.rate, 16000))["text"].strip() == "seven"


def test_speech_whose_channels_cancel_is_understood(stack, speech, tmp_path):
    audio = decode(speech / "ljspeech" / "wavs" / "LJ001-0008.wav")
    (tmp_path / "inverted.wav").write_bytes(written([audio.samples, -audio.samples], audio.rate))
    assert (
        stack.run("transcribe", "whisper-tiny", tmp_path / "inverted.wav").stdout.strip() == "has never been surpassed."
    )
