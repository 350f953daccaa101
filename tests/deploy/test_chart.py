"""What the chart's values turn into."""

import itertools
import json
import tomllib

import pytest
import yaml

from tests.deploy.chart import (
    CHART,
    CHECKOUT,
    DATABASE,
    EVERYTHING,
    HUB,
    LEAST,
    NAMESPACE,
    STORE,
    Rendered,
    helm,
    selects,
)
from voxtune_common.config import Config

T4 = {"name": "Tesla T4", "vramGiB": 15, "capability": "7.5"}
TRAINER_PODS = {"funasr-cpu", "cleaner-cpu", "rvc-t4", "sovits-v100", "f5-a100"}
WORKER_PODS = TRAINER_PODS | {"datasets"}


@pytest.fixture(scope="module")
def everything():
    return Rendered(EVERYTHING)


def with_pool(**pool):
    return LEAST | {"pools": {"pool": {"trainer": "rvc"} | pool}}


def test_the_chart_lints_and_has_the_projects_version():
    done = helm("lint", "--strict", CHART, values=EVERYTHING)
    assert done.returncode == 0, done.stdout

    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == project["version"]


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({}, "/image/repository"),
        (LEAST | {"pools": {}}, "/pools"),
        (LEAST | {"store": {"url": "/a/folder"}}, "/store/url"),
        (LEAST | {"pools": {"hardware": {"trainer": "rvc"}}}, "hardware"),
        (LEAST | {"pools": {"Rvc_T4": {"trainer": "rvc"}}}, "Rvc_T4"),
        (LEAST | {"hardware": {"replicas": 2}}, "replicas"),
        (LEAST | {"secrets": {"serviceKey": "the key itself"}}, "/secrets/serviceKey"),
        (LEAST | {"networkPolicy": {"egress": {"enabled": True}}}, "/networkPolicy/egress/database"),
        (with_pool(trainer="whisper"), "/pools/pool/trainer"),
        (with_pool(memoryGib=8), "memoryGib"),
        (with_pool(gpu={"name": "Tesla T4"}), "vramGiB"),
        (with_pool(gpu=T4 | {"capability": 75}), "/pools/pool/gpu/capability"),
        (with_pool(gpus=2), "has `gpus` but no `gpu`"),
        (with_pool(replicas=2, scaleFromZero={"maxWorkers": 2}), "/pools/pool/replicas"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_wrong_values_are_refused_by_name(values, named):
    done = helm("template", CHART, values=values)

    assert done.returncode != 0
    assert named in done.stderr


def test_a_pod_gets_only_the_secrets_that_it_uses(everything):
    holders = {}
    for name in everything.pods:
        for variable in everything.container(name)["env"]:
            if "secretKeyRef" in variable.get("valueFrom", {}):
                holders.setdefault(variable["name"], set()).add(name.removeprefix("voxtune-"))
        for volume in everything.pods[name]["spec"].get("volumes", ()):
            for item in volume.get("secret", {}).get("items", ()):
                holders.setdefault(item["key"], set()).add(name.removeprefix("voxtune-"))

    assert holders == {
        "api-keys": {"orchestrator"},
        "VOXTUNE_DATABASE_URL": {"orchestrator", "migrate"},
        "VOXTUNE_SERVICE_KEY": WORKER_PODS | {"orchestrator", "hardware"},
        "AWS_ACCESS_KEY_ID": WORKER_PODS | {"orchestrator"},
        "AWS_SECRET_ACCESS_KEY": WORKER_PODS | {"orchestrator"},
        "HF_TOKEN": TRAINER_PODS,
    }
    assert not everything.all("Secret")


def test_the_examples_shares_are_those_that_the_orchestrator_reads(everything):
    config = Config(projects=json.loads(everything.variables("voxtune-orchestrator")["VOXTUNE_PROJECTS"]))

    assert [(each.share, each.max_stored_gib) for each in map(config.limits_of, ("research", "any"))] == [
        (2, 500),
        (1, 500),
    ]


def test_the_ingress_leads_to_a_port_of_the_gateway_which_is_off_by_default(everything):
    (rule,) = everything.all("Ingress")["voxtune-gateway"]["spec"]["rules"]
    backend = rule["http"]["paths"][0]["backend"]["service"]

    assert [port["name"] for port in everything.all("Service")[backend["name"]]["spec"]["ports"]] == [
        backend["port"]["name"]
    ]
    assert "voxtune-gateway" not in Rendered(LEAST).pods


def test_the_way_to_the_hub_is_given_to_the_pods_that_call_it():
    models = {"endpoint": "https://mirror", "proxy": "socks5://proxy:1080", "noProxy": ["a", ".b"], "offline": True}
    rendered = Rendered(with_pool() | {"models": models})
    wanted = {"HF_ENDPOINT": "https://mirror", "ALL_PROXY": models["proxy"], "NO_PROXY": "a,.b", "HF_HUB_OFFLINE": "1"}

    given = {name for name in rendered.pods if rendered.variables(name).items() >= wanted.items()}
    assert given == {"voxtune-pool", "voxtune-hardware"}


def test_a_pool_is_declared_as_its_pods_are_sized(everything):
    declared = {each["name"]: each for each in json.loads(everything.variables("voxtune-hardware")["VOXTUNE_POOLS"])}

    assert set(declared) == TRAINER_PODS
    assert declared["f5-a100"] == {
        "name": "f5-a100",
        "service": "f5",
        "gpu": {"name": "NVIDIA A100-SXM4-80GB", "vram_gib": 80, "capability": "8.0"},
        "gpus": 4,
        "cpus": 32,
        "memory_gib": 128,
        "most_workers": 2,
    }
    limits = everything.container("voxtune-f5-a100")["resources"]["limits"]
    assert limits == {"nvidia.com/gpu": "4", "cpu": "32", "memory": "128Gi"}
    assert "nvidia.com/gpu" not in everything.container("voxtune-funasr-cpu")["resources"]["limits"]


def test_a_pool_turned_down_to_zero_stays_there_and_is_offered_no_work():
    rendered = Rendered(with_pool(replicas=0))

    assert rendered.all("Deployment")["voxtune-pool"]["spec"]["replicas"] == 0
    assert rendered.variables("voxtune-hardware")["VOXTUNE_POOLS"] == "[]"


@pytest.mark.parametrize(
    ("typed", "meant", "torch"), [(8.0, "8.0", "cu130"), ("12.0", "12.0", "cu130"), (6.1, "6.1", "cu126")]
)
def test_a_card_gets_a_build_of_torch_that_has_its_kernels(typed, meant, torch):
    rendered = Rendered(with_pool(gpu=T4 | {"capability": typed}))

    assert rendered.container("voxtune-pool")["image"] == f"example.com/voxtune:0.2.0-rvc-{torch}"
    assert json.loads(rendered.variables("voxtune-hardware")["VOXTUNE_POOLS"])[0]["gpu"]["capability"] == meant


def test_a_worker_has_saved_before_its_pod_is_killed(everything):
    for name in (f"voxtune-{each}" for each in WORKER_PODS):
        waits = int(everything.variables(name)["VOXTUNE_STOP_GRACE_SECONDS"])
        assert waits + 10 < everything.pods[name]["spec"]["terminationGracePeriodSeconds"]


def test_only_scaled_workers_leave_when_idle_and_an_upgrade_leaves_them_alone(everything):
    leaving = {name for name in everything.pods if "VOXTUNE_WORKER_IDLE_SECONDS" in everything.variables(name)}

    assert leaving == set(everything.all("ScaledJob")) == {"voxtune-rvc-t4", "voxtune-f5-a100"}
    assert {each["spec"]["rollout"]["strategy"] for each in everything.all("ScaledJob").values()} == {"gradual"}


def test_each_deployment_and_budget_selects_its_own_pods_alone():
    rendered = Rendered(LEAST | {"pools": {"one": {"trainer": "rvc"}, "two": {"trainer": "rvc"}}})
    assert len(rendered.all("PodDisruptionBudget")) == 4

    for name, owner in [*rendered.all("Deployment").items(), *rendered.all("PodDisruptionBudget").items()]:
        selector = owner["spec"]["selector"]
        assert [each for each, pod in rendered.pods.items() if selects(selector, pod["metadata"]["labels"])] == [name]


def test_the_service_monitor_finds_every_service(everything):
    (monitor,) = everything.all("ServiceMonitor").values()
    services = everything.all("Service").values()
    (service,) = (each["spec"] for each in services if selects(monitor["spec"]["selector"], each["metadata"]["labels"]))
    (port,) = (each for each in service["ports"] if each["name"] == monitor["spec"]["endpoints"][0]["port"])

    for name in everything.pods.keys() - {"voxtune-migrate"}:
        assert selects({"matchLabels": service["selector"]}, everything.pods[name]["metadata"]["labels"])
        (number,) = (
            each["containerPort"] for each in everything.container(name)["ports"] if each["name"] == port["targetPort"]
        )
        assert everything.variables(name)["VOXTUNE_METRICS_LISTEN"].endswith(f":{number}")


class Network:
    """Reads the policies by Kubernetes' rules. An end is one of the chart's pods, another namespace, or an address."""

    def __init__(self, rendered):
        self._policies = [each["spec"] for each in rendered.all("NetworkPolicy").values()]
        self.pods = {name.removeprefix("voxtune-"): pod["metadata"]["labels"] for name, pod in rendered.pods.items()}

    def allows(self, source, target, port):
        return self._lets(source, "egress", "to", target, port) and self._lets(target, "ingress", "from", source, port)

    def _lets(self, end, direction, side, other, port):
        applying = [
            policy
            for policy in self._policies
            if end in self.pods and selects(policy["podSelector"], self.pods[end])
            if direction.title() in policy["policyTypes"]
        ]
        return not applying or any(
            any(each["protocol"] == "TCP" and each.get("port", port) == port for each in rule["ports"])
            and (not rule.get(side) or any(self._is(peer, other) for peer in rule[side]))
            for policy in applying
            for rule in policy.get(direction, ())
        )

    def _is(self, peer, end):
        ((kind, selector),) = peer.items()
        if kind == "ipBlock":
            return selector["cidr"] == f"{end}/32"
        if kind == "podSelector":
            return end in self.pods and selects(selector, self.pods[end])
        return selects(selector, {"kubernetes.io/metadata.name": NAMESPACE if end in self.pods else end})


def test_the_network_allows_the_calls_that_are_made_and_no_others(everything):
    network = Network(everything)
    ends = [*network.pods, "callers", "monitoring", "strangers", DATABASE, STORE, HUB]
    ports = (443, 8080, 9464, 29500, 50050, 50051)
    needed = {("callers", "orchestrator", 50051), ("orchestrator", "hardware", 50051)}
    needed |= {("callers", "gateway", 8080), ("gateway", "orchestrator", 50051)}
    needed |= {("orchestrator", worker, 50051) for worker in WORKER_PODS}
    needed |= {(worker, core, 50051) for worker in WORKER_PODS for core in ("orchestrator", "hardware")}
    needed |= {(trainer, trainer, port) for trainer in TRAINER_PODS for port in ports}
    needed |= {("monitoring", pod, 9464) for pod in network.pods if pod != "migrate"}
    needed |= {("orchestrator", DATABASE, 443), ("migrate", DATABASE, 443)}
    needed |= {(pod, STORE, 443) for pod in WORKER_PODS | {"orchestrator"}}
    needed |= {(pod, HUB, 443) for pod in TRAINER_PODS | {"hardware"}}

    calls = (call for call in itertools.product(ends, ends, ports) if network.pods.keys() & call[:2])
    assert {call for call in calls if network.allows(*call)} == needed


def test_by_default_anyone_may_call_the_api_and_nothing_else():
    network = Network(Rendered(LEAST | {"networkPolicy": {"multiWorkerJobs": False}}))

    assert [pod for pod in network.pods if network.allows("strangers", pod, 50051)] == ["orchestrator"]
    assert network.allows("cpu", STORE, 443)
    assert not network.allows("cpu", "cpu", 29500)
