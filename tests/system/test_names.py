"""Names in place of ids, in the API and on the command line."""

import pytest

from tests.datasets.rig import wav
from tests.system.toy_jobs import toy_job
from tests.system.toy_voices import reader_folder
from voxtune import Client
from voxtune.errors import InvalidInput, NotFound
from voxtune.v1.jobs_pb2 import JobSpec


def test_a_name_stands_for_a_dataset_a_job_and_a_model(stack, babble_folder, tmp_path):
    client = stack.client
    dataset = client.add_dataset(babble_folder / "3.wav", name="Tuesday's calls")
    client.edit_dataset("tuesday's CALLS ", [{"of_speaker": "", "speaker": "Zoë"}], name="named 数据")
    assert next(client.list_clips("named 数据")).speaker == "Zoë"
    job = stack.json("train", "toy", "Tuesday's calls", "--base", "regressor", "--steps", 2, "--name", "by name")
    assert job["spec"]["training_sets"][0]["dataset_id"] == dataset.id
    assert stack.json("jobs", "show", "by name")["id"] == job["id"]
    assert client.list_checkpoints("by name") == client.list_checkpoints(job["id"]) != []
    spec = JobSpec(trainer="toy", base="by name", training_sets=[{"dataset_id": "named 数据"}])
    assert client.plan_job(spec).base == job["model_id"]
    assert client.download_model("by name", tmp_path)
    with Client(stack.record.address, "other-key") as other, pytest.raises(NotFound):
        other.get_job("by name")


def test_a_name_that_two_have_is_refused_with_the_choices(stack, tmp_path):
    client = stack.client
    ids = [client.import_model(reader_folder(tmp_path / str(n), n / 10), name="Twin").id for n in (1, 2)]
    refusal = stack.error("models", "delete", "twin")
    assert refusal.index(ids[1]) < refusal.index(ids[0])
    client.update_model(ids[0], name="twin")
    assert [client.get_model(name).id for name in ("twin", "Twin")] == ids
    with pytest.raises(InvalidInput, match="Several models"):
        list(client.synthesize("TWIN", "Hello"))


def test_a_model_that_was_run_from_its_folder_keeps_its_name(stack, two_stage_job, tmp_path):
    model = stack.client.export_checkpoint(two_stage_job.id, stack.client.list_checkpoints(two_stage_job.id)[-1].id)
    stack.client.update_model(model.id, name="downloaded")
    stack.client.download_model(model.id, tmp_path / "downloaded")
    (tmp_path / "raw/downloaded").mkdir(parents=True)
    (tmp_path / "raw/downloaded/a.wav").write_bytes(wav("a"))
    for folder, out in ((tmp_path, "downloaded/out.wav"), (tmp_path, "out.wav"), (tmp_path / "raw", "out.wav")):
        stack.run("convert", "downloaded", tmp_path / "raw/downloaded/a.wav", "--out", out, folder=folder)
    assert stack.client.get_model("downloaded").id == model.id


def test_a_base_keeps_its_name_whatever_a_model_is_called(stack, babble, tmp_path):
    model = stack.client.import_model(reader_folder(tmp_path / "m"), name="gan")
    assert toy_job(stack.client, babble, "gan", steps=1).plan.base == "gan"
    assert stack.client.get_model("gan").id == model.id
    stack.client.delete_model("gan")
