"""The toy's closeness rises whenever its loss falls, so either must lead to the same choices."""

import pytest

from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_BEST


@pytest.mark.parametrize(
    "settings",
    [{"steps": 30, "average_best": 2}, {"steps": 200, "learning_rate": 0.5, "patience": 2}],
    ids=["averaging", "patience"],
)
def test_a_score_for_which_higher_is_better_picks_what_its_opposite_picks(rig, data, settings):
    by_loss, by_closeness = (
        rig.train("toy", data, base=base, evaluate_every_steps=5, **settings)
        for base in ("steady-regressor", "steady-closeness")
    )

    def choices(done):
        kept = [each.checkpoint.step for each in done.checkpoints if each.checkpoint.kind == CHECKPOINT_KIND_BEST]
        return done.job.step, kept, done.model_source.model.files, len(done.job.caveats)

    assert choices(by_closeness) == choices(by_loss)
    assert (by_loss.job.step < settings["steps"]) == ("patience" in settings)
    assert by_closeness.job.reports[0].higher_is_better == ["closeness"]


def test_the_report_calls_a_rise_in_such_a_score_better(rig, data):
    done = rig.train("toy", data, base="steady-closeness", steps=30)

    assert done.job.best["closeness"] > done.job.baseline["closeness"]
    assert not done.job.caveats
    assert (done.page().count("Better than the base"), done.page().count("Worse than the base")) == (2, 0)
