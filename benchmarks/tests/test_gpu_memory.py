"""Needs a CUDA device, and takes minutes: every catalogue entry is run at full size under each cap."""

import pytest
import torch

from benchmarks.memory.cases import find_cases
from benchmarks.memory.check import CARD_GIB, check
from benchmarks.memory.meters import CudaMeter
from voxtune.fields import TRAINERS
from voxtune_hardware.planning.registry import IN_CHECKOUT

pytestmark = [pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device"), pytest.mark.slow]


@pytest.mark.parametrize("gib", CARD_GIB)
@pytest.mark.parametrize("trainer", TRAINERS)
def test_every_plan_runs_under_its_cap_and_peaks_within_a_tenth_of_its_estimate(trainer, gib):
    outcomes = {}
    for key, case in find_cases(IN_CHECKOUT.named(trainer)).items():
        outcomes[key] = check(case, gib, CudaMeter())
    assert {key: said for key, (good, said) in outcomes.items() if not good} == {}
    if all(said.startswith("not run") for _, said in outcomes.values()):
        pytest.skip(next(iter(outcomes.values()))[1])
