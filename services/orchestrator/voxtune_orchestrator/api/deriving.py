"""Plans and queues the cleaning and the transcription of a dataset."""

from collections.abc import Sequence

from voxtune.errors import InvalidInput
from voxtune.internal.v1.fleet_pb2 import Demand, PlanWorkRequest
from voxtune.internal.v1.tasks_pb2 import TaskRecord
from voxtune.internal.v1.work_pb2 import CleanWork, DatasetUse
from voxtune.v1 import datasets_pb2 as pb
from voxtune.v1.cleaning_pb2 import KEPT_SPEAKERS_ALL, CleaningOptions
from voxtune.v1.clips_pb2 import DatasetSummary
from voxtune.v1.common_pb2 import File
from voxtune.v1.models_pb2 import MODEL_USE_CONVERT, MODEL_USE_TRANSCRIBE, ListBasesRequest
from voxtune.v1.settings_pb2 import Placement, Plan
from voxtune_common.corpus.cleaning import DEFAULT_CLIP_SECONDS, Switch, is_on, longest_unaligned
from voxtune_common.corpus.languages import is_known_language, language_code
from voxtune_common.serving.access import current_project
from voxtune_common.stage_kinds import CLEAN, HEAR, TRANSCRIBE_DATASET, StageKindInfo, kind_of
from voxtune_orchestrator.api.planning import source_of
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state import catalogue, uploads
from voxtune_orchestrator.state.derived import begin_derived
from voxtune_orchestrator.state.resources import DATASET, MODEL

Request = pb.CleanDatasetRequest | pb.TranscribeDatasetRequest | pb.EditDatasetRequest


async def child_of(backend: Backend, request: Request) -> pb.Dataset:
    parent = await backend.read(catalogue.get_dataset, request.dataset_id)
    name, labels = request.name or parent.name, request.labels or parent.labels
    return pb.Dataset(id=DATASET.new_id(), name=name, labels=labels, options=parent.options, parent_id=parent.id)


async def queue_transcription(backend: Backend, request: pb.TranscribeDatasetRequest) -> str:
    parent, dataset = await backend.read(catalogue.ready_dataset, request.dataset_id), await child_of(backend, request)
    record = TaskRecord(
        training=[DatasetUse(id=request.dataset_id, dataset=parent)],
        transcribed_ids={request.dataset_id: dataset.id},
        language=_language(request.language),
    )
    plan = await _plan(backend, record, parent.summary, [TRANSCRIBE_DATASET], request.transcriber, request.device)
    await backend.write(begin_derived, dataset, plan, record, request.request_id)
    return dataset.id


async def queue_cleaning(backend: Backend, request: pb.CleanDatasetRequest) -> str:
    parent, dataset = await backend.read(catalogue.ready_dataset, request.dataset_id), await child_of(backend, request)
    dataset.cleaning.CopyFrom(request.options)
    options = _with_defaults(request.options, bool(request.voice_sha256))
    options.max_clip_seconds = options.max_clip_seconds or dataset.options.max_clip_seconds or DEFAULT_CLIP_SECONDS
    record = TaskRecord(clean=CleanWork(parent=parent, options=options))
    record.clean.prefix = DATASET.folder(current_project.get(), dataset.id)
    if request.voice_sha256:
        voice = File(path="voice", sha256=request.voice_sha256)
        record.clean.voice.CopyFrom((await backend.write(uploads.uploaded_files, [voice]))[0])
    hears = _needs_recogniser(options, parent.summary)
    if hears and not options.transcriber and (absent := await _absent_recogniser(backend)):
        hears, record.clean.unheard = False, f"No worker of the {absent} service is up."
    kinds = [CLEAN, HEAR, CLEAN] if hears else [CLEAN]
    plan = await _plan(backend, record, parent.summary, kinds, options.transcriber, request.device)
    if hears:
        record.clean.transcriber.CopyFrom(record.transcriber)
    await backend.write(begin_derived, dataset, plan, record, request.request_id)
    return dataset.id


def _with_defaults(asked: CleaningOptions, has_voice: bool) -> CleaningOptions:
    options = CleaningOptions(transcribe=False) if asked.use else CleaningOptions()
    if asked.use == MODEL_USE_TRANSCRIBE:
        options.separate = options.denoise = False
        if not (has_voice or asked.keep):
            options.find_speakers = False
    elif asked.use == MODEL_USE_CONVERT:
        options.align = options.check_text = False
    options.MergeFrom(asked)
    options.language = _language(asked.language)
    if has_voice and (options.keep == KEPT_SPEAKERS_ALL or not is_on(options, "find_speakers")):
        raise InvalidInput("A voice picks one speaker. Give it without keep=all and find_speakers=false.")
    return options


def _language(asked: str) -> str:
    if not is_known_language(code := language_code(asked)):
        raise InvalidInput(f"{asked!r} is not a language of ISO 639. Give a code such as en, or a name.")
    return code


def _needs_recogniser(options: CleaningOptions, data: DatasetSummary) -> bool:
    typed = data.transcribed_count > data.machine_transcribed_count
    needs: dict[Switch, object] = {
        "transcribe": data.transcribed_count < data.clip_count,
        "check_text": typed,
        "align": data.unaligned_text_count or (typed and data.longest_seconds > longest_unaligned(options)),
    }
    return any(needed and is_on(options, step) for step, needed in needs.items())


async def _absent_recogniser(backend: Backend) -> str:
    """The service of the default transcriber, if it has neither a worker nor a pool."""
    service, inventory = await _recogniser_service(backend), await backend.fleet.inventory()
    present = [*(each.worker.service for each in inventory.reports), *(each.service for each in inventory.pools)]
    return "" if service in present else service


async def _recogniser_service(backend: Backend) -> str:
    bases = (await backend.fleet.hardware("ListBases", ListBasesRequest())).bases
    return str(next((base.trainer for base in bases if base.is_default_transcriber), "recognising"))


async def _plan(
    backend: Backend,
    record: TaskRecord,
    data: DatasetSummary,
    kinds: Sequence[StageKindInfo],
    transcriber: str,
    device: str,
) -> Plan:
    """Fills in the record's demand and transcriber."""
    demand = Demand(training=[data], placement=Placement(device=device), dataset_stages=[k.number for k in kinds])
    demand.settings.common.transcriber = transcriber
    if transcriber.startswith(MODEL.id_prefix):
        demand.transcriber.CopyFrom((await source_of(backend, await _recogniser_service(backend), transcriber)).model)
    plan: Plan = await backend.fleet.hardware("PlanWork", PlanWorkRequest(demand=demand))
    backend.quotas.require_devices(plan, 1)
    record.demand.CopyFrom(demand)
    for stage in (stage for stage in plan.stages if kind_of(stage).transcribes):
        record.transcriber.CopyFrom(await source_of(backend, stage.service, stage.settings.common.transcriber))
    return plan
