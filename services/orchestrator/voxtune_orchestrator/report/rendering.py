"""Fills in the page and the model card. Whatever a user wrote comes out as text in both."""

import base64
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, select_autoescape

from voxtune import plan_notes
from voxtune.cards import SIGNATURE, hub_header
from voxtune.cli import text
from voxtune.fields import shown_settings
from voxtune.internal.v1.samples_pb2 import Preview, Stretch
from voxtune.v1.jobs_pb2 import StageReport
from voxtune.v1.models_pb2 import Base
from voxtune_common.pages import charts
from voxtune_common.stage_kinds import training_stages
from voxtune_common.storage.store import Store
from voxtune_orchestrator.report import comparisons
from voxtune_orchestrator.report.report_data import ReportData
from voxtune_orchestrator.state.scores import STAGE_TITLES, higher_is_better

# Of sounds and pictures, before base64 makes them a third larger.
MEDIA_BYTES = 6 * 2**20
PLAIN_MARKDOWN = re.compile(r"(?:[^\W_]|[ .,:;()%+/'=-]|(?<=[^\W_])_(?=[^\W_]))*")


@dataclass(frozen=True)
class Figure:
    """One score of one stage on one set."""

    stage: str
    where: str
    name: str
    higher_is_better: bool
    base: float | None
    tuned: float | None
    recordings: float | None

    @property
    def trend(self) -> str:
        if self.base is None or self.tuned is None or self.base == self.tuned:
            return ""
        return "better" if (self.tuned > self.base) == self.higher_is_better else "worse"


class Media:
    """Hands out data URLs until the page is full."""

    def __init__(self) -> None:
        self._room = MEDIA_BYTES

    def urls(self, preview: Preview) -> tuple[str, str] | None:
        self._room -= preview.ByteSize()
        sound, picture = (base64.b64encode(each).decode() for each in (preview.mp3, preview.spectrogram))
        return (f"data:audio/mpeg;base64,{sound}", f"data:image/png;base64,{picture}") if self._room >= 0 else None


def page(data: ReportData, store: Store) -> bytes:
    stages = [
        {
            "report": report,
            "charts": charts.stage_charts(data.job, report, data.history.stages[report.name].curves()),
            "comparisons": comparisons.of_stage(data, report, store),
        }
        for report in data.training
    ]
    speech = comparisons.of_speech(data, store)
    return _rendered("page.html", data, stages=stages, speech=speech, media=Media(), frame=charts)


def card(data: ReportData, bases: Sequence[Base] = ()) -> bytes:
    """`bases` are those of the model's trainer."""
    assert data.source
    header = hub_header(data.source.model, bases, data.job.plan.base, _languages(data))
    return header.encode() + _rendered("card.md", data, signature=SIGNATURE)


def _languages(data: ReportData) -> list[str]:
    return sorted({code for each in data.datasets for code in each.use.dataset.summary.seconds_by_language})


def _rendered(template: str, data: ReportData, **more: object) -> bytes:
    settings = {stage.name: dict(sorted(shown_settings(stage.settings))) for stage in training_stages(data.job.plan)}
    values = {"data": data, "job": data.job, "settings": settings, "figures": _figures}
    return _environment().get_template(template).render(values | more).encode()


def _figures(report: StageReport) -> Iterator[Figure]:
    evaluations = (report.baseline, report.best, report.recordings)
    known = {where: scores for each in evaluations[:2] for where, scores in each.sets.items()}
    for where in sorted(known, key=lambda name: (name != report.deciding_set, name)):
        for name in sorted(text.score_order(known[where].values), key=lambda name: name != report.deciding_score):
            values = (each.sets[where].values.get(name) if where in each.sets else None for each in evaluations)
            yield Figure(report.name, where, name, higher_is_better(report, name), *values)


def joined_errors(reading: Iterable[Stretch]) -> Iterator[Stretch]:
    """Errors in a row are read as one."""
    for _, alike in groupby(reading, lambda stretch: stretch.said == stretch.heard):
        run = list(alike)
        said, heard = (" ".join(filter(None, side)) for side in ([e.said for e in run], [e.heard for e in run]))
        yield Stretch(said=said, heard=heard)


def _markdown(value: object) -> str:
    """Anything that could be read as markup goes into a code span, which also holds within a table."""
    line = " ".join(text.printable(str(value)).split())
    if PLAIN_MARKDOWN.fullmatch(line):
        return line
    fence = "`" * (1 + max(map(len, re.findall("`+", line)), default=0))
    return f"{fence} {line} {fence}".replace("|", "\\|")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(__package__), PackageLoader(charts.__package__)]),
        autoescape=select_autoescape(),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals |= {"text": text, "plan_notes": plan_notes, "stage_titles": STAGE_TITLES}
    environment.filters |= {"md": _markdown, "joined": joined_errors, "number": "{:,}".format}
    return environment
