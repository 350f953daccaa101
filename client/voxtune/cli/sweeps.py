"""`voxtune train --sweep`: a job for each combination of some settings' values."""

import contextlib
import math
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path

import typer

from voxtune.cli import text
from voxtune.cli.comparing import show_comparison
from voxtune.cli.following import INTERRUPTED, Follower
from voxtune.cli.session import Session, as_dict
from voxtune.client import Client
from voxtune.errors import InvalidInput, VoxtuneError
from voxtune.fields import pairs
from voxtune.v1.jobs_pb2 import JOB_STATE_SUCCEEDED, Job, JobSpec

MOST_JOBS = 64
MOST_NAME_CHARACTERS = 200
LABEL = "sweep"

Variant = dict[str, str]


def variants(sweeps: Sequence[str]) -> list[Variant]:
    listed = pairs(sweeps)
    if len(listed) < len(sweeps):
        raise InvalidInput("A setting is in two --sweep options. Give all its values in one, as in NAME=a,b,c.")
    values = {name: list(dict.fromkeys(filter(None, map(str.strip, each.split(","))))) for name, each in listed.items()}
    if empty := [name for name, each in values.items() if not each]:
        raise InvalidInput(f"--sweep {empty[0]} has no values. Write it as NAME=a,b,c.")
    if (count := math.prod(map(len, values.values()))) > MOST_JOBS:
        raise InvalidInput(f"That sweep has {count:,} combinations, and the most is {MOST_JOBS}. Try fewer values.")
    return [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]


def run_sweep(
    session: Session,
    specs: Sequence[tuple[Variant, JobSpec]],
    name: str,
    labels: Mapping[str, str],
    out: Path | None,
    detach: bool,
) -> None:
    """Exits with 1 unless every job succeeded. Ctrl-C stops them all."""
    client, labels = session.client, {LABEL: secrets.token_hex(4), **labels}
    # A value that is refused must not leave half a sweep in the queue.
    for variant, spec in specs:
        try:
            client.plan_job(spec)
        except InvalidInput as error:
            raise InvalidInput(f"With {_title(variant)}: {error}") from error
    jobs: list[Job] = []
    with _cancelled_on(session, jobs, (KeyboardInterrupt, VoxtuneError)):
        for variant, spec in specs:
            jobs.append(
                client.create_job(spec, name=f"{name} {_title(variant)}".strip()[-MOST_NAME_CHARACTERS:], labels=labels)
            )
            session.display.say(f"Job {jobs[-1].id}: {_title(variant)}")
    session.display.say(f"To see them again, run: voxtune jobs list --label {LABEL}={labels[LABEL]}")
    if detach:
        if out:
            session.display.notice(f"With --detach nothing is written to {out}. Use `voxtune jobs watch ID --out DIR`.")
        session.result({"jobs": list(map(as_dict, jobs))}, [job.id for job in jobs])
        return
    for number, ((variant, _), job) in enumerate(zip(specs, jobs, strict=True), 1):
        session.display.say(f"Job {number} of {len(jobs)}: {_title(variant)}")
        folder = out and out / f"{number}-{re.sub(r'[^A-Za-z0-9_.=+-]+', '_', _title(variant))[:100]}"
        with _cancelled_on(session, jobs[number:], (KeyboardInterrupt,)):
            if not _follow(session, job, folder, waiting=jobs[number:]):
                raise typer.Exit(INTERRUPTED)
    jobs = [client.get_job(job.id) for job in jobs]
    show_comparison(session, jobs)
    if any(job.state != JOB_STATE_SUCCEEDED for job in jobs):
        raise typer.Exit(1)


def _follow(session: Session, job: Job, folder: Path | None, waiting: Sequence[Job]) -> bool:
    """False after Ctrl-C."""

    follower = Follower(session, job, folder, before_cancelling=lambda: _cancel(session.client, waiting))
    job = follower.wait(cancel_on_interrupt=True)
    if follower.interrupted:
        session.display.say("The sweep's jobs are stopped. `voxtune jobs resume ID` goes on with one.")
    elif job.state != JOB_STATE_SUCCEEDED:
        session.display.say(*text.lines_of(f"{job.id}: {text.word(job, 'state')}. {job.failure.message}".strip()))
    elif folder:
        session.client.download_model(job.model_id, folder)
        session.display.say(f"Its model is in {folder}.")
    return not follower.interrupted


@contextlib.contextmanager
def _cancelled_on(session: Session, jobs: Sequence[Job], errors: tuple[type[BaseException], ...]) -> Iterator[None]:
    try:
        yield
    except errors:
        session.display.say("Stopping the sweep's other jobs.")
        # An interrupt may have left the session's channel locked.
        with Client() as client:
            _cancel(client, jobs)
        raise


def _cancel(client: Client, jobs: Sequence[Job]) -> None:
    for job in jobs:
        with contextlib.suppress(VoxtuneError):
            client.cancel_job(job.id)


def _title(variant: Variant) -> str:
    return " ".join(f"{name}={value}" for name, value in variant.items())
