"""The command line, as people and scripts use it."""

import json
import socket
import subprocess
import sys

import pytest

from harness.programs import environment_for
from tests.datasets.rig import wav
from tests.real_stack import run_voxtune, wait_until
from voxtune.local.record import RunFolder


@pytest.fixture
def closed_port():
    """Ours, and not listening."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture(scope="module")
def untranscribed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("untranscribed")
    for name in ("a.wav", "b.wav", "c.wav"):
        (folder / name).write_bytes(wav(name, 2))
    return folder


def test_recordings_go_in_and_a_model_comes_out(stack, babble_folder, tmp_path):
    arguments = ("--base", "smoke", "--steps", 3, "--set", "checkpoint_every_steps=2", "--out", tmp_path, "--json")
    done = stack.run("train", "funasr", babble_folder, *arguments)

    job = json.loads(done.stdout)
    assert (job["state"], job["step"], job["attempt"]) == ("JOB_STATE_SUCCEEDED", 3, 1)
    assert job["best"]["loss"] < job["baseline"]["loss"]
    assert job["plan"].keys() >= {"precision", "optimizer", "loader_workers", "estimated_peak_bytes", "notes"}
    assert all(note in done.stderr for note in job["plan"]["notes"] if note.startswith("precision"))
    assert f"its files are in {tmp_path}" in done.stderr
    assert (tmp_path / "model.safetensors").exists()
    assert stack.json("models", "show", job["model_id"])["sample_rate"] == 16000
    assert job["id"] in stack.run("jobs", "list").stdout

    (tmp_path / "0.txt").write_text("typed by hand")
    files = (babble_folder / "0.txt", babble_folder / "1.wav")
    assert (
        "kept as 0.txt.bak"
        in stack.run("transcribe", job["model_id"], babble_folder / "0.wav", "--out", tmp_path).stderr
    )
    assert (tmp_path / "0.txt.bak").read_text() == "typed by hand"

    both = stack.run("transcribe", job["model_id"], *files, "--json", check=False)
    assert (both.returncode, "0.txt: The file is not audio" in both.stderr) == (1, True)
    assert [each["file"] for each in json.loads(both.stdout)["transcripts"]] == [str(files[1])]


def test_a_dataset_can_be_added_listed_and_exported(stack, babble_folder, tmp_path):
    dataset = stack.json("datasets", "add", babble_folder, "--name", "[bold]mine\x1b[2J", "--language", "en-US")
    assert (dataset["clip_count"], dataset["seconds"]) == (24, pytest.approx(54))

    clips = stack.json("datasets", "clips", dataset["id"])["clips"]
    assert {(clip["text"], clip["language"]) for clip in clips} == {
        (f"this is clip number {n}", "en") for n in range(24)
    }
    assert "[bold]mine\ufffd[2J" in stack.run("datasets", "list").stdout
    stack.run("datasets", "export", dataset["id"], tmp_path)
    assert "is not empty" in stack.error("datasets", "export", dataset["id"], tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train funasr {empty}/missing", "missing does not exist. Check the path"),
        ("train funasr {empty}", "is empty. Put the recordings in it"),
        ("train funasr {audio}", "needs transcripts, and the recordings have none. Add a metadata.csv"),
        ("train funasr {audio} --base whisper-tinny", "'whisper-tinny' is not a base of funasr"),
        ("train whisper {audio}", "no trainer named 'whisper'. Use one of: f5, funasr, rvc, sovits"),
        ("train funasr {audio} --set stepz=3", "no setting named 'stepz'. Did you mean steps?"),
        ("train funasr {audio} --set batch_size=0", "batch_size must be at least 1"),
        ("train funasr {audio} --out {audio}/a.wav/model", "a.wav is not a folder"),
        ("jobs show job-123", "There is no job 'job-123'. See `voxtune jobs list`"),
        ("evaluate smoke {audio}", "Several trainers have a base named 'smoke'"),
    ],
)
def test_an_expected_error_is_one_line_with_the_way_out(stack, untranscribed, tmp_path, arguments, message):
    said = stack.error(*arguments.format(empty=tmp_path, audio=untranscribed).split()).splitlines()[-1]
    assert said.startswith("Error: ")
    assert message in said


def test_an_unreachable_server_is_named(tmp_path, closed_port):
    environment = environment_for(tmp_path, VOXTUNE_ADDRESS=f"127.0.0.1:{closed_port}")
    done = run_voxtune(["jobs", "list"], environment, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: No Voxtune server answers at 127.0.0.1:{closed_port}. Check")


@pytest.mark.slow
def test_clips_without_text_are_transcribed_as_part_of_the_job(stack, untranscribed):
    job = stack.json("train", "f5", untranscribed, "--base", "smoke", "--set", "transcriber=smoke", "--detach")
    next(event for event in stack.client.watch_job(job["id"]) if event.stage != "transcribe")
    stack.client.cancel_job(job["id"])

    original = job["spec"]["training_sets"][0]["dataset_id"]
    (made,) = [dataset for dataset in stack.client.list_datasets() if dataset.transcribed_from == original]
    assert [(bool(clip.text), clip.machine_transcribed) for clip in stack.client.list_clips(made.id)] == [
        (True, True)
    ] * 3
    assert not any(clip.text for clip in stack.client.list_clips(original))


@pytest.mark.slow
def test_a_command_starts_a_stack_that_follows_the_settings_and_stops_by_itself(tmp_path):
    folder, environment = RunFolder(tmp_path), environment_for(tmp_path, VOXTUNE_EXIT_WHEN_IDLE_SECONDS="8")
    run_voxtune(["devices"], environment)
    first = folder.read()
    run_voxtune(["devices"], environment)
    assert folder.read() == first

    run_voxtune(["devices"], environment | {"VOXTUNE_MODELS_DIR": str(tmp_path)})
    assert folder.read().pid != first.pid
    wait_until(lambda: not folder.is_running())
    assert folder.read() is None


def test_help_loads_none_of_the_slow_libraries():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "voxtune", "--help"], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"grpc", "google", "torch", "numpy", "pydantic", "structlog"}


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"VOXTUNE_LEASE_SECONDS": "soon"}, "VOXTUNE_LEASE_SECONDS is not valid"),
        ({"VOXTUNE_LISTEN": "0.0.0.0:0"}, "without a key would let anyone in"),
        ({"VOXTUNE_DATABASE_URL": "mysql://me:hunter2@localhost/db"}, "must look like postgresql://"),
    ],
)
def test_a_server_that_is_set_up_wrongly_says_so_and_stops(tmp_path, variables, message):
    done = run_voxtune(["serve", "orchestrator"], environment_for(tmp_path, **variables), check=False)
    assert (done.returncode, message in done.stderr, "hunter2" in done.stderr) == (1, True, False)
