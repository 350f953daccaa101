import pytest
import torch

from tests.common.model_drafts import drafted_alike
from tests.funasr.toolkit.models import built, exported
from voxtune.v1.models_pb2 import Model
from voxtune_common.training.recipe import Source
from voxtune_funasr.inference import inspect
from voxtune_funasr.plan import TRAINER
from voxtune_funasr.traits import toolkit_traits, whisper_traits
from voxtune_funasr.whisper.export import write_model
from voxtune_funasr.whisper.sources import open_source

FALSE = {"parameters": "900000000", "width": "768", "decoder_layers": "12"}


def test_a_whisper_from_the_smoke_base_is_planned_as_smoke(tmp_path):
    base = open_source(Source("smoke"))
    write_model(tmp_path, base, base.network(torch.device("cpu")).state_dict(), "en")
    (draft,) = drafted_alike(TRAINER, inspect(tmp_path), FALSE)
    assert (draft.expected_steps, draft.choices.settings.funasr.rehearsal_clips) == (20, 0)


def test_a_paraformer_from_the_smoke_base_is_planned_as_smoke(tmp_path):
    (draft,) = drafted_alike(TRAINER, inspect(exported(built("smoke-paraformer"), tmp_path)), FALSE)
    assert (draft.expected_steps, draft.choices.settings.common.learning_rate) == (20, 3e-3)


@pytest.mark.parametrize(
    ("version", "traits", "details", "rate"),
    [
        ("Whisper", whisper_traits(1280, 4), {"width": "1280", "decoder_layers": "4"}, 9.4e-6),
        ("Paraformer", toolkit_traits(220_000_000), {"parameters": "220000000"}, 5e-5),
    ],
)
def test_a_full_size_model_gets_the_rate_for_its_size(version, traits, details, rate):
    model = Model(version=version, traits=traits.to_struct(), details=details)
    (draft,) = drafted_alike(TRAINER, model, {"parameters": "1", "width": "64", "decoder_layers": "1"})
    assert draft.choices.settings.common.learning_rate == rate
