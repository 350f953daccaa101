"""Joined windows, their labels and their losses."""

import json
from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.funasr.whisper.test_recipe import SMOKE, features, recipe_for, score, spoken
from voxtune_common.training.data.loader import Loader
from voxtune_common.training.distributed import Ranks
from voxtune_funasr.whisper.long_form import Joiner, Utterance
from voxtune_funasr.whisper.losses import NO_TOKEN, open_ended_loss
from voxtune_funasr.whisper.sources import open_source


def test_labels_tell_what_is_in_each_window_and_when():
    base = open_source(SMOKE)
    base, vocabulary = replace(base, size=replace(base.size, vocab_size=2000)), base.vocabulary
    joiner, zero = Joiner(base, 40), vocabulary.timestamp(0)
    # Each clip is a level that tells its number.
    clips = [Utterance(str(n), "en", np.full(8000 + 500 * n, 0.2 + n / 100, np.float32)) for n in range(60)]
    windows = [*(each for clip in clips for each in joiner.add(clip)), *joiner.finish()]
    kinds, said = set(), set()
    for window in windows:
        prompt, label = window.tokens[: window.prompt_length], window.tokens[window.prompt_length : -1]
        stamps = [place for place, token in enumerate(label) if token >= zero]
        kinds.add((window.has_speech, bool(stamps), prompt[0] != vocabulary.start))
        said |= set(vocabulary.decode(label).split())
        assert bool(stamps) == (prompt[-1] != zero - 1)
        assert window.has_speech == bool(vocabulary.decode(label))
        for opening, closing in zip(stamps[::2], stamps[1::2], strict=False):
            start, end = ((label[place] - zero) * 320 for place in (opening, closing))
            numbers = vocabulary.decode(label[opening:closing]).split()
            levels = [window.samples[at : at + 3000].mean() for at in (start + 400, end - 3400)]
            assert levels == pytest.approx([0.2 + int(numbers[n]) / 100 for n in (0, -1)], abs=0.02)
    assert said == {clip.text for clip in clips}
    assert {(True, timed, earlier) for timed in (False, True) for earlier in (False, True)} < kinds


@pytest.mark.parametrize("train_encoder", [False, True])
def test_an_update_takes_its_clips_and_the_joined_windows_apart(train_encoder):
    clips = [spoken(word) for word in ("one", "two", "six")]
    recipe = recipe_for(clips, window_seconds=1, joined_windows=2, rehearsal_clips=1, train_encoder=train_encoder)
    examples, (phase,) = features(recipe, clips), recipe.build()
    loader = Loader(recipe, examples, [1.0] * len(examples), Ranks())
    (update,) = loader.updates(range(1))
    losses = [phase.losses(each.batch) for each in update.micro_batches]
    assert [(*loss, each.rows) for loss, each in zip(losses, update.micro_batches, strict=True)] == [
        ("text", 3),
        ("joined", 2),
        ("rehearsal", 1),
    ]
    assert (loader.updates_per_epoch, losses[2]["rehearsal"].item()) == (1, pytest.approx(0, abs=0.05))


def test_after_a_lone_clip_another_word_is_as_right_as_the_end_but_a_full_stop_is_not():
    def loss(last):
        logits = 30 * torch.eye(4)[None, [1, last, 0]]
        return open_ended_loss(logits, torch.tensor([[1, 3, NO_TOKEN]]), 3, torch.tensor([False, False, True, True]))

    assert [loss(last).item() for last in (3, 2, 0)] == pytest.approx([0, 0, 30 - np.log(2)], abs=1e-3)


def test_held_out_clips_are_also_scored_joined():
    clips = [spoken("one"), spoken("two", 900)]
    recipe = recipe_for(clips, joined_score_seconds=3, terms=["two", "nine"])
    recipe.build()
    scores = score(recipe, features(recipe, clips, held_out=True))
    assert scores["mean_wer"] == pytest.approx((scores["wer"] + scores["joined_wer"]) / 2)
    assert (scores["joined_wer"] >= 1, scores["term_recall"]) == (True, 0)


def test_peft_and_faster_whisper_load_the_further_formats(tmp_path):
    from faster_whisper import WhisperModel
    from peft import PeftModel
    from transformers import WhisperForConditionalGeneration as Stock

    clips, folders = [spoken("one")], [tmp_path / "base", tmp_path / "tuned"]
    recipe = recipe_for(clips, window_seconds=1, lora_rank=2, lora_alpha=3)
    recipe.context.settings.common.export_formats.extend(["peft", "ctranslate2"])
    examples, _ = features(recipe, clips), recipe.build()
    for folder in folders:
        folder.mkdir()
        recipe.export(folder, examples, step=1, epoch=1)
        for parameter in filter(lambda each: each.requires_grad, recipe.network.parameters()):
            parameter.data += 0.1
    merged = PeftModel.from_pretrained(Stock.from_pretrained(folders[0]), folders[1] / "peft").merge_and_unload()
    torch.testing.assert_close(merged.state_dict(), Stock.from_pretrained(folders[1]).state_dict())
    assert json.loads((folders[1] / "peft/adapter_config.json").read_text())["lora_alpha"] == 3
    assert WhisperModel(str(folders[1] / "ctranslate2")).model.is_multilingual
