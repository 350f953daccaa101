"""Checks all that a project has in the object store, and says what each damage costs."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from voxtune.errors import WrongState
from voxtune.internal.v1.stored_pb2 import ModelSource, StoredCheckpoint, StoredDataset
from voxtune.v1 import storage_pb2 as pb
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME
from voxtune_common.storage.models import model_remedy
from voxtune_orchestrator.backend import Backend
from voxtune_orchestrator.state.catalogue import ready_dataset
from voxtune_orchestrator.state.tasks import kept_checkpoints
from voxtune_orchestrator.storage import holdings
from voxtune_orchestrator.storage.reading_back import Reader

NO_REMEDY_NEEDED = "Nothing is needed."

T = TypeVar("T")


class Abandoned(Exception):
    """The caller has gone."""


class Check:
    """What it finds collects in `found`. Something that was deleted while it was being read is no damage."""

    def __init__(self, backend: Backend) -> None:
        self._backend, self._reader = backend, Reader(backend.store, self._count)
        self._abandoned = threading.Event()
        self.found = pb.CheckStorageResponse()
        self.size_bytes = 0

    @property
    def file_count(self) -> int:
        return self._reader.file_count

    def abandon(self) -> None:
        self._abandoned.set()

    async def one_dataset(self, dataset_id: str) -> None:
        await self._dataset(dataset_id, await self._backend.read(ready_dataset, dataset_id))

    async def everything(self) -> None:
        backend = self._backend
        for dataset_id, stored in (await backend.read(holdings.datasets_of)).items():
            await self._dataset(dataset_id, stored)
        for source in await backend.read(holdings.models_of):
            await self._model(source)
        for job in await backend.read(holdings.jobs_of):
            await self._job(await backend.database.read(holdings.job_holding, job))
        await self._uploads()

    async def _dataset(self, dataset_id: str, stored: StoredDataset) -> None:
        damage = await self._read(self._reader.dataset, stored)
        if damage and dataset_id in await self._backend.read(holdings.datasets_of):
            self._report(
                damage,
                kind=pb.STORAGE_KIND_DATASETS,
                id=dataset_id,
                costly=True,
                cost="It cannot be trained on or exported, and jobs that read it cannot be resumed.",
                remedy=f"Add the same recordings again and delete {dataset_id}. Those jobs then use the new one.",
            )

    async def _model(self, source: ModelSource) -> None:
        model = source.model
        parts = (source.files, source.documents, source.styles)
        files, documents, styles = [await self._read(self._reader.files, each) for each in parts]
        if not (files or documents or styles) or model.id not in await self._backend.read(holdings.names_of):
            return
        where = {"kind": pb.STORAGE_KIND_MODELS, "id": model.id, "costly": True}
        if files:
            self._report(files, **where, cost="It cannot be downloaded, run or trained.", remedy=model_remedy(model))
        if documents:
            cost = "Downloads leave out its card or its report. The model itself does not need them."
            self._report(documents, **where, cost=cost, remedy="Only an earlier download still has them.")
        if styles:
            cost = "It cannot speak in that style, and downloads stop at it."
            self._report(styles, **where, cost=cost, remedy="Add the style again, or remove it.")

    async def _job(self, held: holdings.JobHolding) -> None:
        backend, job_id = self._backend, held.job.id
        found = {each.checkpoint.id: await self._read(self._reader.checkpoint, each) for each in held.checkpoints}
        whole = [each for each in held.checkpoints if not found[each.checkpoint.id]]
        for stored in await backend.database.read(kept_checkpoints, job_id):
            if damage := found.get(checkpoint_id := stored.checkpoint.id):
                where = {"kind": pb.STORAGE_KIND_CHECKPOINTS, "id": job_id, "checkpoint_id": checkpoint_id}
                self._report(damage, **where, **_cost_of_checkpoint(stored, whole))
        damage = await self._read(self._reader.files, held.artifacts)
        if damage and job_id in await backend.read(holdings.names_of):
            self._report(
                damage,
                kind=pb.STORAGE_KIND_ARTIFACTS,
                id=job_id,
                costly=True,
                cost="Its report goes without these samples, and they cannot be downloaded.",
                remedy=f"`voxtune jobs artifacts {job_id} DIR --only PREFIX` downloads the others.",
            )

    async def _uploads(self) -> None:
        uploads = await self._backend.read(holdings.uploads_of)
        found = {each.key: await self._read(self._reader.files, [each]) for each in uploads}
        for stored in await self._backend.read(holdings.uploads_of):
            if damage := found.get(stored.key):
                cost = "Only time: the client sends it again when it is next needed."
                self._report(
                    damage, kind=pb.STORAGE_KIND_UPLOADS, id=stored.file.sha256, cost=cost, remedy=NO_REMEDY_NEEDED
                )

    async def _read(self, read: Callable[[T], pb.Damage | None], stored: T) -> pb.Damage | None:
        try:
            return await asyncio.to_thread(read, stored)
        except WrongState as too_new:
            self.found.notices.append(f"Not checked: {too_new}")
            return None

    def _report(self, damage: pb.Damage, **fields: Any) -> None:
        self.found.damage.add(**fields).MergeFrom(damage)

    def _count(self, size_bytes: int) -> None:
        if self._abandoned.is_set():
            raise Abandoned
        self.size_bytes += size_bytes


def _cost_of_checkpoint(stored: StoredCheckpoint, whole: Sequence[StoredCheckpoint]) -> dict[str, Any]:
    own = stored.checkpoint
    if own.kind != CHECKPOINT_KIND_RESUME:
        return {"costly": True, "cost": "These weights cannot be exported.", "remedy": "Export another checkpoint."}
    alike = (
        each.checkpoint for each in whole if (each.checkpoint.kind, each.checkpoint.stage) == (own.kind, own.stage)
    )
    if (step := max((each.step for each in alike), default=0)) >= own.step:
        return {"cost": f"Nothing: the job would resume from step {step}.", "remedy": NO_REMEDY_NEEDED}
    return {
        "costly": True,
        "cost": f"If the job is resumed, it goes on from step {step}, and not from step {own.step}.",
        "remedy": "Resuming trains the lost steps again.",
    }
