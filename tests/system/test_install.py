"""Installed outside the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from harness.programs import environment_for
from tests.real_stack import wait_until
from voxtune.local.record import RunFolder

CHECKOUT = Path(__file__).resolve().parents[2]
STATIC = CHECKOUT / "services/gateway/voxtune_gateway/studio/static"
BRIEF = {"VOXTUNE_EXIT_WHEN_IDLE_SECONDS": "5"}
pytestmark = pytest.mark.slow


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True)


def install(folder, requirement):
    uv("venv", "--python", sys.executable, folder / "venv")
    uv("pip", "install", "--python", folder / "venv", "--constraint", CHECKOUT / "constraints.txt", requirement)
    return folder / "venv/bin"


def run(folder, command, **variables):
    environment = environment_for(folder / "home", **BRIEF, **variables)
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def test_the_bare_install_from_git_is_a_client_without_torch(stack, tmp_path):
    programs = install(tmp_path, f"voxtune @ git+{CHECKOUT.as_uri()}")

    assert "No module named 'torch'" in run(tmp_path, [programs / "python", "-c", "import torch"]).stderr
    assert "only the client is installed" in run(tmp_path, [programs / "voxtune", "devices"]).stderr
    server = {"VOXTUNE_ADDRESS": stack.record.address, "VOXTUNE_API_KEY": stack.record.token}
    assert json.loads(run(tmp_path, [programs / "voxtune", "devices", "--json"], **server).stdout)["devices"]


def test_a_wheel_built_from_the_sdist_trains_a_model_and_has_the_studio(babble_folder, tmp_path):
    uv("build", "--out-dir", tmp_path, CHECKOUT)
    (wheel,) = tmp_path.glob("*.whl")
    voxtune = install(tmp_path, f"{wheel}[local,gateway,funasr]") / "voxtune"

    done = run(
        tmp_path, [voxtune, "train", "funasr", babble_folder, "--base", "smoke", "--steps", "2", "--out", "tuned"]
    )
    assert (tmp_path / "tuned/model.safetensors").exists(), done.stderr
    assert "with its [f5] or [all] extra" in run(tmp_path, [voxtune, "train", "f5", babble_folder]).stderr

    command, environment = (
        [voxtune, "studio", "--no-browser", "--port", "0"],
        environment_for(tmp_path / "home", **BRIEF),
    )
    with subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True) as studio:
        try:
            link = httpx.URL(studio.stdout.readline().strip())
            with httpx.Client(base_url=link.join("/"), trust_env=False, follow_redirects=True, timeout=120) as http:
                assert "你想做什么" in http.get(link, headers={"accept-language": "zh"}).text
                for path in STATIC.iterdir():
                    assert http.get(f"/studio/static/{path.name}").content == path.read_bytes()
                example = http.post("/example", data={"goal": "transcribe"}, headers={"sec-fetch-site": "same-origin"})
                wait_until(lambda: "Review the clips" in http.get(example.json()["location"]).text)
                assert http.get("/recordings/record").is_success and http.get("/studio/page.css").is_success
        finally:
            studio.terminate()
    wait_until(lambda: not RunFolder(tmp_path / "home").is_running())
