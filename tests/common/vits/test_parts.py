"""The shared parts against their definitions. RVC's and GPT-SoVITS's reference tests check them at full size."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from voxtune_common.vits.attention import Attention, Encoder, blocked_pairs
from voxtune_common.vits.convs import NormedConv, fold_weight_norm, with_classic_norm_names
from voxtune_common.vits.discriminators import Discriminator
from voxtune_common.vits.hifigan import DecoderShape, HifiGan
from voxtune_common.vits.latent import Flow
from voxtune_common.vits.losses import adversarial_losses, discriminator_loss
from voxtune_common.vits.segments import length_mask, segment_starts, slice_segments
from voxtune_common.vits.spectrogram import Spectrogram, mel_bank

CONVS = {
    "grouped": (lambda: nn.Conv1d(8, 4, 5, stride=2, padding=2, groups=2), (2, 8, 11)),
    "transposed": (lambda: nn.ConvTranspose1d(8, 4, 4, stride=2, padding=1), (2, 8, 11)),
    "2d": (lambda: nn.Conv2d(2, 4, (5, 1), (3, 1), padding=(2, 0)), (2, 2, 11, 3)),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("kind", CONVS)
def test_normed_conv_equals_torchs_before_and_after_folding(kind):
    build, shape = CONVS[kind]
    theirs, ours, x = nn.utils.parametrizations.weight_norm(build()), NormedConv(build()), torch.randn(shape)
    nn.init.uniform_(theirs.parametrizations.weight.original0)
    ours.load_state_dict(with_classic_norm_names(theirs.state_dict()))
    torch.testing.assert_close(ours(x), theirs(x))
    fold_weight_norm(ours)
    assert ours.state_dict().keys() == {"weight", "bias"}
    torch.testing.assert_close(ours(x), theirs(x))


@pytest.mark.parametrize(("frames", "window"), [(1, 4), (3, 4), (12, 4), (12, 10)])
def test_relative_attention_equals_its_definition(frames, window):
    attention, x = Attention(6, heads=1, window=window), torch.randn(1, 6, frames)
    query, key, value = (conv(x)[0].T for conv in (attention.conv_q, attention.conv_k, attention.conv_v))
    rows = []
    for i in range(frames):
        keys, values = key.clone(), value.clone()
        for j in range(max(0, i - window), min(frames, i + window + 1)):
            keys[j] += attention.emb_rel_k[0, j - i + window]
            values[j] += attention.emb_rel_v[0, j - i + window]
        rows.append((keys @ query[i] / 6**0.5).softmax(0) @ values)
    mask = torch.ones(1, 1, frames)
    expected = attention.conv_o(torch.stack(rows).T[None])
    torch.testing.assert_close(attention(x, x, blocked_pairs(mask, mask)), expected)


def test_padding_does_not_change_what_the_encoder_gives():
    encoder = Encoder(8, 16, heads=2, layers=2, kernel=3, window=4, dropout=0.0)
    x, length = torch.randn(1, 8, 20), torch.tensor([7])
    padded = encoder(x, length_mask(length, 20))
    torch.testing.assert_close(padded[..., :7], encoder(x[..., :7], length_mask(length, 7)))
    assert not padded[..., 7:].any()


def test_flow_is_undone_by_its_inverse():
    flow, mask = Flow(8, 8, layers=3, cond_channels=4), length_mask(torch.tensor([9, 5]), 9)
    for coupling in flow.flows.values():
        nn.init.normal_(coupling.post.weight)
    x, cond = torch.randn(2, 8, 9) * mask, torch.randn(2, 4, 1)
    flowed = flow(x, mask, cond)
    assert (flowed - x).abs().max() > 0.1
    torch.testing.assert_close(flow.inverse(flowed, mask, cond), x)


@given(st.lists(st.tuples(st.integers(1, 900), st.floats(0, 1, width=32)), min_size=1, max_size=4), st.integers(1, 40))
def test_a_segment_is_consecutive_frames_within_its_row(rows, size):
    lengths, draws = map(torch.tensor, zip(*rows, strict=True))
    frames = torch.arange(900).expand(len(rows), 2, 900)
    segments = slice_segments(frames, segment_starts(lengths, size, draws), size)
    for length, segment in zip(lengths, segments[:, 1], strict=True):
        assert segment.tolist() == list(range(segment[0], segment[0] + size))
        assert segment[-1] < max(length, size)


def test_every_start_is_equally_likely():
    draws = (torch.arange(500) + 0.5) / 500
    assert segment_starts(torch.full((500,), 12), 8, draws).bincount().tolist() == [100] * 5


@pytest.mark.parametrize("htk", [False, True])
def test_mel_bank_equals_librosas_to_the_precision_of_fp32(htk):
    from librosa.filters import mel

    expected = torch.from_numpy(mel(sr=16000, n_fft=1024, n_mels=80, fmin=30, fmax=8000, htk=htk, dtype=float))
    # A bank that was computed in fp32 is a hundred times further off.
    torch.testing.assert_close(mel_bank(16000, 1024, 80, 30, 8000, htk), expected.float(), atol=1e-15, rtol=2e-7)


def test_mels_stay_in_fp32_under_autocast():
    spectrogram, audio = Spectrogram(256, 64, mel_bank(8000, 256, 20), epsilon=1e-6), torch.randn(2, 1, 640)
    with torch.autocast("cpu", torch.bfloat16):
        mel = spectrogram.log_mel(audio)
    assert mel.shape == (2, 20, 10)
    assert torch.equal(mel, spectrogram.log_mel(audio))


def test_rearranged_losses_give_the_gradients_of_four_separate_passes():
    network = Discriminator((2, 3), narrowing=64)
    real, fake = torch.randn(3, 1, 500), torch.randn(3, 1, 500, requires_grad=True)
    pairs = list(zip(network(real), network(fake), strict=True))
    critic = sum(((1 - r[-1]) ** 2).mean() + (f[-1] ** 2).mean() for r, f in pairs)
    matching = 2 * sum((a - b).abs().mean() for r, f in pairs for a, b in zip(r, f, strict=True))
    generator = sum(((1 - f[-1]) ** 2).mean() for _, f in pairs) + matching
    for ours, plain, inputs in (
        (discriminator_loss(network, real, fake), critic, list(network.parameters())),
        (sum(adversarial_losses(network, real, fake)), generator, [fake]),
    ):
        torch.testing.assert_close(ours.mean(), plain)
        expected = torch.autograd.grad(plain, inputs, retain_graph=True)
        torch.testing.assert_close(torch.autograd.grad(ours.mean(), inputs), expected)


def test_under_bf16_the_wave_keeps_the_bits_of_fp32():
    decoder = HifiGan(4, DecoderShape((4,), (8,), channels=8, resblock_kernels=(3,), resblock_dilations=((1,),)))
    with torch.autocast("cpu", torch.bfloat16):
        wave = decoder(torch.randn(1, 4, 50))
    assert wave.dtype == torch.float32
    assert (wave != wave.bfloat16()).float().mean() > 0.9
