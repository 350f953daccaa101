import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxtune.errors import InvalidInput
from voxtune_common.config import Config
from voxtune_orchestrator.page_tokens import PageTokens

CONFIG = Config(service_key="the-key-between-services")


@given(st.integers(1, 2**62))
def test_a_token_serves_its_own_project_on_every_replica_and_no_other(number):
    token = PageTokens(CONFIG, "a").token_for(number)
    assert PageTokens(CONFIG, "a").number_in(token) == number
    with pytest.raises(InvalidInput, match="Start again"):
        PageTokens(CONFIG, "b").number_in(token)


def test_tokens_do_not_tell_how_far_apart_their_rows_are():
    masked = [int(PageTokens(CONFIG, "a").token_for(number)[16:], 16) for number in range(100)]
    assert masked != sorted(masked)
    assert min(abs(each - masked[0]) for each in masked[1:]) > 2**32
