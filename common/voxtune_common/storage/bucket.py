"""Connections to a bucket, which give up on silence and not on slowness."""

import os
from datetime import timedelta
from typing import Any
from urllib.request import getproxies_environment

from obstore.store import ObjectStore, from_url

IDLE_SECONDS = 30
# About a minute of tries, so that a short outage costs a run nothing.
RETRIES: Any = {
    "max_retries": 30,
    "retry_timeout": timedelta(minutes=1),
    "backoff": {"init_backoff": timedelta(milliseconds=100), "max_backoff": timedelta(seconds=5), "base": 2},
}
# obstore reads these from AWS_* variables only while it is given no client option at all.
CLIENT_VARIABLES = (
    *("allow_http", "allow_invalid_certificates", "connect_timeout", "default_content_type", "user_agent"),
    *("http1_only", "http2_only", "http2_max_frame_size", "randomize_addresses", "read_timeout", "timeout"),
    *("http2_keep_alive_interval", "http2_keep_alive_timeout", "http2_keep_alive_while_idle"),
    *("pool_idle_timeout", "pool_max_idle_per_host", "proxy_url", "proxy_ca_certificate", "proxy_excludes"),
)
# The HTTP client cannot see a request's body leave, and counts that time as silence. So a write of up to this many
# bytes may take this many idle limits for each request. TCP itself notices a peer that takes nothing.
PATIENCE_BY_SIZE = {2**16: 1, 2**20: 4, 2**23: 32}
MOST_PATIENCE = 240
# A proxy of its own is the one way to have obstore ignore the environment's. Every host is excluded from this one.
NO_PROXY = {"proxy_url": "http://unused.invalid", "proxy_excludes": "*,0.0.0.0/0,::/0"}


class Bucket:
    def __init__(self, url: str, idle_seconds: float, options: dict[str, Any]) -> None:
        self._url, self._idle_seconds, self._options = url, idle_seconds, options
        self._clients: dict[int, ObjectStore] = {}

    def client(self, sending_bytes: int | None = 0) -> ObjectStore:
        """For requests that send this much. None is for any amount, and for work that the bucket does itself."""
        fitting = (
            each for most, each in PATIENCE_BY_SIZE.items() if sending_bytes is not None and sending_bytes <= most
        )
        if (patience := next(fitting, MOST_PATIENCE)) not in self._clients:
            limits = {"timeout": timedelta(days=365), "read_timeout": timedelta(seconds=self._idle_seconds * patience)}
            client_options = limits | self._variables() | self._options.get("client_options", {})
            if "proxy_url" not in client_options and _has_only_socks_proxies():
                client_options |= NO_PROXY
            options = {"retry_config": RETRIES, **self._options, "client_options": client_options}
            self._clients[patience] = from_url(self._url, **options)
        return self._clients[patience]

    def _variables(self) -> dict[str, Any]:
        prefix = {"gs": "GOOGLE", "az": "AZURE", "abfs": "AZURE", "abfss": "AZURE"}.get(self._url.split(":")[0], "AWS")
        return {name: value for name in CLIENT_VARIABLES if (value := os.environ.get(f"{prefix}_{name.upper()}"))}


def _has_only_socks_proxies() -> bool:
    """The hub's downloads take one, but obstore would fail every request for it."""
    named = getproxies_environment()
    proxies = [proxy for scheme in ("http", "https") if (proxy := named.get(scheme) or named.get("all"))]
    return bool(proxies) and all(proxy.lower().startswith("socks") for proxy in proxies)
