"""What a job's scores amount to."""

from collections.abc import Mapping

from voxtune.cli import text
from voxtune.v1.jobs_pb2 import Job, StageReport
from voxtune_common.reporting import JOINED, LIKENESS
from voxtune_common.stage_kinds import training_stages

# Where the name of a stage that scores speech does not say enough in a sentence.
STAGE_TITLES = {LIKENESS: "likeness to the speaker"}
# A joined error rate is a caveat if it is above the clips' own by this much, and by a quarter of that rate besides.
JOINED_GAP = 0.05


def refresh_headline(job: Job) -> None:
    """The scores of the last stage that trains or scores, and then those of the speech."""
    counted = [stage.name for stage in (job.plan.stages[-1], *job.plan.listening_stages)]
    job.baseline.clear()
    job.best.clear()
    for report in (report for report in job.reports if report.name in counted):
        for headline, evaluation in ((job.baseline, report.baseline), (job.best, report.best)):
            if report.deciding_set in evaluation.sets:
                headline.update(evaluation.sets[report.deciding_set].values)


def higher_is_better(report: StageReport, score: str) -> bool:
    if report.higher_is_better:
        return score in report.higher_is_better
    # Release 0.1.0 stored no directions, and a trainer that was written for it declares none.
    return score == LIKENESS or (score.endswith("accuracy") and score != report.deciding_score)


def caveats_of(job: Job, report: StageReport) -> list[str]:
    gaps = (joined_gap(scores.values, text.set_name(job, where)) for where, scores in sorted(report.best.sets.items()))
    return list(filter(None, [shortfall(job, report), *gaps]))


def joined_gap(scores: Mapping[str, float], where: str = "") -> str:
    """A sentence if a recogniser does much worse on a whole recording than on its clips."""
    for name, apart in scores.items():
        if JOINED + name in scores and (together := scores[JOINED + name]) > 1.25 * apart + JOINED_GAP:
            return (
                f"The model does worse on whole recordings: {text.score_name(name)} {text.score(name, together)} on "
                f"the clips{f' of {where}' * bool(where)} joined, against {text.score(name, apart)} one by one. "
                "Transcribe with a small --segment-seconds, or train on longer clips or more joined_windows."
            )
    return ""


def shortfall(job: Job, report: StageReport) -> str:
    """A sentence if the report's best did not beat the base."""
    where, name = report.deciding_set, report.deciding_score
    if where not in report.baseline.sets or where not in report.best.sets:
        return ""
    before, after = (evaluation.sets[where].values[name] for evaluation in (report.baseline, report.best))
    figures = f"({text.score_name(name)} {text.score(name, after)} against {text.score(name, before)})"
    higher = higher_is_better(report, name)
    if after > before if higher else after < before:
        return ""
    trained = [stage.name for stage in training_stages(job.plan)]
    if report.name in trained:
        who = f"The {report.name} stage" if len(trained) > 1 else "Training"
        return f"{who} did not beat the base on the held-out clips {figures}. More data or more steps may help."
    # A good base may make as few errors as the recordings themselves, and then to equal it is no failure.
    floor = report.recordings.sets[where].values[name] if where in report.recordings.sets else 0
    if not higher and after <= floor:
        return ""
    return f"The model did not beat the base in {STAGE_TITLES.get(report.name, report.name)} {figures}."
