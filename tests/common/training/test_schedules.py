import pytest

from voxtune_common.training import schedules


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        (schedules.constant(0), [1, 1, 1, 1, 1, 1]),
        (schedules.constant(3), [0.25, 0.5, 0.75, 1, 1, 1]),
        (schedules.linear(1), [0.5, 1, 0.8, 0.6, 0.4, 0.2]),
        (schedules.linear(9), [0.1, 0.2, 0.3, 0.4, 0.5, 0.6]),
        (schedules.cosine(3), [0.25, 0.5, 0.75, 1, 0.75, 0.25]),
        (schedules.exponential(1, 0.5, updates_per_epoch=2), [0.5, 1, 0.5, 0.5, 0.25, 0.25]),
        (schedules.exponential(0, 0.5, updates_per_epoch=3, first_epoch=1), [0.5, 0.5, 0.5, 0.25, 0.25, 0.25]),
        (schedules.with_warmup(1, lambda step, total: total - step), [3, 5, 4, 3, 2, 1]),
    ],
)
def test_the_factors_of_six_updates(schedule, factors):
    assert [schedule(step, 6) for step in range(6)] == pytest.approx(factors)
