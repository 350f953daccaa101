import pytest

from voxtune.release_0_1_0 import queue_reason
from voxtune.v1 import jobs_pb2 as pb


@pytest.mark.parametrize(
    ("state", "detail", "reason"),
    [
        (pb.JOB_STATE_QUEUED, "", pb.QUEUE_REASON_CREATED),
        (pb.JOB_STATE_QUEUED, "next stage", pb.QUEUE_REASON_NEXT_STAGE),
        (pb.JOB_STATE_QUEUED, "waiting for a worker of the rvc service", pb.QUEUE_REASON_WAITING),
        (pb.JOB_STATE_SUCCEEDED, "", pb.QUEUE_REASON_UNSPECIFIED),
    ],
)
def test_its_events_get_their_reasons(state, detail, reason):
    assert queue_reason(pb.StateChange(state=state, detail=detail)) == reason


def test_an_event_with_a_reason_keeps_it_whatever_it_says():
    change = pb.StateChange(state=pb.JOB_STATE_QUEUED, queue_reason=pb.QUEUE_REASON_RETRY, detail="next stage")
    assert queue_reason(change) == pb.QUEUE_REASON_RETRY
