"""Two sides of a comparison take turns, so that a slow minute of the machine falls on both.

Each has a process of its own, and with it its own start-up, peak memory and settings of torch.
"""

import contextlib
import multiprocessing
import statistics
import sys
import traceback
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

Figures = dict[str, Any]
# A side calls it when it is warm, and then after each turn with that turn's figures. It returns at its next turn.
EndTurn = Callable[[Figures], None]
Side = Callable[[EndTurn], Figures]


@dataclass(frozen=True)
class Result:
    turns: list[Figures]
    last: Figures

    def median(self, name: str) -> float:
        return statistics.median(turn[name] for turn in self.turns)


def take_turns(sides: Sequence[Side], rounds: int) -> list[Result]:
    """Each side must take `rounds` turns after its warm-up, and then return."""
    with contextlib.ExitStack() as stack:
        pipes = [stack.enter_context(_warmed_up(side)) for side in sides]
        turns: list[list[Figures]] = [[] for _ in sides]
        for _ in range(rounds):
            for pipe, taken in zip(pipes, turns, strict=True):
                taken.append(_next(pipe))
        return [Result(taken, _next(pipe)) for pipe, taken in zip(pipes, turns, strict=True)]


def ratios(ours: Result, baseline: Result, speed: str) -> Figures:
    each = [own[speed] / other[speed] for own, other in zip(ours.turns, baseline.turns, strict=True)]
    return {
        "ratio": statistics.median(each),
        "lowest_ratio": min(each),
        "highest_ratio": max(each),
        "rounds": len(each),
    }


def ratio_in_words(line: Figures) -> str:
    spread = f"{line['lowest_ratio']:.2f} to {line['highest_ratio']:.2f} in {line['rounds']} rounds"
    return f"{line['ratio']:.2f} times the baseline ({spread})"


@contextlib.contextmanager
def _warmed_up(side: Side) -> Iterator[Connection]:
    context = multiprocessing.get_context("spawn")
    pipe, theirs = context.Pipe()
    process = context.Process(target=_run, args=(side, theirs))
    process.start()
    theirs.close()
    try:
        _received(pipe)
        yield pipe
    finally:
        process.kill()
        process.join()


def _next(pipe: Connection) -> Figures:
    pipe.send(None)
    return _received(pipe)


def _received(pipe: Connection) -> Figures:
    try:
        message = pipe.recv()
    except EOFError:
        raise SystemExit("A side's process died. Both sides must fit in memory at once.") from None
    if isinstance(message, BaseException):
        raise message
    return message


def _run(side: Side, pipe: Connection) -> None:
    def end_turn(figures: Figures) -> None:
        pipe.send(figures)
        pipe.recv()

    try:
        with contextlib.redirect_stdout(sys.stderr):
            pipe.send(side(end_turn))
    except (ModuleNotFoundError, SystemExit) as error:
        pipe.send(error)
    except Exception:
        pipe.send(SystemExit(traceback.format_exc()))
