"""Which checks run, on which cards, and what counts as a difference between two runs."""

import math

import pytest

from tests.hardware.made_up import A100, HOST, T4, gpu, worker
from voxtune.errors import InvalidInput, Unavailable
from voxtune_common.hardware.machine import GIB, Machine
from voxtune_hardware.selfcheck.cards import idle_cards
from voxtune_hardware.selfcheck.runs import difference, loss_gap
from voxtune_hardware.selfcheck.schedule import choose_checks, list_checks


def names(*only, trainer="", base=""):
    return [check.name for check in choose_checks(list_checks(trainer, base), only)]


def test_every_trainer_has_its_steps_at_full_size_and_a_job():
    for trainer in ("f5", "funasr", "rvc", "sovits"):
        assert names(f"job/{trainer}") == [f"job/{trainer}"]
        assert not [name for name in names(f"steps/{trainer}") if "smoke" in name]


def test_a_name_stands_for_what_begins_with_it_up_to_a_slash():
    assert names("Steps/", "kernels", trainer="sovits", base="v4") == [
        "kernels",
        "steps/sovits/v4/gpt",
        "steps/sovits/v4/sovits",
    ]
    with pytest.raises(InvalidInput, match=r"No check is named 'step'.*steps/rvc"):
        names("step")
    with pytest.raises(InvalidInput, match="needs --trainer"):
        names(base="v4")


def chosen(*cards, wanted=""):
    return [card.index for card in idle_cards(Machine(HOST, cards), wanted).devices]


def test_the_first_idle_card_is_checked_and_a_like_one_shares_its_job():
    cards = gpu(T4, 0, free_bytes=GIB), gpu(T4, 1), gpu(A100, 2), gpu(T4, 3)
    assert chosen(*cards) == [1, 3]
    assert chosen(*cards, wanted="cuda:2") == chosen(*cards, wanted=cards[2].id) == [2, 1]
    with pytest.raises(InvalidInput, match="--device 7 is no GPU"):
        chosen(*cards, wanted="7")


@pytest.mark.parametrize(
    ("cards", "said"),
    [
        ([gpu(T4, free_bytes=GIB)], "is busy: 14.0 GiB of its 15.0 GiB is taken"),
        ([gpu(T4, utilization=0.9)], "is busy: it is computing 90%"),
        (worker().machine.devices, "There is no NVIDIA GPU"),
    ],
)
def test_a_busy_card_is_left_alone(cards, said):
    with pytest.raises(Unavailable, match=said):
        chosen(*cards)


@pytest.mark.parametrize(
    ("last", "movement", "said"),
    [
        (2.02, 1.1, ""),
        (2.4, 1, "the losses differ by 10.0%"),
        (math.nan, 1, "a loss is not finite"),
        (2, 0, "the weights moved by 0 against 1"),
        (2, 1.5, "the weights moved by 1.5 against 1"),
    ],
)
def test_runs_differ_by_their_losses_or_by_how_far_the_weights_moved(last, movement, said):
    expected = [{"a": 3, "b": 1}, {"a": 2, "b": 2}]
    assert difference(loss_gap([expected[0], {"a": 2, "b": last}], expected), movement, 1) == said
