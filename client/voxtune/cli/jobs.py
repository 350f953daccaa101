"""`voxtune jobs`."""

import enum
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import Annotated, cast

import typer

from voxtune.cli import naming, options, text


class State(enum.StrEnum):
    QUEUED = enum.auto()
    RUNNING = enum.auto()
    CANCELLING = enum.auto()
    SUCCEEDED = enum.auto()
    FAILED = enum.auto()
    CANCELLED = enum.auto()


def list_jobs(
    trainer: Annotated[str, typer.Option(metavar="NAME", help="Only this trainer's.")] = "",
    states: Annotated[
        list[State] | None, typer.Option("--state", case_sensitive=False, help="May be repeated.")
    ] = None,
    base: Annotated[str, typer.Option(metavar="NAME|ID", help="Only those that started from this.")] = "",
    dataset: Annotated[str, typer.Option(metavar="NAME|ID", help="Only those that train or score on this.")] = "",
    name: naming.NameFilter = "",
    labels: options.Labels = None,
    limit: Annotated[int | None, typer.Option(min=1, max=options.INT32, metavar="N", help="Only the newest N.")] = None,
    as_json: options.Json = False,
) -> None:
    """List jobs, newest first, with the score that picked each one's checkpoint."""
    from voxtune.comparing import headline
    from voxtune.fields import check_trainer, pairs
    from voxtune.v1.jobs_pb2 import JobFilter, JobState, ListJobsResponse

    if trainer:
        check_trainer(trainer)
    wanted = JobFilter(trainer=trainer, base=base, dataset=dataset, name=name, labels=pairs(labels or []))
    wanted.states.extend(cast(JobState, JobState.Value(f"JOB_STATE_{state.name}")) for state in states or [])
    with options.session(as_json) as session:
        wanted.base = base and session.client.model_named(base)
        jobs = list(islice(session.client.list_jobs(wanted), limit))
        rows = [
            (
                *(job.id, text.when(job.create_time), job.spec.trainer, text.word(job, "state"), str(job.step)),
                *(job.model_id, job.name, headline(job)),
            )
            for job in jobs
        ]
        headers = ("ID", "CREATED", "TRAINER", "STATE", "STEP", "MODEL", "NAME", "SCORE")
        empty = "No job matches." if wanted.ByteSize() else "There are no jobs. Start one with `voxtune train`."
        session.table(ListJobsResponse(jobs=jobs), headers, rows, empty)


def compare(job_ids: Annotated[list[str], typer.Argument(metavar="ID...")], as_json: options.Json = False) -> None:
    """Show jobs side by side: their scores, and the settings that differ."""
    from voxtune.cli.comparing import show_comparison

    with options.session(as_json) as session:
        show_comparison(session, [session.client.get_job(each) for each in dict.fromkeys(job_ids)])


def show(job_id: options.Id, as_json: options.Json = False) -> None:
    """Show a job's state, plan and scores."""
    from voxtune.cli import describe

    with options.session(as_json) as session:
        job = session.client.get_job(job_id)
        session.result(job, describe.job(job))


def watch(
    job_id: options.Id,
    after: Annotated[int, typer.Option(min=0, max=options.INT32, metavar="N", help="Skip events up to this one.")] = 0,
    out: options.OutFolder = None,
    as_json: options.Json = False,
) -> None:
    """Replay a job's events, then follow it to its end. Ctrl-C leaves it running."""
    from voxtune.cli.following import Follower, check_writable

    check_writable(out)
    with options.session(as_json) as session:
        Follower(session, session.client.get_job(job_id), out, after).follow(cancel_on_interrupt=False)


def logs(
    job_id: options.Id,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Go on until the job has ended.")] = False,
) -> None:
    """Print what a job's processes printed."""
    with options.session(as_json=False) as session:
        for line in session.client.job_logs(job_id, follow=follow):
            print(text.printable(line.text), flush=follow)


def cancel(job_id: options.Id, detach: options.Detach = False, as_json: options.Json = False) -> None:
    """Stop a job, once it has saved a checkpoint."""
    from voxtune.v1.jobs_pb2 import JOB_STATE_CANCELLED

    with options.session(as_json) as session:
        job = session.client.cancel_job(job_id)
        if not detach:
            for _ in session.client.watch_job(job_id, job.last_sequence):
                pass
            job = session.client.get_job(job_id)
        hint = f" `voxtune jobs resume {job.id}` goes on from there." * (job.state == JOB_STATE_CANCELLED)
        session.result(job, [f"{job.id}: {text.word(job, 'state')} at step {job.step}.{hint}"])


def resume(
    job_id: options.Id,
    steps: options.Steps = None,
    epochs: options.Epochs = None,
    out: options.OutFolder = None,
    detach: options.Detach = False,
    as_json: options.Json = False,
) -> None:
    """Go on from a job's checkpoint. --steps or --epochs gives it a larger total."""
    from voxtune.cli.following import Follower, check_writable, detached
    from voxtune.v1.jobs_pb2 import JOB_STATE_SUCCEEDED

    check_writable(out)
    with options.session(as_json) as session:
        job = session.client.get_job(job_id)
        # A job whose command was killed may have finished by itself since.
        if job.state == JOB_STATE_SUCCEEDED and not (steps or epochs):
            session.display.notice(f"{job.id} has already finished. --steps or --epochs would train it for longer.")
        else:
            job = session.client.resume_job(job_id, steps=steps, epochs=epochs)
        if detach:
            detached(session, job, out)
        else:
            Follower(session, job, out, job.last_sequence - 1).follow(cancel_on_interrupt=True)


def checkpoints(job_id: options.Id, as_json: options.Json = False) -> None:
    """List the checkpoints that a job has kept."""
    from voxtune.v1.jobs_pb2 import ListCheckpointsResponse

    with options.session(as_json) as session:
        kept = session.client.list_checkpoints(job_id)
        rows = [
            (
                each.id,
                text.word(each, "kind"),
                str(each.step),
                text.size(each.size_bytes),
                "; ".join(text.scores(scores.values) for _, scores in sorted(each.evaluation.sets.items())),
            )
            for each in kept
        ]
        headers = ("ID", "KIND", "STEP", "SIZE", "SCORES")
        session.table(ListCheckpointsResponse(checkpoints=kept), headers, rows, "The job has no checkpoints yet.")


def export(
    job_id: options.Id,
    checkpoint_ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="CHECKPOINT...", help="From `jobs checkpoints`; at most one for each stage."),
    ] = None,
    formats: options.Formats = None,
    name: options.Name = "",
    out: options.OutFolder = None,
    as_json: options.Json = False,
) -> None:
    """Make a model of a kept checkpoint, also while the job runs. With --format, the default is the best."""
    from voxtune.cli.following import check_writable, delivered

    check_writable(out)
    with options.session(as_json) as session:
        model = session.client.export_checkpoint(job_id, *(checkpoint_ids or ()), name=name, formats=formats or ())
        session.result(model, delivered(session, model.id, out))


def report(
    job_id: options.Id,
    out: Annotated[
        str, typer.Option(metavar="PATH", help="A file or a folder. Default: ID.html.", show_default=False)
    ] = "",
    as_json: options.Json = False,
) -> None:
    """Write one page to see and hear how a job went, or how it is going."""
    with options.session(as_json) as session:
        path = session.client.download_report(job_id, out or f"{job_id}.html")
        session.result({"path": str(path)}, [str(path)])


def artifacts(
    job_id: options.Id,
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="Download them to here.")] = None,
    only: Annotated[str, typer.Option(metavar="PREFIX", help="Such as tensorboard or samples.")] = "",
    as_json: options.Json = False,
) -> None:
    """List or download a job's audio samples, profiles and TensorBoard files."""
    from voxtune.v1.jobs_pb2 import ListArtifactsResponse

    with options.session(as_json) as session:
        files = [file for file in session.client.list_artifacts(job_id) if file.path.startswith(only)]
        if folder:
            session.client.download_artifacts(job_id, folder, path_prefix=only)
        rows = [(str(folder / file.path) if folder else file.path, text.size(file.size_bytes)) for file in files]
        session.table(
            ListArtifactsResponse(artifacts=files),
            ("PATH", "SIZE"),
            rows,
            f"The job has no {'such ' * bool(only)}artifacts.",
        )


def delete(job_id: options.Id, as_json: options.Json = False) -> None:
    """Delete an ended job and its checkpoints. Its models stay, with their reports."""
    with options.session(as_json) as session:
        session.client.delete_job(job_id)
        session.result({}, [f"Deleted {job_id}."])


COMMANDS: dict[str, Callable[..., None]] = {
    "list": list_jobs,
    **{command.__name__: command for command in (show, compare, watch, logs, cancel, resume, delete)},
    **{command.__name__: command for command in (report, checkpoints, export, artifacts)},
    **naming.commands("job"),
}
