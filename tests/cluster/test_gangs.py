"""One job on two workers that share no disk, through torchrun's rendezvous."""

import pytest
import safetensors.torch
import torch

from tests.cluster.toy_cluster import WORKER
from tests.real_stack import wait_until
from tests.system.toy_jobs import toy_job, wait_for_checkpoint, weights_of
from voxtune.v1.jobs_pb2 import JOB_STATE_SUCCEEDED

pytestmark = pytest.mark.slow


def test_a_gang_outlives_a_lost_and_a_drained_member_and_matches_one_worker(
    cluster, client, babble, rig, babble_folder, tmp_path
):
    settings = {"steps": 130, "batch_size": 5, "checkpoint_every_steps": 5, "evaluate_every_steps": 130}
    job = toy_job(client, babble, "steady-slow", workers=2, parallelism="fsdp", **settings)
    seen = wait_for_checkpoint(client, job.id)
    assert [device.holder for device in client.list_devices().devices if WORKER in device.id] == [job.id] * 2

    # Whichever of the two leads, one of these strikes a follower.
    for replica, strike in enumerate(("kill", "terminate")):
        getattr(cluster.process(WORKER, replica), strike)()
        wait_until(lambda: client.get_job(job.id).attempt > seen.attempt or client.get_job(job.id).waiting_for)  # noqa: B023
        cluster.restart(WORKER, replica)
        seen = next(e for e in client.watch_job(job.id) if e.attempt > seen.attempt and e.HasField("checkpoint"))

    events = list(client.watch_job(job.id))
    job = client.get_job(job.id)
    assert (job.state, job.plan.stages[0].device_count) == (JOB_STATE_SUCCEEDED, 2), job.failure
    assert {"on 2 × CPU of 2 workers", "its worker is shutting down"} <= {event.state.detail for event in events}
    alone = rig.train("toy", rig.dataset(babble_folder), base="steady-regressor", **settings).export()
    expected = {path.name: safetensors.torch.load_file(path) for path in alone.glob("*.toy")}
    torch.testing.assert_close(weights_of(client, job, tmp_path), expected, rtol=0, atol=1e-4)
