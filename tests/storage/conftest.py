import pytest

from tests.real_stack import TOY_TRAINER, RealStack


@pytest.fixture(scope="package")
def stack(tmp_path_factory):
    """These tests damage and free what is stored, so they share no stack with the others."""
    with RealStack(tmp_path_factory.mktemp("own-home"), only=(), PYTHONPATH=str(TOY_TRAINER)) as running:
        yield running
