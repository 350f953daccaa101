"""What can go wrong in a cluster.

Each fault strikes while a job is training, asserts that it had its effect, and is mended before it returns.
"""

import contextlib
import json
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from pathlib import Path

import psutil

from tests.cluster.toy_cluster import HARDWARE, HAS_SMALL_DISKS, LEASE_SECONDS, ORCHESTRATOR
from tests.datasets.rig import wav
from tests.real_stack import has_ended, wait_until
from voxtune.errors import InvalidInput, Unavailable
from voxtune.files import sha256_of
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_RESUME, JOB_STATE_QUEUED, JOB_STATE_RUNNING
from voxtune_orchestrator.api.uploading import PART_BYTES

KILLED, SILENT = "Its process was killed by SIGKILL.", "Its worker stopped answering."


def patiently(call, *arguments, **options):
    def attempt():
        with contextlib.suppress(Unavailable):
            return [call(*arguments, **options)]

    return wait_until(attempt)[0]


class Strike:
    """`job` is as it was when the fault began. `run` is its attempt's process, or None if that has ended."""

    def __init__(self, cluster, client, watched, random):
        self.cluster, self.client, self.watched, self.random = cluster, client, watched, random
        self.pool = f"voxtune-{watched.trainer}"
        runs, self.job, self.run = self._runs(), client.get_job(watched.id), None
        if self.job.state == JOB_STATE_RUNNING and self.job.attempt in runs:
            pid, self.replica = runs[self.job.attempt]
            self.worker = cluster.process(self.pool, self.replica)
            descendants = psutil.Process(self.worker.pid).children(recursive=True)
            self.run = next((each for each in descendants if each.pid == pid), None)

    def kill_the_run(self):
        self.run.kill()
        self._assert_cut_short(KILLED)

    def kill_the_worker(self):
        self._kill(self.pool, self.replica)
        wait_until(lambda: has_ended(self.run.pid))
        self.cluster.restart(self.pool, self.replica)
        self._assert_cut_short(SILENT)

    def drain_the_worker(self):
        self.worker.terminate()
        assert self.worker.wait(120) == 0
        self.cluster.restart(self.pool, self.replica)
        ending = wait_until(self._ending)
        assert (ending.state, ending.detail) == (JOB_STATE_QUEUED, "its worker is shutting down")
        last_step = max(event.step.step for event in self._events())
        assert self._saved_steps()[-1] == last_step

    def pause_the_worker(self):
        """Its run goes on unheard, writing checkpoints, while the job is given to another."""
        self.worker.send_signal(signal.SIGSTOP)
        try:
            self._assert_cut_short(SILENT)
            successors = wait_until(lambda: [run for n, run in self._runs().items() if n > self.job.attempt], 600)
        finally:
            self.worker.send_signal(signal.SIGCONT)
        assert [replica for _, replica in successors] == [1 - self.replica]
        wait_until(self._has_given_up)

    def kill_an_orchestrator(self):
        """The one that the job's worker reports to."""
        # A run that stands still cannot finish meanwhile, and its worker goes on reporting.
        self.run.suspend()
        before = self._calls("ReportAttempt")
        replica, *_ = wait_until(
            lambda: [n for n, count in enumerate(self._calls("ReportAttempt")) if count > before[n]]
        )
        self.run.resume()
        self._kill(ORCHESTRATOR, replica)
        wait_until(lambda: self.cluster.calls(1 - replica, "ReportAttempt") > before[1 - replica])
        self.cluster.restart(ORCHESTRATOR, replica)

    def kill_the_hardware_service(self):
        self._kill(HARDWARE)
        with ThreadPoolExecutor() as threads:
            asking = threads.submit(patiently, self.client.list_devices)
            try:
                self._assert_goes_on()
                assert not asking.done()
            finally:
                self.cluster.restart(HARDWARE)
            asking.result()
        wait_until(lambda: sum(self.pool in each.id for each in patiently(self.client.list_devices).devices) == 2)

    def restart_postgres(self):
        """Until a report of the job has been refused, and sometimes for longer than a lease."""
        refused, seconds = sum(self._calls("ReportAttempt", "UNAVAILABLE")), self.random.choice([0, 2, 10])
        self.cluster.postgres.kill()
        try:
            time.sleep(seconds)
            wait_until(lambda: sum(self._calls("ReportAttempt", "UNAVAILABLE")) > refused)
            if seconds > LEASE_SECONDS:
                wait_until(self._has_given_up)
        finally:
            self.cluster.postgres.start()
        if seconds > LEASE_SECONDS:
            self._assert_cut_short(SILENT)

    def cut_off_s3(self):
        """Until the run itself has been turned away, and some seconds at least."""
        relay, turned_away = self.cluster.s3.relay, []

        def note(port):
            with contextlib.suppress(psutil.NoSuchProcess):
                turned_away.extend(each for each in self.run.net_connections() if each.laddr.port == port)

        relay.on_refusal, relay.down = note, True
        try:
            relay.cut()
            time.sleep(self.random.uniform(1, 6))
            wait_until(lambda: turned_away)
        finally:
            relay.down = False
        self._assert_goes_on()

    def fill_the_disk(self):
        filler = self.cluster.disk(self.pool, self.replica) / "filler"
        with filler.open("wb", buffering=0) as file:
            while not self._ending():
                # A checkpoint that has been uploaded gives its room back.
                with contextlib.suppress(OSError):
                    while file.write(bytes(2**20)):
                        pass
                time.sleep(0.005)
        filler.unlink()
        self._assert_cut_short("The worker's disk is full.")

    def cut_an_upload(self):
        large, sent = self.cluster.containers.folder / "large.bin", []
        large.write_bytes(self.random.randbytes(PART_BYTES + 6 * 2**20))
        calls = sum(self._calls("UploadFile"))
        self.cluster.service.cut_after_bytes = PART_BYTES + 5 * 2**20
        with self.cluster.client() as uploader, contextlib.suppress(InvalidInput):
            # That it is no model can be told only once it has arrived whole.
            sent.append(uploader.inspect_model(large))
        assert (sent, self.cluster.service.cut_after_bytes) == ([], None)
        wait_until(lambda: sum(self._calls("UploadFile")) >= calls + 2)
        uploads = self.cluster.s3.store.entries("projects/default/uploads")
        assert large.read_bytes() in (self.cluster.s3.store.get(e.key) for e in uploads if e.size_bytes > PART_BYTES)
        for entry in list(self.cluster.s3.store.entries("projects/default/uploads")):
            if entry.size_bytes > PART_BYTES:
                self.cluster.s3.store.delete(entry.key)

    def damage_the_newest_checkpoint(self):
        self.run.suspend()
        # One report may be on its way already, and what the run has said since is in the next two.
        reports = sum(self._calls("ReportAttempt", "OK"))
        wait_until(lambda: sum(self._calls("ReportAttempt", "OK")) >= reports + 3)
        kept = patiently(self.client.list_checkpoints, self.job.id)
        *_, sound, newest = (each for each in kept if each.kind == CHECKPOINT_KIND_RESUME)
        store, folder = self.cluster.s3.store, f"projects/default/jobs/{self.job.id}/checkpoints/{newest.id}"
        key = self.random.choice(sorted(entry.key for entry in store.entries(folder)))
        store.put(key, self._changed(store.get(key)))
        self.kill_the_run()

        wait_until(lambda: "Going on from" in self._later_notices())
        assert f"The checkpoint of step {newest.step} is passed over" in self._later_notices()
        assert f"Going on from the checkpoint of step {sound.step}." in self._later_notices()

    def damage_the_features(self):
        """Under the run, which has them mapped. The other worker is away, so that this one has to mend them."""
        other = self.cluster.process(self.pool, 1 - self.replica)
        other.terminate()
        other.wait(120)
        try:
            files = self.cluster.disk(self.pool, self.replica).glob("**/features/*/**/*")
            path = max(filter(Path.is_file, files), key=lambda each: each.stat().st_size)
            with path.open("r+b") as file:
                changed = self._changed(file.read())
                file.seek(0)
                file.write(changed)
            wait_until(lambda: "Going on from" in self._later_notices())
        finally:
            self.cluster.restart(self.pool, 1 - self.replica)
        assert "cached features were damaged, so they are made again" in self._later_notices()

    def damage_an_upload(self):
        recording, notices = self.cluster.containers.folder / "again.wav", []
        recording.write_bytes(content := wav(str(self.random.random())))
        store, key = self.cluster.s3.store, f"projects/default/uploads/{sha256_of(recording)}"
        with self.cluster.client(on_notice=notices.append) as sender:
            right = list(sender.list_clips(sender.add_dataset(recording).id))
            store.put(key, self._changed(content))
            assert list(sender.list_clips(sender.add_dataset(recording).id)) == right
        assert "The server's copy of again.wav was damaged or gone, so it is sent again." in notices
        assert store.get(key) == content

    def slow_down_s3(self):
        """Until a checkpoint has been stored through it, with a pause before each piece in each direction."""
        relay = self.cluster.s3.relay
        relay.pause_seconds, pauses = self.random.uniform(0.05, 0.3), relay.pauses
        try:
            # A checkpoint that was stored before may be reported only now.
            wait_until(lambda: relay.pauses > pauses or self._ending())
            self._assert_goes_on()
        finally:
            relay.pause_seconds = 0
        assert relay.pauses > pauses

    def stall_a_reader(self):
        """Of the job's events and logs, and of a conversion, while another conversion is wanted."""
        long, short = (self.cluster.containers.folder / name for name in ("long.wav", "short.wav"))
        long.write_bytes(wav("long", seconds=200))
        short.write_bytes(wav("short"))
        model_id = next(model.id for model in self.client.list_models() if model.trainer == "toy")
        with self.cluster.client() as reader:
            events, sounds = reader.watch_job(self.job.id), reader.convert(model_id, long)
            logs = reader.job_logs(self.job.id, follow=True)
            first, *_ = map(next, (events, sounds, logs))
            self._assert_goes_on()
            assert sum(len(chunk.pcm) for chunk in self.client.convert(model_id, short)) == 2 * 8000
            assert [first, *islice(events, 9)] == self.watched.events[:10]

    def _changed(self, content):
        at = self.random.randrange(len(content))
        return content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :]

    def _later_notices(self):
        return "\n".join(event.notice for event in self.watched.events if event.attempt > self.job.attempt)

    def _kill(self, name, replica=0):
        process = self.cluster.process(name, replica)
        process.kill()
        assert process.wait(120) == -signal.SIGKILL, f"{name} had ended already"

    def _assert_cut_short(self, cause):
        wait_until(self._ending)
        said = f"Attempt {self.job.attempt} was cut short. {cause}"
        assert said in "\n".join(event.notice for event in self._events())

    def _assert_goes_on(self):
        """The attempt stores a checkpoint of a step that it has not reported yet."""
        step = self.client.get_job(self.job.id).step
        wait_until(lambda: self._saved_steps()[-1] > step or self._ending())
        assert self._saved_steps()[-1] > step

    def _events(self):
        return [event for event in self.watched.events if event.attempt == self.job.attempt]

    def _saved_steps(self):
        return [event.checkpoint.step for event in self._events() if event.checkpoint.kind == CHECKPOINT_KIND_RESUME]

    def _ending(self):
        """The change of state that ended the attempt, once there is one."""
        return next(
            (e.state for e in self._events() if e.HasField("state") and e.state.state != JOB_STATE_RUNNING), None
        )

    def _runs(self):
        """Each attempt's process id and worker."""
        lines = patiently(lambda: list(self.client.job_logs(self.watched.id)))
        found = {
            line.attempt: run for line in lines if (run := re.match(rf"Process (\d+) on {self.pool}-(\d)", line.text))
        }
        return {attempt: (int(run[1]), int(run[2])) for attempt, run in found.items()}

    def _calls(self, method, code=""):
        return [self.cluster.calls(replica, method, code) for replica in (0, 1)]

    def _has_given_up(self):
        """Whether the worker has said that it gives the attempt up, and has ended its run."""
        lines = self.cluster.containers.log(f"{self.pool}-{self.replica}").splitlines()
        said = [json.loads(line) for line in lines if "the attempt is given up" in line]
        given_up = [(entry["job_id"], entry["attempt"]) for entry in said]
        return (self.job.id, self.job.attempt) in given_up and has_ended(self.run.pid)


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
    Strike.damage_the_features,
    Strike.damage_an_upload,
    Strike.slow_down_s3,
    Strike.stall_a_reader,
]
# Only the toy's workers have disks that are small enough.
TOY_FAULTS = [*FAULTS, *[Strike.fill_the_disk] * HAS_SMALL_DISKS]
