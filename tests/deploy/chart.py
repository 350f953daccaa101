"""The Helm chart, rendered."""

import json
import subprocess
from pathlib import Path

import yaml

from tests.tools import tool

CHECKOUT = Path(__file__).resolve().parents[2]
CHART = CHECKOUT / "deploy/helm/voxtune"
EXAMPLE = yaml.safe_load((CHART.parent / "example-values.yaml").read_text())
NAMESPACE = "speech"
LEAST = {
    "image": {"repository": "example.com/voxtune"},
    "store": {"url": "s3://bucket"},
    "pools": {"cpu": {"trainer": "rvc"}},
}


def _reaching(address):
    return [{"to": [{"ipBlock": {"cidr": f"{address}/32"}}], "ports": [{"protocol": "TCP", "port": 443}]}]


def _in_namespace(name):
    return [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": name}}}]


DATABASE, STORE, HUB = "192.0.2.1", "192.0.2.2", "192.0.2.3"
_PLACED = {
    "env": [{"name": "TZ", "value": "UTC"}],
    "podLabels": {"team": "voice"},
    "podAnnotations": {"example.com/owner": "voice"},
    "nodeSelector": {"kubernetes.io/arch": "amd64"},
    "tolerations": [{"key": "spot", "operator": "Exists"}],
    "affinity": {"podAntiAffinity": {}},
    "topologySpreadConstraints": [
        {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": {}}
    ],
    "volumes": [{"name": "authority", "configMap": {"name": "database-authority"}}],
    "volumeMounts": [{"name": "authority", "mountPath": "/etc/database"}],
}
# The example, with every other part of the chart turned on.
EVERYTHING = EXAMPLE | {
    "image": EXAMPLE["image"] | {"tag": "1.2", "pullSecrets": ["pull"]},
    "secrets": {"hubToken": {"name": "hub"}},
    "store": EXAMPLE["store"] | {"endpoint": "https://s3.example.com"},
    "serviceAccount": {"annotations": {"example.com/role": "store"}},
    "service": {"type": "LoadBalancer", "port": 443, "annotations": {"example.com/internal": "true"}},
    "models": {"cacheClaim": "cache", "offlineClaim": "published"},
    "env": [{"name": "VOXTUNE_LEASE_SECONDS", "value": "60"}],
    "orchestrator": _PLACED,
    "poolDefaults": _PLACED,
    "networkPolicy": {
        "clients": _in_namespace("callers"),
        "monitoring": _in_namespace("monitoring"),
        "egress": {"enabled": True, "database": _reaching(DATABASE), "store": _reaching(STORE), "hub": _reaching(HUB)},
    },
    "serviceMonitor": {"enabled": True, "labels": {"release": "prometheus"}},
}


def helm(*arguments, values):
    command = [tool("helm"), *map(str, arguments), "--values=-"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


class Rendered:
    def __init__(self, values, release="voxtune", namespace=NAMESPACE):
        done = helm("template", release, CHART, "--namespace", namespace, values=values)
        assert done.returncode == 0, done.stderr
        self.objects = [each for each in yaml.safe_load_all(done.stdout) if each]

    def all(self, kind):
        return {each["metadata"]["name"]: each for each in self.objects if each["kind"] == kind}

    @property
    def pods(self):
        """Every pod template, by the name of what makes the pods."""
        makers = {name: each["spec"] for kind in ("Deployment", "Job") for name, each in self.all(kind).items()}
        makers |= {name: each["spec"]["jobTargetRef"] for name, each in self.all("ScaledJob").items()}
        return {name: maker["template"] for name, maker in makers.items()}

    def container(self, name):
        (only,) = self.pods[name]["spec"]["containers"]
        return only

    def variables(self, name):
        return {each["name"]: each.get("value") for each in self.container(name)["env"]}


def selects(selector, labels):
    assert all(each["operator"] == "In" for each in selector.get("matchExpressions", ()))
    listed = all(labels.get(each["key"]) in each["values"] for each in selector.get("matchExpressions", ()))
    return listed and selector.get("matchLabels", {}).items() <= labels.items()
