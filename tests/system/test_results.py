"""Reports, exports and TensorBoard files through the real services."""

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.system.toy_jobs import toy_job, wait_for_checkpoint
from voxtune.v1.jobs_pb2 import JOB_STATE_RUNNING


def documents(client, model_id, folder):
    return {path.name: path.read_bytes() for path in client.download_model(model_id, folder) if path.suffix != ".toy"}


@pytest.mark.slow
def test_a_running_job_gives_its_page_curves_and_a_model_whose_report_outlives_it(stack, babble_folder, tmp_path):
    client = stack.client
    settings = {"steps": 100_000, "checkpoint_every_steps": 5, "evaluate_every_steps": 5, "keep_checkpoints": 1000}
    job = toy_job(client, client.dataset_for(babble_folder).id, "slow", **settings)
    try:
        checkpoint = wait_for_checkpoint(client, job.id).checkpoint
        model = stack.json("jobs", "export", job.id, checkpoint.id, "--out", tmp_path / "early")
        page = client.download_report(job.id, tmp_path / "new" / "page.html").read_text()
        stack.run("jobs", "artifacts", job.id, tmp_path, "--only", "tensorboard")
        assert client.get_job(job.id).state == JOB_STATE_RUNNING
    finally:
        client.cancel_job(job.id)
        stack.finished(job.id)

    assert "still running" in page
    assert model["steps"] == {"regressor": 5}
    assert {path.name for path in (tmp_path / "early").iterdir()} == {"regressor.toy", "README.md", "report.html"}
    reader = EventAccumulator(str(tmp_path / "tensorboard" / "regressor")).Reload()
    assert [each.step for each in reader.Scalars("eval/held-out/loss")][:2] == [0, 5]
    assert not (tmp_path / "samples").exists()

    before = documents(client, model["id"], tmp_path / "before")
    client.delete_job(job.id)
    assert documents(client, model["id"], tmp_path / "after") == before
    assert b"<audio" in before["report.html"]
