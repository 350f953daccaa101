"""The services, started from the chart's own commands and environment on PostgreSQL and S3."""

import json
import subprocess
import time

import httpx
import pytest

from harness.programs import VOXTUNE, environment_for
from tests.deploy.chart import EXAMPLE
from tests.deploy.containers import Containers
from tests.deploy.release import Release, key_of
from tests.real_stack import wait_until
from voxtune import Client
from voxtune.errors import Unauthenticated, Unavailable
from voxtune.v1.jobs_pb2 import JOB_STATE_QUEUED, JobSpec
from voxtune.v1.settings_pb2 import PRECISION_FP16

pytestmark = pytest.mark.slow


def test_smoke_passes_while_a_pool_scales_from_zero_and_back(release, tmp_path):
    wait_until(lambda: release.workers_wanted("voxtune-rvc") == 0)
    environment = environment_for(tmp_path, **release.client_variables())

    smoke = subprocess.Popen([*VOXTUNE, "smoke", "--json"], env=environment, stdout=subprocess.PIPE, text=True)
    try:
        while smoke.poll() is None:
            worker = release.scale("voxtune-rvc")
            time.sleep(1)
        printed, _ = smoke.communicate()
    finally:
        smoke.kill()

    assert smoke.returncode == 0, printed
    assert {each["trainer"] for each in json.loads(printed)["results"]} == {"f5", "rvc", "funasr", "sovits"}
    with release.client() as client:
        assert [*client.list_jobs(), *client.list_models(), *client.list_datasets()] == []
    assert worker.wait(120) == 0
    wait_until(lambda: release.workers_wanted("voxtune-rvc") == 0)


def test_the_api_takes_neither_plaintext_nor_a_wrong_key(release):
    with Client(release.address, key_of("default")) as plain, pytest.raises(Unavailable):
        plain.list_bases()
    with release.client("nobody") as stranger, pytest.raises(Unauthenticated):
        stranger.list_bases()


def test_every_pod_has_metrics_on_its_declared_port(release):
    for name in release.rendered.all("Deployment"):
        ports = {each["name"]: each["containerPort"] for each in release.rendered.container(name)["ports"]}
        address = f"{release.containers.address_of(f'{name}-0')}:{ports['metrics']}"
        assert "voxtune_" in httpx.get(f"http://{address}/metrics", trust_env=False, timeout=30).text


def test_a_job_for_the_examples_gpu_pool_is_planned_and_waits(images, postgres, s3, babble_folder, tmp_path):
    with Containers(tmp_path, images) as containers:
        release = Release(containers, EXAMPLE | {"orchestrator": {"replicas": 1}}, postgres, s3)
        release.install(but=("voxtune-funasr-cpu", "voxtune-sovits-v100", "voxtune-cleaner-cpu", "voxtune-gateway"))
        with release.client() as client:
            spec = JobSpec(trainer="rvc", training_sets=[{"dataset_id": client.add_dataset(babble_folder).id}])
            job = client.create_job(spec)

            # A T4 has no bf16.
            assert job.plan.precision == PRECISION_FP16
            wait_until(lambda: "a worker of the pool rvc-t4" in client.get_job(job.id).waiting_for)
            assert client.get_job(job.id).state == JOB_STATE_QUEUED
            wait_until(lambda: release.workers_wanted("voxtune-rvc-t4") == 1)
            assert release.workers_wanted("voxtune-f5-a100") == 0

            client.cancel_job(job.id)
            wait_until(lambda: release.workers_wanted("voxtune-rvc-t4") == 0)
