"""Many recordings at once, and songs. The toy's conversion gives back what it got."""

import json

import numpy as np
import pytest
import soundfile
import torch
from safetensors.torch import save_file

from harness.separator import small_separator
from tests.datasets.rig import wav
from tests.real_stack import TOY_TRAINER, RealStack, wait_until
from voxtune_common.audio import decode, resample


@pytest.fixture(scope="module")
def echo(stack, tmp_path_factory):
    save_file({"unused": torch.zeros(1)}, file := tmp_path_factory.mktemp("echo") / "echo.toy")
    return stack.client.import_model(file).id


def test_folders_are_converted_past_a_bad_file_and_their_layout_is_kept(stack, echo, tmp_path):
    (tmp_path / "in/day 2").mkdir(parents=True)
    lengths = {"a.wav": 1, "a.WAVE": 2, "a.wav.wav": 4, "day 2/声.wav": 3}
    for name, seconds in lengths.items():
        (tmp_path / "in" / name).write_bytes(wav(name, seconds=seconds))
    (tmp_path / "in/bad.mp3").write_bytes(b"not sound")
    (tmp_path / "in/notes.txt").write_text("Not a recording")
    for _ in range(2):
        done = stack.run(
            "convert", echo, "in", "--out", "in/out", "--format", "opus", "--json", check=False, folder=tmp_path
        )
        assert (done.returncode, len(json.loads(done.stdout)["failed"])) == (1, 1)
        assert "bad.mp3" in done.stderr
    written = {path.relative_to(tmp_path / "in/out").as_posix(): path for path in (tmp_path / "in/out").rglob("*.*")}
    expected = {"a.wav.opus": 1, "a.WAVE.opus": 2, "a.wav.wav.opus": 4, "day 2/声.opus": 3}
    assert {name: decode(path).seconds for name, path in written.items()} == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("a.wav", "b.wav", "--out", "c.wav"), "Name a folder"),
        (("a.wav", "--out", "."), "would overwrite"),
        (("a.wav", "--out", "c.m4a"), ".opus file"),
        (("a.wav", "--out", "c.wav", "--format", "mp3"), "Change one"),
        (("a.wav", "--out", "c.wav", "--pitch", "high"), "nor auto"),
    ],
)
def test_a_wrong_command_is_refused(stack, tmp_path, arguments, cause):
    (tmp_path / "a.wav").write_bytes(wav("a"))
    assert cause in stack.run("convert", "none", *arguments, check=False, folder=tmp_path).stderr


def test_music_in_stereo_gets_a_hint_and_a_voice_saved_in_stereo_none(stack, echo, tmp_path):
    noise = np.random.default_rng(0).normal(0, 0.1, (8000, 2))
    for name, samples in (("song", noise), ("voice", noise[:, [0, 0]])):
        soundfile.write(tmp_path / f"{name}.wav", samples, 8000)
        said = stack.run("convert", echo, tmp_path / f"{name}.wav", "--out", tmp_path / "out.flac").stderr
        assert ("--song" in said) == (name == "song")


@pytest.mark.slow
def test_a_song_comes_back_in_stereo_with_its_music_where_it_was(tmp_path):
    """With a voice that changes nothing, whatever the separator takes out must be put back."""
    small_separator(tmp_path / "published")
    save_file({"unused": torch.zeros(1)}, tmp_path / "echo.toy")
    moments = np.arange(10 * 48_000) / 48_000
    left, right = (0.3 * np.sin(2 * np.pi * pitch * moments) for pitch in (220, 330))
    soundfile.write(tmp_path / "song.flac", np.stack([left, right], axis=1), 48_000)
    variables = {"VOXTUNE_MODELS_DIR": str(tmp_path / "published"), "PYTHONPATH": str(TOY_TRAINER)}
    with RealStack(tmp_path / "home", only=["cleaner"], **variables) as stack:
        stack.run("convert", "echo.toy", "song.flac", "--song", "--out", "cover.wav", folder=tmp_path)
        wait_until(lambda: not list(stack.home.glob("store/projects/default/stems/*/*")))
    cover, rate = soundfile.read(tmp_path / "cover.wav")
    assert (rate, cover.shape) == (44_100, (441_000, 2))
    # The vocals come back in the centre, so the two channels' mean is the song's.
    middle = resample(((left + right) / 2).astype(np.float32), 48_000, rate)
    np.testing.assert_allclose(cover.mean(axis=1)[1000:-1000], middle[1000:-1000], atol=2e-3)
    assert np.std(cover[:, 0] - cover[:, 1]) > 0.1
