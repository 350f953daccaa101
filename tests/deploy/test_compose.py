"""The Compose file, as Compose itself reads it."""

import json
import os
import re
import shutil
import subprocess

import httpx
import pytest

from tests.deploy.chart import CHECKOUT
from tests.deploy.containers import Containers
from tests.real_stack import wait_until
from tests.tools import tool
from voxtune import Client
from voxtune.errors import Unavailable
from voxtune.fields import TRAINERS
from voxtune.v1.clips_pb2 import CUTTER_VOICE_ACTIVITY, PreparationOptions

KEYS = {"VOXTUNE_API_KEY": "the-api-key", "VOXTUNE_SERVICE_KEY": "the-service-key"}
CORE = {"orchestrator", "hardware", "datasets", "gateway"}


def config(profile, **variables):
    command = [tool("docker-compose"), "--env-file", os.devnull, "--profile", profile, "config", "--format=json"]
    return subprocess.run(command, cwd=CHECKOUT / "deploy/compose", env=variables, capture_output=True, text=True)


def services(profile, **variables):
    done = config(profile, **KEYS | variables)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("lacking", KEYS)
def test_nothing_starts_without_keys(lacking):
    done = config("cpu", **KEYS | {lacking: ""})

    assert done.returncode != 0
    assert lacking in done.stderr


@pytest.mark.parametrize(("profile", "suffix"), [("cpu", ""), ("gpu", "-gpu")])
def test_a_profile_runs_every_service_from_its_own_image(profile, suffix):
    found = services(profile)

    assert set(found) == CORE | {trainer + suffix for trainer in (*TRAINERS, "cleaner")}
    for name, service in found.items():
        assert service["command"] == ["serve", name.removesuffix("-gpu")]
        assert service["build"]["args"]["SERVICE"] == name.removesuffix("-gpu")
        if name not in ("orchestrator", "hardware", "gateway"):
            assert service["environment"]["VOXTUNE_ADVERTISE_ADDRESS"] == f"{name}:50051"


def test_the_gpu_profile_gives_cards_and_the_chosen_torch_to_the_trainers_alone():
    for name, service in services("gpu", VOXTUNE_TORCH="cu126").items():
        found = ("deploy" in service, service["build"]["dockerfile"], service["build"]["args"].get("TORCH"))
        assert found == ((False, "Dockerfile.cpu", None) if name in CORE else (True, "Dockerfile.cuda", "cu126"))


def test_the_hubs_variables_and_the_models_folder_reach_the_trainers_only_when_they_are_set(tmp_path):
    hub = {"HF_ENDPOINT": "https://mirror.example", "ALL_PROXY": "socks5://proxy.example:1080", "HF_TOKEN": "token"}
    found = services("gpu", VOXTUNE_MODELS_DIR=str(tmp_path), **hub)

    for name, service in found.items():
        assert ("HF_TOKEN" in service["environment"]) == (name not in CORE)
        if name not in CORE:
            assert service["environment"].items() >= hub.items()
            mount = next(each for each in service["volumes"] if each.get("source") == str(tmp_path))
            assert (mount["target"], mount["read_only"]) == (service["environment"]["VOXTUNE_MODELS_DIR"], True)
    # The hub's client would take an empty HF_ENDPOINT for an address.
    unset = services("cpu")["rvc"]["environment"]
    assert (unset.get("HF_ENDPOINT"), unset["VOXTUNE_MODELS_DIR"]) == (None, "")


@pytest.mark.slow
def test_its_services_find_each_other_and_share_a_store(images, tmp_path):
    chosen = {name: service for name, service in services("cpu").items() if name in {*CORE, "funasr"}}
    with Containers(tmp_path, images) as containers:
        for name, service in chosen.items():
            hosts = {each: containers.address_of(each) for each in chosen} | {"127.0.0.1": containers.address_of(name)}
            variables = {
                key: re.sub(r"^([\w.]+)(?=:\d+$)", lambda host: hosts.get(host[1], host[1]), value)  # noqa: B023
                for key, value in service["environment"].items()
                if value is not None
            }
            mounts = {
                each["target"]: tmp_path / each.get("source", f"{name}{each['target']}") for each in service["volumes"]
            }
            containers.start(name, name, service["command"], variables, mounts)

        (port,) = chosen["orchestrator"]["ports"]
        with Client(f"{containers.address_of('orchestrator')}:{port['target']}", KEYS["VOXTUNE_API_KEY"]) as client:

            def has_workers():
                for name in chosen:
                    containers.check_running(name)
                try:
                    return len(client.list_devices().workers) == 2
                except Unavailable:
                    return False

            wait_until(has_workers)
            recording = shutil.copy(CHECKOUT / "examples/pharmacy/test/01-john.opus", tmp_path)
            dataset = client.add_dataset(recording, options=PreparationOptions(cutter=CUTTER_VOICE_ACTIVITY))

            assert dataset.clip_count > 0
            assert client.export_dataset(dataset.id, tmp_path / "exported")
            url = f"http://{containers.address_of('gateway')}:8080/files/datasets/{dataset.id}.tar"
            assert httpx.get(url, headers={"authorization": "Bearer the-api-key"}, trust_env=False).is_success
            # The two workers share a CPU.
            assert len(client.list_devices().devices) == 1
