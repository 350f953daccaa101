"""What can go wrong in a cluster. Each fault strikes while a job is training, and is mended before it returns."""

import contextlib
import os
import re
import signal
import time

import psutil

from tests.cluster.toy_cluster import HARDWARE, HAS_SMALL_DISKS, ORCHESTRATOR, WORKER
from tests.real_stack import wait_until
from voxtune.errors import InvalidInput, Unavailable
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME, JOB_STATE_RUNNING
from voxtune_orchestrator.api.uploading import PART_BYTES


def patiently(call, *arguments, **options):
    def attempt():
        with contextlib.suppress(Unavailable):
            return [call(*arguments, **options)]

    return wait_until(attempt)[0]


class Strike:
    """`job` is as it was when the fault began."""

    def __init__(self, cluster, client, job, random):
        self.cluster, self.client, self.job, self.random = cluster, client, job, random
        log = "\n".join(line.text for line in patiently(lambda: list(client.job_logs(job.id))))
        pid, replica = re.findall(rf"Process (\d+) on {WORKER}-(\d)", log)[-1]
        self.replica = int(replica)
        self.worker = cluster.process(WORKER, self.replica)
        self.run = next((each for each in psutil.Process(self.worker.pid).children() if each.pid == int(pid)), None)

    def kill_the_run(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            self.run.kill()

    def kill_the_worker(self):
        self.worker.kill()
        self.cluster.restart(WORKER, self.replica)

    def drain_the_worker(self):
        self.worker.terminate()
        assert self.worker.wait(120) == 0
        self.cluster.restart(WORKER, self.replica)

    def pause_the_worker(self):
        """Its run goes on unheard, writing checkpoints, while the job is given to another."""
        self.worker.send_signal(signal.SIGSTOP)
        try:
            wait_until(lambda: self.client.get_job(self.job.id).attempt > self.job.attempt or self._has_ended(), 600)
        finally:
            self.worker.send_signal(signal.SIGCONT)

    def kill_an_orchestrator(self):
        self.cluster.process(ORCHESTRATOR, replica := self.random.randrange(2)).kill()
        self.cluster.restart(ORCHESTRATOR, replica)

    def kill_the_hardware_service(self):
        self.cluster.process(HARDWARE).kill()
        self.cluster.restart(HARDWARE)

    def restart_postgres(self):
        """Sometimes for longer than a lease."""
        self.cluster.postgres.kill()
        time.sleep(self.random.choice([0, 2, 10]))
        self.cluster.postgres.start()

    def cut_off_s3(self):
        relay = self.cluster.s3.relay
        relay.down = True
        relay.cut()
        time.sleep(self.random.uniform(1, 6))
        relay.down = False

    def fill_the_disk(self):
        filler = self.cluster.disk(self.replica) / "filler"
        with filler.open("wb", buffering=0) as file:
            while self._is_undisturbed():
                # A checkpoint that has been uploaded gives its room back.
                with contextlib.suppress(OSError):
                    while file.write(bytes(2**20)):
                        pass
        filler.unlink()

    def cut_an_upload(self):
        large, sent = self.cluster.containers.folder / "large.bin", []
        large.write_bytes(self.random.randbytes(PART_BYTES + 6 * 2**20))
        self.cluster.service.cut_after_bytes = PART_BYTES + 5 * 2**20
        with self.cluster.client() as uploader, contextlib.suppress(InvalidInput):
            # That it is no model can be told only once it has arrived whole.
            sent.append(uploader.inspect_model(large))
        assert (sent, self.cluster.service.cut_after_bytes) == ([], None)
        uploads = self.cluster.s3.store.entries("projects/default/uploads")
        assert large.read_bytes() in (self.cluster.s3.store.get(e.key) for e in uploads if e.size_bytes > PART_BYTES)
        for entry in list(self.cluster.s3.store.entries("projects/default/uploads")):
            if entry.size_bytes > PART_BYTES:
                self.cluster.s3.store.delete(entry.key)

    def damage_the_newest_checkpoint(self):
        with contextlib.suppress(psutil.NoSuchProcess):
            self.run.suspend()
            # What it has said is on its way.
            time.sleep(1)
            kept = patiently(self.client.list_checkpoints, self.job.id)
            newest = [each for each in kept if each.kind == CHECKPOINT_KIND_RESUME][-1]
            store, folder = self.cluster.s3.store, f"projects/default/jobs/{self.job.id}/checkpoints/{newest.id}"
            key = self.random.choice(sorted(entry.key for entry in store.entries(folder)))
            content = bytearray(store.get(key))
            content[self.random.randrange(len(content))] ^= 0xFF
            store.put(key, bytes(content))
            os.kill(self.run.pid, signal.SIGKILL)

    def _has_ended(self):
        return bool((job := self.client.get_job(self.job.id)).model_id or job.failure.reason)

    def _is_undisturbed(self):
        job = self.client.get_job(self.job.id)
        return (job.state, job.attempt) == (JOB_STATE_RUNNING, self.job.attempt)


FAULTS = [
    Strike.kill_the_run,
    Strike.kill_the_worker,
    Strike.drain_the_worker,
    Strike.pause_the_worker,
    Strike.kill_an_orchestrator,
    Strike.kill_the_hardware_service,
    Strike.restart_postgres,
    Strike.cut_off_s3,
    Strike.cut_an_upload,
    Strike.damage_the_newest_checkpoint,
    *[Strike.fill_the_disk] * HAS_SMALL_DISKS,
]
