"""Progress on standard error: a bar with the time left on a terminal, and a line now and then anywhere else."""

import time

from rich import progress
from rich.console import Console

from voxtune.cli import text
from voxtune.v1.common_pb2 import Progress

LINE_SECONDS = 10
BYTE_ACTIVITIES = ("reading files", "uploading", "downloading", "checking")


def plain_console(*, stderr: bool) -> Console:
    console = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 10_000
    return console


class Display:
    def __init__(self) -> None:
        self._console = plain_console(stderr=True)
        self._bars = progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TextColumn("{task.fields[amount]}", markup=False),
            progress.TimeRemainingColumn(compact=True),
            progress.TextColumn("{task.fields[detail]}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=4,
            redirect_stdout=False,
            speed_estimate_period=300,
        )
        self._tasks: dict[str, progress.TaskID] = {}
        self._printed_at = time.monotonic()

    def say(self, *lines: str, style: str = "") -> None:
        self._console.print("\n".join(map(text.printable, lines)), style=style or None, soft_wrap=True)

    def notice(self, line: str) -> None:
        self.say(line, style="yellow")

    def show(self, now: Progress, detail: str = "") -> None:
        shown = text.size if now.activity in BYTE_ACTIVITIES else "{:,}".format
        amount = (
            f"{shown(now.done)} of {shown(now.total)}" if now.total else shown(now.done) * (now.activity == "checking")
        )
        # Training keeps its estimate of the time left across the scorings that interrupt it.
        for activity in [each for each in self._tasks if each != now.activity]:
            if activity == "training" and now.activity == "scoring":
                continue
            self._bars.remove_task(self._tasks.pop(activity))
        if now.activity not in self._tasks:
            self._tasks[now.activity] = self._bars.add_task(
                now.activity, total=None, completed=now.done, amount="", detail=""
            )
        task_id = self._tasks[now.activity]
        self._bars.update(task_id, completed=now.done, total=now.total or None, amount=amount, detail=detail)
        if self._console.is_terminal:
            self._bars.start()
        elif time.monotonic() - self._printed_at >= LINE_SECONDS:
            self._printed_at = time.monotonic()
            left = next(task.time_remaining for task in self._bars.tasks if task.id == task_id)
            parts = [now.activity, amount, f"{text.duration(left)} left" if left else "", detail]
            self.say(", ".join(filter(None, parts)))

    def clear(self) -> None:
        if self._bars.live.is_started:
            self._bars.stop()
        for task_id in self._tasks.values():
            self._bars.remove_task(task_id)
        self._tasks.clear()
