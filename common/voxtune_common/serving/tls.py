"""A service's TLS credentials, as a server and as a caller of the other services."""

import ssl
from types import ModuleType
from typing import Any

import grpc

from voxtune.errors import InvalidInput
from voxtune.rpc import DIRECT_OPTIONS, read_pem
from voxtune_common.config import Config


def server_credentials(config: Config) -> grpc.ServerCredentials | None:
    """None without TLS. The files are read again for each connection, so a renewed certificate needs no restart."""
    certificate, key = config.tls_certificate, config.tls_key
    if not (certificate or key):
        return None
    if not (certificate and key):
        raise InvalidInput("TLS needs both VOXTUNE_TLS_CERTIFICATE and VOXTUNE_TLS_KEY. Set the other one too.")

    def current() -> grpc.ServerCertificateConfiguration:
        pair = read_pem(key), read_pem(certificate)
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(certificate, key, password="")
        except ssl.SSLError:
            raise InvalidInput(f"{key} is not the key of {certificate}, or it has a password.") from None
        return grpc.ssl_server_certificate_configuration([pair])

    return grpc.dynamic_ssl_server_credentials(current(), current)


def peer_channel(config: Config, address: str) -> grpc.aio.Channel:
    return _channel(grpc.aio, config, address)


def blocking_peer_channel(config: Config, address: str) -> grpc.Channel:
    return _channel(grpc, config, address)


def _channel(api: ModuleType, config: Config, address: str) -> Any:
    if not config.tls_certificate:
        return api.insecure_channel(address, options=DIRECT_OPTIONS)
    # Workers are reached by addresses that no certificate could list.
    name = (("grpc.ssl_target_name_override", config.tls_name),) if config.tls_name else ()
    trusted = grpc.ssl_channel_credentials(read_pem(config.tls_ca) if config.tls_ca else None)
    return api.secure_channel(address, trusted, options=(*DIRECT_OPTIONS, *name))
