"""The Dockerfiles, and the workflow that builds one."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.deploy.chart import CHECKOUT
from tests.deploy.images import instructions
from tests.tools import tool

DOCKERFILES = ("Dockerfile.cpu", "Dockerfile.cuda")
INSTALL = CHECKOUT / "deploy/images/install-dependencies.sh"


def run(*command):
    return subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)


def test_the_dockerfiles_lint():
    done = run(Path(sys.executable).with_name("hadolint"), *DOCKERFILES)
    assert done.returncode == 0, done.stdout


def test_the_workflow_lints():
    done = run(tool("actionlint"), *(CHECKOUT / ".github/workflows").iterdir())
    assert done.returncode == 0, done.stdout


def test_the_cuda_image_is_the_cpu_image_with_additions():
    cpu, cuda = (list(instructions(name)) for name in DOCKERFILES)

    assert [each for each in cuda if each in cpu] == [each for each in cpu if each[2] != "TORCH=cpu"]


@pytest.mark.parametrize(("service", "torch", "named"), [("whisper", "cpu", "SERVICE"), ("rvc", "12.6", "TORCH")])
def test_a_wrong_build_argument_is_refused(service, torch, named, tmp_path):
    done = run("sh", INSTALL, tmp_path, service, torch)

    assert done.returncode == 2
    assert done.stderr.startswith(f"{named} is")


def test_an_unknown_service_is_refused_with_the_list(tmp_path):
    done = run("sh", INSTALL, tmp_path, "vad", "cpu")

    assert (
        done.stderr
        == "SERVICE is 'vad'. Use orchestrator, hardware, datasets, cleaner, gateway, f5, rvc, funasr, sovits or all.\n"
    )


@pytest.mark.parametrize(
    ("service", "extras"),
    [("hardware", "hardware"), ("sovits", "sovits sovits-ja sovits-ko sovits-yue"), ("all", "all")],
)
def test_a_service_gets_its_extra_and_those_of_its_parts(service, extras):
    assert run(sys.executable, INSTALL.with_name("service_extras.py"), service).stdout == f"{extras}\n"


@pytest.mark.slow
def test_an_image_holds_only_its_services_dependencies(images):
    holders = {
        package: {service for service, image in images.items() if package in image.packages}
        for package in ("torch", "sqlalchemy", "soundfile", "onnxruntime", "grpcio")
    }

    assert holders == {
        "torch": set(),
        "sqlalchemy": {"orchestrator"},
        "soundfile": {"datasets", "gateway"},
        "onnxruntime": {"datasets"},
        "grpcio": {"orchestrator", "hardware", "datasets", "gateway"},
    }


@pytest.mark.slow
def test_every_package_of_an_image_is_pinned(images):
    pinned = re.findall(r"(?m)^([\w.-]+)==", (CHECKOUT / "constraints.txt").read_text())

    for image in images.values():
        assert {name.lower() for name in image.packages} - {name.replace("-", "_") for name in pinned} == {"voxtune"}
