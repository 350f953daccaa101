"""Calls from one service to another."""

from collections.abc import Callable
from typing import Any, TypeVar

import grpc
import structlog

from voxtune.rpc import Metadata, bearer
from voxtune_common.config import Config
from voxtune_common.serving.tls import peer_channel

CALL_SECONDS = 10

S = TypeVar("S")


class Peers:
    """Keeps a channel for each address. Pass `metadata=peers.metadata()` with every call."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._key = bearer(config.service_key.get_secret_value().strip() if config.service_key else None)
        self._channels: dict[str, grpc.aio.Channel] = {}

    def stub(self, kind: Callable[[Any], S], address: str) -> S:
        if address not in self._channels:
            self._channels[address] = peer_channel(self._config, address)
        return kind(self._channels[address])

    def is_connected(self, address: str) -> bool:
        return address in self._channels and self._channels[address].get_state() is grpc.ChannelConnectivity.READY

    def metadata(self) -> Metadata:
        """The service key, and the id of the request being served, so that one id runs through every log."""
        request_id = structlog.contextvars.get_contextvars().get("request_id")
        return (*self._key, ("x-request-id", request_id)) if request_id else self._key

    def keep_only(self, addresses: set[str]) -> None:
        """A channel that is dropped closes when its last call has ended."""
        self._channels = {address: channel for address, channel in self._channels.items() if address in addresses}
