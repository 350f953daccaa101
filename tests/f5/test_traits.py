import torch

from tests.common.model_drafts import drafted_alike
from tests.f5 import official
from voxtune_common.training.recipe import Source
from voxtune_f5.export import write_model
from voxtune_f5.inference import inspect
from voxtune_f5.network import load_network
from voxtune_f5.plan import TRAINER
from voxtune_f5.sources import open_source

FALSE = {"backbone": "UNetT", "dim": "1024", "depth": "24", "parameters": "7", "assumed": "Nothing of the kind."}


def test_a_size_of_its_own_and_a_guess_reach_the_plan(tmp_path):
    network = official.cfm()
    torch.save(network.state_dict(), tmp_path / "mine.pt")
    (draft,) = drafted_alike(TRAINER, inspect(tmp_path), FALSE)
    assert draft.memory.trainable_parameters == sum(each.numel() for each in network.parameters())
    assert draft.choices.notes[-1].startswith("mine.pt came without its configuration and is taken for F5-TTS v1.")
    assert draft.choices.settings.common.learning_rate == 1e-5


def test_a_model_from_the_smoke_base_is_planned_as_smoke(tmp_path):
    base = open_source(Source("smoke"))
    write_model(tmp_path, load_network(base, base.vocabulary), base.architecture, base.vocabulary, None, "")
    (draft,) = drafted_alike(TRAINER, inspect(tmp_path), FALSE)
    assert (draft.expected_steps, draft.choices.settings.common.speech_score_clips) == (100, 0)
