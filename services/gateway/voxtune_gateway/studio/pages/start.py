"""Start: what to make, and the example for someone who has no recordings."""

import io
from importlib.resources import files

from starlette.datastructures import FormData
from starlette.responses import RedirectResponse, Response

from voxtune.comparing import headline
from voxtune.errors import InvalidInput, PermissionDenied
from voxtune.v1.common_pb2 import File
from voxtune.v1.datasets_pb2 import CreateDatasetRequest
from voxtune_gateway.calls import one_by_one
from voxtune_gateway.exchange import caller_of
from voxtune_gateway.studio import goals
from voxtune_gateway.studio.visit import Visit, action, field, page
from voxtune_gateway.uploads import upload

RECENT = 4
EXAMPLE_PACKAGE, EXAMPLE_BASE = "voxtune_example", "whisper-tiny"
# The example has three voices, and a voice is made of one.
EXAMPLE_VOICE = b"-ljspeech."


async def start(visit: Visit) -> Response:
    try:
        jobs, datasets = [await visit.call(each, page_size=RECENT) for each in ("ListJobs", "ListDatasets")]
    except PermissionDenied:
        # The key may only run models.
        return RedirectResponse("/try", 303)
    return visit.page("start.html", jobs=jobs.jobs, datasets=datasets.datasets, headline=headline)


async def add_example(visit: Visit, form: FormData) -> str:
    _, goal = visit.words, field(form, "goal")
    if goal not in goals.USES:
        raise InvalidInput(f"There is no example for {goal!r}.")
    labels, request_id = {goals.GOAL_LABEL: goal}, field(form, "request_id")
    if goal != goals.TRANSCRIBE:
        return (
            f"/recordings/{await _add(visit, _('Example voice'), labels, request_id, ('train', 'test'), EXAMPLE_VOICE)}"
        )
    test = await _add(
        visit, _("Example: drug names, to test on"), labels, request_id and f"{request_id}-test", ("test",)
    )
    labels |= {goals.BASE_LABEL: EXAMPLE_BASE, goals.EVALUATION_LABEL: test}
    return f"/recordings/{await _add(visit, _('Example: drug names'), labels, request_id, ('train',))}"


async def _add(
    visit: Visit, name: str, labels: dict[str, str], request_id: str, folders: tuple[str, ...], only: bytes = b""
) -> str:
    caller, contents = await caller_of(visit.request), {}
    for folder in folders:
        place = files(EXAMPLE_PACKAGE) / folder
        rows = [row for row in (place / "metadata.csv").read_bytes().splitlines() if only in row]
        contents[f"{folder}/metadata.csv"] = b"\n".join(rows)
        for recording in (row.partition(b"|")[0].decode() for row in rows):
            contents[f"{folder}/{recording}"] = (place / recording).read_bytes()
    listed = [File(path=path, sha256=await upload(caller, io.BytesIO(content))) for path, content in contents.items()]
    request = CreateDatasetRequest(request_id=request_id, name=name, labels=labels, files=listed)
    return str((await caller.send("CreateDataset", one_by_one([request]))).id)


ROUTES = [page("/", start), action("/example", add_example)]
