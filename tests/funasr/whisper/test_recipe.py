import numpy as np
import pytest
import torch

from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.models_pb2 import TranscribeRequest
from voxtune.v1.settings_pb2 import Settings
from voxtune_common.audio import Audio, encode_wav
from voxtune_common.training.batches import collate
from voxtune_common.training.data.loader import Loader
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.recipe import Context, Example, Source
from voxtune_common.training.step.stepper import Stepper
from voxtune_funasr import inference
from voxtune_funasr.recipe import create
from voxtune_funasr.whisper.checkpoints import open_folder
from voxtune_funasr.whisper.export import write_model
from voxtune_funasr.whisper.sources import open_source

CPU = torch.device("cpu")
SMOKE = Source("smoke")


def spoken(text, hertz=440, seconds=0.5, language=""):
    samples = 0.3 * np.sin(np.arange(int(seconds * 8000), dtype=np.float32) * 2 * np.pi * hertz / 8000)
    return Clip(text=text, seconds=seconds, language=language), Audio(samples, 8000)


def recipe_for(clips, source=SMOKE, notify=print, **own):
    settings = Settings(common={"batch_size": len(clips), "learning_rate": 3e-3}, funasr=own)
    return create(Context("train", settings, source, CPU, [clip for clip, _ in clips], notify=notify))


@torch.no_grad()
def features(recipe, clips, held_out=False):
    return list(recipe.features(clips, held_out))


@torch.no_grad()
def score(recipe, examples):
    return recipe.score(examples, lambda done: None)


def train(recipe, phases, examples, steps):
    stepper = Stepper(recipe, phases)
    for step, update in enumerate(Loader(recipe, examples, [1.0] * len(examples), Ranks()).updates(range(steps))):
        stepper.update(update.micro_batches, step, 1.0)


def exported(recipe, examples, folder):
    recipe.export(folder, examples, step=1, epoch=1)
    return open_folder(folder)


def test_it_learns_to_tell_two_sounds_apart_and_its_export_transcribes_them(tmp_path):
    clips = [spoken("low", 200, seconds=20), spoken("top", 3000, seconds=20)]
    recipe = recipe_for(clips)
    examples, phases = features(recipe, clips), recipe.build()
    before = score(recipe, examples)
    train(recipe, phases, examples, steps=40)
    assert (before["wer"] >= 1, score(recipe, examples)["wer"]) == (True, 0)

    recipe.export(tmp_path, examples, step=40, epoch=40)
    recogniser = inference.load(Source("tuned", inference.inspect(tmp_path), tmp_path), CPU)
    for clip, audio in clips:
        (tmp_path / "clip.wav").write_bytes(encode_wav(audio.samples, audio.rate))
        assert [each.text for each in recogniser.transcribe(tmp_path / "clip.wav", TranscribeRequest())] == [clip.text]


@pytest.mark.parametrize(
    ("own", "changed"),
    [
        ({}, ("decoder.layers.",)),
        ({"train_encoder": True}, ("decoder.", "encoder.conv", "encoder.layer")),
        ({"freeze": ["decoder.layers.0"]}, ("decoder.layers.1.",)),
        (
            {"lora_rank": 2, "lora_targets": ["encoder_attn.v_proj"]},
            tuple(f"decoder.layers.{n}.encoder_attn.v_proj.w" for n in "01"),
        ),
    ],
)
def test_the_export_differs_from_the_base_in_just_the_parts_that_train(tmp_path, own, changed):
    clips = [spoken("one")]
    recipe = recipe_for(clips, window_seconds=1, **own)
    examples = features(recipe, clips)
    train(recipe, recipe.build(), examples, steps=1)
    before, after = open_source(SMOKE).read_weights(), exported(recipe, examples, tmp_path).read_weights()
    assert {name for name in before if not before[name].equal(after[name])} == {
        n for n in before if n.startswith(changed)
    }


@pytest.mark.parametrize("train_encoder", [False, True])
def test_a_padded_batch_has_the_loss_of_its_clips_taken_one_by_one(train_encoder):
    clips = [spoken("a", seconds=0.2), spoken("a longer one", 900, seconds=1)]
    recipe = recipe_for(clips, window_seconds=1, train_encoder=train_encoder)
    examples, (phase,) = features(recipe, clips), recipe.build()
    together, *apart = (
        phase.losses(collate(rows, recipe.padding()))["text"] for rows in (examples, examples[:1], examples[1:])
    )
    torch.testing.assert_close(together, sum(apart))
    # A byte is a token here. Each text has a space before it and an end token after it.
    assert recipe.counts(examples)["text"] == (1 + 2) + (12 + 2)


def test_held_out_clips_are_encoded_in_the_full_window_whatever_training_uses():
    clips = [spoken("one")]
    recipe = recipe_for(clips, window_seconds=1)
    assert [len(features(recipe, clips, held_out)[0].tensors["states"]) for held_out in (False, True)] == [50, 1500]
    assert recipe.feature_key(held_out=True) == recipe_for(clips, window_seconds=9).feature_key(held_out=True)
    assert recipe.feature_key(held_out=False) != recipe_for(clips, window_seconds=9).feature_key(held_out=False)


@pytest.mark.parametrize("train_encoder", [False, True])
def test_rehearsal_costs_nothing_until_the_model_drifts_from_the_base(train_encoder):
    recipe = recipe_for([spoken("one")], window_seconds=1, rehearsal_clips=2, train_encoder=train_encoder)
    (phase,), companions = recipe.build(), recipe.companions([])
    assert (len(companions.examples), companions.rows) == (16, 2)
    batch = collate(companions.examples[:2], recipe.padding())
    assert phase.losses(batch)["rehearsal"].item() == pytest.approx(0, abs=0.01)
    with torch.no_grad():
        recipe.network.decoder.layers[0].fc2.weight.mul_(2)
    assert phase.losses(batch)["rehearsal"].item() > 1


def test_clips_that_whisper_cannot_take_are_left_out_with_the_reason():
    clips = [
        spoken(" "),
        spoken("a", seconds=30.1),
        spoken("a" * 450),
        spoken("a", language="tlh"),
        spoken("a", seconds=30),
    ]
    *rejected, kept = features(recipe_for(clips, train_encoder=True), clips)
    causes = ["no transcript", "window of 30 s", "448 tokens", "language 'tlh'"]
    assert all(cause in each.reason for cause, each in zip(causes, rejected, strict=True))
    assert isinstance(kept, Example)


@pytest.mark.parametrize(
    ("stated", "setting", "default"), [(["ja", "ja"], "", "ja"), (["ja", "de"], "", ""), (["ja", "de"], "fr-CA", "fr")]
)
def test_the_language_of_the_training_clips_becomes_the_models_default(tmp_path, stated, setting, default):
    clips = [spoken("one", language=language) for language in stated]
    recipe = recipe_for(clips, window_seconds=1, language=setting)
    recipe.build()
    assert exported(recipe, features(recipe, clips), tmp_path).vocabulary.tuned_language == default


def test_clips_without_a_language_all_get_the_one_that_the_model_hears(tmp_path):
    base = open_source(SMOKE)
    weights = base.read_weights()
    # A decoder whose every state is Korean's embedding hears Korean.
    weights["decoder.layer_norm.weight"].zero_()
    weights["decoder.layer_norm.bias"] = weights["decoder.embed_tokens.weight"][base.vocabulary.languages["ko"]].clone()
    write_model(tmp_path, base, weights, "en")
    clips, notices = [spoken("a", language="de"), spoken("b"), spoken("c", language="fr"), spoken("d")], []
    source = Source("mine", inference.inspect(tmp_path), tmp_path)
    examples = features(recipe_for(clips, source, notices.append, window_seconds=1), clips)
    assert [base.vocabulary.language_of(each.tensors["tokens"].tolist()) for each in examples] == [
        "de",
        "ko",
        "fr",
        "ko",
    ]
    assert ["'ko'" in notice for notice in notices] == [True]


def test_a_suppressed_symbol_that_the_transcripts_use_is_allowed_in_the_export(tmp_path):
    base = open_source(SMOKE)
    _, slash, bracket = base.vocabulary.encode("/[")
    base.vocabulary.suppressed = [slash, bracket]
    write_model(tmp_path, base, base.read_weights(), "en")
    clips = [spoken("5 mg/kg", language="en")]
    recipe = recipe_for(clips, Source("mine", inference.inspect(tmp_path), tmp_path), window_seconds=1)
    recipe.build()
    (tmp_path / "tuned").mkdir()
    assert exported(recipe, features(recipe, clips), tmp_path / "tuned").vocabulary.suppressed == [bracket]
