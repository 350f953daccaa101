"""What a replica makes of the rows that one of another release wrote, in a rolling upgrade."""

import pytest

from tests.training_rig import PROJECT, Rig
from voxtune.internal.v1.tasks_pb2 import TaskRecord
from voxtune.v1.common_pb2 import WAIT_REASON_NO_WORKER, Wait
from voxtune.v1.jobs_pb2 import Job
from voxtune.v1.settings_pb2 import STAGE_KIND_TRAIN
from voxtune_orchestrator.scheduler.queue import read_queue
from voxtune_orchestrator.state.jobs import queue_work
from voxtune_orchestrator.state.resources import JOB
from voxtune_orchestrator.state.tasks import editing, find_task


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


def queued(rig, kind):
    return rig.sql(queue_work, JOB, PROJECT, Job(plan={"stages": [{"name": "only", "kind": kind}]}), TaskRecord()).id


def test_a_later_releases_kind_of_stage_is_left_alone_and_holds_up_no_other(rig):
    queued(rig, 99)
    known = queued(rig, STAGE_KIND_TRAIN)
    assert list(rig.sql(read_queue, {})[0]) == [known]


def test_a_wait_whose_words_an_older_replica_cleared_is_told_again(rig):
    job_id = queued(rig, STAGE_KIND_TRAIN)

    def wait(connection, cleared):
        with editing(find_task(connection, job_id)) as task:
            task.wait_for(Wait(reason=WAIT_REASON_NO_WORKER, service="toy"))
            if cleared:
                task.job.waiting_for = ""

    for cleared, reason in ((False, WAIT_REASON_NO_WORKER), (True, 0)):
        rig.sql(wait, cleared)
        assert rig.sql(read_queue, {})[0][job_id].wait.reason == reason
