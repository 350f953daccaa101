"""Sweeps, comparisons, filters and an evaluation's details, from the command line."""

import pytest

from voxtune.v1.jobs_pb2 import Job, StageReport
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


@pytest.mark.parametrize(("joined", "warned"), [(0.95, True), (0.05, False)])
def test_a_gap_between_joined_and_single_clips_is_a_caveat(joined, warned):
    report = StageReport(best={"sets": {"ds-1": {"values": {"wer": 0.01, "joined_wer": joined}}}})
    caveats = caveats_of(Job(dataset_names={"ds-1": "calls"}), report)
    assert ["WER 95.0% on the clips of calls joined, against 1.0%" in each for each in caveats] == [True] * warned
