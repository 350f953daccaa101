import contextlib

import pytest

from tests.system.toy_jobs import toy_job
from voxtune.connection import Connection


@pytest.fixture(scope="session")
def babble(stack, babble_folder):
    return stack.client.dataset_for(babble_folder).id


@pytest.fixture(scope="session")
def two_stage_job(stack, babble):
    return stack.finished(toy_job(stack.client, babble, "both", steps=8).id)


@pytest.fixture
def api(stack):
    with contextlib.closing(Connection(stack.record.address, stack.record.token)) as connection:
        yield connection
