"""The gateway's HTTP server."""

import asyncio
import contextlib
import gc
import signal
import socket
import ssl

import structlog
import uvicorn

from voxtune.local.parent import stop_at_end_of_input
from voxtune_common.config import Config, load_config
from voxtune_common.serving.logs import configure_logs
from voxtune_common.serving.server import DRAIN_SECONDS, listening, serve_metrics
from voxtune_common.serving.tls import server_credentials
from voxtune_gateway.app import application

CERTIFICATE_SECONDS = 10
# Longer than a load balancer keeps an idle connection, or it would send a request down one that is closing.
KEEP_ALIVE_SECONDS = 75

log = structlog.get_logger()


def serve(name: str) -> None:
    configure_logs(name)
    asyncio.run(_serve(load_config()))


async def _serve(config: Config) -> None:
    # For its checks of the files.
    server_credentials(config)
    settings = uvicorn.Config(
        application(config),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=DRAIN_SECONDS,
        ssl_certfile=config.tls_certificate,
        ssl_keyfile=config.tls_key,
    )
    settings.load()
    server = uvicorn.Server(settings)

    def stop(*_: object) -> None:
        server.should_exit = True

    # Uvicorn raises the signal again once it has stopped, which would otherwise end the process as a failure.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
    if config.stop_with_parent:
        stop_at_end_of_input(stop)
    with listening(config.http_listen, "VOXTUNE_HTTP_LISTEN"):
        host, _, port = config.http_listen.rpartition(":")
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host.strip("[]"), int(port)), family=family, backlog=settings.backlog)
    # Its connections inherit this. Without it, a body waits 40 ms for the acknowledgement of its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    serve_metrics(config)
    gc.freeze()
    log.info("serving", address=config.http_listen)
    renewing = asyncio.create_task(_renew(settings.ssl, config))
    await server.serve([listener])
    renewing.cancel()
    log.info("stopped")


async def _renew(context: ssl.SSLContext | None, config: Config) -> None:
    while context and config.tls_certificate:
        await asyncio.sleep(CERTIFICATE_SECONDS)
        # A pair that is half replaced fails on the spare context, and the old one serves on.
        with contextlib.suppress(OSError):
            for each in (ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), context):
                each.load_cert_chain(config.tls_certificate, config.tls_key, password="")
