"""Try: say, convert or transcribe with a model, beside its base. The browser makes the calls, and keeps the results."""

import asyncio
import io
import json
import posixpath
from collections.abc import Sequence
from typing import Any

from starlette.datastructures import FormData
from starlette.responses import JSONResponse, Response

from voxtune.errors import NotFound, PermissionDenied
from voxtune.v1.models_pb2 import (
    Base,
    ConvertRequest,
    DownloadModelRequest,
    Model,
    SynthesizeRequest,
    TranscribeRequest,
)
from voxtune_gateway.calls import as_json
from voxtune_gateway.downloads import Download
from voxtune_gateway.exchange import caller_of
from voxtune_gateway.studio import goals
from voxtune_gateway.studio.forms import SettingsForm
from voxtune_gateway.studio.visit import Visit, action, command, field, page
from voxtune_gateway.uploads import upload

MODELS_LISTED = 100
REQUESTS = {goals.SPEAK: SynthesizeRequest, goals.CONVERT: ConvertRequest, goals.TRANSCRIBE: TranscribeRequest}
# The request's own fields that the form offers, with their flags.
FLAGS = {
    "language": "--language",
    "speed": "--speed",
    "seed": "--seed",
    "beam_size": "--beams",
    "prompt": "--prompt",
    "hot_words": "--hot-words",
    "max_segment_seconds": "--segment-seconds",
    "voice_activity": "--voice-activity",
    "device": "--device",
}
MOST_REFERENCE_BYTES = 2**25


async def try_page(visit: Visit) -> Response:
    listed, bases = await asyncio.gather(visit.call("ListModels", page_size=MODELS_LISTED), goals.bases_of(visit))
    by_trainer = goals.goals_by_trainer(bases)
    models = [each for each in listed.models if by_trainer.get(each.trainer)]
    values: dict[str, Any] = {"models": models, "bases": [base for base in bases if base.use], "goals": by_trainer}
    name = visit.query.get("model") or next((each.id for each in models), "")
    is_base = any(name == f"{base.trainer}/{base.name}" for base in bases)
    model = await visit.call("GetModel", id=name) if name and not is_base else None
    trainer = model.trainer if model else name.partition("/")[0]
    if not (goal := by_trainer.get(trainer)):
        return visit.page("try.html", goal="", name="", model=None, **values)

    request: Any = REQUESTS[goal]()
    fields = request.DESCRIPTOR.fields_by_name
    own = SettingsForm(visit.query, **({trainer: getattr(request, trainer)} if trainer in fields else {}))
    general = SettingsForm(visit.query, FLAGS, request=request)
    name, ticked = model.id if model else name, {each for each in ("check", "plain", "song") if visit.query.get(each)}
    flags = [f"--{each}" for each in sorted(ticked)] + own.flags
    for each in (each for each in general if each.value):
        flags += (
            [f"--{'no-' * (each.value == 'false')}voice-activity"] if each.choices else [FLAGS[each.name], each.value]
        )
    if visit.query.get("auto") and any(each.name == "auto_pitch" for each in own):
        getattr(request, trainer).auto_pitch, flags = True, [*flags, "--pitch", "auto"]
    if goal == goals.SPEAK and (style := visit.query.get("style")):
        request.style, flags = style, [*flags, "--style", style]
    if "check" in ticked and (transcriber := visit.query.get("transcriber")):
        flags += ["--transcriber", transcriber]
    lines = {
        goals.SPEAK: ("say", name, "--file", "text.txt", "--out", "speech.wav"),
        goals.CONVERT: ("convert", name, "RECORDING", "--out", "converted"),
        goals.TRANSCRIBE: ("transcribe", name, "RECORDING"),
    }
    return visit.page(
        "try.html",
        goal=goal,
        name=name,
        model=model,
        trainer=trainer,
        base=await _base_of(visit, model, bases) if model else "",
        own=own,
        general=general,
        options=as_json(request),
        command=command(lines[goal], flags),
        **values,
    )


async def reference(visit: Visit, form: FormData) -> Response:
    """The clip that a model speaks by, uploaded so that its base can be given the same one."""
    model, caller = await visit.call("GetModel", id=visit.id), await caller_of(visit.request)
    paths = {posixpath.basename(each.path): each.path for each in model.files if each.size_bytes < MOST_REFERENCE_BYTES}

    async def content(path: str) -> bytes:
        download = Download(caller, "DownloadModel", DownloadModelRequest(id=model.id, without_report=True))
        return b"".join([chunk.data async for chunk in download.file(path)])

    if style := next((each for each in model.styles if each.name == field(form, "style")), None):
        sound, words = f"styles/{style.name}.wav", style.text
    elif sound := paths.get("reference.wav", ""):
        words = (await content(paths["reference.txt"])).decode("utf-8-sig") if "reference.txt" in paths else ""
        words = json.loads(await content(paths["reference.json"]))["text"] if "reference.json" in paths else words
    else:
        return JSONResponse({})
    return JSONResponse({"voiceSha256": await upload(caller, io.BytesIO(await content(sound))), "voiceText": words})


async def _base_of(visit: Visit, model: Model, bases: Sequence[Base]) -> str:
    """That of its job or, if that is not known, its trainer's usual one. None for a key that may only run models."""
    try:
        base = (await visit.call("GetJob", id=model.job_id)).plan.base
    except PermissionDenied:
        return ""
    except NotFound:
        base = ""
    if base:
        return str(base if base.startswith("model-") else f"{model.trainer}/{base}")
    return next(f"{base.trainer}/{base.name}" for base in bases if base.trainer == model.trainer and base.is_default)


ROUTES = [page("/try", try_page), action("/models/{id}/reference", reference)]
