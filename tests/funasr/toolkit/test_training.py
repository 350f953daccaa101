"""Whole jobs on real speech, and their exports in the funasr package."""

import re

import numpy as np
import pytest
import torch

from harness.recordings import joined
from tests.funasr.toolkit.models import (
    CPU,
    SMOKE_BASES,
    built,
    examples_of,
    exported,
    noise,
    official,
    source_of,
    spoken,
)
from voxtune.errors import InvalidInput
from voxtune.v1.jobs_pb2 import CHECKPOINT_KIND_BEST
from voxtune.v1.models_pb2 import TranscribeRequest
from voxtune_common.audio import decode, encode_wav, resample
from voxtune_common.corpus.reader import Corpus
from voxtune_funasr import inference
from voxtune_funasr.scores.loops import loops_in

WORDS = ("zero", "one", "two", "three", "four", "five")


@pytest.fixture(scope="module")
def recordings(speech, tmp_path_factory):
    """A folder with one clip of each word at 16 kHz, so that neither side resamples."""
    folder = tmp_path_factory.mktemp("recordings")
    for digit, word in enumerate(WORDS):
        audio = decode(speech / "digits" / "train" / f"{digit}_george_5.flac")
        (folder / f"{word}.wav").write_bytes(encode_wav(resample(audio.samples, audio.rate, 16000), 16000))
        (folder / f"{word}.txt").write_text(word)
    return folder


@pytest.fixture(scope="module")
def digits(rig, recordings):
    return rig.dataset(recordings, language="en")


@torch.no_grad()
def segments(folder, paths, **request):
    recogniser = inference.load(source_of(folder), CPU)
    return [list(recogniser.transcribe(path, TranscribeRequest(**request))) for path in paths]


def both_texts(folder, paths):
    """Voxtune's and funasr's, less SenseVoice's tags."""
    theirs = official(folder)
    results = [theirs.generate(torch.tensor(decode(path).samples))[0]["text"] for path in paths]
    return [only.text for (only,) in segments(folder, paths)], [
        re.sub(r"<\|.*?\|>", "", text).strip() for text in results
    ]


@pytest.mark.slow
@pytest.mark.parametrize("base", SMOKE_BASES)
def test_it_learns_real_clips_and_funasr_gives_the_same_words_from_the_export(rig, digits, recordings, base, tmp_path):
    done = rig.train("funasr", digits, base=base, evaluation=[digits], steps=120, batch_size=6, evaluate_every_steps=60)
    assert done.job.baseline["wer"] >= 1
    assert done.job.best["wer"] == 0
    ours, theirs = both_texts(done.export(), [recordings / f"{word}.wav" for word in WORDS])
    assert ours == theirs == list(WORDS)
    # The model has only ever heard one word at a time, and is given no more.
    whole = joined([(recordings / f"{word}.wav", word) for word in WORDS], [0.5] * len(WORDS))
    path = whole.written(tmp_path / "whole.wav")
    (cut,), (uncut,) = (segments(done.export(), [path], **asked) for asked in ({}, {"max_segment_seconds": 20}))
    assert [segment.start_seconds for segment in cut] == pytest.approx(whole.starts, abs=0.25)
    assert len(uncut) == 1
    assert rig.train("funasr", digits, base=done, score_only=True).job.baseline["cer"] == 0


@pytest.mark.parametrize("base", SMOKE_BASES)
def test_funasr_and_voxtune_write_the_same_with_any_weights(base, tmp_path):
    paths = [tmp_path / f"{seed}.wav" for seed in range(2)]
    for seed, path in enumerate(paths):
        path.write_bytes(encode_wav(noise(0.5 + seed, seed).samples, 16000))
    made = built(base)
    if base == "smoke-paraformer":
        # Beginnings of words, which are written only once something ends them.
        made.network.decoder.output_layer.bias.data[700:1500] -= 5
    if base == "smoke-nano":
        # As initialised, its answer hardly depends on the audio.
        for layer in made.network.llm.model.layers:
            layer.self_attn.o_proj.weight.data *= 30
    folder = exported(made, tmp_path / "model")
    theirs = official(folder)
    for path, (ours, *_) in zip(paths, segments(folder, paths), strict=True):
        samples = torch.tensor(decode(path).samples)
        # Voxtune lets Nano write two tokens for each frame, and 16 more.
        limit = 16 + 2 * len(made.family.frontend(samples.numpy()))
        assert ours.text
        expected = re.sub(r"<\|.*?\|>", "", theirs.generate(samples, max_length=limit)[0]["text"]).strip()
        # Random weights can repeat themselves, which Voxtune cuts.
        assert ours.text == expected or (loops_in(expected) and expected.startswith(ours.text))


def test_lora_changes_only_its_targets_and_the_best_checkpoints_are_kept_for_averaging(rig, digits, tmp_path):
    settings = {"lora_rank": 2, "train_encoder": False, "scheduler": "warmuplr", "warmup_steps": 2}
    done = rig.train(
        "funasr",
        digits,
        base="smoke-paraformer",
        evaluation=[digits],
        steps=6,
        evaluate_every_steps=2,
        average_best=2,
        **settings,
    )
    scorings = [event for event in done.events if event.HasField("evaluation")]
    losses = {event.evaluation.step: event.evaluation.sets[digits.name].values["loss"] for event in scorings[1:4]}
    kept = {each.checkpoint.step for each in done.checkpoints if each.checkpoint.kind == CHECKPOINT_KIND_BEST}
    assert kept == set(sorted(losses, key=losses.get)[:2])
    assert any("mean of the 2 best" in notice for notice in done.notices)
    last = [event.step for event in done.events if event.HasField("step")][-1]
    assert last.metrics["learning_rate"] == pytest.approx(3e-3 * (2 / 6) ** 0.5)

    base, tuned = built("smoke-paraformer").network.state_dict(), official(done.export()).model.state_dict()
    changed = {name for name in base if not torch.equal(base[name], tuned[name])}
    adapted = {name for name in base if re.fullmatch(r"decoder\..*\.linear_(q|k_v|out)\.weight", name)}
    assert changed == adapted | {name for name in base if name.startswith("predictor.")}


@pytest.mark.slow
@pytest.mark.parametrize("base", SMOKE_BASES)
def test_a_run_that_is_cancelled_twice_ends_like_an_unbroken_one(rig, digits, base):
    settings = {"steps": 8, "batch_size": 1, "data_splits": 2, "checkpoint_every_steps": 1, "evaluate_every_steps": 8}
    settings |= {"dropout": 0.1, "spec_augment": True, "scheduler": "onecyclelr", "activation_checkpointing": True}
    unbroken, broken = (rig.job("funasr", digits, base=base, evaluation=[digits], **settings) for _ in range(2))
    for _ in range(2):
        broken.run(cancel_when=lambda update: update.step.step >= 3).resume()
    weights = [torch.load(job.run().export() / "model.pt") for job in (unbroken, broken)]
    assert broken.job.attempt == 3
    torch.testing.assert_close(*weights, rtol=0, atol=0)


def test_a_missing_recording_is_named_with_its_line_and_an_unknown_tag_stops_the_job_before_its_first_update(rig):
    rows = [
        '{"key": "a", "source": "a.wav", "target": "one", "emo_target": "<|NEUTRAL|>"}',
        '{"key": "b", "source": "/data/gone.wav", "target": "two"}',
        '{"key": "c", "source": "c.wav", "target": "three", "emo_target": "<|PROUD|>"}',
    ]
    files = {f"{name}.wav": encode_wav(noise(1, seed).samples, 16000) for seed, name in enumerate("ac")}
    data = rig.dataset({**files, "train.jsonl": "\n".join(rows)})
    problems = Corpus(rig.store, data.dataset).problems()
    assert any((each.file, each.line) == ("train.jsonl", 2) and "gone.wav" in each.message for each in problems)
    job = rig.job("funasr", data, base="smoke-sensevoice")
    with pytest.raises(InvalidInput, match=r"c\.wav has the emotion 'PROUD'"):
        job.run()
    assert job.job.step == 0


def test_a_long_recording_is_covered_by_segments_of_at_most_20_seconds(tmp_path):
    samples = np.concatenate([noise(14).samples, np.zeros(16000, np.float32), noise(10, seed=1).samples])
    (tmp_path / "long.wav").write_bytes(encode_wav(samples, 16000))
    ((first, second, *_),) = segments(exported(built("smoke-paraformer"), tmp_path / "model"), [tmp_path / "long.wav"])
    assert (first.start_seconds, second.end_seconds) == (0, pytest.approx(25))
    assert 14 < first.end_seconds <= second.start_seconds < 15
    assert first.text != second.text


def test_sensevoice_refuses_to_transcribe_in_a_language_that_it_lacks(tmp_path):
    (tmp_path / "a.wav").write_bytes(encode_wav(noise(0.3).samples, 16000))
    with pytest.raises(InvalidInput, match="no language 'tlh'"):
        segments(exported(built("smoke-sensevoice"), tmp_path / "model"), [tmp_path / "a.wav"], language="tlh")


@pytest.mark.parametrize("base", SMOKE_BASES)
def test_an_export_keeps_to_the_length_of_its_clips_and_times_its_words(base, tmp_path):
    made, pause = built(base), np.zeros(8000, np.float32)
    folder = exported(made, tmp_path / "model", examples_of(made, spoken("one", seconds=1.2)))
    sound = np.concatenate([part for seed in range(3) for part in (noise(0.8, seed).samples, pause)])
    (tmp_path / "a.wav").write_bytes(encode_wav(sound, 16000))
    (given,) = segments(folder, [tmp_path / "a.wav"], word_times=True, hot_words=["Zoloft"], beam_size=2)
    heard = [each for each in given if not each.notice]
    assert [each.start_seconds for each in heard] == pytest.approx([0, 1.3, 2.6], abs=0.2)
    assert all("".join(word.text for word in each.words) == each.text for each in heard)
    assert sum("has no effect" in each.notice for each in given) == (0 if base == "smoke-nano" else 2)


@pytest.mark.parametrize("base", SMOKE_BASES)
def test_peft_merges_the_exported_adapters_into_the_exported_weights(base, tmp_path):
    from peft import PeftModel

    plain = exported(built(base), tmp_path / "base")
    made = built(plain, common={"export_formats": ["peft"]}, lora_rank=2, lora_alpha=6)
    for parameter in filter(lambda each: each.requires_grad, made.network.parameters()):
        parameter.data += 0.05
    tuned = exported(made, tmp_path / "tuned")
    merged = PeftModel.from_pretrained(official(plain).model, tuned / "peft").merge_and_unload()
    torch.testing.assert_close(merged.state_dict(), official(tuned).model.state_dict())
