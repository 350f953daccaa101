"""Recordings: adding them, what was found in them, and cleaning them."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from starlette.datastructures import FormData
from starlette.responses import Response

from voxtune.errors import InvalidInput
from voxtune.v1.cleaning_pb2 import CleaningOptions, ClipEdit
from voxtune.v1.clips_pb2 import Clip, ClipFilter, PreparationOptions
from voxtune.v1.datasets_pb2 import DATASET_STATE_READY, Dataset, DatasetFilter
from voxtune_gateway.calls import as_json
from voxtune_gateway.studio import goals
from voxtune_gateway.studio.forms import SettingsForm
from voxtune_gateway.studio.visit import Visit, action, field, page

PAGE_SIZE, PROBLEMS_PER_PAGE = 30, 20
SPEAKERS_SHOWN, CLIPS_TRIED = 12, 30
PROMPT_LANGUAGES = {"en": "English", "zh": "中文"}


@dataclass(frozen=True)
class Speaker:
    name: str
    seconds: float
    is_kept: bool
    sample: Clip | None


async def list_recordings(visit: Visit) -> Response:
    wanted = DatasetFilter(name=visit.query.get("search", ""))
    found = await visit.call("ListDatasets", page_size=PAGE_SIZE, page_token=visit.query.get("page"), filter=wanted)
    return visit.page("recordings.html", found=found)


async def add_page(visit: Visit) -> Response:
    await visit.call("FindMissingFiles")
    form = SettingsForm(visit.query, preparation=(options := PreparationOptions()))
    return visit.page("add.html", goal=goals.goal_of(visit), form=form, options=as_json(options))


async def record_page(visit: Visit) -> Response:
    await visit.call("FindMissingFiles")
    asked = visit.query.get("language", visit.words.language.partition("-")[0])
    language = asked if asked in PROMPT_LANGUAGES else "en"
    prompts = (files("voxtune_gateway.studio") / "prompts" / f"{language}.txt").read_text(encoding="utf-8").splitlines()
    values = {"language": language, "prompt_languages": PROMPT_LANGUAGES, "prompts": prompts}
    return visit.page("record.html", goal=goals.goal_of(visit), **values)


async def dataset_page(visit: Visit) -> Response:
    dataset = await visit.call("GetDataset", id=visit.id)
    goal = goals.goal_of(visit, dataset)
    if dataset.state != DATASET_STATE_READY:
        return visit.page("preparing.html", dataset=dataset, goal=goal)
    token = visit.query.get("problems")
    problems, speakers, bases = await asyncio.gather(
        visit.call("ListProblems", dataset_id=dataset.id, page_size=PROBLEMS_PER_PAGE, page_token=token),
        _speakers(visit, dataset),
        goals.bases_of(visit),
    )
    recognisers = [base for base in bases if base.use == goals.USES[goals.TRANSCRIBE]]
    # Written now, the texts can be corrected before anything is trained on them.
    suited = {"cleaning.use": goal, "cleaning.transcribe": "" if goal == goals.CONVERT else "true"}
    cleaning = SettingsForm(suited | dict(visit.query), cleaning=CleaningOptions())
    values = {"problems": problems, "speakers": speakers, "cleaning": cleaning, "recognisers": recognisers}
    return visit.page("dataset.html", dataset=dataset, goal=goal, **values)


async def clean(visit: Visit, form: FormData) -> str:
    SettingsForm(form, cleaning=(options := CleaningOptions())).require_valid()
    return await _derived(visit, "CleanDataset", form, options=options, voice_sha256=field(form, "voice"))


async def transcribe(visit: Visit, form: FormData) -> str:
    return await _derived(visit, "TranscribeDataset", form, transcriber=field(form, "transcriber"))


async def choose_speakers(visit: Visit, form: FormData) -> str:
    _, wanted = visit.words, set(form.getlist("speaker"))
    speakers = await _speakers(visit, await visit.call("GetDataset", id=visit.id))
    if not wanted:
        raise InvalidInput(_("Choose at least one speaker."))
    edits = [ClipEdit(of_speaker=s.name, dropped=s.is_kept) for s in speakers if s.is_kept != (s.name in wanted)]
    return await _derived(visit, "EditDataset", form, edits=edits) if edits else ""


async def _derived(visit: Visit, method: str, form: Mapping[str, Any], **fields: Any) -> str:
    dataset = await visit.call(method, dataset_id=visit.id, request_id=form.get("request_id"), **fields)
    return f"/recordings/{dataset.id}"


async def _speakers(visit: Visit, dataset: Dataset) -> list[Speaker]:
    """Those who speak most, each with a clip to know them by. One alone is no choice."""
    kept, dropped = dataset.summary.seconds_by_speaker, dataset.summary.dropped_seconds_by_speaker
    seconds = {name: kept.get(name, 0) + dropped.get(name, 0) for name in sorted({*kept, *dropped})}

    async def described(name: str) -> Speaker:
        wanted = ClipFilter(speaker=name, with_dropped=name not in kept)
        clips = (await visit.call("ListClips", dataset_id=dataset.id, page_size=CLIPS_TRIED, filter=wanted)).clips
        sample = max(clips, key=lambda clip: (len(clip.flags) <= clip.dropped, min(clip.seconds, 8)), default=None)
        return Speaker(name, seconds[name], name in kept, sample)

    most = sorted(seconds, key=lambda name: -seconds[name])[:SPEAKERS_SHOWN]
    return list(await asyncio.gather(*map(described, most))) if len(most) > 1 else []


ROUTES = [
    page("/recordings", list_recordings),
    page("/recordings/add", add_page),
    page("/recordings/record", record_page),
    page("/recordings/{id}", dataset_page),
    action("/recordings/{id}/clean", clean),
    action("/recordings/{id}/transcribe", transcribe),
    action("/recordings/{id}/speakers", choose_speakers),
]
