import pytest

from benchmarks.memory.cases import find_cases
from voxtune.fields import TRAINERS
from voxtune_hardware.planning.registry import IN_CHECKOUT


@pytest.mark.parametrize("name", TRAINERS)
def test_every_entry_that_a_plan_can_name_has_been_calibrated(name):
    cases = find_cases(IN_CHECKOUT.named(name))
    assert cases
    missing = [key for key, case in cases.items() if case.memory.figures() is None]
    assert not missing, f"Run: python -m benchmarks.memory {name} --missing"
