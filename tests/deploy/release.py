"""The rendered chart's pods as processes. This plays the kubelet, the cluster's DNS and KEDA, and adds no setting."""

import json
import re

import grpc
import httpx
import trustme
from grpc_health.v1 import health_pb2, health_pb2_grpc

from tests.deploy.chart import NAMESPACE, Rendered, selects
from tests.real_stack import wait_until
from voxtune import Client

PROJECTS = ("default", "go", "node", "grpcurl", "connect", "curl")


def key_of(project):
    return f"the-key-of-{project}"


class Release:
    def __init__(self, containers, values, postgres, s3):
        self.containers, store = containers, s3.new_store()
        where = {"url": store["VOXTUNE_STORE_URL"], "endpoint": store["AWS_ENDPOINT"], "credentialsSecret": "store"}
        self.rendered = Rendered(values | {"store": where, "tls": {"secretName": "tls"}})
        self.address = self.resolve(f"voxtune.{NAMESPACE}.svc:50051")

        authority = trustme.CA()
        self.url = None
        if "voxtune-gateway" in self.rendered.all("Service"):
            self.url = self.resolve(f"https://voxtune-gateway.{NAMESPACE}.svc:8080")
        # No worker's address is in it, as in a cluster.
        public = re.findall(r"[\d.]{7,}", f"{self.address} {self.url}")
        certificate = authority.issue_cert(f"voxtune.{NAMESPACE}.svc", *public)
        self._tls = containers.folder / "tls"
        self._tls.mkdir()
        self.authority = self._tls / "ca.crt"
        authority.cert_pem.write_to_path(self.authority)
        certificate.cert_chain_pems[0].write_to_path(self._tls / "tls.crt")
        certificate.private_key_pem.write_to_path(self._tls / "tls.key")
        self._secrets = {
            "store": store,
            "voxtune": {
                "api-keys": json.dumps({project: [key_of(project)] for project in PROJECTS}),
                # As `kubectl create secret --from-file` leaves it.
                "service-key": "the-key-between-services\n",
                "database-url": postgres.new_database(),
            },
        }

    def install(self, but=()):
        """The migration, then every Deployment's pods except those named."""
        migration = self.start("voxtune-migrate")
        assert self.containers.processes[migration].wait(120) == 0, self.containers.log(migration)
        pods = [
            (name, self.start(name, replica))
            for name, deployment in self.rendered.all("Deployment").items()
            if name not in but
            for replica in range(deployment["spec"]["replicas"])
        ]
        for name, pod in pods:
            wait_until(lambda: self.is_ready(name, pod))  # noqa: B023

    def start(self, name, replica=0):
        pod, container = f"{name}-{replica}", self.rendered.container(name)
        # The kubelet would name its host after the pod.
        variables = {"VOXTUNE_HOST_NAME": pod}
        for variable in container["env"]:
            variables[variable["name"]] = self._value(variable, pod, variables)
        volumes = {each["name"]: each for each in self.rendered.pods[name]["spec"]["volumes"]}
        own = self.containers.folder / pod
        mounts = {each["mountPath"]: self._volume(volumes[each["name"]], own) for each in container["volumeMounts"]}
        service = re.fullmatch(r".*:[\d.]+-(\w+)-\w+", container["image"])[1]
        self.containers.start(pod, service, container["args"], variables, mounts)
        return pod

    def is_ready(self, name, pod):
        self.containers.check_running(pod)
        probe = self.rendered.container(name)["readinessProbe"]
        if asked := probe.get("httpGet"):
            url = f"{asked['scheme']}://{self.containers.address_of(pod)}:{asked['port']}{asked['path']}"
            try:
                # The kubelet checks no certificate.
                return httpx.get(url, verify=False, trust_env=False).is_success
            except httpx.TransportError:
                return False
        port = probe["grpc"]["port"]
        with grpc.insecure_channel(
            f"{self.containers.address_of(pod)}:{port}", [("grpc.enable_http_proxy", 0)]
        ) as channel:
            try:
                reply = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=5)
            except grpc.RpcError:
                return False
        return reply.status == health_pb2.HealthCheckResponse.SERVING

    def resolve(self, text):
        """With each Service's name and port replaced by those of a pod behind it."""
        return re.sub(rf"([\w-]+)\.{NAMESPACE}\.svc:(\d+)", lambda found: self._behind(found[1], int(found[2])), text)

    def workers_wanted(self, name):
        """What a ScaledJob's trigger reads, or None if the series is not there."""
        (trigger,) = self.rendered.all("ScaledJob")[name]["spec"]["triggers"]
        page = httpx.get(self.resolve(trigger["metadata"]["url"]), trust_env=False, timeout=30).text
        found = re.search(rf"(?m)^{re.escape(trigger['metadata']['valueLocation'])} (.+)", page)
        return found and float(found[1])

    def scale(self, name):
        """One round of KEDA for a pool of at most one worker. Gives that worker's process, if it ever had one."""
        process = self.containers.processes.get(f"{name}-0")
        if self.workers_wanted(name) and (process is None or process.poll() == 0):
            self.start(name)
        return self.containers.processes.get(f"{name}-0")

    def client(self, project="default", **callbacks):
        return Client(self.address, key_of(project), tls_ca=self.authority, **callbacks)

    def client_variables(self, project="default"):
        return {
            "VOXTUNE_ADDRESS": self.address,
            "VOXTUNE_API_KEY": key_of(project),
            "VOXTUNE_TLS_CA": str(self.authority),
            "VOXTUNE_URL": str(self.url),
            "NODE_EXTRA_CA_CERTS": str(self.authority),
        }

    def _volume(self, volume, own):
        if (secret := volume.get("secret", {})).get("secretName") == "tls":
            return self._tls
        for item in secret.get("items", ()):
            (own / volume["name"]).mkdir(parents=True, exist_ok=True)
            (own / volume["name"] / item["path"]).write_text(self._secrets[secret["secretName"]][item["key"]])
        return own / volume["name"]

    def _behind(self, name, port):
        service = self.rendered.all("Service")[name]["spec"]
        selector = {"matchLabels": service["selector"]}
        (owner,) = (each for each, pod in self.rendered.pods.items() if selects(selector, pod["metadata"]["labels"]))
        (target,) = (each["targetPort"] for each in service["ports"] if each["port"] == port)
        (number,) = (
            each["containerPort"] for each in self.rendered.container(owner)["ports"] if each["name"] == target
        )
        # Clients reach the first replica and workers the last, so everything has to pass through the database.
        replica = 0 if name == "voxtune" else self.rendered.all("Deployment")[owner]["spec"]["replicas"] - 1
        return f"{self.containers.address_of(f'{owner}-{replica}')}:{number}"

    def _value(self, variable, pod, earlier):
        if "value" in variable:
            return self.resolve(re.sub(r"\$\((\w+)\)", lambda found: earlier[found[1]], variable["value"]))
        if secret := variable["valueFrom"].get("secretKeyRef"):
            return self._secrets[secret["name"]][secret["key"]]
        assert variable["valueFrom"]["fieldRef"]["fieldPath"] == "status.podIP"
        return self.containers.address_of(pod)
