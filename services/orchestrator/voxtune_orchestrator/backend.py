"""The parts that the servicers share."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sqlalchemy import Row
from sqlalchemy.exc import IntegrityError

from voxtune.filters import Filter
from voxtune_common.config import Config
from voxtune_common.serving.access import current_project
from voxtune_common.serving.sharing import SharedWork, turns_by_project
from voxtune_common.storage.store import Store
from voxtune_orchestrator.fleet import Fleet
from voxtune_orchestrator.page_tokens import PageTokens
from voxtune_orchestrator.quotas import Quotas
from voxtune_orchestrator.scheduler.reconciler import Reconciler
from voxtune_orchestrator.state.database import Database
from voxtune_orchestrator.state.listings import conditions
from voxtune_orchestrator.state.resources import Kind
from voxtune_orchestrator.watchers import Watchers

DOWNLOADS_AT_ONCE = 64

T = TypeVar("T")


@dataclass(frozen=True)
class Backend:
    config: Config
    database: Database
    store: Store
    fleet: Fleet
    reconciler: Reconciler
    watchers: Watchers
    quotas: Quotas
    shared: SharedWork = field(default_factory=SharedWork)
    download_turns: defaultdict[str, asyncio.Semaphore] = field(
        default_factory=lambda: turns_by_project(DOWNLOADS_AT_ONCE)
    )
    # This replica's open inference calls, by device.
    gpu_calls: Counter[str] = field(default_factory=Counter)

    async def read(self, work: Callable[..., T], *args: Any) -> T:
        """Run `work(connection, project, *args)` for the caller's project."""
        return await self.database.read(work, current_project.get(), *args)

    async def write(self, work: Callable[..., T], *args: Any) -> T:
        return await self.database.write(work, current_project.get(), *args)

    async def delete(self, work: Callable[..., T], *args: Any) -> T:
        """As `write`, for work that frees space, and so must get through on a full disk."""
        return await self.database.write_to_free(work, current_project.get(), *args)

    async def page(self, kind: Kind, size: int, token: str, wanted: Filter) -> tuple[list[Row[Any]], str]:
        """Newest first, with the next page's token."""
        tokens = PageTokens(self.config, current_project.get())
        rows, more = await self.read(
            kind.page, size, tokens.number_in(token) if token else None, *conditions(kind, wanted)
        )
        return rows, tokens.token_for(rows[-1].number) if more else ""

    async def create_once(self, kind: Kind, request_id: str, create: Callable[[], Awaitable[str]]) -> Row[Any]:
        """The row that `create` makes and names, or the one that an earlier request with this id made."""
        key = kind.noun, current_project.get(), request_id
        if request_id:
            # An import may take longer than a proxy waits, and its caller then asks again.
            return await self.shared.join(key, lambda: self._create_once(kind, request_id, create))
        return await self._create_once(kind, request_id, create)

    async def _create_once(self, kind: Kind, request_id: str, create: Callable[[], Awaitable[str]]) -> Row[Any]:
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
