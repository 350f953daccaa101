"""Rounds over several projects' work, with the real planner and router."""

from types import SimpleNamespace

from tests.hardware.made_up import T4, TRAINERS, demand, gpu, plan, worker
from voxtune.internal.v1.fleet_pb2 import ListWorkersResponse, PlannedStage, WorkerReport
from voxtune.v1.common_pb2 import Wait
from voxtune_common.config import Config
from voxtune_common.hardware.messages import machine_message
from voxtune_hardware.fleet.inventory import Inventory
from voxtune_hardware.planning.planner import find_candidates
from voxtune_orchestrator.scheduler.placement import Candidates, Router
from voxtune_orchestrator.scheduler.shares import Shares

CARDS = [gpu(T4, number) for number in range(6)]
EQUAL = {"*": {"share": 1}}


def queue_of(*jobs):
    """Each is a project and a number of GPUs, where 0 stands for a slot."""
    return [
        SimpleNamespace(task=SimpleNamespace(project=project, due_at=place), gpus=gpus, in_slot=not gpus)
        for place, (project, gpus) in enumerate(jobs)
    ]


def started(projects, jobs, held=None, recent=None):
    machine, inventory, held = worker(*CARDS), Inventory(), held or {}
    report = WorkerReport(worker=machine_message(machine.machine))
    report.worker.id, report.worker.service = machine.id, machine.service
    inventory.record(report, 0)
    router = Router(
        [card.id for card in CARDS[: sum(held.values())]], ListWorkersResponse(reports=inventory.reports(0))
    )
    shares, workers, given = Shares(Config(projects=projects), held, recent or {}), list(inventory.workers(0)), []
    for queued in shares.in_turn(queue_of(*jobs)):
        wanted, project = demand(), queued.task.project
        wanted.placement.device_count = queued.gpus
        answer = find_candidates(PlannedStage(demand=wanted, plan=plan(wanted, *workers)), workers, TRAINERS)
        allowed = shares.within_quota(queued, found := Candidates(answer.candidates, answer.wait, 1))
        decision = allowed if isinstance(allowed, Wait) else router.decide(allowed, shares.may_hold_back(project))
        shares.note(queued, found, decision)
        given += [] if isinstance(decision, Wait) else [project]
    return "".join(sorted(given))


def test_devices_go_by_shares_and_without_any_by_the_queue():
    jobs = [("a", 1)] * 6 + [("b", 1)] * 6
    assert started({}, jobs) == "aaaaaa"
    assert started(EQUAL, jobs) == "aaabbb"
    assert started({"b": {"share": 2}}, jobs) == "aabbbb"
    assert started(EQUAL, jobs, held={"a": 3}) == "bbb"
    assert started(EQUAL | {"a": {"max_devices": 1}}, jobs) == "abbbbb"


def test_small_jobs_do_not_pass_a_large_one_that_waits_for_their_quota():
    quota = {"a": {"max_devices": 2}}
    assert started(quota, [("a", 2), ("a", 1), ("b", 1)], held={"a": 1}) == "b"
    assert started(quota, [("a", 3), ("a", 1)], held={"a": 1}) == "a"


def test_devices_are_kept_for_a_large_job_only_if_the_next_turn_is_its_own():
    jobs = [("a", 1)] * 6 + [("b", 6)]
    assert started(EQUAL, jobs, recent={"b": 100}) == "aaaaaa"
    assert started(EQUAL, jobs, held={"a": 2}, recent={"b": 100}) == ""
    assert started(EQUAL, jobs, recent={"a": 100}) == "b"


def test_work_in_slots_goes_by_arrival():
    queue = queue_of(("b", 0), ("a", 0), ("a", 0))
    assert list(Shares(Config(projects=EQUAL), {"b": 1}, {"b": 100}).in_turn(queue)) == queue
