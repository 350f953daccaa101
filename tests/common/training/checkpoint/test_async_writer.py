"""Writes that overlap training: what they hold, the order in which they are told of, and their failures."""

import gc
import threading

import pytest
import torch

from tests.common.training.test_loop import files_of, kept, saved_at, weights_of
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME, JOB_STATE_CANCELLED
from voxtune_common.training.checkpoint.async_writer import LEAST_BYTES, AsyncWriter


def test_a_write_holds_the_tensors_as_they_were_and_uses_the_same_buffers_each_time():
    writer, live, go, told = AsyncWriter(), {"a": torch.zeros(LEAST_BYTES // 4)}, threading.Event(), []

    def store(tensors):
        assert go.wait(60)
        return tensors["a"].max().item(), tensors["a"].data_ptr()

    writer.write("state", live, store, told.append, wait=False)
    live["a"] += 1
    writer.afterwards(lambda: told.append("after"))
    writer.poll()
    assert told == []
    go.set()
    writer.write("state", live, store, told.append, wait=False)
    live["a"] += 1
    writer.finish()

    (first, buffer), after, (second, same_buffer) = told
    assert (first, after, second, same_buffer) == (0, "after", 1, buffer)


def test_a_failed_write_is_raised_in_the_training_thread_and_nothing_after_it_is_told_of():
    writer, live, go, told = AsyncWriter(), {"a": torch.zeros(LEAST_BYTES // 4)}, threading.Event(), []

    def fail(_):
        go.wait(60)
        raise OSError("the disk is full")

    writer.write("weights", live, fail, told.append, wait=False)
    writer.write("state", live, len, told.append, wait=False)
    go.set()
    with pytest.raises(OSError, match="the disk is full"):
        writer.finish()
    writer.finish()
    assert told == []


def test_a_run_that_writes_in_the_background_reports_in_order_and_resumes_exactly(rig, babble_folder):
    data = rig.dataset(babble_folder)
    settings = {"base": "heavy", "steps": 12, "checkpoint_every_steps": 3, "evaluate_every_steps": 3, "ema_decay": 0.5}
    settings |= {"keep_spaced": 0}
    broken = rig.job("toy", data, **settings).run(cancel_when=saved_at("regressor", 3))
    assert broken.job.state == JOB_STATE_CANCELLED
    last = broken.checkpoints[-1].checkpoint
    assert (last.kind, last.step) == (CHECKPOINT_KIND_RESUME, broken.job.step)

    # Without the last checkpoint, which was waited for, the run goes on from one that training had overtaken.
    rig.store.delete(broken.checkpoints[-1].manifest.key)
    unbroken = rig.train("toy", data, **settings)
    assert files_of(broken.resume().run()) == files_of(unbroken)
    assert "Going on from the checkpoint of step 3." in broken.notices

    told = [
        f"scored {event.evaluation.step}" if event.evaluation.step else event.checkpoint.id.removeprefix("regressor-")
        for event in unbroken.events
        if event.evaluation.step or event.checkpoint.id
    ]
    assert told == [each for step in (3, 6, 9, 12) for each in (f"best-{step}-1", f"scored {step}", f"resume-{step}-1")]


@pytest.mark.slow
def test_shards_that_were_written_in_the_background_hold_the_state_of_their_step(rig, babble_folder):
    data, settings = rig.dataset(babble_folder), {"steps": 6, "checkpoint_every_steps": 3, "ema_decay": 0.5}
    sharded, alone = (rig.job("toy", data, base="steady-heavy", keep_spaced=0, **settings) for _ in range(2))
    sharded.attempt_on_ranks(2, "fsdp", cancel_when=lambda update: False)
    alone.run()
    for job in (sharded, alone):
        rig.store.delete(kept(job, CHECKPOINT_KIND_RESUME)[-1].manifest.key)
        assert "Going on from the checkpoint of step 3." in job.resume(steps=9).run().notices
    assert sharded.job.reports[0].best.step == 9
    torch.testing.assert_close(weights_of(sharded), weights_of(alone), rtol=0, atol=1e-5)


def test_a_writer_of_little_state_leaves_frozen_what_its_process_had_frozen():
    gc.collect()
    gc.freeze()
    (writer := AsyncWriter()).reserve("state", {"weight": torch.zeros(1)})
    writer.close()

    assert gc.get_freeze_count() > 0
