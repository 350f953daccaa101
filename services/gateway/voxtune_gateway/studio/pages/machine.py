"""Machine: devices, the queue, storage and the doctor's findings. The last two take a while, and come apart."""

import asyncio

from starlette.datastructures import FormData
from starlette.responses import Response

from voxtune.v1.jobs_pb2 import JobFilter
from voxtune_gateway.studio.pages.jobs import UNFINISHED
from voxtune_gateway.studio.visit import Visit, action, page

JOBS_SHOWN = 30
FREEABLE = ("caches", "uploads", "old_checkpoints")


async def machine(visit: Visit) -> Response:
    inventory, queue = await asyncio.gather(
        visit.call("ListDevices"), visit.call("ListJobs", page_size=JOBS_SHOWN, filter=JobFilter(states=UNFINISHED))
    )
    return visit.page("machine.html", inventory=inventory, queue=queue)


async def storage(visit: Visit) -> Response:
    return visit.page("storage.html", usage=await visit.call("GetStorageUsage", largest=5))


async def doctor(visit: Visit) -> Response:
    return visit.page("doctor.html", checks=(await visit.call("Diagnose")).checks)


async def free(visit: Visit, form: FormData) -> str:
    await visit.call("FreeStorage", **{name: name in form for name in FREEABLE})
    return ""


ROUTES = [
    page("/machine", machine),
    page("/machine/storage", storage),
    page("/machine/doctor", doctor),
    action("/machine/free", free),
]
