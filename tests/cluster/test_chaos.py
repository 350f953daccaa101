"""Seeded faults against running jobs. VOXTUNE_CHAOS_FAULTS and VOXTUNE_CHAOS_SEED give a longer or another run."""

import os
import random
import threading
from collections import Counter

import pytest

from tests.cluster.faults import FAULTS, TOY_FAULTS, Strike, patiently
from tests.real_stack import wait_until
from tests.system.toy_jobs import hashes_of
from tests.training_rig import settings_for
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME, JOB_STATE_RUNNING, JOB_STATE_SUCCEEDED, JobSpec

pytestmark = pytest.mark.slow
FAULT_COUNT = int(os.environ.get("VOXTUNE_CHAOS_FAULTS", 0))
# By default f5 gets only the faults after which its own state must be found again.
F5_FAULTS = [Strike.drain_the_worker, Strike.damage_the_newest_checkpoint, Strike.damage_the_features]
# A job that is nearer to its end might end before the fault lands.
SPARE_STEPS = 100
SETTINGS = {"steps": 400, "checkpoint_every_steps": 10, "evaluate_every_steps": 70, "ema_decay": 0.9}
JOBS = {"toy": ("slow", SETTINGS), "f5": ("smoke", SETTINGS | {"steps": 200, "sample_count": 0})}


class Watched:
    """A job, with all that one watcher saw of it from the start."""

    def __init__(self, client, trainer, dataset_id, number):
        base, settings = JOBS[trainer]
        spec = JobSpec(trainer=trainer, base=base, settings=settings_for(trainer, settings))
        spec.training_sets.add(dataset_id=dataset_id)
        self.id, self.trainer = patiently(client.create_job, spec, request_id=f"chaos-{trainer}-{number}").id, trainer
        self.events = []
        self._watching = threading.Thread(target=self._watch, args=(client,), daemon=True)
        self._watching.start()

    def _watch(self, client):
        for event in client.watch_job(self.id):
            self.events.append(event)

    @property
    def has_ended(self):
        return not self._watching.is_alive()

    def is_training(self, since):
        """Whether its present attempt has saved two checkpoints, one of them after that many events."""
        events = list(self.events)
        saved = [e for e in events if e.checkpoint.kind == CHECKPOINT_KIND_RESUME and e.attempt == events[-1].attempt]
        state = [event.state.state for event in events if event.HasField("state")][-1:]
        return len(saved) > 1 and saved[-1].sequence > since and state == [JOB_STATE_RUNNING]


@pytest.mark.timeout(1500 + 60 * FAULT_COUNT)
@pytest.mark.parametrize("trainer", JOBS)
def test_every_job_ends_once_with_the_weights_of_an_unbroken_run(cluster, client, babble, trainer):
    draws = random.Random(int(os.environ.get("VOXTUNE_CHAOS_SEED", 0)))
    kinds = TOY_FAULTS if trainer == "toy" else FAULTS if FAULT_COUNT else F5_FAULTS
    count = FAULT_COUNT // len(JOBS) or len(kinds)
    order = [fault for _ in range(0, count, len(kinds)) for fault in draws.sample(kinds, len(kinds))][:count]
    jobs = [Watched(client, trainer, babble, 0)]
    wait_until(lambda: jobs[0].has_ended, 300)

    def next_strike(seen):
        if jobs[-1].has_ended:
            jobs.append(Watched(client, trainer, babble, len(jobs)))
        if jobs[-1].is_training(seen.get(jobs[-1].id, 0)):
            strike = Strike(cluster, client, jobs[-1], draws)
            return strike if strike.run and strike.job.step <= JOBS[trainer][1]["steps"] - SPARE_STEPS else None
        return None

    for fault in order:
        seen = {each.id: client.get_job(each.id).last_sequence for each in jobs[-1:]}
        strike = wait_until(lambda seen=seen: next_strike(seen), 300)
        print(
            f"{fault.__name__} at step {strike.job.step} of attempt {strike.job.attempt} of {strike.job.id}", flush=True
        )
        fault(strike)
    wait_until(lambda: jobs[-1].has_ended, 300)

    ended = [client.get_job(each.id) for each in jobs]
    assert ended[0].attempt == 1
    assert [(job.state, job.failure.message) for job in ended] == [(JOB_STATE_SUCCEEDED, "")] * len(jobs)
    assert [hashes_of(client, job) for job in ended] == [hashes_of(client, ended[0])] * len(jobs)
    models = Counter(model.job_id for model in client.list_models())
    for watched, job in zip(jobs, ended, strict=True):
        assert watched.events == list(client.watch_job(job.id))
        assert [event.sequence for event in watched.events] == list(range(1, job.last_sequence + 1))
        assert sum(event.state.state == JOB_STATE_SUCCEEDED for event in watched.events) == models[job.id] == 1
    assert not any(device.holder for device in client.list_devices().devices)
    print(f"{trainer}: {count} faults, {len(jobs) - 1} jobs, {sum(job.attempt for job in ended[1:])} attempts")
