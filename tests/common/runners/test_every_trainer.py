"""What every trainer must allow once it has made a model, shown on its smoke base."""

import pytest
import torch

from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_BEST
from voxtune_common.training.recipe import Source
from voxtune_common.training.sources import trainer_module

SPEAKING = {"speech_score_clips": 1, "transcriber": "smoke"}
SETTINGS = {
    "f5": SPEAKING | {"sample_steps": 1},
    "rvc": SPEAKING | {"export_pair": True, "silent_slices": 0},
    "sovits": SPEAKING,
    "funasr": {},
}


@pytest.mark.slow
@pytest.mark.parametrize("trainer", SETTINGS)
def test_a_job_exports_a_checkpoint_goes_on_and_is_the_next_base(rig, few_clips, trainer, speaker_network):
    done = rig.train(trainer, few_clips, steps=1, batch_size=2, **SETTINGS[trainer])
    first = done.model_source.model
    assert "wer" in done.job.best and "wer" in done.job.baseline
    assert not [caveat for caveat in done.job.caveats if "left out" in caveat and "likeness" not in caveat]

    best = [each.checkpoint.id for each in done.checkpoints if each.checkpoint.kind == CHECKPOINT_KIND_BEST]
    assert done.export_of(best[-1]).run().model_source.model.files == first.files

    folder, inference = done.download(), trainer_module(trainer, "inference")
    found = inference.inspect(folder)
    assert (found.version, found.details) == (first.version, first.details)
    with torch.no_grad():
        inference.load(Source("downloaded", found, folder), torch.device("cpu"))

    following = rig.train(trainer, few_clips, base=done, steps=1, batch_size=2).job
    # Of the first stage, since the second of sovits scores a network that only training uses and no export has.
    earlier, later = done.job.reports[0], following.reports[0]
    base, tuned, start = (e.sets["held-out"].values["loss"] for e in (earlier.baseline, earlier.best, later.baseline))
    assert abs(start - tuned) < abs(base - tuned) / 10
    assert not following.plan.listening_stages

    done.resume(steps=2).run(cancel_when=lambda update: update.HasField("exported"))
    assert [report.step for report in done.job.reports] == [2] * len(first.steps)
    assert done.job.model_id not in ("", first.id)
