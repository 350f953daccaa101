import numpy as np
import pytest
import torch
from safetensors.torch import save_file

from tests.common.audio.media import written
from tests.f5 import official
from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import SynthesizeRequest
from voxtune_common.audio import Audio, encode_wav
from voxtune_common.training.recipe import Source
from voxtune_f5.features import log_mel
from voxtune_f5.frozen import griffin_lim
from voxtune_f5.inference import load

CPU = torch.device("cpu")
WORDS = "This is what I sound like"


def tone(seconds, hertz=220, level=0.05):
    wave = level * np.sin(2 * np.pi * hertz * np.arange(int(seconds * 24000)) / 24000)
    return (np.rint(wave * 32768) / 32768).astype(np.float32)


@pytest.fixture(scope="module")
def speaker():
    return load(Source("smoke"), CPU)


@pytest.fixture(scope="module")
def voice(tmp_path_factory):
    path = tmp_path_factory.mktemp("voice") / "voice.wav"
    path.write_bytes(encode_wav(tone(1.5), 24000))
    return path


def stream(speaker, voice, text, seed=0, f5=None, **fields):
    fields.setdefault("voice_text", WORDS if voice else "")
    torch.manual_seed(seed)
    return speaker.synthesize(voice, SynthesizeRequest(text=text, f5=f5 or {"steps": 2}, **fields))


def say(*arguments, **fields):
    return np.concatenate([part.samples for part in stream(*arguments, **fields) if isinstance(part, Audio)])


@pytest.mark.slow
@pytest.mark.parametrize("text", ["Good morning; 你好。", "Yes."])
def test_speech_equals_the_official_inference(tmp_path, models_dir, voice, text):
    from f5_tts.infer.utils_infer import infer_batch_process, load_vocoder

    model = official.lively(official.cfm())
    (folder := tmp_path / "model").mkdir()
    save_file(official.average_of(model), folder / "model.safetensors")
    ours = say(load(Source("mine", folder=folder), CPU), voice, text, 5, {"steps": 7, "guidance": 1.5}, speed=1.25)

    vocoder = load_vocoder(is_local=True, local_path=models_dir / "charactr" / "vocos-mel-24khz", device="cpu")
    # As the official preparation leaves them: 50 ms of silence after the sound, and ". " after the words.
    reference = (torch.tensor(np.pad(tone(1.5), (0, 1200)))[None], 24000), f"{WORDS}. "
    torch.manual_seed(5)
    options = {"nfe_step": 7, "cfg_strength": 1.5, "speed": 1.25, "progress": None}
    expected, rate, _ = next(infer_batch_process(*reference, [text], model, vocoder, **options))
    assert rate == 24000 and np.abs(expected).max() > 1e-3
    np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_the_seed_decides_the_audio_from_the_first_call_on(models_dir, voice):
    speaker, options = load(Source("smoke"), CPU), {"steps": 2, "vocoder": "vocos"}
    first, again, other = (say(speaker, voice, "Good morning.", seed, options) for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_the_length_follows_the_voices_pace_and_the_speed(speaker, voice):
    text = "Just as long as those words."
    assert len(say(speaker, voice, text)) / 24000 == pytest.approx(1.55, abs=0.03)
    assert len(say(speaker, voice, text, speed=2)) / 24000 == pytest.approx(0.775, abs=0.03)


@pytest.mark.parametrize("option", [{"steps": 3}, {"guidance": 0}, {"sway": 0}])
def test_each_option_reaches_the_solver(speaker, voice, option):
    assert not np.allclose(
        say(speaker, voice, "Hello again", f5={"steps": 2} | option), say(speaker, voice, "Hello again")
    )


def test_a_voice_whose_channels_cancel_is_heard_all_the_same(speaker, voice, tmp_path):
    (inverted := tmp_path / "inverted.wav").write_bytes(written([tone(1.5), -tone(1.5)], 24000, "FLOAT"))
    notice, *sounds = stream(speaker, inverted, "Hello")
    assert "cancel" in notice
    np.testing.assert_array_equal(np.concatenate([part.samples for part in sounds]), say(speaker, voice, "Hello"))


def test_a_long_text_without_punctuation_streams_in_chunks(speaker, voice):
    parts = stream(speaker, voice, "word " * 20_000, f5={"steps": 1, "guidance": 0})
    assert 19 < next(parts).seconds < 22


def test_a_text_sounds_the_same_however_it_was_typed(speaker, voice):
    assert np.array_equal(say(speaker, voice, "  Un cafe\u0301\r\n\tnoir.\n"), say(speaker, voice, "Un café noir."))


def test_a_model_without_a_voice_says_whose_it_uses_and_which_symbols_it_passes_over(speaker):
    symbols, voice, sound, *_ = stream(speaker, None, "Good morning \U0001f600", f5={"steps": 1})
    assert "\U0001f600" in symbols and "F5-TTS's example" in voice and sound.rate == 24000


@pytest.mark.parametrize(
    ("text", "fields", "message"),
    [
        ("", {}, "no words"),
        (" … !\n", {}, "no words"),
        ("नमस्ते दुनिया", {}, "not in this model's vocabulary: .*न"),
        ("Hello.", {"voice_text": " "}, "needs the words of the voice"),
    ],
)
def test_what_cannot_be_spoken_is_refused(speaker, voice, text, fields, message):
    with pytest.raises(InvalidInput, match=message):
        say(speaker, voice, text, **fields)


def test_griffin_lim_gives_back_a_tones_pitch_and_level():
    torch.manual_seed(0)
    wave = griffin_lim(log_mel(Audio(tone(1, hertz=440, level=0.2), 24000)).T).numpy()
    assert np.abs(np.fft.rfft(wave, 24000)).argmax() == pytest.approx(440, abs=15)
    assert wave.std() == pytest.approx(0.2 / 2**0.5, rel=0.3)
