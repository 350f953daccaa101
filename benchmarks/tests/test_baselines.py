"""The baselines that are made of our own networks still run on them."""

from dataclasses import replace

import pytest

from benchmarks.steps.cases import CASES, Job
from benchmarks.steps.sides import measure

ARRANGED = [case for case in CASES if case.baseline.startswith("arranged:")]


@pytest.mark.slow
@pytest.mark.parametrize("case", ARRANGED, ids=lambda case: case.name)
def test_a_baseline_takes_its_turns_at_the_smoke_size(case):
    settings = {"version": case.base} if case.trainer == "sovits" else {}
    job = Job(replace(case, base="smoke", longest_seconds=1, settings=settings), "cpu", True, 1, {})
    turns = []

    figures = measure(job, case.baseline, turns.append)

    assert [turn.keys() for turn in turns] == [set(), {"speed"}]
    assert figures["audio_seconds_per_second"] > 0
