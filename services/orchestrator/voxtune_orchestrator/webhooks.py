"""Sends the outbox's webhooks, signed as the Standard Webhooks specification says."""

import asyncio
import time
from datetime import UTC, datetime
from typing import Any

import httpx
import structlog
from prometheus_client import Counter
from sqlalchemy import Row
from standardwebhooks import Webhook

from voxtune.errors import VoxtuneError
from voxtune_common.config import Config
from voxtune_orchestrator.state import outbox
from voxtune_orchestrator.state.database import Database

POLL_SECONDS = 0.5
AT_ONCE = 8
LONGEST_PAUSE_SECONDS, GIVE_UP_SECONDS = 600, 30 * 24 * 3600
TRIES = Counter("voxtune_webhook_tries", "Tries at sending a webhook.", ["target", "outcome"])

log = structlog.get_logger()


class WebhookSender:
    def __init__(self, database: Database, config: Config) -> None:
        self._database, self._targets, self._lease = database, config.webhooks, config.lease_seconds

    async def run(self) -> None:
        """Each target has its own turn, so one that hangs holds up no other."""
        if not self._targets:
            return
        sending: dict[str, asyncio.Task[None]] = {}
        # It follows no redirect, so a receiver cannot send it to a place that the operator has not granted.
        async with httpx.AsyncClient(timeout=None) as client, asyncio.TaskGroup() as group:
            while True:
                try:
                    for target in await self._database.read(outbox.due_targets):
                        if target not in sending or sending[target].done():
                            sending[target] = group.create_task(self._send_due(client, target))
                except VoxtuneError as error:
                    log.warning("reading the outbox failed", cause=str(error))
                await asyncio.sleep(POLL_SECONDS)

    async def _send_due(self, client: httpx.AsyncClient, target: str) -> None:
        try:
            while rows := await self._database.write(outbox.claim, target, AT_ONCE, self._lease):
                faults = await asyncio.gather(*(self._fault_of_sending(client, row) for row in rows))
                for row, fault in zip(rows, faults, strict=True):
                    await self._settle(row, fault)
        except VoxtuneError as error:
            log.warning("sending webhooks failed", cause=str(error))

    async def _fault_of_sending(self, client: httpx.AsyncClient, row: Row[Any]) -> str:
        if (target := self._targets.get(row.target)) is None:
            return "it is no longer in VOXTUNE_WEBHOOKS"
        sent_at = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "webhook-id": row.message_id,
            "webhook-timestamp": str(int(sent_at.timestamp())),
            "webhook-signature": Webhook(target.secret.get_secret_value()).sign(row.message_id, sent_at, row.payload),
        }
        try:
            request = client.stream("POST", str(target.url), content=row.payload, headers=headers)
            async with asyncio.timeout(self._lease / 2), request as response:
                return "" if response.is_success else f"it answered {response.status_code}"
        except (httpx.HTTPError, TimeoutError) as error:
            # The error's own words may hold the URL, and that a token.
            return type(error).__name__

    async def _settle(self, row: Row[Any], fault: str) -> None:
        hopeless = time.time() - row.made_at > GIVE_UP_SECONDS
        TRIES.labels(row.target, "failed" if fault else "accepted").inc()
        if fault:
            report = log.error if hopeless else log.warning
            report("webhook given up" if hopeless else "webhook not accepted", target=row.target, cause=fault)
        pause = min(LONGEST_PAUSE_SECONDS, 2 ** min(row.tries, 20)) if fault and not hopeless else None
        await self._database.write(outbox.settle, row.number, pause)
