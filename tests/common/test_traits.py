from dataclasses import dataclass

import pytest

from voxtune.v1.models_pb2 import Model
from voxtune_common.trainer import is_smoke
from voxtune_common.traits import Traits


@dataclass(frozen=True, kw_only=True)
class Sample(Traits):
    name: str = ""
    parameters: int = 0
    share: float = 0.5


def upgrade(model):
    return Sample(name="upgraded")


@pytest.mark.parametrize("traits", [Sample(), Sample(smoke=True, name="声", parameters=1_543_490_560, share=2.0)])
def test_traits_come_back_from_storage_with_their_types(traits):
    stored = Model.FromString(Model(traits=traits.to_struct()).SerializeToString())
    assert repr(Sample.of(stored, upgrade)) == repr(traits)


def test_another_releases_fields_are_passed_over_and_ours_take_their_defaults():
    assert Sample.of(Model(traits={"name": "a", "later": [1]}), upgrade) == Sample(name="a", share=0.5)


def test_only_a_model_without_traits_is_upgraded():
    assert Sample.of(Model(details={"name": "shown"}), upgrade) == Sample(name="upgraded")


def test_a_base_is_smoke_by_its_name_and_a_users_model_by_its_traits():
    names = ("smoke", "smoke-nano", "smokey", "whisper-tiny")
    assert [is_smoke(name) for name in names] == [True, True, False, False]
    assert is_smoke("mine", Traits(smoke=True))
    assert not is_smoke("smoke", Traits())
