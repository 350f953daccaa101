"""The rendered chart with two orchestrators and two workers each of the toy and of f5, and handles to break them."""

import contextlib
import json
import os
import re
import subprocess

import httpx

from tests.cluster.relay import Relay
from tests.deploy.chart import LEAST
from tests.deploy.containers import Containers
from tests.deploy.release import Release
from tests.real_stack import TOY_TRAINER, wait_until
from voxtune_common.storage.store import Store

ORCHESTRATOR, HARDWARE, WORKER = "voxtune-orchestrator", "voxtune-hardware", "voxtune-toy"
# Only root may mount a disk that is small enough to fill.
HAS_SMALL_DISKS = os.geteuid() == 0
LEASE_SECONDS = 8
VARIABLES = {"VOXTUNE_LEASE_SECONDS": str(LEASE_SECONDS), "VOXTUNE_MAX_SETBACKS": "12"}
VALUES = LEAST | {
    "pools": {"toy": {"trainer": "rvc", "replicas": 2}, "f5": {"trainer": "f5", "replicas": 2}},
    "env": [{"name": name, "value": value} for name, value in VARIABLES.items()],
}


class ToyContainers(Containers):
    """The chart knows only the real trainers, so the toy takes rvc's place."""

    def start(self, name, service, arguments, variables, mounts):
        arguments = ["toy" if each == "rvc" else each for each in arguments]
        variables = variables | {"PYTHONPATH": "/toy"}
        if "VOXTUNE_POOLS" in variables:
            pools = [pool | {"service": pool["name"]} for pool in json.loads(variables["VOXTUNE_POOLS"])]
            variables["VOXTUNE_POOLS"] = json.dumps(pools)
        return super().start(name, service, arguments, variables, mounts | {"/toy": TOY_TRAINER})


class RelayedS3:
    def __init__(self, s3):
        self.relay = Relay(s3.endpoint.removeprefix("http://"))
        self._variables = s3.new_store() | {"AWS_ENDPOINT": f"http://{self.relay.address}"}
        self.store = Store(self._variables["VOXTUNE_STORE_URL"], **s3.options)

    def new_store(self):
        return self._variables


class ToyCluster(Release):
    def __init__(self, containers, postgres, s3):
        self.postgres, self.s3, self.service = postgres, RelayedS3(s3), None
        super().__init__(containers, VALUES, postgres, self.s3)

    def process(self, name, replica=0):
        return self.containers.processes[f"{name}-{replica}"]

    def disk(self, name, replica):
        return self.containers.folder / f"{name}-{replica}"

    def restart(self, name, replica=0):
        self.process(name, replica).wait(120)
        pod = self.start(name, replica)
        wait_until(lambda: self.is_ready(name, pod))

    def metrics(self, name, replica=0):
        ports = {each["name"]: each["containerPort"] for each in self.rendered.container(name)["ports"]}
        address = f"{self.containers.address_of(f'{name}-{replica}')}:{ports['metrics']}"
        lines = httpx.get(f"http://{address}/metrics", trust_env=False, timeout=30).text.splitlines()
        return {line.rpartition(" ")[0]: float(line.rpartition(" ")[2]) for line in lines if line[0] != "#"}

    def calls(self, replica, method, code=""):
        """How many such calls an orchestrator has ended since it started, with that status or with any."""
        series = re.compile(rf'voxtune_calls_total{{code="{code or ".*"}",method="{method}"}}')
        return sum(value for key, value in self.metrics(ORCHESTRATOR, replica).items() if series.fullmatch(key))

    def _behind(self, name, port):
        """A Service in front of the orchestrators sends each connection to one that is up."""
        host, _, number = super()._behind(name, port).partition(":")
        replicas = [self.containers.address_of(f"{ORCHESTRATOR}-{replica}") for replica in (0, 1)]
        if host not in replicas:
            return f"{host}:{number}"
        self.service = self.service or Relay(*(f"{each}:{number}" for each in replicas))
        return self.service.address


@contextlib.contextmanager
def toy_cluster(folder, postgres, s3):
    with contextlib.ExitStack() as held:
        cluster = ToyCluster(ToyContainers(folder, {}), postgres, s3)
        held.callback(cluster.service.close)
        held.callback(cluster.s3.relay.close)
        for disk in (cluster.disk(WORKER, replica) for replica in (0, 1) if HAS_SMALL_DISKS):
            disk.mkdir()
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", disk], check=True)
            held.callback(subprocess.run, ["umount", "--lazy", disk], check=True)
        held.enter_context(cluster.containers)
        cluster.install()
        yield cluster
