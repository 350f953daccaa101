"""Review: a page of clips. The edits stay in the browser until they are saved."""

import asyncio
from typing import Any

from starlette.responses import Response

from voxtune.fields import set_field
from voxtune.v1.clips_pb2 import ClipFilter
from voxtune_gateway.calls import as_json
from voxtune_gateway.studio import goals
from voxtune_gateway.studio.visit import Visit, page

PAGE_SIZE = 30
# What each choice of the filter asks for. A kind of flag is a choice too.
SHOWN: dict[str, dict[str, Any]] = {
    "": {"with_dropped": True},
    "kept": {},
    "dropped": {},
    "flagged": {"with_dropped": True, "flagged": True},
    "without_text": {"without_text": True},
    "machine_transcribed": {"machine_transcribed": True},
}


async def review(visit: Visit) -> Response:
    query, shown = visit.query, visit.query.get("show", "")
    wanted = ClipFilter(search=query.get("search"), speaker=query.get("speaker") or None, **SHOWN.get(shown, SHOWN[""]))
    wanted.doubtful_first = query.get("order") != "recorded"
    if shown not in SHOWN:
        set_field([wanted], "flag", shown, "A filter")
    where = {"page_size": PAGE_SIZE, "page_token": query.get("page"), "dropped": shown == "dropped"}
    dataset, found = await asyncio.gather(
        visit.call("GetDataset", id=visit.id), visit.call("ListClips", dataset_id=visit.id, filter=wanted, **where)
    )
    clips = [as_json(clip) for clip in found.clips]
    for clip, message in zip(clips, found.clips, strict=True):
        for flag, each in zip(clip.get("flags", ()), message.flags, strict=True):
            flag["label"] = visit.words.enum(each, "kind")
    return visit.page("review.html", dataset=dataset, goal=goals.goal_of(visit, dataset), found=found, clips=clips)


ROUTES = [page("/recordings/{id}/review", review)]
