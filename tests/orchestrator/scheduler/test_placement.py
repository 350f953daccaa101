"""The router, fed by the real planner. The jobs' sizes are in tests/hardware/test_planner.py."""

from dataclasses import replace

from hypothesis import given
from hypothesis import strategies as st

from tests.hardware.made_up import A100, HOST, PASCAL, RTX_3090, T4, TRAINERS, demand, gpu, plan, worker
from voxtune.internal.v1.fleet_pb2 import Candidate, ListWorkersResponse, PlannedStage, WorkerReport
from voxtune.v1.common_pb2 import WAIT_REASON_NO_WORKER, Wait
from voxtune.v1.settings_pb2 import PRECISION_BF16, PRECISION_FP16
from voxtune_common.config import Pool
from voxtune_common.hardware.machine import GIB
from voxtune_common.hardware.messages import machine_message
from voxtune_common.waits import waiting_for
from voxtune_hardware.fleet.inventory import Inventory
from voxtune_hardware.fleet.pools import declared_worker, pool_message
from voxtune_hardware.planning.planner import find_candidates
from voxtune_orchestrator.scheduler.placement import Candidates, Router

FLEET = [
    *(worker(gpu(name), host=replace(HOST, name=name)) for name in (A100, PASCAL, RTX_3090, T4)),
    worker(host=replace(HOST, name="plain")),
]


def routed(jobs, fleet=FLEET, held=(), pools=()):
    return route(jobs, fleet, held, pools)[0]


def route(jobs, fleet, held, pools):
    inventory = Inventory()
    for each in fleet:
        report = WorkerReport(worker=machine_message(each.machine), pool=each.variables.get("POOL"))
        report.worker.id, report.worker.service = each.id, each.service
        inventory.record(report, 0)
    workers = [*inventory.workers(0), *map(declared_worker, pools)]
    listed = ListWorkersResponse(reports=inventory.reports(0), pools=map(pool_message, pools))
    router, decisions = Router([device.id for device in held], listed), {}
    for job_id, wanted in jobs.items():
        found = find_candidates(PlannedStage(demand=wanted, plan=plan(wanted, *workers)), workers, TRAINERS)
        seats = router.decide(Candidates(found.candidates, found.wait, wanted.placement.worker_count or 1))
        decisions[job_id] = (
            waiting_for(seats) if isinstance(seats, Wait) else [each for seat in seats for each in seat.device_ids]
        )
    return decisions, router.workers_wanted()


def machines(name, count, **variables):
    return [worker(gpu(name, n), host=replace(HOST, name=f"{name}-{n}"), **variables) for n in range(count)]


def on_workers(count, wanted):
    wanted.placement.worker_count = count
    return wanted


def pool(name, card, vram_gib, capability, **more):
    return Pool(name=name, service="f5", gpu={"name": card, "vram_gib": vram_gib, "capability": capability}, **more)


def test_mixed_fleet_routes_a_mixed_queue():
    jobs = {
        "small": demand("small"),
        "bf16": demand(batch_size=4, precision=PRECISION_BF16),
        "large": demand("large"),
        "large too": demand("large"),
        "medium": demand(batch_size=4),
        "late": demand("small"),
        "cpu": demand("small", device="cpu"),
        "no worker": demand(trainer="funasr"),
    }
    assert routed(jobs) == {
        "small": [gpu(PASCAL).id],
        "bf16": [gpu(RTX_3090).id],
        "large": [gpu(A100).id],
        "large too": f"{A100} or {RTX_3090}, in use by another job",
        "medium": [gpu(T4).id],
        "late": f"{PASCAL} or {T4} or {RTX_3090} or {A100}, in use by another job",
        "cpu": [f"cpu-{A100}"],
        "no worker": "a worker of the funasr service",
    }


def test_job_takes_the_smallest_card_that_holds_its_batch_or_else_the_one_with_fewest_passes():
    assert routed({"job": demand(batch_size=12)}) == {"job": [gpu(RTX_3090).id]}
    assert routed({"job": demand(batch_size=200)}) == {"job": [gpu(A100).id]}
    assert routed({"job": demand(batch_size=200)}, held=[gpu(A100)]) == {"job": [gpu(RTX_3090).id]}


def test_card_without_kernels_is_passed_over():
    fleet = [worker(gpu(PASCAL, unusable="no kernels"), gpu(T4, 1))]
    assert routed({"job": demand("small")}, fleet) == {"job": [gpu(T4, 1).id]}


def test_waiting_head_holds_back_only_devices_that_it_could_use():
    first, second, small = gpu(A100), gpu(A100, 1), gpu(PASCAL, 2)
    jobs = {"pair": demand("large", count=2), "small": demand("small"), "next": demand("large")}
    assert routed(jobs, [worker(first, second, small)], held=[first]) == {
        "pair": f"2 × {A100}, in use by another job",
        "small": [small.id],
        "next": f"a job ahead in the queue, for which {A100} is being kept",
    }
    assert routed(jobs, [worker(first, second, small)])["pair"] == [first.id, second.id]


def test_job_that_waits_on_another_programs_memory_says_so_and_holds_nothing_back():
    crowded = gpu(RTX_3090, free_bytes=3 * GIB)
    assert routed({"medium": demand(), "small": demand("small")}, [worker(crowded)]) == {
        "medium": f"3.9 GiB of free memory on {RTX_3090}, which another program is using",
        "small": [crowded.id],
    }


def test_two_services_never_get_one_gpu():
    fleet = [worker(gpu(T4)), worker(gpu(T4), service="funasr")]
    assert routed({"speak": demand(), "hear": demand(trainer="funasr")}, fleet) == {
        "speak": [gpu(T4).id],
        "hear": f"{T4}, in use by another job",
    }


def test_workers_of_one_kind_are_planned_once_and_all_used():
    assert routed({n: demand("small") for n in range(4)}, machines(T4, 3)) == {
        **{n: [gpu(T4, n).id] for n in range(3)},
        3: f"{T4}, in use by another job",
    }


def test_a_job_that_names_a_card_gets_that_one_of_its_kind():
    assert routed({"job": demand("small", device=gpu(T4, 1).id)}, machines(T4, 3)) == {"job": [gpu(T4, 1).id]}


def test_a_gang_gets_all_its_workers_or_none_and_keeps_the_free_ones():
    jobs, fleet = {"gang": on_workers(3, demand("small")), "single": demand("small")}, machines(T4, 3)
    assert routed(jobs, fleet)["gang"] == [gpu(T4, n).id for n in range(3)]
    assert routed(jobs, fleet, held=[gpu(T4, 1)]) == {
        "gang": f"3 workers with {T4}, in use by another job",
        "single": f"a job ahead in the queue, for which {T4} is being kept",
    }


def test_a_gang_that_the_fleet_is_too_small_for_holds_nothing_back():
    jobs = {"gang": on_workers(3, demand("small")), "single": demand("small")}
    assert routed(jobs, machines(T4, 2)) == {"gang": f"3 workers with {T4}", "single": [gpu(T4).id]}


def test_a_job_for_a_pool_at_zero_is_planned_for_its_card_and_says_what_it_waits_for():
    pools = [pool("big", A100, 80, "8.0"), pool("small", T4, 16, "7.5", most_workers=2)]
    planned = plan(demand("small"), *map(declared_worker, pools))
    assert (planned.stages[0].device_name, planned.precision) == (T4, PRECISION_FP16)

    jobs = {"large": demand("large"), **{n: demand("small") for n in range(3)}}
    small, big = (f"a worker of the pool {name} to start" for name in (f"small ({T4})", f"big ({A100})"))
    assert route(jobs, [], [], pools) == ({"large": big, 0: small, 1: small, 2: big}, {"big": 2, "small": 2})


def test_a_pool_is_asked_for_its_busy_workers_and_not_for_its_idle_ones():
    pools, fleet = [pool("small", T4, 16, "7.5")], machines(T4, 3, POOL="small")
    assert route({}, fleet, [gpu(T4, 0)], pools)[1] == {"small": 1}
    assert route({n: demand("small") for n in range(4)}, fleet, [gpu(T4, 0)], pools)[1] == {"small": 5}


def test_a_job_waits_for_a_gpu_pool_rather_than_take_a_live_cpu():
    decisions = routed({"job": demand("small")}, [worker()], pools=[pool("small", T4, 16, "7.5")])
    assert decisions == {"job": f"a worker of the pool small ({T4}) to start"}


devices = st.sets(st.sampled_from("abcdef")).map(sorted)
candidates = st.builds(
    lambda worker_id, ready, others, count, size: Candidate(
        worker_id=worker_id,
        device_ids=sorted({*ready, *others}),
        ready_device_ids=ready,
        device_count=count,
        total_bytes=size,
    ),
    st.sampled_from(["f5", "rvc"]),
    devices,
    devices,
    st.integers(1, 3),
    st.integers(1, 4),
)
queues = st.lists(
    st.builds(
        Candidates, st.lists(candidates, max_size=3), st.just(Wait(reason=WAIT_REASON_NO_WORKER)), st.integers(1, 2)
    ),
    max_size=8,
)


def decided(queue, held):
    router = Router(held, ListWorkersResponse(reports=[{"worker": {"id": name}} for name in ("f5", "rvc")]))
    return [router.decide(job) for job in queue]


@given(queues, devices)
def test_no_device_is_reserved_twice_and_each_job_gets_what_it_asked_for(queue, held):
    reserved = list(held)
    for job, seats in zip(queue, decided(queue, held), strict=True):
        if isinstance(seats, Wait):
            assert seats.reason
            continue
        assert len({seat.worker_id for seat in seats}) == job.gang_size
        for seat in seats:
            reserved += seat.device_ids
            assert any(
                (each.worker_id, each.device_count) == (seat.worker_id, len(seats[0].device_ids))
                and set(seat.device_ids) <= set(each.ready_device_ids)
                for each in job.candidates
            )
    assert len(reserved) == len(set(reserved))


@given(queues, devices)
def test_the_head_of_the_queue_waits_only_if_nothing_is_free_for_it(queue, held):
    if queue and isinstance(decided(queue, held)[0], Wait) and queue[0].gang_size == 1:
        assert all(len(set(each.ready_device_ids) - set(held)) < each.device_count for each in queue[0].candidates)
