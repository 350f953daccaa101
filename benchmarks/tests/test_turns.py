from functools import partial

import pytest

from benchmarks.turns import ratios, take_turns


def noting(path, name, speeds, end_turn):
    for speed in (0, *speeds):
        with path.open("a") as file:
            file.write(name)
        end_turn({"speed": speed})
    return {"name": name}


def failing(end_turn):
    end_turn({})
    raise ValueError("The second update failed")


def test_the_sides_alternate_and_each_round_has_its_own_ratio(tmp_path):
    sides = [partial(noting, tmp_path / "order", *each) for each in (("a", (2, 9, 4)), ("b", (1, 3, 4)))]
    ours, baseline = take_turns(sides, 3)
    assert (tmp_path / "order").read_text() == "abababab"
    assert (ours.last, ours.median("speed")) == ({"name": "a"}, 4)
    assert ratios(ours, baseline, "speed") == {"ratio": 2, "lowest_ratio": 1, "highest_ratio": 3, "rounds": 3}


def test_a_sides_failure_ends_the_run_with_its_cause():
    with pytest.raises(SystemExit, match="The second update failed"):
        take_turns([failing], 1)
