"""The parts that the servicers share."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from sqlalchemy import Row
from sqlalchemy.exc import IntegrityError

from voxtune_common.config import Config
from voxtune_common.serving.access import current_project
from voxtune_common.storage.store import Store
from voxtune_orchestrator.fleet import Fleet
from voxtune_orchestrator.scheduler.reconciler import Reconciler
from voxtune_orchestrator.state.database import Database
from voxtune_orchestrator.state.resources import Kind
from voxtune_orchestrator.watchers import Watchers

T = TypeVar("T")


@dataclass(frozen=True)
class Backend:
    config: Config
    database: Database
    store: Store
    fleet: Fleet
    reconciler: Reconciler
    watchers: Watchers

    async def read(self, work: Callable[..., T], *args: Any) -> T:
        """Run `work(connection, project, *args)` for the caller's project."""
        return await self.database.read(work, current_project.get(), *args)

    async def write(self, work: Callable[..., T], *args: Any) -> T:
        return await self.database.write(work, current_project.get(), *args)

    async def create_once(self, kind: Kind, request_id: str, create: Callable[[], Awaitable[str]]) -> Row[Any]:
        """The row that `create` makes and names, or the one that an earlier request with this id made."""
        if earlier := await self.read(kind.requested_before, request_id):
            return earlier
        try:
            resource_id = await create()
        except IntegrityError:
            if earlier := await self.read(kind.requested_before, request_id):
                return earlier
            raise
        self.reconciler.wake()
        return await self.read(kind.find, resource_id)
