"""Packs a home folder as this release writes it: `python -m tests.releases.make [ARCHIVE]`, once for each release.

It has a dataset and, of every trainer, a job that was stopped halfway, a job that never started, and a model whose job
was deleted. `expected.json` names them, and holds what each stopped job scored when it ran unbroken.
"""

import json
import lzma
import sys
import tarfile
import tempfile
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path

from tests.datasets.rig import wav
from tests.real_stack import RealStack, wait_until
from tests.training_rig import PROJECT, Rig
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME
from voxtune_orchestrator.state.jobs import cancel_job

# One checkpoint to resume from and one scoring, at the end, so that no weights are kept besides.
SPARING = {"batch_size": 2, "keep_checkpoints": 1, "keep_spaced": 0, "evaluate_every_steps": 1000}
# Nearly all of it is fp32, and the window is wide enough to find tensors that two jobs have in common.
COMPRESSION = [{"id": lzma.FILTER_LZMA2, "dict_size": 32 * 2**20, "lc": 0, "lp": 2, "pb": 2}]


@dataclass(frozen=True)
class Case:
    """A job, and where it is stopped."""

    trainer: str
    settings: dict = field(default_factory=dict)
    base: str = "smoke"
    stage: str = "train"
    step: int = 4
    steps: int = 8
    keeps_model: bool = True

    def queued(self, rig, data):
        # A job that is cancelled at a checkpoint makes one more update, and saves that.
        common = SPARING | {"steps": self.steps, "checkpoint_every_steps": self.step - 1}
        return rig.job(self.trainer, data, base=self.base, **common | self.settings)

    def is_time_to_stop(self, update):
        saved = update.checkpoint.saved.checkpoint
        return (saved.kind, saved.stage) == (CHECKPOINT_KIND_RESUME, self.stage)


CASES = {
    "f5": Case("f5", {"ema_decay": 0.5, "sample_count": 0}),
    "rvc": Case("rvc"),
    # It stops where the next one's first stage ends, so the archive holds those tensors once.
    "sovits-gpt": Case("sovits", {"version": "v3", "lora_rank": 2}, stage="gpt", step=6, steps=10, keeps_model=False),
    "sovits-lora": Case("sovits", {"version": "v3", "lora_rank": 2}, stage="sovits", step=3, steps=6),
    "whisper-lora": Case("funasr", {"lora_rank": 2, "learning_rate": 0.02}),
    "sensevoice-lora": Case("funasr", {"lora_rank": 2, "learning_rate": 0.02}, "smoke-sensevoice", keeps_model=False),
}


def final_losses(job):
    return {report.name: report.best.sets["held-out"].values["loss"] for report in job.reports}


def fill(home, cases):
    rig, files = Rig(home), {}
    for word in ("one", "two", "three", "four"):
        files |= {f"{word}.wav": wav(word, seconds=1.5), f"{word}.txt": f"This is clip number {word}."}
    data = rig.dataset(files, language="en")
    expected, finished = {"dataset": data.id, "stopped": {}, "unstarted": {}, "models": {}}, {}
    for name, case in cases.items():
        unbroken = finished[name] = case.queued(rig, data).run().job
        job = case.queued(rig, data).run(cancel_when=case.is_time_to_stop).job
        assert (job.stage, job.step) == (case.stage, case.step), f"{name} stopped at step {job.step} of {job.stage}"
        expected["stopped"][name] = {"job": job.id, "step": job.step, "unbroken_losses": final_losses(unbroken)}
        if case.keeps_model:
            expected["models"][name] = unbroken.model_id
    # The planner chooses their length, so their plans have a note on it.
    for trainer in sorted({case.trainer for case in cases.values()}):
        expected["unstarted"][trainer] = rig.sql(cancel_job, PROJECT, rig.job(trainer, data).id).id
    (home / "expected.json").write_text(json.dumps(expected, indent=2))
    rig.database.close()
    remove_finished(home, finished.values(), expected)


def remove_finished(home, finished, expected):
    """The services do it, since they first store each model's card and report, and then sweep the store."""
    project = home / "store/projects" / PROJECT
    with RealStack(home) as stack:
        for job in finished:
            stack.client.delete_job(job.id)
            if job.model_id not in expected["models"].values():
                stack.client.delete_model(job.model_id)
        kept = {each["job"] for each in expected["stopped"].values()}
        checkpoints = sum(len(stack.client.list_checkpoints(job_id)) for job_id in kept)
        wait_until(lambda: {folder.name for folder in project.glob("jobs/*")} == kept)
        wait_until(lambda: len(list(project.glob("jobs/*/checkpoints/*"))) == checkpoints)
        wait_until(lambda: len(list(project.glob("models/*/documents"))) == len(expected["models"]))


def anonymous(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def make(path, cases):
    with tempfile.TemporaryDirectory() as folder:
        fill(home := Path(folder), cases)
        with lzma.open(path, "x", filters=COMPRESSION) as file, tarfile.open(fileobj=file, mode="w") as archive:
            for name in ("expected.json", "voxtune.db", "store/projects"):
                archive.add(home / name, name, filter=anonymous)


if __name__ == "__main__":
    make(sys.argv[1] if sys.argv[1:] else Path(__file__).with_name(f"{version('voxtune')}.tar.xz"), CASES)
