import os

import pytest

from tests.deploy.chart import LEAST
from tests.deploy.containers import Containers
from tests.deploy.images import build
from tests.deploy.release import Release

POOLS = {
    "f5": {"trainer": "f5"},
    "funasr": {"trainer": "funasr"},
    "sovits": {"trainer": "sovits"},
    "rvc": {"trainer": "rvc", "scaleFromZero": {"maxWorkers": 1, "idleSeconds": 5}},
}


@pytest.fixture(scope="session")
def images(tmp_path_factory):
    """The four images without torch."""
    return {
        service: build("Dockerfile.cpu", tmp_path_factory.mktemp(service), SERVICE=service)
        for service in ("orchestrator", "hardware", "datasets", "gateway")
    }


@pytest.fixture(scope="session")
def trainer_images(tmp_path_factory):
    """They take minutes, so without VOXTUNE_TEST_TRAINER_IMAGES the trainers run from the tests' environment."""
    wanted = POOLS if os.environ.get("VOXTUNE_TEST_TRAINER_IMAGES") else ()
    return {name: build("Dockerfile.cuda", tmp_path_factory.mktemp(name), SERVICE=name) for name in wanted}


@pytest.fixture(scope="session")
def release(tmp_path_factory, images, trainer_images, postgres, s3):
    """The chart with two orchestrators, the gateway, TLS and keys. The rvc pool is at zero."""
    with Containers(tmp_path_factory.mktemp("release"), images | trainer_images) as containers:
        running = Release(
            containers, LEAST | {"pools": POOLS, "gateway": {"enabled": True, "replicas": 1}}, postgres, s3
        )
        running.install()
        yield running
