"""Which weights a run keeps besides its best."""

import pytest

from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_SPACED


def spaced(job):
    return [each.checkpoint.step for each in job.checkpoints if each.checkpoint.kind == CHECKPOINT_KIND_SPACED]


@pytest.mark.parametrize(
    ("settings", "steps"), [({}, [6, 10, 16]), ({"keep_spaced": 1}, [10]), ({"keep_spaced": 0}, [])]
)
def test_the_first_scoring_of_each_part_is_kept(rig, data, settings, steps):
    assert spaced(rig.train("toy", data, base="regressor", steps=20, evaluate_every_steps=2, **settings)) == steps


def test_they_spread_out_over_a_larger_budget(rig, data):
    job = rig.train("toy", data, base="regressor", steps=8, evaluate_every_steps=2)
    assert spaced(job) == [2, 4, 6]
    assert spaced(job.resume(steps=40).run()) == [10, 20, 30]
