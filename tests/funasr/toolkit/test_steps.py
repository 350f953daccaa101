"""Our steps against the official forwards, and what lets them run fast."""

import pytest
import torch
from torch.nn.utils.rnn import pad_sequence

from tests.funasr.toolkit.models import (
    SMOKE_BASES,
    built,
    edit_config,
    examples_of,
    exported,
    loss_of,
    official,
    spoken,
)
from tests.funasr.toolkit.test_plan import drafted
from voxtune.v1.settings_pb2 import Settings
from voxtune_common.training.batches import collate, enclosing, shapes_of
from voxtune_common.training.recipe import Context, Source
from voxtune_funasr import recipe
from voxtune_funasr.toolkit.bases import Architecture
from voxtune_funasr.toolkit.plan import LORA_PARAMETERS

CLIPS = (spoken("hello there", 1.3, 1), spoken("你好好", 0.7, 2), spoken("a b", 1.0, 3))


def pair(base, tmp_path, changes=None):
    """Our recipe and the official model, on the same weights and in training mode."""
    folder = edit_config(exported(built(base), tmp_path / "model"), changes or {})
    theirs = official(folder)
    theirs.model.train()
    return built(folder), theirs


def padded(rows, value):
    return pad_sequence(rows, batch_first=True, padding_value=value), torch.tensor([len(row) for row in rows])


def their_speech(theirs, clips):
    frontend = theirs.kwargs["frontend"]
    return padded([frontend(torch.tensor(audio.samples)[None], [len(audio.samples)])[0][0] for _, audio in clips], 0)


def assert_same_step(ours, our_loss, theirs, their_loss):
    assert our_loss.item() == pytest.approx(their_loss.item(), rel=1e-5)
    our_loss.backward()
    their_loss.backward()
    wanted = {name: each.grad for name, each in theirs.model.named_parameters() if each.grad is not None}
    got = {name: each.grad for name, each in ours.network.named_parameters() if each.requires_grad}
    torch.testing.assert_close(got, wanted, rtol=2e-3, atol=1e-4)


def sensevoice_loss(theirs, clips, tags):
    texts = [torch.tensor([*tags, *theirs.kwargs["tokenizer"].encode(clip.text)]) for clip, _ in clips]
    return theirs.model(*their_speech(theirs, clips), *padded(texts, -1))[0]


@pytest.mark.parametrize("changes", [{}, {"model_conf": {"lsm_weight": 0.1}, "encoder_conf.sanm_shfit": 2}])
def test_sensevoice_step_has_the_official_loss_and_gradients(tmp_path, changes):
    ours, theirs = pair("smoke-sensevoice", tmp_path, changes)
    clips = [spoken(clip.text, clip.seconds, int(clip.id), language="ko", tags={"emotion": "sad"}) for clip, _ in CLIPS]
    # A seed with which neither hides a clip's language.
    torch.manual_seed(next(seed for seed in range(99) if torch.rand(6, generator=torch.manual_seed(seed)).min() > 0.2))
    their_loss = sensevoice_loss(theirs, clips, tags=(24896, 25002, 24993, 25017))
    assert_same_step(ours, loss_of(ours, examples_of(ours, *clips)), theirs, their_loss)


def test_sensevoice_hides_the_language_in_a_fifth_of_training_clips_and_never_in_scoring():
    ours = built("smoke-sensevoice")
    examples = examples_of(ours, spoken("a", 0.2, language="en")) * 200
    asked = []
    ours.network.embed.register_forward_pre_hook(lambda _, inputs: asked.append(inputs[0][:, 0]))
    torch.manual_seed(0)
    with torch.no_grad():
        loss_of(ours, examples)
        ours.network.eval()
        loss_of(ours, examples[:30])
    assert 25 <= (asked[0] == 0).sum() <= 55
    assert (asked[1] == 4).all()


def paraformer_clips(theirs, ours, count):
    """Equally long clips, since the official predictor reads one frame into the padding.

    It also drops a row's last token where rounding leaves the weights' sum just short, so those clips are passed over.
    """
    for first in range(0, 60 * count, count):
        # Tried as one batch, since some processors round a row of a batch unlike the same row alone.
        clips = [spoken("你好世界"[: 2 + seed % 3], 0.9, seed) for seed in range(first, first + count)]
        texts, lengths = padded([example.tensors["text"] for example in examples_of(ours, *clips)], -1)
        encoded, _ = theirs.model.encode(*their_speech(theirs, clips))
        fired = theirs.model.predictor(encoded, texts, torch.ones(count, 1, encoded.size(1)), ignore_id=-1)[0]
        if torch.equal(fired.any(dim=2).sum(dim=1), lengths):
            return clips
    raise AssertionError("The official predictor fired too few tokens in every batch")


def paraformer_loss(theirs, clips):
    texts = [torch.tensor(theirs.kwargs["tokenizer"].encode(clip.text)) for clip, _ in clips]
    return theirs.model(*their_speech(theirs, clips), *padded(texts, -1))[0]


@pytest.mark.parametrize(
    "settings",
    [
        {"sampling_ratio": 0.0},
        # A random model gets every token wrong, so all are shown, and the draw makes no difference.
        {"sampling_ratio": 1.0},
        {"sampling_ratio": 0.0, "length_normalized_loss": False, "lsm_weight": 0.0, "predictor_weight": 0.5},
    ],
)
def test_paraformer_step_has_the_official_loss_and_gradients(tmp_path, settings):
    ours, theirs = pair("smoke-paraformer", tmp_path, {f"model_conf.{key}": each for key, each in settings.items()})
    clips = paraformer_clips(theirs, ours, 3)
    assert_same_step(ours, loss_of(ours, examples_of(ours, *clips)), theirs, paraformer_loss(theirs, clips))


def test_paraformer_with_a_ctc_head_and_a_shared_embedding_has_the_official_loss(tmp_path):
    changes = {"model_conf.ctc_weight": 0.3, "model_conf.share_embedding": True, "model_conf.sampling_ratio": 1.0}
    folder = edit_config(exported(built("smoke-paraformer"), tmp_path), changes)
    theirs = official(folder)
    torch.save(theirs.model.train().state_dict(), folder / "model.pt")
    ours = built(folder)
    clips = paraformer_clips(theirs, ours, 2)
    assert_same_step(ours, loss_of(ours, examples_of(ours, *clips)), theirs, paraformer_loss(theirs, clips))


@torch.no_grad()
def test_paraformer_sampler_shows_the_same_sets_of_tokens_as_the_official_one(tmp_path):
    ours, theirs = pair("smoke-paraformer", tmp_path)
    clips = paraformer_clips(theirs, ours, 1)
    examples = examples_of(ours, *clips)
    torch.manual_seed(0)
    got = sorted({loss_of(ours, examples).item() for _ in range(30)})
    assert len(got) > 1
    assert got == pytest.approx(sorted({paraformer_loss(theirs, clips).item() for _ in range(30)}), rel=1e-5)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"audio_adaptor_conf.use_low_frame_rate": False, "dataset_conf": {"sys_prompt": False, "do_think": False}},
    ],
)
def test_nano_step_has_the_official_loss_and_gradients(tmp_path, changes):
    thawed = {"audio_encoder_conf.freeze": False, "llm_conf.freeze": False}
    ours, theirs = pair("smoke-nano", tmp_path, thawed | changes)
    clips = [*CLIPS[:2], spoken("Well, 3 more.", 1.0, 3, language="en")]
    model, rows = theirs.model, []
    for (clip, audio), language, itn in zip(clips, (None, None, "英文"), (False, False, True), strict=True):
        turns = model.generate_chatml(model.get_prompt([], language, itn), torch.tensor(audio.samples))
        turns[-1]["content"] = clip.text
        rows.append(model.data_load_speech(model.data_template(turns), **theirs.kwargs))
    speech, lengths = padded([row["speech"][0] for row in rows], 0)
    fields = ("input_ids", "attention_mask", "labels_ids", "fbank_beg", "fake_token_len")
    their_loss = model(
        speech, lengths, **{name: padded([row[name].flatten() for row in rows], -1)[0] for name in fields}
    )[0]
    assert_same_step(ours, loss_of(ours, examples_of(ours, *clips)), theirs, their_loss)


@pytest.mark.parametrize("base", SMOKE_BASES)
@torch.no_grad()
def test_a_clips_loss_and_text_depend_on_neither_padding_nor_its_neighbours(base):
    ours = built(base)
    ours.network.eval()
    examples = examples_of(ours, *CLIPS)
    snug = enclosing(map(shapes_of, examples))
    grown = {
        name: (snug[name][0] + 5, *snug[name][1:]) for name in snug.keys() & {"speech", "text", "tokens", "answer"}
    }
    batch, alone = collate(examples, {}, {**snug, **grown}), [collate([example], {}) for example in examples]
    for name, total in ours.network(batch).items():
        assert total.item() == pytest.approx(sum(ours.network(each)[name].item() for each in alone), rel=1e-5)
    together, apart = ours.network.recognise(batch), [ours.network.recognise(each)[0] for each in alone]
    assert [(each.tokens, each.frames) for each in together] == [(each.tokens, each.frames) for each in apart]


@pytest.mark.parametrize(("base", "encoder"), [("smoke-paraformer", "encoder"), ("smoke-nano", "audio_encoder")])
def test_a_frozen_encoder_runs_once_for_each_clip_and_gives_the_same_loss(base, encoder):
    cached, live = built(base, train_encoder=False, dropout=0.2), built(base, freeze=[encoder], dropout=0.2)
    assert cached.feature_key(False) != live.feature_key(False)
    with torch.no_grad():
        examples = [examples_of(each, *CLIPS) for each in (cached, live)]
    assert examples[0][0].tensors["speech"].size(1) == cached.synthetic_example(1).tensors["speech"].size(1) == 64
    losses = []
    for each, its_examples in zip((cached, live), examples, strict=True):
        torch.manual_seed(0)
        losses.append(loss_of(each, its_examples).item())
    assert losses[0] == pytest.approx(losses[1], rel=1e-5)


@pytest.mark.parametrize("base", SMOKE_BASES)
def test_a_step_leaves_its_batch_as_it_was(base):
    ours = built(base, spec_augment=True)
    batch = collate(examples_of(ours, *CLIPS), {})
    before = {name: tensor.clone() for name, tensor in batch.items()}
    ours.phase.losses(batch)
    torch.testing.assert_close(batch, before, rtol=0, atol=0)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("base", SMOKE_BASES)
def test_half_precision_gives_nearly_the_same_loss_and_a_gradient_for_every_weight(base, dtype):
    ours = built(base)
    examples = examples_of(ours, spoken("hi", 0.3, 1), spoken("你好", 0.4, 2))
    torch.manual_seed(0)
    exact = loss_of(ours, examples).item()
    torch.manual_seed(0)
    with torch.autocast("cpu", dtype):
        loss = loss_of(ours, examples)
    loss.backward()
    assert loss.item() == pytest.approx(exact, rel=0.02)
    assert all(each.grad is not None and each.grad.isfinite().all() for each in ours.network.parameters())


@pytest.mark.parametrize(
    ("base", "published"), [("sensevoice-small", 233_999_167), ("paraformer-zh", 220_084_533), ("fun-asr-nano", 830e6)]
)
def test_the_sizes_for_measuring_are_the_published_ones(base, published):
    def parameters(**settings):
        context = Context("train", Settings(funasr=settings), Source(base), torch.device("meta"), random_weights=True)
        ours = recipe.create(context)
        architecture = Architecture(ours.family.config["model"])
        with torch.device("meta"):
            ours.build()
        return architecture, sum(each.numel() for each in ours.network.parameters() if each.requires_grad)

    architecture, count = parameters()
    assert count == (published if isinstance(published, int) else pytest.approx(published, rel=0.005))
    per_rank, others = LORA_PARAMETERS[architecture]
    assert parameters(lora_rank=4)[1] == 4 * per_rank + others


@pytest.mark.parametrize(("hours", "parts"), [(1, {"audio_adaptor"}), (2000, {"audio_adaptor", "audio_encoder"})])
def test_nanos_plan_counts_the_weights_that_then_train(hours, parts):
    stage = drafted("fun-asr-nano", clips=720 * hours)
    source, meta = Source("fun-asr-nano"), torch.device("meta")
    ours = recipe.create(Context("train", stage.choices.settings, source, meta, random_weights=True))
    assert ours.family.config["model"] == Architecture.NANO
    with meta:
        ours.build()
    trained = {name: each.numel() for name, each in ours.network.named_parameters() if each.requires_grad}
    assert {name.partition(".")[0] for name in trained} == parts
    assert sum(trained.values()) == stage.memory.figures().trainable_parameters
