import pytest

from voxtune_common.batch_rule import BatchRule
from voxtune_common.hardware.memory import Figures, WorkingMemory
from voxtune_hardware.planning.memory_fit import Split, Workload, peak_bytes


@pytest.mark.parametrize(
    ("rule", "length", "rows"),
    [
        (BatchRule(), 5, 1),
        (BatchRule(size=8), 5, 8),
        (BatchRule(seconds=12), 5, 2),
        (BatchRule(seconds=3), 5, 1),
        (BatchRule(size=4, seconds=60), 5, 4),
        (BatchRule(seconds=0.3), 0.1, 3),
    ],
)
def test_a_batch_keeps_to_both_limits_and_is_never_empty(rule, length, rows):
    assert rule.rows(length) == rows


def test_short_examples_get_a_larger_micro_batch_only_under_a_limit_in_seconds():
    assert [rule.micro_rows(3, 5, longest=10) for rule in (BatchRule(size=8), BatchRule(seconds=80))] == [3, 6]


@pytest.mark.parametrize("longest", [3.3, 3.7, 4.0, 0.7])
def test_the_planner_counts_every_row_of_a_micro_batch_however_its_length_rounds(longest):
    figures = Figures(0, 0, 0, {"fp32": WorkingMemory(0, 0, (1000, 0, 0))})
    workload = Workload(figures, BatchRule(size=6), longest, mean_seconds=longest, half=False)
    assert peak_bytes(workload, Split(micro_batch=3), ranks=1) == 3 * 1000 * 1.25
