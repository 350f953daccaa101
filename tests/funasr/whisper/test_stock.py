"""Our network, features, tokens and files against those of transformers."""

import json
import shutil

import pytest
import torch
from transformers import WhisperForConditionalGeneration, WhisperProcessor, pipeline

from tests.common.audio.media import filmed, written
from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import TranscribeRequest
from voxtune_common.audio import encode_wav
from voxtune_common.training.batches import collate
from voxtune_common.training.recipe import Example, Source
from voxtune_funasr.whisper.checkpoints import open_folder
from voxtune_funasr.whisper.ctranslate import CTranslate2Engine
from voxtune_funasr.whisper.decoding import beam_search, greedy
from voxtune_funasr.whisper.export import write_model
from voxtune_funasr.whisper.features import encode, log_mel, restored_mel, stored_mel
from voxtune_funasr.whisper.inference import inspect, load
from voxtune_funasr.whisper.sources import open_source
from voxtune_funasr.whisper.torch_engine import TorchEngine, first_columns
from voxtune_funasr.whisper.transcriber import WhisperTranscriber

CPU = torch.device("cpu")
pytestmark = pytest.mark.usefixtures("no_gradients")


@pytest.fixture
def no_gradients():
    with torch.no_grad():
        yield


def noise(seconds, seed=0):
    return 0.1 * torch.randn(int(seconds * 16000), generator=torch.Generator().manual_seed(seed))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The smoke base with every tensor disturbed, so that biases count too."""
    folder, base = tmp_path_factory.mktemp("whisper"), open_source(Source("smoke"))
    generator = torch.Generator().manual_seed(1)
    weights = {
        name: each + 0.2 * torch.randn(each.shape, generator=generator) for name, each in base.read_weights().items()
    }
    write_model(folder, base, weights, "de")
    return folder


@pytest.fixture(scope="module")
def stock(folder):
    model, report = WhisperForConditionalGeneration.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values())
    return model, WhisperProcessor.from_pretrained(folder)


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def amend(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def heard(segments):
    """Without the notice that random weights repeat themselves."""
    return [each for each in segments if "repeated itself" not in each.notice]


def stock_mel(processor, samples):
    return processor(samples.numpy(), sampling_rate=16000, return_tensors="pt").input_features


@pytest.mark.parametrize("seconds", [0.01, 1.234, 30])
def test_the_log_mel_is_the_stock_one_also_after_being_stored(stock, seconds):
    expected = stock_mel(stock[1], noise(seconds))[0]
    torch.testing.assert_close(log_mel(noise(seconds), 80), expected, atol=1e-4, rtol=0)
    batch = collate([Example(stored_mel(samples, 80), 1) for samples in (noise(seconds), noise(2) / 100)], {})
    torch.testing.assert_close(restored_mel(batch, 30)[0], expected, atol=2e-3, rtol=0)


# Up to 64 tokens, cross-attention is folded.
@pytest.mark.parametrize("length", [1, 64, 65])
def test_logits_are_the_stock_ones(folder, stock, length):
    mel = torch.cat([stock_mel(stock[1], noise(2, seed)) for seed in range(2)])
    tokens = torch.randint(300, (2, length), generator=torch.Generator().manual_seed(0))
    ours = open_folder(folder).network(CPU)(tokens, mel, encoded=False, skip=0)
    torch.testing.assert_close(ours, stock[0](mel, decoder_input_ids=tokens).logits, atol=1e-3, rtol=0)


def test_a_batch_whose_rows_end_at_different_times_decodes_as_each_does_in_transformers(folder, stock):
    (model, processor), ours = stock, open_folder(folder)
    network, clips = ours.network(CPU), [noise(seconds, seed) for seed, seconds in enumerate([0.25, 1, 0.5])]
    languages, audio = ["en", "ja", "fr"], torch.cat([encode(network, clip) for clip in clips])
    expected = [
        processor.batch_decode(
            model.generate(stock_mel(processor, clip), language=language, max_new_tokens=limit),
            skip_special_tokens=True,
        )[0].strip()
        for clip, language, limit in zip(clips, languages, [24, 48, 32], strict=True)
    ]
    assert len(set(expected)) == 3
    decoded = greedy(
        network.decoder, ours.vocabulary, audio, list(map(ours.vocabulary.prompt, languages)), [24, 48, 32]
    )
    assert [ours.vocabulary.decode(each.tokens) for each in decoded] == expected


def test_beam_search_finds_what_transformers_does(folder, stock):
    ours = open_folder(folder)
    network = ours.network(CPU)
    found = beam_search(
        network.decoder, ours.vocabulary, encode(network, noise(1)), ours.vocabulary.prompt("en"), 12, 3
    )
    expected = stock[0].generate(stock_mel(stock[1], noise(1)), language="en", max_new_tokens=12, num_beams=3)
    assert found.tokens == expected[0].tolist()


def test_ctranslate2_computes_what_torch_does(folder):
    base, mel = open_folder(folder), log_mel(noise(3), 80)
    results = []
    for engine in (CTranslate2Engine(base), TorchEngine(base.network(CPU), base.vocabulary, base.alignment_heads)):
        (encoded,) = engine.encode([mel])
        aligned = engine.align(encoded, "en", list(range(40, 70)), 150)
        results.append((torch.as_tensor(encoded).flatten(), torch.tensor(aligned.probabilities).log()))
    # The rest is the rounding to 8 bits.
    assert all(torch.corrcoef(torch.stack(pair))[0, 1] > 0.95 for pair in zip(*results, strict=True))


def test_the_cheapest_path_follows_the_attention():
    assert first_columns(-torch.eye(3).repeat_interleave(torch.tensor([4, 1, 5]), dim=1).double().numpy() + 0.5) == [
        0,
        4,
        5,
    ]


def test_the_stock_pipeline_loads_an_export_and_uses_its_language(folder, tmp_path):
    (tmp_path / "clip.wav").write_bytes(encode_wav(noise(1).numpy(), 16000))
    base = open_folder(folder)
    in_torch = WhisperTranscriber(base, TorchEngine(base.network(CPU), base.vocabulary, base.alignment_heads))
    ours = next(in_torch.transcribe(tmp_path / "clip.wav", TranscribeRequest()))
    recogniser = pipeline("automatic-speech-recognition", model=str(folder), device="cpu")
    theirs = recogniser(noise(1).numpy(), generate_kwargs={"max_new_tokens": 48, "num_beams": 1})
    assert (ours.language, recogniser.model.generation_config.language) == ("de", "de")
    assert ours.text
    assert theirs["text"].strip().startswith(ours.text)


def test_tokens_are_the_stock_tokenizers(folder, stock):
    tokenizer = stock[1].tokenizer
    tokenizer.set_prefix_tokens(language="ja", task="transcribe")
    assert open_folder(folder).vocabulary.sequence("naïve\t日本語 ", "ja") == tokenizer(" naïve 日本語").input_ids


def test_a_control_token_in_a_transcript_is_only_text(folder):
    vocabulary = open_folder(folder).vocabulary
    assert vocabulary.decode(vocabulary.encode("a <|endoftext|> b")) == "a <|endoftext|> b"


def test_a_model_that_transformers_saved_in_shards_and_in_a_subfolder_is_read(folder, stock, tmp_path):
    stock[0].save_pretrained(tmp_path / "run", max_shard_size="300KB")
    stock[1].save_pretrained(tmp_path / "run")
    assert len(list(tmp_path.glob("run/*.safetensors"))) > 1
    read = open_source(Source("saved", folder=tmp_path)).network(CPU)
    torch.testing.assert_close(read.state_dict(), stock[0].model.state_dict())
    assert inspect(tmp_path).details["parameters"] == str(stock[0].num_parameters())


def test_an_older_save_with_pickled_halves_and_a_split_tokenizer_is_read(copy, stock):
    (copy / "vocab.json").write_text(json.dumps(json.loads((copy / "tokenizer.json").read_bytes())["model"]["vocab"]))
    (copy / "merges.txt").write_text("#version: 0.2\n")
    torch.save({name: each.half() for name, each in stock[0].state_dict().items()}, copy / "pytorch_model.bin")
    (copy / "tokenizer.json").unlink()
    (copy / "model.safetensors").unlink()
    older = open_folder(copy)
    torch.testing.assert_close(older.network(CPU).state_dict(), stock[0].model.state_dict(), atol=2e-3, rtol=0)
    assert older.vocabulary.encode("né") == stock[1].tokenizer(" né", add_special_tokens=False).input_ids


def test_an_english_only_model_is_prompted_without_a_language(copy, stock):
    amend(copy / "generation_config.json", is_multilingual=False, language=None)
    vocabulary = open_folder(copy).vocabulary
    assert vocabulary.prompt("en") == stock[1].tokenizer.convert_tokens_to_ids(
        ["<|startoftranscript|>", "<|notimestamps|>"]
    )
    assert (vocabulary.known("en-GB"), vocabulary.known("de")) == ("en", "")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / "model.safetensors").unlink(), "no weights"),
        (lambda folder: (folder / "model.safetensors").write_bytes(b"cut"), "not a whole safetensors"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "no tokenizer.json"),
        (lambda folder: (folder / "tokenizer.json").write_text("{}"), "tokenizer cannot be read"),
        (lambda folder: (folder / "generation_config.json").unlink(), "no generation_config.json"),
        (lambda folder: (folder / "generation_config.json").write_text("{}"), "control tokens"),
        (lambda folder: (folder / "config.json").write_text('{"model_type": "whisper",'), "not a JSON object"),
        (lambda folder: amend(folder / "generation_config.json", suppress_tokens=[9999]), "more tokens"),
        (lambda folder: amend(folder / "config.json", decoder_layers=3), "missing"),
        (lambda folder: amend(folder / "config.json", decoder_layers=10**9), "decoder_layers"),
        (lambda folder: amend(folder / "config.json", d_model=1 << 20), "another shape"),
        (lambda folder: amend(folder / "config.json", activation_function="relu"), "activation_function"),
    ],
)
def test_a_spoiled_folder_is_refused_with_the_cause(copy, spoil, cause):
    spoil(copy)
    with pytest.raises(InvalidInput, match=cause):
        inspect(copy)


def test_another_kind_of_transformers_model_is_not_claimed(copy):
    amend(copy / "config.json", model_type="wav2vec2")
    assert inspect(copy) is None


def test_a_long_recording_is_transcribed_in_adjoining_segments(folder, tmp_path):
    (tmp_path / "long.wav").write_bytes(encode_wav(noise(31).numpy(), 16000))
    recogniser = load(Source("tuned", folder=folder), CPU)
    first, second = heard(recogniser.transcribe(tmp_path / "long.wav", TranscribeRequest(language="French")))
    assert (first.start_seconds, first.end_seconds) == (0, second.start_seconds)
    assert (second.end_seconds, second.language) == (pytest.approx(31), "fr")
    with pytest.raises(InvalidInput, match="does not know the language 'tlh'"):
        next(recogniser.transcribe(tmp_path / "long.wav", TranscribeRequest(language="tlh")))
    with pytest.raises(InvalidInput, match="has room for 200"):
        next(recogniser.transcribe(tmp_path / "long.wav", TranscribeRequest(prompt="long " * 50)))


def test_a_recording_whose_channels_cancel_is_transcribed_all_the_same(folder, tmp_path):
    sound, recogniser = noise(1).numpy(), load(Source("tuned", folder=folder), CPU)
    (tmp_path / "plain.wav").write_bytes(written(sound, 16000))
    (tmp_path / "inverted.wav").write_bytes(written([sound, -sound], 16000))
    *segments, last = heard(recogniser.transcribe(tmp_path / "inverted.wav", TranscribeRequest()))
    assert segments == heard(recogniser.transcribe(tmp_path / "plain.wav", TranscribeRequest())) != []
    assert "cancel" in last.notice


def test_segments_are_on_the_clock_of_a_video_whose_sound_starts_late(folder, tmp_path):
    (tmp_path / "talk.mkv").write_bytes(filmed([(2, noise(1).numpy())], 16000))
    recogniser = load(Source("tuned", folder=folder), CPU)
    segment, _ = heard(recogniser.transcribe(tmp_path / "talk.mkv", TranscribeRequest()))
    assert (segment.start_seconds, segment.end_seconds) == (2, 3)


def test_short_segments_leave_no_scrap_at_the_end(folder, tmp_path):
    fading = noise(2.05) * torch.linspace(1, 0.01, 32_800)
    (tmp_path / "talk.wav").write_bytes(encode_wav(fading.numpy(), 16000))
    recogniser = load(Source("tuned", folder=folder), CPU)
    first, second = heard(recogniser.transcribe(tmp_path / "talk.wav", TranscribeRequest(max_segment_seconds=2)))
    assert 1 <= first.end_seconds == second.start_seconds <= 1.55
