"""A trainer is a folder, a settings message and its entry points. tests/toy is one that no other file knows of."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

import voxtune
from tests.real_stack import TOY_TRAINER, RealStack
from tests.tools import tool


def test_the_toy_is_planned_trained_and_run_from_the_command_line(stack, babble_folder, tmp_path):
    assert "learning_rate 0.01: a toy learns fast." in stack.run("plan", "toy", "--base", "gan").stdout
    done = stack.run("train", "toy", babble_folder, "--steps", 20, "--out", tmp_path / "model", "--json")

    job = json.loads(done.stdout)
    assert (job["state"], [report["step"] for report in job["reports"]]) == ("JOB_STATE_SUCCEEDED", [20, 20])
    assert "Queued: next stage" not in done.stderr
    assert {path.name for path in (tmp_path / "model").iterdir()} >= {"gan.toy", "regressor.toy", "report.html"}
    converted = stack.json("convert", job["model_id"], babble_folder / "2.wav", "--out", tmp_path / "echo.wav")
    assert converted["seconds"] == pytest.approx(2)
    assert "Use one of: f5, funasr, rvc, sovits, toy." in stack.error("train", "tyo", babble_folder)


@pytest.mark.slow
def test_a_settings_message_is_all_that_its_settings_and_its_smoke_test_need(pytestconfig, babble_folder, tmp_path):
    protos, client = tmp_path / "proto", tmp_path / "client"
    shutil.copytree(pytestconfig.rootpath / "proto", protos)
    shutil.copytree(Path(voxtune.__file__).parent, client / "voxtune", ignore=shutil.ignore_patterns("__pycache__"))
    settings = protos / "voxtune/v1/settings.proto"
    settings.write_text(
        settings.read_text().replace("oneof trainer {", "oneof trainer { ToySettings toy = 99;")
        + "message ToySettings { optional double noise = 1 [(limits) = {min: 0 max: 1}]; }"
    )
    subprocess.run([tool("protoc"), f"-I{protos}", f"--python_out={client}", settings], check=True)

    with RealStack(tmp_path / "home", only=(), PYTHONPATH=os.pathsep.join(map(str, (client, TOY_TRAINER)))) as stack:
        assert "noise 0.1: a toy needs a little." in stack.run("plan", "toy").stdout
        assert "noise" in stack.error("train", "toy", babble_folder, "--set", "noise=2")
        done = stack.run("train", "toy", babble_folder, "--base", "regressor", "--set", "noise=0.25", "--json")
        assert json.loads(done.stdout)["plan"]["stages"][0]["settings"]["toy"] == {"noise": 0.25}
        assert "The toy's noise is 0.25." in done.stderr

        stack.environment |= {"VOXTUNE_ADDRESS": stack.record.address, "VOXTUNE_API_KEY": stack.record.token}
        (result,) = stack.json("smoke", "--trainer", "toy")["results"]
        assert result["passed"] and result["detail"].endswith("converted 3.2 s.")
