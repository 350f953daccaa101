"""Runs both sides of a case, and compares their speed and what they made."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from multiprocessing import get_context
from typing import Any

import jiwer
import numpy as np

from benchmarks.inference.inputs import Given
from benchmarks.turns import EndTurn, Figures, ratios, take_turns
from voxtune_common.allocator import keep_fewer_kernels


@dataclass(frozen=True)
class Case:
    """`module` has `prepare`, which writes the files that both sides read, and the sides `ours` and `baseline`."""

    module: str
    baseline: str
    is_long: bool = False
    # The largest `difference` that passes.
    tolerance: float = 1e-3


CASES = {
    "f5": Case("f5", "f5-tts's inference"),
    "f5-paragraph": Case("f5", "f5-tts's inference", is_long=True),
    "sovits": Case("sovits", "our networks as GPT-SoVITS runs them"),
    "rvc": Case("rvc", "our networks as Applio runs them"),
    "whisper": Case("whisper", "faster-whisper in int8, greedy", tolerance=0.25),
}


def _called(case: Case, name: str, given: Given) -> Any:
    return getattr(import_module(f"benchmarks.inference.{case.module}"), name)(given)


def _side(case: Case, name: str, given: Given, rounds: int, end_turn: EndTurn) -> Figures:
    if name == "ours":
        keep_fewer_kernels()
    import torch

    torch.set_grad_enabled(False)
    run = _called(case, name, given)
    for number in range(1 + rounds):
        torch.manual_seed(0)
        began, pieces, times = time.perf_counter(), [], []
        for piece in run(number):
            pieces.append(piece)
            times.append(time.perf_counter() - began)
        end_turn({"speed": sum(piece.seconds for piece in pieces) / times[-1], "first": times[0]})
    return {
        "made": [piece.content for piece in pieces],
        "audio_seconds": sum(piece.seconds for piece in pieces),
        "peak_bytes": 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss,
    }


def difference(ours: list, theirs: list) -> float:
    if isinstance(ours[0], str):
        return jiwer.wer(" ".join(theirs).lower(), " ".join(ours).lower())
    own, other = np.concatenate(ours), np.concatenate(theirs)
    return float(np.abs(own - other).max() / np.abs(other).max()) if len(own) == len(other) else 1.0


def compare(name: str, given: Given, rounds: int) -> Figures:
    case = CASES[name]
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(_called, case, "prepare", given).result()
    ours, baseline = take_turns([partial(_side, case, side, given, rounds) for side in ("ours", "baseline")], rounds)
    made = ours.last.pop("made"), baseline.last.pop("made")
    own, other = (
        {"audio_seconds_per_second": side.median("speed"), "first_sound_seconds": side.median("first"), **side.last}
        for side in (ours, baseline)
    )
    # The two cut a long text in different places.
    apart = None if case.is_long else difference(*made)
    baseline_figures = {"is": case.baseline, **other}
    return {"name": name, **ratios(ours, baseline, "speed"), "difference": apart, **own, "baseline": baseline_figures}
