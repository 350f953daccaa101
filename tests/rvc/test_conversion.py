import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import soundfile
import soxr
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from tests.rvc.models import REFINED, V2, generator_weights, save_checkpoint, save_index, save_voice, voice_contents
from tests.rvc.sounds import buffer_of, vowel
from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import ConvertRequest
from voxtune_common.hardware.machine import GIB, Device, DeviceKind, Version
from voxtune_common.training.recipe import Source
from voxtune_rvc.architecture import Variant, smoke_size
from voxtune_rvc.conversion import clean, window_spans
from voxtune_rvc.disk_buffer import disk_buffer
from voxtune_rvc.frozen import pitch_tracker
from voxtune_rvc.inference import conversion_precision, load
from voxtune_rvc.loudness import limit_peak
from voxtune_rvc.networks.generator import Conditioning, Voice, coarse_pitch, pieces
from voxtune_rvc.pitch_range import recording_pitch
from voxtune_rvc.windows import Windows

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def voice(tmp_path_factory):
    folder = tmp_path_factory.mktemp("voice")
    save_voice(folder / "voice.pth", speaker_names={"ann": 0, "bo": 1}, speakers_id=2, speaker_pitches_hz=[225.0])
    save_index(folder / "voice.index")
    return load(Source("voice", folder=folder), CPU)


@pytest.fixture
def run(tmp_path):
    def convert(model, samples, rate=16000, **options):
        soundfile.write(tmp_path / "in.wav", samples, rate, "FLOAT")
        sent = list(model.convert(tmp_path / "in.wav", ConvertRequest(rvc=options)))
        convert.notices = [piece for piece in sent if isinstance(piece, str)]
        return np.concatenate([piece.samples for piece in sent if not isinstance(piece, str)])

    return convert


@pytest.fixture
def windowed(tmp_path):
    """A voice that cuts its input every two seconds, and whose sound follows from the nearby pitch bins alone."""
    contents = voice_contents(embedder_model="smoke", pitch_method="yin")
    for name, tensor in contents["weight"].items():
        if any(part in name for part in ("emb_phone", "conv_o", "noise_convs")):
            tensor.zero_()
    contents["weight"]["enc_p.proj.bias"][16:] = -30
    (tmp_path / "model").mkdir()
    torch.save(contents, tmp_path / "model/voice.pth")
    model = load(Source("voice", folder=tmp_path / "model"), CPU)
    model.windows = Windows(1, 1, 2, 3)
    return model


@pytest.mark.parametrize(("frames", "rate"), [(1, 16000), (100, 8000), (7001, 16000), (30_011, 44100)])
def test_output_is_as_long_as_the_input(voice, run, frames, rate):
    assert len(run(voice, vowel(frames / rate, rate), rate)) == round(frames * 32000 / rate)


def test_the_resampled_inputs_length_is_rounded_up_as_in_applio(voice, run):
    # These are 8,000.36 samples at 16 kHz.
    audio = np.append(vowel(0.5, 44100), np.float32(0))
    narrow = np.append(soxr.resample(audio, 44100, 16000, quality="VHQ"), np.float32(0))
    np.testing.assert_allclose(run(voice, audio, 44100)[:16000], run(voice, narrow)[:16000], atol=1e-6)


@pytest.mark.parametrize("frames", [64_001, 85_055])
def test_windows_join_up_to_what_one_pass_gives(windowed, run, frames):
    audio = vowel(frames / 16000, 16000, pitch=np.geomspace(100, 800, frames))
    joined = run(windowed, audio)
    windowed.windows = Windows(1, 6, 38, 41)
    whole = run(windowed, audio)
    assert len(joined) == len(whole) == 2 * frames
    one_frame_late = np.abs(whole[320:] - whole[:-320]).max()
    assert np.abs(joined - whole).max() < one_frame_late / 100


@pytest.mark.parametrize("volume_envelope", [1, 0.5])
def test_audio_is_sent_before_the_later_windows_are_converted(windowed, tmp_path, volume_envelope):
    soundfile.write(tmp_path / "in.wav", vowel(30, 16000), 16000)
    decoded = []
    windowed._voice.dec.register_forward_hook(lambda *_: decoded.append(True))
    next(windowed.convert(tmp_path / "in.wav", ConvertRequest(rvc={"volume_envelope": volume_envelope})))
    assert len(decoded) <= 2


@pytest.mark.parametrize("seed", range(5))
def test_a_long_input_is_cut_in_a_pause(seed):
    draws = np.random.default_rng(seed)
    # Ten milliseconds of this tone sum to zero, as they do in a pause.
    audio = 0.5 * np.sin(2 * np.pi * 200 / 16000 * np.arange(7 * 16000))
    pause = draws.integers(3 * 16000, 5 * 16000 - 3200)
    audio[pause : pause + 3200] = 1e-3 * draws.standard_normal(3200)
    with buffer_of(audio) as source:
        _, second = window_spans(source, Windows(1, 1, 4, 5))
    assert pause - 160 < second.start < pause + 3200


@given(st.integers(1, 10_000), st.integers(0, 100))
def test_pieces_have_few_lengths_and_cover_every_frame_once_with_its_context(frames, reach):
    found = list(pieces(frames, reach))
    assert [frame for _, own in found for frame in own] == list(range(frames))
    for piece, own in found:
        assert 0 <= piece.start <= max(own.start - reach, 0)
        assert min(own.stop + reach, frames) <= piece.stop <= frames
        assert piece.stop - piece.start in (frames, *range(2 * reach, 2000, 50))


@pytest.mark.parametrize(
    "variant", [Variant("v1", 32_000, pitch=False), V2, replace(REFINED, sample_rate=24_000)], ids=str
)
@torch.no_grad()
def test_decoding_in_pieces_equals_decoding_the_whole(variant):
    torch.manual_seed(0)
    voice, frames = Voice(smoke_size(variant)), 1800
    f0, speaker = 100 + 200 * torch.rand(1, frames), torch.tensor([0])
    given = Conditioning(torch.randn(1, frames, voice.size.feature_width), f0, coarse_pitch(f0), f0[None] > 0, speaker)
    noise = voice.draw_noise(1, frames, torch.Generator())._replace(like=torch.zeros_like)
    latent, source = voice.latent(given, noise.latent), voice.dec.source(f0, noise.source)
    whole = voice.dec.render(latent, voice.speaker_vector(speaker), source, noise.like)
    torch.testing.assert_close(voice.speak(given, noise), whole, atol=1e-6, rtol=0)
    margin = 94 * voice.size.hop
    torch.testing.assert_close(voice.speak(given, noise, 94), whole[..., margin:-margin], atol=1e-6, rtol=0)


@given(st.lists(st.floats(0, 5), min_size=1, max_size=5))
def test_the_peak_is_limited_by_a_gain_that_only_glides_down(peaks):
    blocks = [np.linspace(0.001, 0.001 + peak, 1000) for peak in peaks]
    voice, limited = np.concatenate(blocks), np.concatenate(list(limit_peak(blocks)))
    gains = limited / voice
    assert limited.max() <= 0.99 + 1e-9
    assert gains[-1] == pytest.approx(min(1, 0.99 / voice.max()))
    assert -0.01 < np.diff(gains).min() <= np.diff(gains).max() < 1e-9


@pytest.mark.slow
def test_memory_does_not_grow_with_the_input(windowed, tmp_path):
    windowed.windows = Windows(1, 1, 5, 6)

    def peak(seconds):
        soundfile.write(tmp_path / "in.wav", vowel(seconds, 16000), 16000)
        tracemalloc.start()
        samples = sum(len(piece.samples) for piece in windowed.convert(tmp_path / "in.wav", ConvertRequest()))
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert samples == seconds * 32000
        return used

    peak(1)
    # Thirty more seconds of input alone would be 1.9 MB, and of output twice that.
    assert peak(75) < peak(45) + 1e6


@pytest.mark.parametrize(
    "option", [{"pitch_shift": 12}, {"index_rate": 0}, {"protect": 0.5}, {"volume_envelope": 0}, {"speaker": "bo"}]
)
def test_each_option_changes_the_output_and_nothing_else_does(voice, run, option):
    audio = np.concatenate([vowel(0.3, 16000), np.zeros(3000)])
    plain = run(voice, audio)
    assert np.array_equal(run(voice, audio), plain)
    assert not np.array_equal(run(voice, audio, **option), plain)


def test_a_speaker_is_found_by_name_or_number(voice, run):
    audio = vowel(0.2, 16000)
    assert np.array_equal(run(voice, audio, speaker="1"), run(voice, audio, speaker="bo"))
    for unknown in ("cy", "2"):
        with pytest.raises(InvalidInput, match=r"It has ann \(0\), bo \(1\)"):
            run(voice, audio, speaker=unknown)


@pytest.mark.parametrize(
    ("options", "shift", "said"),
    [
        ({}, 7, "+7 semitones. The recording is around 150 Hz, the voice around 225 Hz."),
        ({"pitch_shift": -2}, 5, "+7 semitones"),
        ({"whole_octaves": True}, 12, "+12 semitones"),
        ({"voice_pitch_hz": 100}, -7, "-7 semitones"),
        ({"voice_pitch_hz": 200, "whole_octaves": True}, 0, "no shift"),
    ],
)
def test_automatic_pitch_is_the_shift_to_the_voices_own(voice, run, options, shift, said):
    audio = np.concatenate([np.zeros(6000), vowel(0.3, 16000, pitch=150)])
    by_hand = run(voice, audio, pitch_shift=shift)
    assert np.array_equal(run(voice, audio, auto_pitch=True, **options), by_hand)
    assert said in run.notices[0]


def test_automatic_pitch_needs_the_speakers_pitch_and_leaves_silence_alone(voice, run):
    with pytest.raises(InvalidInput, match="Set voice_pitch_hz"):
        run(voice, vowel(0.2, 16000), auto_pitch=True, speaker="bo")
    run(voice, np.zeros(2000), auto_pitch=True)
    assert "no shift, since nothing" in run.notices[0]


def test_a_long_recordings_pitch_comes_from_all_over_it_and_not_from_a_faint_hum():
    parts = [vowel(45, 16000, 100), vowel(150, 16000, 60, peak=0.005), vowel(90, 16000, 300)]
    with buffer_of(np.concatenate(parts)) as recording:
        assert recording_pitch(recording, pitch_tracker("yin", CPU)) == pytest.approx(300, rel=0.01)


def test_silence_and_overloud_input_give_finite_audio_within_full_scale(voice, run):
    assert not run(voice, np.zeros(4000), volume_envelope=0).any()
    assert 0 < np.abs(run(voice, vowel(0.3, 16000, peak=30), volume_envelope=0)).max() <= 0.99 + 1e-6


def test_a_g_file_converts_and_is_called_what_it_is(tmp_path, run):
    save_checkpoint(tmp_path / "model/G_500.pth", generator_weights(smoke_size(V2)))
    model = load(Source("mine", folder=tmp_path / "model"), CPU)
    assert len(run(model, vowel(0.2, 16000), content_model="smoke", pitch_method="yin", index_rate=0.5)) == 6400
    assert "G_500.pth is a training checkpoint" in run.notices[0]
    assert "no index" in run.notices[1]


def test_a_v1_voice_without_pitch_converts_but_refuses_a_shift(tmp_path, run):
    save_voice(tmp_path / "voice.pth", Variant("v1", 48_000, pitch=False))
    model = load(Source("mine", folder=tmp_path), CPU)
    assert len(run(model, vowel(0.2, 16000))) == 9600
    for shift in ({"pitch_shift": 2}, {"auto_pitch": True}):
        with pytest.raises(InvalidInput, match="trained without pitch"):
            run(model, vowel(0.2, 16000), **shift)


def test_filtering_in_blocks_equals_filtering_the_whole():
    audio = np.random.default_rng(0).uniform(-0.9, 0.9, 45 * 16000)
    with buffer_of(audio) as raw, disk_buffer() as cleaned:
        clean(raw, cleaned)
        expected = signal.filtfilt(*signal.butter(5, 48, "highpass", fs=16000), audio)
        np.testing.assert_allclose(cleaned.read(0, len(cleaned)), expected, atol=1e-5)


@given(st.integers(1, 20), st.integers(0, 70), st.integers(0, 70))
def test_a_disk_buffer_mirrors_as_numpy_pads(length, before, after):
    samples = np.arange(length, dtype=float)
    with buffer_of(samples) as buffer:
        assert np.array_equal(
            buffer.read_mirrored(-before, length + after), np.pad(samples, (before, after), "reflect")
        )


@pytest.mark.parametrize(
    ("name", "gib", "capability", "trained_in", "default", "dtype", "pad_and_max"),
    [
        ("NVIDIA A16", 15, (8, 6), "bf16", "", torch.float16, (3, 65)),
        ("NVIDIA A16", 15, (8, 6), "fp32", "", torch.float32, (1, 41)),
        ("NVIDIA A16", 15, (8, 6), "", "fp32", torch.float32, (1, 41)),
        ("NVIDIA GeForce RTX 3050", 4, (8, 6), "", "", torch.float16, (1, 32)),
        ("NVIDIA GeForce GTX 1660", 6, (7, 5), "fp16", "", torch.float32, (1, 41)),
    ],
)
def test_conversion_follows_precision_and_memory(
    monkeypatch, name, gib, capability, trained_in, default, dtype, pad_and_max
):
    monkeypatch.setenv("VOXTUNE_RVC_PRECISION", default)
    device = Device("0", DeviceKind.CUDA, name, gib * GIB, gib * GIB, Version(*capability))
    chosen, windows = conversion_precision(device, trained_in)
    assert (chosen, (windows.pad, windows.max)) == (dtype, pad_and_max)


def test_a_recording_whose_channels_cancel_is_converted_all_the_same(voice, run):
    sound = vowel(0.5, 16000)
    plain = run(voice, sound)
    np.testing.assert_array_equal(run(voice, np.stack([sound, -sound], axis=1)), plain)
    assert ["cancel" in notice for notice in run.notices] == [True]
