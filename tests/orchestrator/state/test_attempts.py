"""Attempts, leases and reservations, on both real databases."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from google.protobuf.timestamp_pb2 import Timestamp
from sqlalchemy import text, update
from sqlalchemy.exc import IntegrityError

from tests.training_rig import PROJECT, Rig
from voxtune.errors import InvalidInput, WrongState
from voxtune.internal.v1.tasks_pb2 import TaskRecord
from voxtune.internal.v1.work_pb2 import (
    DIRECTIVE_ABANDON,
    DIRECTIVE_CONTINUE,
    DIRECTIVE_STOP,
    PrepareWork,
    ReportAttemptRequest,
    Update,
)
from voxtune.v1 import jobs_pb2 as pb
from voxtune.v1.datasets_pb2 import Dataset
from voxtune.v1.hardware_pb2 import Device
from voxtune.v1.settings_pb2 import STAGE_KIND_TRAIN, Plan
from voxtune_common.config import Config
from voxtune_common.storage.store import Store
from voxtune_orchestrator.state import catalogue, jobs, tables, uploads
from voxtune_orchestrator.state.attempts import begin_attempt, expire_leases, take_report, take_reports
from voxtune_orchestrator.state.database import Database, database_url
from voxtune_orchestrator.state.devices import holders, reserve_for_inference
from voxtune_orchestrator.state.resources import DATASET, JOB
from voxtune_orchestrator.state.tasks import editing, find_task
from voxtune_orchestrator.sweeper import Sweeper
from voxtune_orchestrator.watchers import Watchers

FINISHED = Update(outcome={"finished": {"model": {"trainer": "toy"}}})
DIED = Update(outcome={"died": "exited with status 3"})


class State(Rig):
    def queue(self, workers=0):
        plan = Plan(stages=[{"name": "train", "kind": STAGE_KIND_TRAIN, "settings": {"common": {"steps": 10}}}])
        record = TaskRecord(demand={"placement": {"worker_count": workers}})
        return self.sql(jobs.queue_work, JOB, PROJECT, pb.Job(plan=plan), record).id

    def begin(self, job_id, device="gpu", follower_device=None):
        gang = {"worker": [Device(id=device)]} | ({"follower": [Device(id=follower_device)]} if follower_device else {})

        def work(connection):
            with editing(find_task(connection, job_id, lock=True)) as task:
                return begin_attempt(task, task.job.plan, gang, 60).attempt

        return self.sql(work)

    def report(self, job_id, attempt, *updates, **more):
        request = ReportAttemptRequest(job_id=job_id, attempt=attempt, updates=updates, **more)
        return self.sql(take_report, request, self.config)

    def let_leases_run_out(self):
        self.sql(lambda connection: connection.execute(update(tables.tasks).values(due_at=0)))

    def get(self, job_id):
        return self.sql(jobs.get_job, PROJECT, job_id)


@pytest.fixture(params=["sqlite", "postgresql"])
def state(request, tmp_path):
    state = State(tmp_path)
    if request.param == "postgresql":
        state.database = Database(database_url(Config(database_url=request.getfixturevalue("postgres").new_database())))
        state.database.migrate()
    yield state
    state.database.close()


def saved(checkpoint_id, superseded=(), folder="checkpoints"):
    checkpoint = {"id": checkpoint_id, "kind": pb.CHECKPOINT_KIND_RESUME, "stage": "train"}
    stored = {"checkpoint": checkpoint, "manifest": {"key": f"{folder}/{checkpoint_id}/manifest.json"}}
    return Update(checkpoint={"saved": stored, "superseded": superseded})


def test_the_migrations_build_the_schema_that_the_code_uses(state):
    assert state.sql(lambda connection: compare_metadata(MigrationContext.configure(connection), tables.metadata)) == []


def test_a_database_from_a_newer_release_is_left_alone(state):
    state.sql(lambda connection: connection.execute(text("UPDATE alembic_version SET version_num = '9999'")))
    with pytest.raises(WrongState, match="newer Voxtune"):
        state.database.migrate()


def test_of_many_who_want_one_device_only_one_gets_it(state):
    def try_to_begin(job_id):
        try:
            return state.begin(job_id)
        except IntegrityError:
            return 0

    queued = [state.queue() for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(try_to_begin, queued)) == 1
    assert sorted(state.get(job_id).state for job_id in queued) == [pb.JOB_STATE_QUEUED] * 7 + [pb.JOB_STATE_RUNNING]


def test_training_evicts_inference_but_not_the_reverse(state):
    state.sql(reserve_for_inference, "f5", "gpu", None)
    state.begin(job_id := state.queue())
    job = state.sql(holders)["gpu"]
    with pytest.raises(IntegrityError):
        state.sql(reserve_for_inference, job.worker_id, "gpu", job)
    assert state.sql(holders)["gpu"].task_id == job_id


def test_inference_takes_over_only_the_claim_that_it_has_evicted(state):
    state.sql(reserve_for_inference, "f5", "gpu", None)
    state.sql(reserve_for_inference, "f5", "gpu", None)
    claim = state.sql(holders)["gpu"]
    for outdated in (None, replace(claim, held_until=claim.held_until - 1)):
        with pytest.raises(IntegrityError):
            state.sql(reserve_for_inference, "rvc", "gpu", outdated)
    state.sql(reserve_for_inference, "rvc", "gpu", claim)
    assert state.sql(holders)["gpu"].worker_id == "rvc"


def test_a_report_renews_the_lease_and_silence_loses_it(state):
    heard, silent = state.queue(), state.queue()
    state.begin(heard, "one")
    state.begin(silent, "two")
    state.let_leases_run_out()
    assert state.report(heard, 1) == DIRECTIVE_CONTINUE

    assert state.sql(expire_leases, state.config) == [silent]
    assert state.get(silent).state == pb.JOB_STATE_QUEUED
    assert list(state.sql(holders)) == ["one"]


def test_only_the_current_attempt_can_publish(state):
    state.begin(job_id := state.queue())
    state.let_leases_run_out()
    state.sql(expire_leases, state.config)
    assert state.report(job_id, 1, FINISHED) == DIRECTIVE_ABANDON
    assert state.begin(job_id) == 2
    assert state.report(job_id, 1, FINISHED) == DIRECTIVE_ABANDON
    assert not state.get(job_id).model_id

    state.report(job_id, 2, FINISHED)
    assert state.get(job_id).model_id


def test_a_report_that_is_sent_again_counts_once(state):
    state.begin(job_id := state.queue())
    before, (a, b, c) = state.get(job_id).last_sequence, (Update(notice=word) for word in "abc")
    state.report(job_id, 1, a, b)
    state.report(job_id, 1, a, b, c)
    state.report(job_id, 1, c, offset=2)
    assert state.get(job_id).last_sequence == before + 3


def test_a_job_that_keeps_dying_fails_unless_it_gets_somewhere(state):
    stuck, advancing = state.queue(), state.queue()
    for attempt in range(1, 5):
        state.report(stuck, state.begin(stuck), DIED)
        state.report(advancing, state.begin(advancing), saved(f"c-{attempt}"), DIED)

    assert state.get(stuck).failure.message == "4 attempts in a row got nowhere. Its process exited with status 3."
    assert state.get(advancing).state == pb.JOB_STATE_QUEUED


@pytest.mark.parametrize(
    ("last", "ends_as"),
    [(Update(outcome={"stopped": True}), "CANCELLED"), (DIED, "CANCELLED"), (FINISHED, "SUCCEEDED")],
)
def test_a_cancelled_job_holds_its_device_until_its_attempt_ends(state, last, ends_as):
    state.begin(job_id := state.queue())
    state.sql(jobs.cancel_job, PROJECT, job_id)
    assert state.report(job_id, 1) == DIRECTIVE_STOP
    assert state.sql(holders)

    state.report(job_id, 1, last)
    assert pb.JobState.Name(state.get(job_id).state) == f"JOB_STATE_{ends_as}"
    assert not state.sql(holders)


@pytest.mark.parametrize(
    ("budget", "error", "message"),
    [
        ({}, WrongState, "has finished"),
        ({"steps": 10}, InvalidInput, "already has"),
        ({"epochs": 5}, InvalidInput, "in steps"),
    ],
)
def test_a_finished_job_goes_on_only_with_a_larger_budget(state, budget, error, message):
    state.report(job_id := state.queue(), state.begin(job_id), FINISHED)
    with pytest.raises(error, match=message):
        state.sql(jobs.resume_job, PROJECT, pb.ResumeJobRequest(id=job_id, **budget))


def test_the_sweep_removes_pruned_and_orphaned_checkpoints_only(state):
    state.begin(job_id := state.queue())
    folder = f"{JOB.folder(PROJECT, job_id)}/checkpoints"
    for name in ("pruned-1", "kept-1", "orphan-1", "being-written-2"):
        state.store.put(f"{folder}/{name}/weights", b"")
    state.store.put("projects/default/models/of-another-database/weights", b"")
    state.report(job_id, 1, saved("pruned-1", [], folder), saved("kept-1", ["pruned-1"], folder), DIED)
    state.begin(job_id)

    sweeper = Sweeper(state.database, state.store)
    asyncio.run(sweeper.empty_trash())
    asyncio.run(sweeper.forget_old())
    left = sorted(entry.key.split("/")[-2] for entry in state.store.entries())
    assert left == ["being-written-2", "kept-1", "of-another-database"]


def test_a_job_that_is_deleted_during_the_sweep_of_its_orphans_goes_with_the_next_sweep(state):
    state.begin(job_id := state.queue())
    state.store.put(f"{JOB.folder(PROJECT, job_id)}/revisions", b"")
    state.report(job_id, 1, DIED)
    state.sql(jobs.cancel_job, PROJECT, job_id)

    class Interrupted(Store):
        def folders(self, prefix):
            state.sql(jobs.delete_job, PROJECT, job_id)
            return super().folders(prefix)

    for store in (Interrupted(state.store.url), state.store):
        asyncio.run(Sweeper(state.database, store).empty_trash())
    assert not list(state.store.entries())


def test_a_gang_is_reserved_whole_or_not_at_all(state):
    state.begin(single := state.queue(), "two")
    with pytest.raises(IntegrityError):
        state.begin(state.queue(workers=2), "one", "two")
    assert {device: holder.task_id for device, holder in state.sql(holders).items()} == {"two": single}


@pytest.mark.parametrize(
    ("followers_report", "lost"), [(None, True), ([], False), ([Update(outcome={"stopped": True})], False)]
)
def test_a_gang_loses_its_lease_with_any_member_that_has_not_finished(state, followers_report, lost):
    state.begin(job_id := state.queue(workers=2), "one", "two")
    held = tables.reservations.c
    state.sql(lambda sql: sql.execute(update(tables.reservations).where(held.held_until > 0).values(held_until=1)))
    if followers_report is not None:
        state.report(job_id, 1, *followers_report, follower="follower")
    state.report(job_id, 1)
    assert state.sql(expire_leases, state.config) == [job_id] * lost


def test_a_followers_death_ends_the_attempt_for_the_whole_gang(state):
    state.begin(job_id := state.queue(workers=2), "one", "two")
    state.report(job_id, 1, DIED, follower="follower")
    assert (state.report(job_id, 1), state.sql(holders)) == (DIRECTIVE_ABANDON, {})


def test_reports_in_one_batch_count_as_they_would_one_by_one(state):
    quiet, ending = state.queue(), state.queue()
    state.begin(quiet, "one")
    state.begin(ending, "two")
    state.let_leases_run_out()
    batch = [(ending, []), (quiet, []), (ending, [FINISHED]), (ending, [FINISHED]), ("job-gone", [])]
    reports = [ReportAttemptRequest(job_id=job_id, attempt=1, updates=updates) for job_id, updates in batch]

    assert state.sql(take_reports, reports, state.config) == [DIRECTIVE_CONTINUE] * 3 + [DIRECTIVE_ABANDON] * 2
    assert (state.get(ending).state, state.sql(expire_leases, state.config)) == (pb.JOB_STATE_SUCCEEDED, [])


def test_watchers_at_any_distance_get_each_event_once(state):
    state.begin(job_id := state.queue())

    async def watched():
        watchers = Watchers(state.database)
        polling = asyncio.create_task(watchers.run())

        async def watch(after, pause):
            return [event.sequence async for event in watchers.follow(job_id, after) if not await asyncio.sleep(pause)]

        watching = [asyncio.create_task(watch(after, pause)) for after in (0, 2, 30) for pause in (0, 0.01)]
        sent = 0
        for burst in (1, 3, 40, 1, 2):
            await asyncio.sleep(0.12)
            state.report(job_id, 1, *[Update(notice="news")] * burst, offset=sent)
            sent += burst
        state.report(job_id, 1, FINISHED, offset=sent)
        seen = await asyncio.gather(*watching)
        polling.cancel()
        return seen

    seen, last = asyncio.run(watched()), state.get(job_id).last_sequence
    assert seen == [list(range(after + 1, last + 1)) for after in (0, 0, 2, 2, 30, 30)]


def test_released_uploads_go_unless_a_dataset_is_being_prepared_or_they_are_asked_for_again(state):
    released, wanted, unrelated = hashes = [letter * 64 for letter in "abc"]
    for sha256 in hashes:
        state.store.put(uploads.upload_key(PROJECT, sha256), b"")
        state.sql(uploads.record_upload, PROJECT, sha256, 0)

    def left_after_release():
        state.sql(uploads.release_uploads, PROJECT, [released, wanted], Timestamp(seconds=int(time.time()) + 2))
        state.sql(uploads.touch_uploads, PROJECT, [wanted])
        asyncio.run(Sweeper(state.database, state.store).empty_trash())
        return sorted(entry.key[-64:] for entry in state.store.entries())

    state.sql(catalogue.begin_dataset, PROJECT, Dataset(id="ds-preparing"), PrepareWork(), "")
    assert left_after_release() == hashes
    state.sql(catalogue.delete_resource, DATASET, PROJECT, "ds-preparing")
    assert left_after_release() == [wanted, unrelated]
