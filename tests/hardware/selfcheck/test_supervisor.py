"""Whatever becomes of a check's process, it costs one row."""

import math
import time
from pathlib import Path

import pytest

from tests.hardware.made_up import HOST, T4, gpu
from voxtune.internal.v1 import selfcheck_pb2 as pb
from voxtune_common.hardware.machine import Machine
from voxtune_common.hardware.probe import probe
from voxtune_hardware.selfcheck.schedule import Check
from voxtune_hardware.selfcheck.supervisor import run_checks

CARD = gpu(T4)
SOUND = Check("sound", "sound")


@pytest.fixture(autouse=True)
def children_find_the_tests(monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))


def results(*checks, seconds=math.inf):
    module = "tests.hardware.selfcheck.misbehaving"
    return list(run_checks(checks, Machine(HOST, (CARD,)), time.monotonic() + seconds, module=module))


def test_a_check_sees_its_card_alone_with_no_hub_and_a_home_that_is_then_removed():
    (result,) = results(SOUND)
    card, offline, home = result.finding.split("|")
    assert (result.name, card, offline, Path(home).exists()) == ("sound", CARD.id, "1", False)


def test_a_crash_and_a_hang_fail_their_own_rows_only():
    crashed, hung, sound = results(Check("a", "crash"), Check("b", "hang", seconds=1), SOUND)
    assert [each.verdict for each in (crashed, hung, sound)] == [*[pb.CHECK_VERDICT_FAILED] * 2, pb.CHECK_VERDICT_OK]
    assert crashed.finding == "Its process was killed by SIGABRT. Its last line: last words"
    assert crashed.log == ["last words"]
    assert "had not ended after 1 s" in hung.finding


def test_when_the_time_is_up_the_check_that_was_cut_off_is_told_from_those_never_begun():
    cut, later = results(Check("a", "hang"), SOUND, seconds=1)
    assert (cut.verdict, later.verdict) == (pb.CHECK_VERDICT_WARNING, pb.CHECK_VERDICT_NOT_RUN)
    assert cut.finding.endswith("--only a") and later.finding.endswith("--only sound")


def test_a_check_of_two_cards_is_not_run_on_one():
    (result,) = results(Check("ranks", "crash", cards=2))
    assert (result.verdict, result.finding) == (pb.CHECK_VERDICT_NOT_RUN, "It needs 2 idle cards.")


@pytest.mark.slow
def test_the_check_of_two_ranks_passes_over_gloo():
    machine = probe()
    two_cpus = Machine(machine.host, (machine.devices[-1],) * 2)
    (result,) = run_checks([Check("ranks", "ranks", 600, cards=2, processes=2)], two_cpus, math.inf)
    assert result.verdict == pb.CHECK_VERDICT_OK, result
