"""The team's guide, on a local stack of its own and in a real Kubernetes API server."""

import base64
import json
import shlex

import pytest

from harness.programs import environment_for
from harness.servers import free_port
from tests.deploy.api_server import api_server
from tests.manual import GUIDES, blocks, follow
from tests.tools import tool


@pytest.mark.slow
def test_running_it_for_a_team(stack, tmp_path):
    ports = {"50051": str(free_port()), "8080": str(free_port())}
    steps = blocks(GUIDES / "run-for-a-team.md")
    for usual, free in ports.items():
        steps = [step.replace(usual, free) for step in steps]
    own = {
        "DATABASE_URL": "postgresql://db.example.com/voxtune",
        "AWS_ACCESS_KEY_ID": "a",
        "AWS_SECRET_ACCESS_KEY": "b",
    }
    environment = environment_for(stack.home, KUBECONFIG=str(tmp_path / "kubeconfig"), **own)
    kubectl, helm = (shlex.quote(tool(name)) for name in ("kubectl", "helm"))

    with api_server(tmp_path) as client:
        # No controller would ever finish the migration's Job.
        printed = follow(
            steps, tmp_path, environment, kubectl=f'exec {kubectl} "$@"', helm=f'exec {helm} "$@" --no-hooks'
        )
        secret = client.get("/api/v1/namespaces/voxtune/secrets/voxtune").json()["data"]

    assert "funasr: ok" in printed and "whisper-small" in printed
    assert "voxtune-rvc-t4" in printed and "voxtune-gateway" in printed
    assert json.loads(base64.b64decode(secret["api-keys"])).keys() == {"research", "support"}
    assert (tmp_path / "keys.json").stat().st_mode & 0o077 == 0
