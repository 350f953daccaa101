import pytest

from voxtune.errors import VoxtuneError, error_for
from voxtune.v1.common_pb2 import ErrorReason


@pytest.mark.parametrize("reason", ErrorReason.keys()[1:])
def test_each_reason_has_the_broadest_class_that_states_it(reason):
    kind = type(error_for(reason, ""))
    assert vars(kind)["reason"] == reason


def test_a_later_releases_reason_is_still_an_error():
    assert type(error_for("ERROR_REASON_NEW", "")) is VoxtuneError
