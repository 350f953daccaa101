"""Sweeps, comparisons, filters and an evaluation's details, from the command line."""

import signal
import subprocess

import pytest

from harness.programs import VOXTUNE
from tests.real_stack import wait_until
from voxtune.v1.jobs_pb2 import JOB_STATE_CANCELLED, Job, JobFilter, StageReport
from voxtune_orchestrator.state.scores import caveats_of


@pytest.mark.slow
def test_a_sweep_is_compared_listed_evaluated_and_exported(stack, babble_folder, tmp_path):
    dataset = stack.json("datasets", "add", babble_folder, "--name", "babbling")["id"]
    train = ["train", "funasr", dataset, "--eval", dataset, "--base", "smoke", "--steps", 1, "--label", "sweep=tried"]
    assert "With lora_rank=0" in stack.error(*train, "--sweep", "lora_rank=2,0", "--format", "peft")
    swept = stack.json(*train, "--sweep", "learning_rate=1e-3,1e-4", "--out", tmp_path)
    assert swept["differing_settings"] == {"learning_rate": ["0.001", "0.0001"]}
    assert len(list(tmp_path.glob("*-learning_rate=*/model.safetensors"))) == 2

    first, second = swept["jobs"]
    table = stack.run("jobs", "compare", first["id"], second["id"]).stdout
    assert ("WER on babbling" in table, "batch_size" in table) == (True, False)
    listing = ["jobs", "list", "--label", "sweep=tried", "--dataset", "babbling", "--state", "succeeded"]
    assert [job["id"] for job in stack.json(*listing)["jobs"]] == [second["id"], first["id"]]
    assert stack.run(*listing, "--name", "1E-3").stdout.count("→") == 1

    (tmp_path / "terms.txt").write_text("clip number\r\n\r\nabsent\r\n", encoding="utf-8-sig")
    scored = stack.json("evaluate", first["model_id"], dataset, "--terms", tmp_path / "terms.txt")
    errors = sum(clip["substitutions"] + clip["deletions"] + clip["insertions"] for clip in scored["clips"])
    assert errors / sum(clip["word_count"] for clip in scored["clips"]) == pytest.approx(scored["scores"]["wer"])
    assert [(term["term"], term["said"]) for term in scored["terms"]] == [("clip number", 24), ("absent", 0)]

    model = stack.json("jobs", "export", first["id"], "--format", "ctranslate2")
    assert "ctranslate2/model.bin" in [file["path"] for file in model["files"]]


@pytest.mark.slow
def test_ctrl_c_stops_every_job_of_a_sweep(stack, babble_folder):
    train = ["train", "funasr", babble_folder, "--base", "smoke", "--steps", 10**6, "--label", "sweep=stopped"]
    command = [*VOXTUNE, *map(str, train), "--sweep", "seed=1,2,3"]
    wanted = JobFilter(labels={"sweep": "stopped"})
    with subprocess.Popen(command, env=stack.environment, stderr=subprocess.DEVNULL) as sweep:
        wait_until(lambda: any(job.step for job in stack.client.list_jobs(wanted)))
        sweep.send_signal(signal.SIGINT)
    assert sweep.returncode == 130
    assert [job.state for job in stack.client.list_jobs(wanted)] == [JOB_STATE_CANCELLED] * 3


@pytest.mark.parametrize(("joined", "warned"), [(0.95, True), (0.05, False)])
def test_a_gap_between_joined_and_single_clips_is_a_caveat(joined, warned):
    report = StageReport(best={"sets": {"ds-1": {"values": {"wer": 0.01, "joined_wer": joined, "loss": -3}}}})
    caveats = caveats_of(Job(dataset_names={"ds-1": "calls"}), report)
    assert ["WER 95.0% on the clips of calls joined, against 1.0%" in each for each in caveats] == [True] * warned
