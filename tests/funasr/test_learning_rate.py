import warnings

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from voxtune.errors import InvalidInput
from voxtune.v1.settings_pb2 import Settings
from voxtune_funasr.learning_rate import schedule
from voxtune_funasr.scheduler_args import SCHEDULERS, chosen_scheduler

RATE, TOTAL = 0.002, 40


def settings(name, warmup=0, **arguments):
    typed = {key: str(value) for key, value in arguments.items()}
    return Settings(
        common={"learning_rate": RATE, "warmup_steps": warmup}, funasr={"scheduler": name, "scheduler_args": typed}
    )


def rates(name, total=TOTAL, **arguments):
    factor = schedule(settings(name, **arguments), [])
    return [RATE * factor(step, total) for step in range(total)]


def test_every_name_in_funasr_is_known():
    from funasr.schedulers import scheduler_classes

    assert set(SCHEDULERS) == set(scheduler_classes)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("warmuplr", {"warmup_steps": 7}),
        ("noamlr", {"warmup_steps": 7}),
        ("noamlr", {"warmup_steps": 50, "model_size": 512}),
        ("tri_stage", {"phase_ratio": [0.25, 0.25, 0.5]}),
        ("tri_stage", {"phase_ratio": [0, 0.5, 0.5], "init_lr_scale": 0.2, "final_lr_scale": 0.05}),
        ("steplr", {"step_size": 9, "gamma": 0.5}),
        ("multisteplr", {"milestones": [3, 30]}),
        ("exponentiallr", {"gamma": 0.9}),
        ("CosineAnnealingLR", {"T_max": 25, "eta_min": 1e-4}),
        ("CosineAnnealingWarmRestarts", {"T_0": 5, "T_mult": 2}),
        ("cycliclr", {"base_lr": 1e-4, "max_lr": 1e-2, "step_size_up": 6, "mode": "triangular2"}),
        ("onecyclelr", {"max_lr": 1e-2, "total_steps": TOTAL, "anneal_strategy": "linear"}),
    ],
)
def test_rates_are_those_of_funasrs_scheduler(name, arguments):
    from funasr.schedulers import scheduler_classes

    optimizer = torch.optim.AdamW([torch.zeros(1)], lr=RATE)
    with warnings.catch_warnings(action="ignore"):
        theirs = scheduler_classes[name](optimizer, **arguments)
    if name == "tri_stage":
        theirs.init_tri_stage_scheudler(TOTAL)
    wanted = []
    for _ in range(TOTAL):
        wanted.append(optimizer.param_groups[0]["lr"])
        optimizer.step()
        theirs.step()
    assert rates(name, **arguments) == pytest.approx(wanted, rel=1e-9)


def test_custom_lambdalr_rises_and_falls_in_lines():
    assert rates("custom_lambdalr", total=6, warmup=2) == pytest.approx([1e-3, 2e-3, 1.5e-3, 1e-3, 5e-4, 0])


def test_lambdalr_joins_its_points():
    assert rates("lambdalr", total=5, steps="0, 2,3", factors="0,1,0.25") == pytest.approx([0, 1e-3, 2e-3, 5e-4, 5e-4])


def test_warmuplr_without_a_warm_up_starts_at_the_peak():
    assert rates("warmuplr", total=4) == pytest.approx([RATE / step**0.5 for step in (1, 2, 3, 4)])


def test_the_common_warm_up_comes_before_a_scheduler_that_has_none():
    assert rates("steplr", total=5, warmup=3, step_size=4) == pytest.approx([5e-4, 1e-3, 1.5e-3, 2e-3, 2e-4])


def test_a_plateau_lowers_the_rate_and_a_resumed_run_finds_it_lowered():
    asked, scores, seen = settings("ReduceLROnPlateau", patience=1, factor=0.5), [], []
    factor = schedule(asked, scores)
    for step, score in enumerate([0.5, 0.4, 0.4, 0.45, 0.3]):
        scores.append(score)
        seen.append(factor(step, TOTAL))
    assert seen == [1, 1, 1, 0.5, 0.5]
    assert schedule(asked, scores)(5, TOTAL) == 0.5


REQUIRED = {
    "tri_stage": {"phase_ratio": "0.7,0.2,0.1"},
    "lambdalr": {"steps": "5", "factors": "0.5"},
    "steplr": {"step_size": 3},
    "multisteplr": {"milestones": "4,2"},
    "exponentiallr": {"gamma": 0.5},
    "CosineAnnealingWarmRestarts": {"T_0": 3},
}


@pytest.mark.parametrize("name", SCHEDULERS)
@given(total=st.integers(1, 24), warmup=st.integers(0, 30))
def test_a_run_of_any_length_stays_within_the_peak_and_resumes_at_the_same_rate(name, total, warmup):
    unbroken = rates(name, total, warmup=warmup, **REQUIRED.get(name, {}))
    assert all(0 <= rate <= RATE * (1 + 1e-9) for rate in unbroken)
    assert RATE * schedule(settings(name, warmup, **REQUIRED.get(name, {})), [])(total - 1, total) == unbroken[-1]


@pytest.mark.parametrize("arguments", [{"pct_start": 0.1}, {"total_steps": 4}, {"pct_start": 0}])
def test_one_cycle_copes_with_a_rise_of_one_update_and_with_a_run_that_outlasts_it(arguments):
    found = rates("onecyclelr", total=10, **arguments)
    assert found[-1] < RATE / 1000 < max(found)


def test_a_name_may_be_typed_in_any_case():
    assert chosen_scheduler(settings(" WarmupLR")).name == "warmuplr"


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("cosine", {}, "no scheduler named 'cosine'. Use one of: warmuplr, noamlr.*ReduceLROnPlateau"),
        ("", {"gamma": 0.5}, "scheduler_args is set, but scheduler is not"),
        ("warmuplr", {"steps": 5}, "no argument 'steps'. It takes: warmup_steps"),
        ("warmuplr", {"warmup_steps": 0}, "is '0', but must be a whole number of 1 or more"),
        ("steplr", {}, "needs step_size"),
        ("steplr", {"step_size": 2.5}, "whole number"),
        ("exponentiallr", {"gamma": "nan"}, "must be a number from"),
        ("exponentiallr", {"gamma": "0,9"}, "must be a number from"),
        ("tri_stage", {"phase_ratio": "0.5,0.6,0.1"}, "add up to 1"),
        ("lambdalr", {"steps": "3,1", "factors": "1,1"}, "rising steps"),
        ("cycliclr", {"mode": "square"}, "one of triangular"),
    ],
)
def test_a_wrong_name_or_argument_is_refused_with_what_is_allowed(name, arguments, cause):
    with pytest.raises(InvalidInput, match=cause):
        chosen_scheduler(settings(name, **arguments))
