"""The gRPC server that every service runs: TLS, health, reflection, metrics and a graceful stop."""

import asyncio
import contextlib
import gc
import signal
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import prometheus_client
import structlog
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from voxtune.addresses import is_loopback
from voxtune.errors import InvalidInput, Unavailable
from voxtune.local.parent import stop_at_end_of_input
from voxtune_common.config import Config, load_config
from voxtune_common.serving.access import Access
from voxtune_common.serving.interceptor import Callers, Interceptor
from voxtune_common.serving.logs import configure_logs
from voxtune_common.serving.tls import server_credentials

SERVER_OPTIONS = (
    # Otherwise two servers can share a port without a word.
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", 10_000),
    ("grpc.keepalive_permit_without_calls", 1),
    # A caller that has vanished would keep its watch for two hours.
    ("grpc.keepalive_time_ms", 300_000),
    # Callers reconnect now and then, which spreads them over replicas. Calls in flight are not cut.
    ("grpc.max_connection_age_ms", 300_000),
    # What a caller may send ahead of our reading. gRPC would let that grow with the speed of each connection.
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 2**20),
)
DRAIN_SECONDS = 2
STORE_THREADS = 32

log = structlog.get_logger()


class Server:
    """Add servicers, then `async with server.serving(): await server.stopping.wait()`."""

    def __init__(self, config: Config) -> None:
        self.config = config
        self.callers = Callers()
        self.stopping = asyncio.Event()
        interceptor = Interceptor(Access(config), self.callers, config.stream_idle_seconds)
        self._grpc = grpc.aio.server(interceptors=[interceptor], options=SERVER_OPTIONS)
        self._names = [health.SERVICE_NAME, reflection.SERVICE_NAME]
        host = config.listen.rpartition(":")[0]
        self.on_loopback = is_loopback(config.listen)
        if not (self.on_loopback or config.service_key or config.allow_unauthenticated):
            raise InvalidInput(
                f"Listening on {config.listen} without a key would let anyone in. "
                "Set VOXTUNE_SERVICE_KEY, or VOXTUNE_ALLOW_UNAUTHENTICATED=1."
            )
        credentials = server_credentials(config)
        with listening(config.listen, "VOXTUNE_LISTEN"):
            port = (
                self._grpc.add_secure_port(config.listen, credentials)
                if credentials
                else self._grpc.add_insecure_port(config.listen)
            )
        self.address = config.advertise_address or f"{host}:{port}"
        self._servers = [self._grpc]
        if config.probe_listen:
            # Kubernetes' probes speak no TLS, so they get a port that has nothing but health.
            self._servers.append(grpc.aio.server(options=SERVER_OPTIONS))
            with listening(config.probe_listen, "VOXTUNE_PROBE_LISTEN"):
                self._servers[-1].add_insecure_port(config.probe_listen)
        serve_metrics(config)

    def add(self, servicer: object, register: Callable[[Any, Any], None], service_name: str) -> None:
        """`register` is the generated `add_…Servicer_to_server`, and `service_name` the proto's full name."""
        register(servicer, self._grpc)
        self._names.append(service_name)

    @contextlib.asynccontextmanager
    async def serving(self, *background: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
        """Serve, with these coroutines running, until the block ends. SIGTERM and Ctrl-C set `stopping`."""
        status = health.aio.HealthServicer()
        reflection.enable_server_reflection(self._names, self._grpc)
        for name in self._names:
            await status.set(name, health_pb2.HealthCheckResponse.SERVING)
        loop = asyncio.get_running_loop()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(self.stopping.set))
        for server in self._servers:
            health_pb2_grpc.add_HealthServicer_to_server(status, server)
            await server.start()
        # Collections would otherwise walk every imported module, and hold up all calls meanwhile.
        gc.freeze()
        gc.set_threshold(20_000)
        log.info("serving", address=self.address)
        try:
            async with asyncio.TaskGroup() as group:
                tasks = [group.create_task(coroutine) for coroutine in background]
                yield
                for task in tasks:
                    task.cancel()
        finally:
            await status.enter_graceful_shutdown()
            await asyncio.gather(*(server.stop(DRAIN_SECONDS) for server in self._servers))
            log.info("stopped")


def serve_metrics(config: Config) -> None:
    if config.metrics_listen:
        with listening(config.metrics_listen, "VOXTUNE_METRICS_LISTEN"):
            host, _, port = config.metrics_listen.rpartition(":")
            prometheus_client.start_http_server(int(port), host.strip("[]"))


@contextlib.contextmanager
def listening(address: str, variable: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, OSError, ValueError, OverflowError):
        raise Unavailable(f"Cannot listen on {address}. Set {variable} to a HOST:PORT that is free.") from None


def run_service(name: str, main: Callable[[Server], Coroutine[Any, Any, None]]) -> None:
    configure_logs(name)

    async def start() -> None:
        loop = asyncio.get_running_loop()
        # Most of these threads wait for the object store, some for a minute when it is down.
        loop.set_default_executor(ThreadPoolExecutor(STORE_THREADS))
        server = Server(load_config())
        if server.config.stop_with_parent:
            stop_at_end_of_input(lambda: loop.call_soon_threadsafe(server.stopping.set))
        await main(server)

    asyncio.run(start())
