"""Works out the typed fields that release 0.1.0 neither stored nor sends, from the sentences that it did."""

import re

from voxtune.v1 import jobs_pb2
from voxtune.v1.settings_pb2 import Plan, PlanNote

DEFAULT_TRANSCRIBER = "whisper-small"

_NOTE = re.compile(
    r"(?:\[(?P<stage>[^\]]+)\] )?(?:(?P<setting>[a-z][a-z0-9_]*)(?: (?P<value>.+?))?: (?P<why>.*)\.|(?P<remark>.*))",
    re.S,
)


def upgraded_note(plan: Plan, sentence: str) -> PlanNote:
    parts = _NOTE.fullmatch(sentence)
    assert parts
    only_stage = plan.stages[0].name if len(plan.stages) == 1 and parts["setting"] else ""
    return PlanNote(
        stage=parts["stage"] or only_stage,
        setting=parts["setting"],
        value=parts["value"],
        reason=parts["why"] or parts["remark"],
    )


def queue_reason(change: jobs_pb2.StateChange) -> jobs_pb2.QueueReason:
    """The event's own or, where it has none, one of those that any code acts on."""
    if change.queue_reason or change.state != jobs_pb2.JOB_STATE_QUEUED:
        return change.queue_reason
    if change.detail.startswith("waiting for "):
        return jobs_pb2.QUEUE_REASON_WAITING
    known = {"": jobs_pb2.QUEUE_REASON_CREATED, "next stage": jobs_pb2.QUEUE_REASON_NEXT_STAGE}
    return known.get(change.detail, jobs_pb2.QUEUE_REASON_UNSPECIFIED)
