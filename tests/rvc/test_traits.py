import pytest
import torch

from tests.common.model_drafts import drafted_alike, drafts_of
from tests.rvc.models import V2, save_index, save_pair, save_voice, voice_contents
from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import Model
from voxtune_rvc.architecture import Variant, smoke_size
from voxtune_rvc.inference import inspect
from voxtune_rvc.plan import TRAINER
from voxtune_rvc.usage import usage

FALSE = {"size": "full", "pitch": "true", "content_model": "spin-v2", "pitch_method": "rmvpe", "lacks": "discriminator"}


def test_an_exported_voice_is_planned_by_what_it_learned_from_and_lacks(tmp_path):
    save_voice(tmp_path / "voice.pth", Variant("v1", 40_000, pitch=False), embedder_model="spin")
    (draft,) = drafted_alike(TRAINER, inspect(tmp_path), FALSE)
    chosen = draft.choices.settings.rvc
    assert (chosen.content_model, chosen.pitch_guidance, draft.expected_steps) == ("spin", False, 100)
    lack = "The base has no posterior encoder or discriminator, so that comes from random weights."
    assert any(note.startswith(lack) for note in draft.choices.notes)


def test_a_pair_lacks_nothing(tmp_path):
    save_pair(tmp_path / "G.pth", tmp_path / "D.pth", smoke_size(V2))
    (draft,) = drafted_alike(TRAINER, inspect(tmp_path), FALSE)
    assert draft.choices.settings.rvc.pitch_method == "yin"
    assert not [note for note in draft.choices.notes if "has no" in note]


@pytest.mark.parametrize("kept", ["traits", "details"])
def test_a_voice_with_sizes_of_its_own_cannot_be_trained(tmp_path, kept):
    contents = voice_contents()
    contents["config"][11] = [[1, 2, 3]]  # Dilations, which are in no tensor's shape.
    torch.save(contents, tmp_path / "voice.pth")
    model = Model(version="v2", sample_rate=32_000, **{kept: getattr(inspect(tmp_path), kept)})
    with pytest.raises(InvalidInput, match="layer sizes or a rate of its own"):
        drafts_of(TRAINER, model)


def test_the_command_names_the_content_model_of_the_traits(tmp_path):
    save_voice(tmp_path / "voice.pth", embedder_model="spin")
    save_index(tmp_path / "voice.index")
    assert usage(tmp_path, Model(traits=inspect(tmp_path).traits, details=FALSE))[1].endswith("--embedder-model spin")
