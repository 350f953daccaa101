import gc
import json
import os
from pathlib import Path

import pytest
from hypothesis import settings

from harness.servers import S3, Postgres
from tests.real_stack import TOY_TRAINER, RealStack
from tests.tools import tool

# gRPC's fork handlers trouble a process that only ever spawns.
os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")

# With torch and the trainers imported, each full collection walks a million objects.
gc.set_threshold(20_000)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SHARED = Path(__file__).resolve().parents[2] / "shared"
# Cases are listed while tests are collected, which is before the `reference` fixture can run.
REFERENCE = Path(os.environ.get("VOXTUNE_REFERENCE") or Path(__file__).with_name("reference"))
# These slow tests go first, in this order, so that all processes end at about the same time.
SLOWEST = (
    *("cluster", "deploy", "studio", "funasr/whisper", "system/test_guides.py", "gpu/test_posing.py", "storage"),
    *("funasr/toolkit", "sovits", "rvc", "gpu/test_selfcheck.py", "common/runners", "system/test_install.py"),
)
# Their slow tests are too long for one process, and their files share only what every process has anyway.
SPLIT_FOLDERS = ("common", "funasr", "gpu", "hardware", "system")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """A folder's tests stay in one process, where they share their fixtures and imports."""
    slowest_first = not config.getoption("loadscopereorder", default=True)

    def group(item):
        _, folder, *within = item.path.relative_to(config.rootpath).parts
        return f"{folder}/{within[0]}" if slowest_first and folder in SPLIT_FOLDERS else folder

    for item in items:
        item.add_marker(pytest.mark.xdist_group(group(item).replace("/", "-")))
    if slowest_first:
        items.sort(key=lambda item: (*SLOWEST, group(item)).index(group(item)))


def pytest_collection_finish():
    """Every job in this process ends with a full collection, which need not walk what the tests have imported."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def own_home(tmp_path_factory):
    """A client notes in its home folder which files it has written."""
    os.environ["VOXTUNE_HOME"] = str(tmp_path_factory.mktemp("client-home"))


@pytest.fixture(scope="session")
def speech():
    if not (folder := SHARED / "speech").is_dir():
        pytest.skip(f"The public test recordings are kept outside the repository, and {folder} is absent")
    return folder


@pytest.fixture(scope="session")
def reference():
    if not REFERENCE.is_dir():
        pytest.fail(f"The original tools' numbers are not in {REFERENCE}. Correct or unset VOXTUNE_REFERENCE.")
    return REFERENCE


@pytest.fixture(scope="session")
def stack(tmp_path_factory):
    """The one real stack that tests share. It also has the toy trainer, and a second project with "other-key"."""
    scoped = [{"key": f"{scope}-key", "name": scope, "scopes": [scope]} for scope in ("all", "read", "inference")]
    variables = {
        "VOXTUNE_API_KEYS": json.dumps({"other": ["other-key"], "scoped": scoped}),
        "VOXTUNE_CORS_ORIGINS": "https://app.example.com",
        "VOXTUNE_HTTP_MAX_FORM_MIB": "16",
        "PYTHONPATH": str(TOY_TRAINER),
    }
    with RealStack(tmp_path_factory.mktemp("home"), "--http-port", "0", **variables) as running:
        yield running


@pytest.fixture(scope="session")
def postgres():
    with Postgres(tool("initdb")) as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with S3(tool("weed")) as server:
        yield server


@pytest.fixture(scope="session")
def rig(tmp_path_factory):
    from tests.training_rig import Rig

    return Rig(tmp_path_factory.mktemp("rig"))


@pytest.fixture(scope="session")
def babble_folder(tmp_path_factory):
    """24 noises of several lengths, each with a few words as its transcript."""
    from tests.datasets.rig import wav

    folder = tmp_path_factory.mktemp("babble")
    for number in range(24):
        (folder / f"{number}.wav").write_bytes(wav(f"babble {number}", seconds=1 + number % 6 / 2))
        (folder / f"{number}.txt").write_text(f"this is clip number {number}")
    return folder


@pytest.fixture(scope="session")
def data(rig, babble_folder):
    return rig.dataset(babble_folder)
