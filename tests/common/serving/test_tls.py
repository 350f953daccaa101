import contextlib
import subprocess

import pytest
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc

from harness.programs import VOXTUNE, environment_for
from harness.servers import free_port
from tests.real_stack import wait_until
from voxtune.connection import Connection
from voxtune.errors import InvalidInput, Unavailable
from voxtune_common.config import Config
from voxtune_common.serving.tls import server_credentials


def issue(folder, authority_file):
    authority = trustme.CA()
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / authority_file)
    certificate.cert_chain_pems[0].write_to_path(folder / "tls.crt")
    certificate.private_key_pem.write_to_path(folder / "tls.key")


def answers(address, authority):
    with contextlib.closing(Connection(address, None, authority)) as connection, contextlib.suppress(Unavailable):
        check = health_pb2_grpc.HealthStub(connection.channel).Check
        return bool(connection.call(check, health_pb2.HealthCheckRequest(), seconds=5).status)
    return False


def test_only_a_trusting_client_gets_through_and_a_renewed_certificate_needs_no_restart(tmp_path):
    issue(tmp_path, "first.crt")
    address = f"127.0.0.1:{free_port()}"
    files = {"VOXTUNE_TLS_CERTIFICATE": str(tmp_path / "tls.crt"), "VOXTUNE_TLS_KEY": str(tmp_path / "tls.key")}
    environment = environment_for(tmp_path, VOXTUNE_LISTEN=address, VOXTUNE_STOP_WITH_PARENT="1", **files)
    with subprocess.Popen([*VOXTUNE, "serve", "hardware"], env=environment, stdin=subprocess.PIPE):
        wait_until(lambda: answers(f"grpcs://{address}", tmp_path / "first.crt"))
        assert not answers(address, None)
        assert not answers(f"grpcs://{address}", None)

        issue(tmp_path, "second.crt")
        assert (answers(address, tmp_path / "second.crt"), answers(address, tmp_path / "first.crt")) == (True, False)
        # Halfway through a renewal, the last whole pair stays in use.
        (tmp_path / "tls.key").write_text("")
        assert answers(address, tmp_path / "second.crt")


@pytest.mark.parametrize(
    ("certificate", "key", "message"),
    [
        ("tls.crt", None, "needs both"),
        ("tls.crt", "missing.key", "missing.key cannot be read"),
        ("tls.crt", "der.key", "not in PEM form"),
        ("authority.crt", "tls.key", "tls.key is not the key of"),
    ],
)
def test_wrong_files_are_named(tmp_path, certificate, key, message):
    issue(tmp_path, "authority.crt")
    (tmp_path / "der.key").write_bytes(b"0\x82\x01")
    with pytest.raises(InvalidInput, match=message):
        server_credentials(Config(tls_certificate=tmp_path / certificate, tls_key=key and tmp_path / key))
