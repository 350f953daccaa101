"""What may change in a plan once its stage has started."""

import pytest

from tests.hardware.made_up import A100, DATA, T4, TRAINERS, demand, gpu, gpu_with, note, plan, settings_of, worker
from voxtune.errors import DoesNotFit, Unavailable
from voxtune.internal.v1.fleet_pb2 import PlannedStage, Seat
from voxtune.v1 import settings_pb2 as pb
from voxtune_common.speedups import drop_speedups
from voxtune_hardware.planning.planner import back_off, find_candidates, fix_stage, plan_on

CPU = worker().machine.devices[-1]


def started(wanted, device, earlier=None, stage=0):
    serving = worker(*[device] * (device != CPU), service=wanted.base.trainer)
    planned = PlannedStage(demand=wanted, plan=earlier or plan(wanted, serving), stage=stage)
    return fix_stage(planned, [serving], [Seat(worker_id=serving.id, device_ids=[device.id])], TRAINERS)


def lowered(wanted, planned):
    return back_off(PlannedStage(demand=wanted, plan=planned), TRAINERS)


def waiting_for(wanted, planned, *workers):
    found = find_candidates(PlannedStage(demand=wanted, plan=planned), workers, TRAINERS)
    assert not found.candidates
    return found.waiting_for


def test_provisional_plan_gives_way_to_the_device_that_the_job_gets():
    fixed = started(demand(), gpu(T4), plan(demand(), worker(gpu(A100))))
    assert (fixed.precision, fixed.stages[0].fixed) == (pb.PRECISION_FP16, True)
    assert not any("A100" in each for each in fixed.notes)


def test_later_attempt_keeps_precision_optimizer_and_batch_and_never_grows_its_micro_batch():
    first = started(demand(), gpu(T4))
    second = started(demand(), gpu(A100), first)
    assert settings_of(second) == settings_of(first)
    assert second.stages[0].device_name == A100
    assert A100 in note(second, "memory")


def test_later_attempt_on_a_smaller_card_splits_further_but_keeps_adamw():
    first = started(demand(), gpu(A100))
    second = started(demand(), gpu_with(6), first)
    assert (settings_of(second).micro_batch_size, settings_of(second).activation_checkpointing) == (1, True)
    assert note(second, "micro_batch_size").startswith("micro_batch_size 1:")
    assert "needs about 5.8 GiB" in waiting_for(demand(), first, worker(gpu_with(4)))


def test_job_that_began_in_bf16_waits_for_a_card_that_has_it():
    assert "began in that precision" in waiting_for(demand(), started(demand(), gpu(A100)), worker(gpu(T4)))


def test_job_planned_for_a_gpu_does_not_drop_to_the_cpu_when_the_gpu_goes():
    planned = plan(demand(), worker(gpu(T4)))
    assert "usable GPU" in waiting_for(demand(), planned, worker())
    assert waiting_for(demand(), planned, worker(gpu(T4), service="funasr")) == "a worker of the f5 service"


def test_job_planned_before_any_worker_takes_the_cpu_of_the_first():
    found = find_candidates(PlannedStage(demand=demand(), plan=plan(demand())), [worker()], TRAINERS)
    assert [candidate.device_name for candidate in found.candidates] == ["CPU"]


def test_running_out_of_memory_halves_then_recomputes_then_fails():
    wanted = demand(batch_size=6, cuda_graphs=False)
    planned, seen = started(wanted, gpu(A100)), []
    for _ in range(4):
        before, planned = planned.estimated_peak_bytes, lowered(wanted, planned)
        assert planned.estimated_peak_bytes < before
        assert "ran out of memory" in planned.notes[-1]
        chosen = settings_of(planned)
        seen.append((chosen.batch_size, chosen.micro_batch_size, chosen.activation_checkpointing))
    assert seen == [(6, 3, False), (6, 2, False), (6, 1, False), (6, 1, True)]
    with pytest.raises(DoesNotFit, match="at its smallest batch"):
        lowered(wanted, planned)


@pytest.mark.parametrize("given", [{}, {"micro_batch_size": 10}])
def test_back_off_survives_the_next_attempt_with_its_reason(given):
    wanted = demand(batch_size=10, cuda_graphs=False, **given)
    again = started(wanted, gpu(A100), lowered(wanted, started(wanted, gpu(A100))))
    assert settings_of(again).micro_batch_size == 5
    assert "ran out of memory" in note(again, "micro_batch_size")


def test_raised_budget_is_kept():
    planned = started(demand(steps=10), gpu(T4))
    settings_of(planned).steps = 50
    assert settings_of(started(demand(steps=50), gpu(T4), planned)).steps == 50


def test_stages_keep_their_places_once_the_transcripts_are_written():
    before = demand(trainer="sovits", data=type(DATA)(clip_count=400, seconds=2400, longest_seconds=10))
    provisional = plan(before, worker(gpu(A100), service="sovits"))
    fixed = started(demand(trainer="sovits"), gpu(T4), provisional, stage=1)
    assert [(stage.name, stage.fixed) for stage in fixed.stages] == [("transcribe", 0), ("tokens", 1), ("sound", 0)]
    assert T4 in note(fixed, "[tokens] precision")
    assert A100 in note(fixed, "[sound] precision")


def test_worker_that_left_between_routing_and_fixing_is_a_passing_fault():
    with pytest.raises(Unavailable):
        fix_stage(PlannedStage(demand=demand(), plan=plan(demand())), [], [Seat(worker_id="gone")], TRAINERS)


def test_plan_without_a_fleet_is_the_plan_that_the_fleet_would_fix():
    assert plan_on(demand(), worker(gpu(T4)).machine, [gpu(T4)], TRAINERS) == started(demand(), gpu(T4))


def test_each_note_names_its_stage_setting_and_value_through_a_back_off():
    wanted = demand(trainer="sovits", cuda_graphs=False, data_on_device=False)
    fixed = started(wanted, gpu(A100))
    rows = fixed.stages[0].settings.common.micro_batch_size
    planned = lowered(wanted, fixed)

    notes = [(each.stage, each.value) for each in planned.typed_notes if each.setting == "micro_batch_size"]
    assert notes == [("sound", str(rows)), ("tokens", str((rows + 1) // 2))]
    assert len(planned.typed_notes) == len(planned.notes)


@pytest.mark.parametrize("first", [gpu(A100), CPU], ids=["gpu", "cpu"])
def test_a_plan_of_release_0_1_0_goes_on_as_one_of_today_does(first):
    wanted, stored = demand(precision=pb.PRECISION_FP32), pb.Plan()
    planned = lowered(wanted, started(wanted, first))
    stored.CopyFrom(planned)
    stored.ClearField("typed_notes")
    stored.stages[0].ClearField("on_gpu")

    assert started(wanted, gpu(T4), stored) == started(wanted, gpu(T4), planned)
    for each in (stored, planned):
        on_cpu = find_candidates(PlannedStage(demand=wanted, plan=each), [worker()], TRAINERS)
        assert bool(on_cpu.candidates) == (first == CPU)


def test_a_plan_that_fell_back_stays_so_and_is_fitted_again_for_fp32():
    first = started(demand(), gpu(T4))
    in_fp16 = settings_of(first).micro_batch_size
    drop_speedups(settings_of(first))
    settings_of(first).precision, settings_of(first).pinned_memory = pb.PRECISION_FP32, False

    second = settings_of(started(demand(), gpu(T4), first))
    assert (second.precision, second.HasField("pinned_memory"), drop_speedups(second)) == (pb.PRECISION_FP32, True, [])
    assert second.micro_batch_size < in_fp16
