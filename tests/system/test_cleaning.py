"""Cleaning, transcribing and editing through the real services and the command line."""

import os
import re
import signal

import pytest
import soundfile

from harness.mixtures import conversation, counting, lj, noisy, written
from tests.real_stack import wait_until
from voxtune import Client
from voxtune.errors import InvalidInput, NotFound, WrongState
from voxtune.v1.cleaning_pb2 import KEPT_SPEAKERS_ALL, CleaningOptions, ClipEdit


def test_edits_share_audio_that_stays_until_the_last_dataset_goes(stack, babble_folder, tmp_path):
    client = stack.client
    first = client.add_dataset(babble_folder, name="babble")
    one, two, three = (clip.id[:8] for clip in list(client.list_clips(first.id))[:3])
    assert f"datasets clean {first.id}" in stack.run("datasets", "show", first.id).stdout
    edits = ["--text", f"{one}=a = b", "--drop", two, "--split", f"{three}=0,5|first|second"]
    second = stack.json("datasets", "edit", first.id, *edits)
    assert (second["name"], second["parent_id"], second["clip_count"]) == ("babble", first.id, 24)
    assert "Dropped: 1 clip" in stack.run("datasets", "show", second["id"]).stdout
    third = client.edit_dataset(second["id"], [ClipEdit(clip_id=two, dropped=False)])
    with Client(stack.record.address, "other-key") as other, pytest.raises(NotFound):
        other.clip_audio(third.id, one)
    with pytest.raises(NotFound, match="Edit 1: The dataset has no clip"):
        client.edit_dataset(third.id, [ClipEdit(clip_id="nowhere", text="x")])

    folders = [stack.home / "store/projects/default/datasets" / each for each in (first.id, second["id"], third.id)]
    for deleted in (first.id, second["id"]):
        client.delete_dataset(deleted)
    wait_until(lambda: not any((folder / "manifests").exists() for folder in folders[:2]))
    assert not client.check_storage(third.id).damage
    stack.run("datasets", "audio", third.id, two, "--out", tmp_path / "two.flac")
    assert soundfile.info(tmp_path / "two.flac").duration == 1.5
    client.delete_dataset(third.id)
    wait_until(lambda: not any(folder.exists() for folder in folders))


def test_options_that_contradict_are_refused_at_once(stack, babble_folder):
    with pytest.raises(InvalidInput, match="A voice picks one speaker"):
        options = CleaningOptions(keep=KEPT_SPEAKERS_ALL)
        stack.client.clean_dataset(babble_folder, options=options, voice=babble_folder / "0.wav")
    with pytest.raises(InvalidInput, match="no base named"):
        stack.client.clean_dataset(babble_folder, options=CleaningOptions(transcriber="whisper-huge"))
    assert "need --clean" in stack.error("train", "rvc", babble_folder, "--set", "clean.denoise=true")


@pytest.mark.slow
def test_a_killed_cleaning_resumes_and_a_job_trains_on_it(stack, speech, tmp_path):
    turns = [
        each
        for n in range(5, 9)
        for each in (("host", lj(speech, n + 4, 16_000)), ("guest", counting(speech, "george", n, 16_000)))
    ]
    talk, client = conversation(turns, 16_000), stack.client
    path = written(tmp_path / "talk.wav", noisy(talk.samples, 16_000, "white", 10), 16_000)
    dataset_id = stack.json("datasets", "clean", path, "--set", "transcriber=whisper-tiny", "--detach")["id"]
    with pytest.raises(WrongState, match="is using"):
        client.delete_dataset(client.get_dataset(dataset_id).parent_id)
    wait_until(lambda: client.get_dataset(dataset_id).progress.done)
    os.kill(
        [each["pid"] for each in stack.logged("attempt started") if each["service"] == "cleaner"][-1], signal.SIGKILL
    )

    shown = stack.run("datasets", "clean", path, "--set", "transcriber=whisper-tiny").stdout
    assert re.search(rf"(?s){dataset_id}.*Denoise: done.*Found 2 speakers.*Transcribe: done.*other_speaker", shown)
    clips = list(client.list_clips(dataset_id))
    assert talk.shares([(clip.start_seconds, clip.seconds) for clip in clips])["guest"] < 0.02
    assert all(clip.machine_transcribed and clip.quality for clip in clips)
    assert client.clip_audio(dataset_id, clips[0].id) != client.clip_audio(
        dataset_id, clips[0].id, before_cleaning=True
    )
    wait_until(lambda: not (stack.home / "store/projects/default/datasets" / dataset_id / "work").exists())

    job = stack.json(
        "train", "toy", path, "--clean", "--set", "clean.score_quality=false", "--base", "smoke", "--steps", 1
    )
    trained = client.get_dataset(job["spec"]["training_sets"][0]["dataset_id"])
    assert (trained.summary.speaker_count, trained.summary.dropped_count > 0) == (1, True)


@pytest.mark.slow
def test_a_dataset_is_transcribed_without_a_job(stack, speech):
    made = stack.json("datasets", "transcribe", speech / "ljspeech/wavs/LJ001-0008.wav", "--model", "whisper-tiny")
    assert [clip.text for clip in stack.client.list_clips(made["id"])] == ["has never been surpassed."]
