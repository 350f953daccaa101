"""A job's events, reduced to what one unbroken run would have reported."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from sqlalchemy import Connection, select

from voxtune.v1.jobs_pb2 import JobEvent, StageCurves
from voxtune_orchestrator.state.tables import events


@dataclass
class StageHistory:
    """Both are in order of step."""

    steps: list[JobEvent] = field(default_factory=list)
    evaluations: dict[int, JobEvent] = field(default_factory=dict)

    def rewind(self, step: int) -> None:
        """An attempt that goes on from a checkpoint undoes what a lost one did after it."""
        while self.steps and self.steps[-1].step.step >= step:
            self.evaluations.pop(self.steps.pop().step.step, None)

    def curves(self) -> StageCurves:
        scored = (event.evaluation for event in self.evaluations.values())
        return StageCurves(steps=(event.step for event in self.steps), evaluations=scored)


@dataclass
class History:
    stages: dict[str, StageHistory] = field(default_factory=lambda: defaultdict(StageHistory))
    # Each attempt repeats some, so they are keys.
    notices: dict[str, None] = field(default_factory=dict)
    last_sequence: int = 0


def history_of(happened: Iterable[JobEvent], earlier: History | None = None) -> History:
    history = earlier or History()
    for event in happened:
        history.last_sequence = event.sequence
        match event.WhichOneof("what"):
            case "step":
                history.stages[event.stage].rewind(event.step.step)
                history.stages[event.stage].steps.append(event)
            case "evaluation":
                # A second one for a step is of the mean of several checkpoints, which is no point of the curve.
                history.stages[event.stage].evaluations.setdefault(event.evaluation.step, event)
            case "notice":
                history.notices[event.notice] = None
    return history


def read_history(connection: Connection, job_id: str, earlier: History | None = None) -> History:
    """`earlier` is brought up to date."""
    later = (events.c.task_id == job_id) & (events.c.sequence > (earlier.last_sequence if earlier else 0))
    query = select(events.c.message).where(later).order_by(events.c.sequence)
    return history_of(map(JobEvent.FromString, connection.scalars(query)), earlier)
