"""What an operator sees of a running cluster, and what must stay hidden."""

from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from harness.servers import S3, Postgres
from tests.cluster.toy_cluster import ORCHESTRATOR, WORKER
from tests.deploy.release import key_of
from tests.real_stack import wait_until
from tests.system.toy_jobs import run_pid, toy_job, wait_for_checkpoint
from voxtune.errors import NotFound
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_BEST

pytestmark = pytest.mark.slow


def total(cluster, name, series):
    return sum(value for n in (0, 1) for key, value in cluster.metrics(name, n).items() if key.startswith(series))


def test_metrics_follow_the_work_and_secrets_stay_out_of_logs_and_runs(cluster, client, babble):
    refused = 'voxtune_calls_total{code="NOT_FOUND",method="GetJob"}'
    refused_before = total(cluster, ORCHESTRATOR, refused)
    with pytest.raises(NotFound):
        client.get_job("job-0")
    assert total(cluster, ORCHESTRATOR, refused) == refused_before + 1

    jobs = [toy_job(client, babble, "slow", steps=9999, checkpoint_every_steps=5) for _ in range(3)]
    try:
        wait_for_checkpoint(client, jobs[0].id)
        for replica in (0, 1):
            wait_until(lambda n=replica: cluster.metrics(ORCHESTRATOR, n)['voxtune_queue_depth{trainer="toy"}'] == 1)
            assert cluster.metrics(ORCHESTRATOR, replica)['voxtune_queue_longest_wait_seconds{trainer="toy"}'] > 0
            assert cluster.metrics(ORCHESTRATOR, replica)['voxtune_pool_workers_wanted{pool="toy"}'] == 2
        assert total(cluster, ORCHESTRATOR, 'voxtune_queue_wait_seconds_count{trainer="toy"}') >= 2
        assert wait_until(lambda: total(cluster, WORKER, f'voxtune_steps_per_second{{job_id="{jobs[0].id}"')) > 0
        used = total(cluster, WORKER, "voxtune_device_memory_used_bytes")
        assert 0 < used < total(cluster, WORKER, "voxtune_device_memory_bytes")
        of_the_run = "\n".join(psutil.Process(run_pid(client, jobs[0].id)).environ().values())
    finally:
        for job in reversed(jobs):
            client.cancel_job(job.id)
    logs = [cluster.containers.log(pod) for pod in cluster.containers.processes]
    logs += [line.text for line in client.job_logs(jobs[0].id, follow=True)]
    wait_until(lambda: not total(cluster, WORKER, "voxtune_steps_per_second"))

    secrets = [key_of("default"), "the-key-between-services", Postgres.password, S3.secret_key]
    assert [secret for secret in secrets if secret in of_the_run] == [S3.secret_key]
    assert [secret for secret in secrets if secret in "\n".join(logs)] == []


@pytest.mark.parametrize("call", ["import", "export"])
def test_a_call_asks_a_pool_at_zero_for_a_worker_and_waits_for_it(cluster, client, babble, tmp_path, call):
    job = client.train("toy", babble, base="regressor")
    client.download_model(job.model_id, tmp_path)
    best = next(each.id for each in client.list_checkpoints(job.id) if each.kind == CHECKPOINT_KIND_BEST)
    calls = {"import": lambda: client.import_model(tmp_path), "export": lambda: client.export_checkpoint(job.id, best)}

    def wanted():
        return [cluster.metrics(ORCHESTRATOR, n)['voxtune_pool_workers_wanted{pool="toy"}'] for n in (0, 1)]

    for replica in (0, 1):
        cluster.process(WORKER, replica).terminate()
        cluster.process(WORKER, replica).wait(120)
    wait_until(lambda: wanted() == [0, 0])
    with ThreadPoolExecutor() as threads:
        calling = threads.submit(calls[call])
        try:
            wait_until(lambda: wanted() == [1, 1])
        finally:
            for replica in (0, 1):
                cluster.restart(WORKER, replica)
        assert calling.result().trainer == "toy"
