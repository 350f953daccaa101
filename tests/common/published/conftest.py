import pytest

from tests.loopback_hub import LoopbackHub
from voxtune_common.config import Config
from voxtune_common.published.download import Hub
from voxtune_common.published.finder import Finder
from voxtune_common.published.revisions import Revisions
from voxtune_common.published.watcher import Watcher


@pytest.fixture
def hub():
    with LoopbackHub() as running:
        yield running


@pytest.fixture
def finder(hub, tmp_path):
    """Makes a Finder as a new process of the worker `cache` would have it."""

    def make(cache="cache", watcher=None, revisions=None, installations=(), **options):
        options = {"endpoint": hub.endpoint, "token": False, "first_pause_seconds": 0.001} | options
        config = Config(models_dir=tmp_path / "models", installations=installations)
        return Finder(watcher or Watcher(), revisions or Revisions(), Hub(cache=tmp_path / cache, **options), config)

    return make
