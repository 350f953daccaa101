"""A trainer that is named only in the protos and in pyproject.toml reaches the docs, images, chart and Compose file."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.deploy.chart import CHECKOUT, LEAST
from tests.deploy.test_compose import KEYS
from tests.tools import tool
from tools.protos import Protos
from tools.settings_page import page

PROTO = """syntax = "proto3";
package voxtune.v1;
import "voxtune/v1/limits.proto";
message FifthSettings {
  // How many layers to train.
  optional int32 depth = 1 [(limits).min = 2];
}
message FifthVoiceOptions {
  // Whether to whisper.
  optional bool quiet = 1;
}
"""
PYPROJECT = """
[project]
name = "voxtune"
version = "0"
[project.optional-dependencies]
fifth = ["fifth-core"]
fifth-de = ["fifth-german"]
fifthly = ["unrelated"]
[project.entry-points."voxtune.services"]
fifth = "voxtune_common.worker.trainer_server:serve"
"""


def run(*command, cwd=CHECKOUT, **options):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, **options)


def write_deploy_files(checkout, *options):
    return run(sys.executable, "-m", "tools.deploy_files", checkout, *options)


def insert_after(path, anchor, addition):
    before, found, after = path.read_text().partition(anchor)
    assert found
    path.write_text(before + found + addition + after)


@pytest.fixture
def checkout(tmp_path):
    for folder in ("proto", "deploy"):
        shutil.copytree(CHECKOUT / folder, tmp_path / folder, ignore=shutil.ignore_patterns(".env"))
    protos = tmp_path / "proto/voxtune/v1"
    (protos / "fifth.proto").write_text(PROTO)
    for name in ("settings.proto", "models.proto"):
        insert_after(protos / name, "package voxtune.v1;", 'import "voxtune/v1/fifth.proto";')
    insert_after(protos / "settings.proto", "oneof trainer {", "FifthSettings fifth = 99;")
    insert_after(protos / "models.proto", "message SynthesizeRequest {", "FifthVoiceOptions fifth = 99;")
    insert_after(protos / "models.proto", "message ConvertRequest {", "FifthVoiceOptions fifth = 99;")
    return tmp_path


def test_the_settings_page_gains_its_sections_and_nothing_else(checkout):
    made = page(Protos(checkout / "proto"))

    for title, row in [
        ("fifth", "| `depth` | integer from 2 | How many layers to train. |"),
        ("Speaking with fifth", "| `quiet` | `true`, `false` | Whether to whisper. |"),
        ("Converting with fifth", "| `quiet` | `true`, `false` | Whether to whisper. |"),
    ]:
        section = f"\n## {title}\n\n| Name | Values | Meaning |\n|---|---|---|\n{row}\n"
        assert section in made
        made = made.replace(section, "")
    assert made == (CHECKOUT / "docs/settings.md").read_text(encoding="utf-8")


def test_the_check_fails_until_the_files_are_written(checkout):
    done = write_deploy_files(checkout, "--check")
    assert done.returncode == 1
    assert done.stderr == "The trainers are out of date in values.schema.json, compose.yaml. Run: make protos\n"
    assert "fifth" not in (checkout / "deploy/compose/compose.yaml").read_text()

    assert write_deploy_files(checkout).returncode == 0
    assert write_deploy_files(checkout, "--check").returncode == 0


def test_a_file_that_has_lost_its_marker_is_not_taken_for_up_to_date(checkout):
    compose = checkout / "deploy/compose/compose.yaml"
    compose.write_text(compose.read_text().replace("# END trainers", ""))
    done = write_deploy_files(checkout, "--check")

    assert done.returncode == 1
    assert done.stderr.startswith("deploy/compose/compose.yaml must have one place for the trainers")


def test_the_chart_takes_its_name_and_still_refuses_a_typo(checkout):
    def render(trainer):
        values = json.dumps(LEAST | {"pools": {"cpu": {"trainer": trainer}}})
        return run(tool("helm"), "template", checkout / "deploy/helm/voxtune", "--values=-", input=values)

    assert render("fifth").returncode == 1
    write_deploy_files(checkout)

    assert re.search(r"example\.com/voxtune:[\d.]+-fifth-cpu", render("fifth").stdout)
    assert render("fith").returncode == 1


@pytest.mark.parametrize(("profile", "name", "torch"), [("cpu", "fifth", "cpu"), ("gpu", "fifth-gpu", "cu130")])
def test_compose_runs_it_in_each_profile(checkout, profile, name, torch):
    write_deploy_files(checkout)
    command = [tool("docker-compose"), "--profile", profile, "config", "--format=json"]
    service = json.loads(run(*command, cwd=checkout / "deploy/compose", env=KEYS).stdout)["services"][name]

    assert (service["image"], service["command"]) == (f"voxtune:local-fifth-{torch}", ["serve", "fifth"])
    assert service["build"]["args"]["SERVICE"] == "fifth"
    assert service["environment"]["VOXTUNE_ADVERTISE_ADDRESS"] == f"{name}:50051"


def write_empty_wheel(folder, name):
    files = {
        "METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "RECORD": "",
    }
    with zipfile.ZipFile(folder / f"{name}-1-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(f"{name}-1.dist-info/{path}", text)


def test_its_image_installs_its_extra_and_those_of_its_parts(tmp_path):
    (tmp_path / "pyproject.toml").write_text(PYPROJECT)
    (tmp_path / "constraints.txt").touch()
    (tmp_path / "uv.toml").write_text('no-index = true\nno-cache = true\nfind-links = ["."]\n')
    for name in ("fifth_core", "fifth_german", "unrelated"):
        write_empty_wheel(tmp_path, name)
    environment = tmp_path / "environment"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
    install = CHECKOUT / "deploy/images/install-dependencies.sh"
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"

    done = run("sh", install, environment, "fifth", "cu130", cwd=tmp_path, env={"PATH": path})

    assert done.returncode == 0, done.stderr
    installed = {each.name for each in environment.glob("lib/*/site-packages/*.dist-info")}
    assert installed == {"fifth_core-1.dist-info", "fifth_german-1.dist-info"}
