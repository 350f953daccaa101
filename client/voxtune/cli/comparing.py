"""Prints jobs side by side."""

from collections.abc import Sequence

from voxtune.cli.session import Session, as_dict
from voxtune.comparing import compare
from voxtune.v1.jobs_pb2 import Job

OTHER_CLIPS = "These jobs were not all scored on the same clips, so their scores cannot be ranked."


def show_comparison(session: Session, jobs: Sequence[Job]) -> None:
    table = compare(jobs)
    if not table.on_same_clips:
        session.display.notice(OTHER_CLIPS)
    parts = (table.facts, table.scores, table.differing_settings)
    rows = [(name, *values) for part in parts for name, values in part.items()]
    result = {"jobs": list(map(as_dict, jobs)), "differing_settings": table.differing_settings}
    session.table(result, ("", *(job.id for job in jobs)), rows, "")
