import numpy as np
import pytest
import torch

from tests.sovits.models import CPU, WORDS, recipe_for, voice, write_smoke_model
from voxtune.v1.clips_pb2 import Clip
from voxtune_common.audio import Audio
from voxtune_common.training.batches import collate
from voxtune_common.training.recipe import Rejected, Source
from voxtune_sovits.checkpoints import read_checkpoint
from voxtune_sovits.export import export_stage2
from voxtune_sovits.features import Extractor, Unusable, at_rate, levelled, wave_of
from voxtune_sovits.networks.signals import frame_spectrogram
from voxtune_sovits.reference import Reference, best_clip
from voxtune_sovits.sources import Weights
from voxtune_sovits.stages.gan import audio_tensor
from voxtune_sovits.text.phonemes import phonemize


@torch.no_grad()
def features(recipe, *clips):
    """Each clip is (text, audio), or (text, audio, language)."""
    pairs = [(Clip(text=text, language="".join(language)), audio) for text, audio, *language in clips]
    return list(recipe.features(pairs, held_out=False))


@pytest.mark.parametrize(
    ("clip", "reason"),
    [
        ((WORDS, Audio(np.zeros(48_000, np.float32), 16_000)), "it is silent"),
        ((WORDS, Audio(voice().samples * 30, 16_000)), "its peak is over 2.2"),
        ((WORDS, voice(55)), "over 54 s long"),
        ((WORDS, voice(0.5)), "over 25 phonemes a second"),
        ((WORDS, voice(12)), "under 3 phonemes a second"),
        ((WORDS * 30, voice(50)), "over 540 phonemes"),
        (("…", voice()), "nothing to pronounce"),
        (("Guten Tag.", voice(), "de"), "the language 'de'. Use en, zh, ja, ko or yue"),
    ],
)
def test_a_clip_that_cannot_be_used_is_named_with_its_reason_before_any_model_is_loaded(clip, reason, models_dir):
    for name in ("chinese-hubert-base/config.json", "chinese-hubert-base/pytorch_model.bin"):
        (models_dir / name).parent.mkdir(exist_ok=True)
        (models_dir / name).write_text("Loading this would raise.")
    (result,) = features(recipe_for("gpt", Source("v2")), clip)
    assert isinstance(result, Rejected)
    assert reason in result.reason


def test_features_that_are_not_finite_are_refused():
    extractor = Extractor(Weights(Source("smoke")), CPU)
    assert next(extractor.hubert.parameters()).dtype == torch.float32
    with torch.no_grad(), pytest.raises(Unusable, match="not finite"):
        extractor.tokens(wave_of(voice()) * torch.inf)


@pytest.mark.parametrize(("peak", "expected"), [(0.1, 0.525), (1.0, 0.975), (2.0, 1.0)])
def test_a_clip_is_levelled_halfway_and_never_past_full_scale(peak, expected):
    assert levelled(torch.tensor([0.0, -peak, peak / 2])).abs().max() == pytest.approx(expected)


def test_stage1_reads_the_phonemes_and_25_tokens_a_second():
    (example,) = features(recipe_for("gpt"), (WORDS, voice(3.03)))
    phonemes = phonemize(WORDS, "en", "v2").ids
    assert tuple(example.tensors["ids"][: len(phonemes)].tolist()) == phonemes
    assert len(example.tensors["ids"]) == len(phonemes) + 75


@pytest.mark.slow
def test_only_mandarin_characters_have_bert_features_and_such_rows_batch_with_others():
    recipe = recipe_for("gpt", dpo=True)
    mixed, english = features(recipe, ("你好 hello", voice(1), "zh"), (WORDS, voice()))

    bert = mixed.tensors["bert"]
    assert bert.any(dim=1).tolist() == [True] * 4 + [False] * (len(bert) - 4)
    assert torch.equal(bert[0], bert[1])
    assert not torch.equal(bert[1], bert[2])

    (phase,) = recipe.build()
    phase.module.eval()
    together, *alone = (phase.losses(collate(rows, {}))["tokens"] for rows in ([mixed, english], [mixed], [english]))
    torch.testing.assert_close(together, sum(alone))


@pytest.mark.parametrize("samples", [40 * 640, 40 * 640 + 100, 41 * 640 + 639])
def test_a_clips_spectrogram_is_the_same_in_a_padded_batch(samples):
    wave = torch.randint(-9000, 9000, (samples,)) / 32768
    padded = torch.nn.functional.pad(audio_tensor(wave, frames=40), (0, 5000)) / 32768
    alone, in_batch = (frame_spectrogram().linear(audio[None])[..., :40] for audio in (wave, padded))
    torch.testing.assert_close(in_batch, alone)


def test_the_second_stage_takes_its_tokens_from_the_first_without_running_hubert(tmp_path):
    wave = wave_of(voice(1.003))
    first, second, alone = (Extractor(Weights(Source("smoke")), CPU, kept) for kept in (tmp_path, tmp_path, None))
    for_stage1, for_stage2 = first.tokens(wave), second.tokens(wave, len(wave) // 640)

    assert "hubert" not in vars(second)
    content = alone.hubert(at_rate(wave, 16_000)[None]).last_hidden_state.mT
    tokenize = Weights(Source("smoke")).tokenizer().tokenize
    assert torch.equal(for_stage1, tokenize(content)[0])
    repeated = torch.nn.functional.pad(content, (0, len(wave) // 640 - content.shape[2]), mode="replicate")
    assert torch.equal(for_stage2, tokenize(repeated)[0])


def test_a_clip_shorter_than_a_training_segment_is_lengthened_and_kept():
    (example,) = features(recipe_for("sovits"), ("two", voice(0.3)))
    assert len(example.tensors["tokens"]) == 16


def test_stage1_takes_its_first_step_at_five_times_the_rate():
    recipe = recipe_for("gpt")
    recipe.context.settings.common.optimizer = "OPTIMIZER_SCALED_ADAM"
    assert [0.002 * recipe.schedule(10, [])(step, 100) for step in (0, 1, 99)] == [0.01, 0.002, 0.002]


def test_a_stage_that_is_loaded_alone_makes_the_same_tokens_as_the_whole_network():
    weights = Weights(Source("smoke"), "v4")
    whole = weights.flow().state_dict()
    for part in (weights.tokenizer(), weights.encoder()):
        torch.testing.assert_close(part.state_dict(), {key: whole[key] for key in part.state_dict()})


def test_adapters_on_a_users_whole_network_are_merged_into_its_export(tmp_path):
    base, out = tmp_path / "base", write_smoke_model(tmp_path / "out", stages=[])
    base.mkdir()
    export_stage2(base, Weights(Source("smoke"), "v3").flow(), epoch=1, step=1)
    recipe = recipe_for("sovits", Source("mine", folder=base), lora_rank=2)
    recipe.build()
    layer = recipe.network.cfm.estimator.transformer_blocks[0].attn.to_q
    torch.nn.init.ones_(layer.lora_B["default"].weight)

    recipe.write(out, step=1, epoch=1)

    export = read_checkpoint(out / "sovits.pth")
    assert (export.version, export.lora_rank) == ("v3", None)
    expected = layer.frozen.weight + layer.lora_A["default"].weight.sum(dim=0)
    merged = export.weights["cfm.estimator.transformer_blocks.0.attn.to_q.weight"]
    torch.testing.assert_close(merged, expected.half())


def test_the_reference_is_a_clip_of_the_main_speaker_that_gpt_sovits_accepts():
    clips = [
        Clip(id="guest", speaker="b", seconds=6),
        Clip(id="long", speaker="a", seconds=10.5),
        Clip(id="short", speaker="a", seconds=2.9),
        Clip(id="guessed", speaker="a", seconds=6, machine_transcribed=True),
        Clip(id="good", speaker="a", seconds=9.5),
    ]
    assert best_clip(clips).id == "good"


def test_a_short_reference_is_lengthened_to_three_seconds(tmp_path):
    Reference(voice(1), "你好", "zh").write(tmp_path)
    found = Reference.find(tmp_path)
    assert (found.text, found.language) == ("你好", "zh")
    assert 3 <= found.audio.seconds < 3.1
