"""A real Kubernetes API server on loopback. It admits objects, and no pod runs."""

import contextlib
import json
import secrets
import ssl
import subprocess

import httpx
import trustme
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from harness.servers import free_port
from tests.real_stack import wait_until
from tests.tools import tool


@contextlib.contextmanager
def _running(command, folder):
    with (folder / "log").open("ab") as log:
        process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


@contextlib.contextmanager
def api_server(folder):
    """Gives an HTTP client for it, and writes `kubeconfig` in the folder."""
    etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token, authority = free_port(), secrets.token_hex(), trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    (folder / "accounts.pem").write_bytes(
        ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
        )
    )
    address = f"https://127.0.0.1:{port}"
    kubeconfig = {
        "current-context": "test",
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "clusters": [{"name": "test", "cluster": {"server": address, "certificate-authority": "ca.pem"}}],
        "users": [{"name": "test", "user": {"token": token}}],
    }
    (folder / "kubeconfig").touch(0o600)
    (folder / "kubeconfig").write_text(json.dumps(kubeconfig))

    store = [tool("etcd"), "--data-dir=etcd", f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"]
    store += [f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"]
    store += [f"--initial-cluster=default={peer}"]
    server = [tool("kube-apiserver"), f"--etcd-servers={etcd}", f"--secure-port={port}", "--bind-address=127.0.0.1"]
    server += ["--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--token-auth-file=tokens.csv"]
    server += ["--tls-cert-file=server.pem", "--tls-private-key-file=server.pem", "--authorization-mode=RBAC"]
    server += ["--service-account-key-file=accounts.pem", "--service-account-signing-key-file=accounts.pem"]
    server += [f"--service-account-issuer={address}", "--service-cluster-ip-range=198.51.100.0/24"]
    client = httpx.Client(
        base_url=address,
        headers={"authorization": f"Bearer {token}"},
        verify=ssl.create_default_context(cafile=folder / "ca.pem"),
        trust_env=False,
        timeout=60,
    )
    with _running(store, folder), _running(server, folder) as process, client:

        def is_ready():
            assert process.poll() is None, (folder / "log").read_text()[-3000:]
            with contextlib.suppress(httpx.TransportError):
                return client.get("/readyz").is_success

        wait_until(is_ready)
        yield client
