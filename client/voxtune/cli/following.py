"""Follows a job to its end, and says how it went."""

import os
import shlex
import signal
import threading
from collections.abc import Callable
from pathlib import Path

import typer

from voxtune.cards import PAGE
from voxtune.cli import describe, text
from voxtune.cli.session import Session
from voxtune.errors import InvalidInput, VoxtuneError
from voxtune.plan_notes import MEMORY, labelled_sentence, notes_of
from voxtune.release_0_1_0 import queue_reason
from voxtune.v1.common_pb2 import ERROR_REASON_DOES_NOT_FIT, ERROR_REASON_INVALID_INPUT, Progress
from voxtune.v1.jobs_pb2 import (
    JOB_STATE_CANCELLED,
    JOB_STATE_FAILED,
    JOB_STATE_QUEUED,
    JOB_STATE_RUNNING,
    JOB_STATE_SUCCEEDED,
    QUEUE_REASON_CREATED,
    QUEUE_REASON_NEXT_STAGE,
    Job,
    JobEvent,
    StateChange,
)

INTERRUPTED = 130


def check_writable(folder: Path | None) -> None:
    """Before the hours of training, not after."""
    if folder:
        nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InvalidInput(
                f"The model cannot be written to {folder}: {nearest} is not a folder that you may write to."
            )


def delivered(session: Session, model_id: str, out: Path | None) -> list[str]:
    """Downloads the model if there is a folder for it, and says where it is."""
    if out is None:
        return [f"The model is {model_id}. For its files, run: voxtune models download {model_id} DIR"]
    files = [f"  {file.relative_to(out.expanduser())}" for file in session.client.download_model(model_id, out)]
    return [f"The model is {model_id}, and its files are in {out}:", *files]


def detached(session: Session, job: Job, out: Path | None) -> None:
    if out:
        watch = shlex.join(["voxtune", "jobs", "watch", job.id, "--out", str(out)])
        session.display.notice(f"With --detach nothing is written to {out}. To get the model there, run: {watch}")
    session.result(job, [job.id])


def _is_held_up(change: StateChange) -> bool:
    return change.state == JOB_STATE_QUEUED and queue_reason(change) not in (
        QUEUE_REASON_CREATED,
        QUEUE_REASON_NEXT_STAGE,
    )


class Follower:
    def __init__(
        self,
        session: Session,
        job: Job,
        out: Path | None,
        after_sequence: int = 0,
        before_cancelling: Callable[[], None] = lambda: None,
    ) -> None:
        self._session, self._job, self._out, self._seen = session, job, out, after_sequence
        self._before_cancelling = before_cancelling
        self.interrupted, self._cancelling = False, threading.Thread(target=self._cancel, daemon=True)

    def wait(self, *, cancel_on_interrupt: bool) -> Job:
        """Shows the job's events until it has ended."""
        if cancel_on_interrupt:
            signal.signal(signal.SIGINT, self._on_interrupt)
        try:
            self._show_events()
            if self.interrupted:
                self._cancelling.join()
        except KeyboardInterrupt:
            if self.interrupted:
                self._say_how_to_resume("is stopping")
            raise
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)
        return self._session.client.get_job(self._job.id)

    def follow(self, *, cancel_on_interrupt: bool) -> None:
        """Exits with 1 if the job failed or was cancelled, and with 130 after Ctrl-C."""
        session, job = self._session, self.wait(cancel_on_interrupt=cancel_on_interrupt)
        if job.state == JOB_STATE_SUCCEEDED:
            self._deliver(job)
            return
        session.result(job)
        if job.state == JOB_STATE_FAILED:
            final = job.failure.reason in (ERROR_REASON_INVALID_INPUT, ERROR_REASON_DOES_NOT_FIT)
            hint = f"\n  See `voxtune jobs logs {job.id}`; `{self._resume_command()}` tries again."
            raise VoxtuneError(f"{job.id} failed. {job.failure.message}{'' if final else hint}")
        state = f"stopped at step {job.step}" if job.state == JOB_STATE_CANCELLED else "is stopping"
        self._say_how_to_resume(state)
        raise typer.Exit(INTERRUPTED if self.interrupted else 1)

    def _on_interrupt(self, *_: object) -> None:
        """Raises nothing: an exception within gRPC can leave one of its locks held, and the channel dead."""
        self.interrupted = True
        signal.signal(signal.SIGINT, signal.default_int_handler)
        self._cancelling.start()

    def _cancel(self) -> None:
        display = self._session.display
        self._before_cancelling()
        try:
            job = self._session.client.cancel_job(self._job.id)
        except VoxtuneError as error:
            display.notice(f"The job could not be stopped. {error}")
            return
        doing = "Training has ended, so the model is kept" if job.model_id else "Saving a checkpoint"
        display.notice(f"{doing}. Press Ctrl-C again to leave without waiting for it.")

    def _show_events(self) -> None:
        for event in self._session.client.watch_job(self._job.id, self._seen):
            self._seen = event.sequence
            self._show(event)

    def _show(self, event: JobEvent) -> None:
        display = self._session.display
        stage = "" if [each.name for each in self._job.plan.stages] == [event.stage] else f"[{event.stage}] "
        match event.WhichOneof("what"):
            case "state" if event.state.state == JOB_STATE_RUNNING:
                display.say(f"{stage}Attempt {event.attempt} is running {event.state.detail}.")
                self._show_changed_plan()
            case "state" if _is_held_up(event.state):
                display.clear()
                display.say(f"{stage}Queued: {event.state.detail}.")
            case "progress":
                display.show(event.progress)
            case "step":
                step = event.step
                display.show(
                    Progress(activity="training", done=step.step, total=step.total_steps),
                    f"loss {step.metrics['loss']:.4g}",
                )
            case "evaluation":
                who = f"Step {event.evaluation.step}" if event.evaluation.step else "Base"
                for name, scores in event.evaluation.sets.items():
                    display.say(f"{stage}{who} on {text.set_name(self._job, name)}: {text.scores(scores.values)}")
            case "notice":
                display.notice(stage + event.notice)

    def _show_changed_plan(self) -> None:
        """A plan is provisional until its stage is placed."""
        earlier, self._job = notes_of(self._job.plan), self._session.client.get_job(self._job.id)
        for note in notes_of(self._job.plan):
            if note not in earlier and note.setting != MEMORY:
                self._session.display.say(f"  - {labelled_sentence(self._job.plan, note)}")

    def _deliver(self, job: Job) -> None:
        page = self._out / PAGE if self._out else ""
        hint = (
            f"To see and hear how it went, open {page}"
            if page
            else f"For its report, run: voxtune jobs report {job.id}"
        )
        lines = [*describe.scores(job), *delivered(self._session, job.model_id, self._out), hint, *job.caveats]
        if self._session.as_json:
            self._session.display.say(*lines)
        self._session.result(job, lines)

    def _say_how_to_resume(self, state: str) -> None:
        self._session.display.say(f"{self._job.id} {state}. To go on from there, run:", f"  {self._resume_command()}")

    def _resume_command(self) -> str:
        return shlex.join(
            ["voxtune", "jobs", "resume", self._job.id, *(["--out", str(self._out)] if self._out else [])]
        )
