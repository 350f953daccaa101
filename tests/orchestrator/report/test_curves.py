import math

from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from voxtune.v1.jobs_pb2 import Job, JobEvent, StageReport
from voxtune_common.pages import charts
from voxtune_orchestrator.report.history import history_of
from voxtune_orchestrator.report.tensorboard_files import event_files


def trained(step, loss):
    return JobEvent(stage="train", step={"step": step, "metrics": {"loss": loss}})


def scored(step, wer):
    return JobEvent(stage="train", evaluation={"step": step, "sets": {"calls": {"values": {"wer": wer}}}})


def test_tensorboard_reads_one_curve_through_a_lost_attempt(tmp_path):
    lost = [scored(0, 1), trained(1, 8), trained(2, 7), scored(2, 0.5), trained(4, 99), scored(4, 99), trained(5, 99)]
    resumed_at_2 = [trained(3, 6), trained(4, 5), scored(4, 0.25)]
    mean_of_the_best = scored(4, 0.125)
    events = [*lost, *resumed_at_2, mean_of_the_best]
    for event, sequence in zip(events, range(1, 99), strict=False):
        event.sequence = sequence
    ((path, content),) = event_files(Job(id="job-1"), history_of(events)).items()
    (tmp_path / path.removeprefix("tensorboard/train/")).write_bytes(content)

    reader = EventAccumulator(str(tmp_path)).Reload()
    curves = {tag: [(each.step, each.value) for each in reader.Scalars(tag)] for tag in reader.Tags()["scalars"]}
    assert curves == {"train/loss": [(1, 8), (2, 7), (3, 6), (4, 5)], "eval/calls/wer": [(0, 1), (2, 0.5), (4, 0.25)]}


@given(st.lists(st.floats(width=32), min_size=1, max_size=5), st.sampled_from([1, 3, 700]))
def test_any_losses_give_a_bounded_chart_within_its_frame(losses, repeats):
    events = [trained(step, loss) for step, loss in enumerate(losses * repeats, 1)]
    report = StageReport(deciding_set="calls", deciding_score="wer", baseline=scored(0, 0).evaluation)
    main, _ = charts.stage_charts(Job(), report, history_of([scored(0, 0), *events]).stages["train"].curves())

    assert len(main) == 1 + any(map(math.isfinite, losses))
    for chart in main:
        (points,) = chart.lines.values()
        assert len(points) <= charts.MOST_POINTS
        assert all(charts.LEFT <= x <= charts.RIGHT and charts.TOP <= y <= charts.BOTTOM for x, y in points)
        assert 2 <= len(chart.y_ticks) == len(set(chart.y_ticks.values())) <= 7
