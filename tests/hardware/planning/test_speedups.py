import pytest

from tests.hardware.made_up import A100, DATA, T4, demand, gpu, gpu_with, note, plan, settings_of, worker
from tests.hardware.planning.test_attempts import lowered, started
from voxtune.v1.settings_pb2 import OPTIMIZER_ADAMW_8BIT
from voxtune_common.hardware.machine import GIB
from voxtune_hardware.planning.speedups import SPEEDUPS


def turned_on(planned):
    return {name for name in SPEEDUPS if getattr(settings_of(planned), name)}


@pytest.mark.parametrize(
    ("base", "steps", "expected"),
    [
        ("medium", 99, set()),
        ("medium", 100, {"cuda_graphs"}),
        ("medium", 10_000, {"cuda_graphs", "compile_blocks"}),
        # 400 clips in updates of 20 are read twice in 40 updates.
        ("small", 39, set()),
        ("small", 40, {"data_on_device"}),
        ("small", 10_000, {"cuda_graphs", "data_on_device"}),
        ("uncalibrated", 1000, set()),
    ],
)
def test_each_is_turned_on_once_the_job_is_long_enough_to_repay_it(base, steps, expected):
    assert turned_on(plan(demand(base, steps=steps, batch_size=20), worker(gpu(A100)))) == expected


def test_the_estimate_counts_a_second_update_for_the_graphs_and_the_features():
    def peak(**settings):
        off = dict.fromkeys(SPEEDUPS, False)
        return plan(demand("small", batch_size=32, **off | settings), worker(gpu(A100))).estimated_peak_bytes

    # 128 MiB of gradients and 512 MiB for 32 rows of 10 s; 100 kB for each of 2,400 s.
    assert peak(cuda_graphs=True) - peak() == pytest.approx(1.05 * 0.625 * GIB, rel=1e-3)
    assert peak(data_on_device=True) - peak() == pytest.approx(1.3 * 240e6, rel=1e-3)


def test_graphs_never_take_memory_from_the_batch():
    tight, without = (plan(demand(batch_size=8, cuda_graphs=each), worker(gpu_with(16))) for each in (True, False))
    assert settings_of(tight) == settings_of(without)
    assert note(tight, "cuda_graphs").startswith("cuda_graphs false: it would take 11.2 GiB, and 512 MiB is left")


def test_features_too_large_for_the_card_stay_on_the_host():
    week = type(DATA)(clip_count=60_000, transcribed_count=60_000, seconds=600_000, longest_seconds=10)
    planned = plan(demand("small", data=week, batch_size=8, steps=100_000), worker(gpu(T4)))
    assert turned_on(planned) == {"cuda_graphs"}


@pytest.mark.parametrize(
    ("name", "cards", "settings", "reason"),
    [
        ("cuda_graphs", [], {}, "not a CUDA device"),
        ("cuda_graphs", [A100, A100], {"count": 2}, "between devices"),
        ("cuda_graphs", [A100], {"optimizer": OPTIMIZER_ADAMW_8BIT}, "8-bit"),
        ("cuda_graphs", [A100], {"activation_checkpointing": True}, "recomputation"),
        ("compile_blocks", [T4], {}, "capability 8.0"),
        ("compile_blocks", [A100], {"activation_checkpointing": True}, "recomputed"),
        ("data_on_device", [A100], {"data_splits": 2}, "data_splits"),
    ],
)
def test_one_that_cannot_work_gives_way_with_the_reason(name, cards, settings, reason):
    serving = worker(*(gpu(card, number) for number, card in enumerate(cards)))
    planned = plan(demand(**settings, **{name: True}), serving)
    assert name not in turned_on(planned)
    assert reason in note(planned, f"{name} false")


def test_what_the_user_sets_wins_over_the_planners_doubts():
    assert turned_on(plan(demand(steps=5, batch_size=20, **dict.fromkeys(SPEEDUPS, True)), worker(gpu(A100)))) == set(
        SPEEDUPS
    )
    assert not turned_on(plan(demand(steps=50_000, **dict.fromkeys(SPEEDUPS, False)), worker(gpu(A100))))


@pytest.mark.parametrize("given", [{}, {"cuda_graphs": True}])
def test_running_out_of_memory_drops_them_first_and_for_good(given):
    wanted = demand("small", **given)
    first = started(wanted, gpu(A100))
    assert turned_on(first) == {"cuda_graphs", "data_on_device"}

    second = started(wanted, gpu(A100), lowered(wanted, first))
    assert not turned_on(second)
    assert settings_of(second).micro_batch_size == settings_of(first).micro_batch_size
    assert second.estimated_peak_bytes < first.estimated_peak_bytes
    assert "ran out of memory" in note(second, "cuda_graphs")
