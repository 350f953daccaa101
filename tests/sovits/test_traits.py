from tests.common.model_drafts import drafted_alike
from tests.sovits.models import write_smoke_model
from voxtune_sovits.inference import inspect
from voxtune_sovits.plan import TRAINER

FALSE = {"stages": "gpt, sovits", "lora_rank": "64"}


def test_adapters_keep_their_rank_and_their_smoke_size(tmp_path):
    model = inspect(write_smoke_model(tmp_path, "v4"))
    _, draft = drafted_alike(TRAINER, model, FALSE)
    assert (draft.choices.settings.sovits.lora_rank, draft.choices.settings.common.learning_rate) == (4, 1e-3)


def test_a_first_stage_alone_is_scored_alone(tmp_path):
    model = inspect(write_smoke_model(tmp_path, stages=["gpt"]))
    assert [draft.name for draft in drafted_alike(TRAINER, model, FALSE, score_only=True)] == ["gpt"]
