import copy
from dataclasses import replace
from itertools import count

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import nn

from voxtune_sovits.architecture import END_TOKEN, TokenModelConfig
from voxtune_sovits.networks.sampling import Sampling, draw_tokens
from voxtune_sovits.networks.token_losses import Corruption, corrupt, cross_entropies, targets_of
from voxtune_sovits.networks.token_model import LENGTH_STEP, SelfAttention, Sequences, TokenModel
from voxtune_sovits.scaled_adam import ScaledAdam

PHONEMES = [7, 8, 9]
tokens = st.lists(st.integers(0, END_TOKEN - 1), min_size=1, max_size=20)


def row(said, padding=0):
    ids = torch.tensor([PHONEMES + said + [0] * padding])
    return Sequences(ids, torch.zeros(1, 1, 4), torch.tensor([len(PHONEMES)]), torch.tensor([len(said)]))


@pytest.fixture
def model():
    torch.manual_seed(0)
    return TokenModel(TokenModelConfig(width=16, heads=2, layers=2, bert_width=4)).eval()


def drawn(model, limit):
    prompt = torch.tensor([5, 6])
    return list(draw_tokens(model, torch.tensor(PHONEMES), torch.zeros(3, 4), prompt, Sampling(), limit))


def with_end_logit(model, logit):
    model.ar_predict_layer.bias = nn.Parameter(logit * (torch.arange(END_TOKEN + 1) == END_TOKEN))
    return model


@given(tokens, st.integers(0, 5))
def test_the_targets_are_the_tokens_and_then_the_end(said, padding):
    targets = targets_of(row(said, padding))[0]
    assert targets[len(PHONEMES) - 1 :][: len(said) + 1].tolist() == [*said, END_TOKEN]
    assert (targets >= 0).sum() == len(said) + 1


@given(tokens, st.data(), st.booleans(), st.integers(0, 20))
def test_a_corruption_repeats_or_drops_its_span_within_a_fixed_shape(said, data, repeated, padding):
    start, stop = sorted(data.draw(st.integers(0, len(said) - 1)) for _ in range(2))
    true = row(said, padding)

    result = corrupt(true, Corruption(torch.tensor([start]), torch.tensor([stop]), torch.tensor([repeated])))

    width = true.ids.shape[1] * 3 // 2
    room = width - len(PHONEMES) - len(said)
    expected = said[:stop] + said[max(start, stop - room) :] if repeated else said[:start] + said[stop:]
    assert result.ids.shape == (1, width)
    assert result.ids[0, : len(PHONEMES) + result.token_counts].tolist() == PHONEMES + expected


@given(tokens, st.integers(0, 20))
def test_trimming_leaves_out_padding_and_changes_no_loss(said, padding):
    model = TokenModel(TokenModelConfig(width=16, heads=2, layers=1, bert_width=4)).eval()
    padded = row(said, padding)
    padded = replace(padded, bert=torch.randn(*padded.ids.shape, 4))
    trimmed = padded.trimmed()

    assert trimmed.ids.shape[1] < len(PHONEMES) + len(said) + LENGTH_STEP
    torch.testing.assert_close(*(cross_entropies(model(each), targets_of(each)) for each in (padded, trimmed)))


def test_attention_with_dropout_is_torchs_own_draw_for_draw():
    layer = SelfAttention(TokenModelConfig(width=16, heads=2, layers=1, dropout=0.3))
    hidden, mask, results = torch.randn(2, 9, 16), torch.full((9, 9), -torch.inf).triu(1), []
    # Only fp32 is written out.
    for dtype in (torch.float32, torch.float64):
        torch.manual_seed(0)
        results.append(layer.to(dtype)(hidden.to(dtype), mask.to(dtype), None).float())
    torch.testing.assert_close(*results)


def test_the_cache_gives_what_a_whole_pass_gives(model):
    draws = drawn(with_end_logit(model, -100.0), limit=15)
    whole = model(row([5, 6, *(draw.token for draw in draws)]))[0, len(PHONEMES) + 1 : -1]
    torch.testing.assert_close(torch.stack([draw.logits for draw in draws]), whole)


def test_a_model_that_never_ends_is_stopped_at_the_limit(model):
    assert len(drawn(with_end_logit(model, -100.0), limit=30)) == 30


def test_a_model_that_would_end_at_once_still_gives_eleven_tokens(model):
    assert len(drawn(with_end_logit(model, 100.0), limit=30)) == 11


def step(model, optimizer, seed):
    noise = torch.Generator().manual_seed(seed)
    for parameter in model.parameters():
        parameter.grad = torch.randn(parameter.shape, generator=noise) * (1 + seed % 5)
    optimizer.step()


def test_scaled_adam_resumes_exactly_from_the_middle_of_a_period(model):
    optimizer, seeds = ScaledAdam(model.parameters(), clipping_period=4), count()
    for _ in range(6):
        step(model, optimizer, next(seeds))
    resumed = copy.deepcopy(model)
    restored = ScaledAdam(resumed.parameters(), clipping_period=4)
    restored.load_state_dict(copy.deepcopy(optimizer.state_dict()))

    for seed in range(6, 13):
        step(model, optimizer, seed)
        step(resumed, restored, seed)

    torch.testing.assert_close(resumed.state_dict(), model.state_dict(), rtol=0, atol=0)


def test_scaled_adam_undoes_loss_scaling_and_leaves_no_trace_of_a_step_that_overflowed(model):
    scaled = copy.deepcopy(model)
    optimizer, guarded = (ScaledAdam(each.parameters(), clipping_period=4) for each in (model, scaled))
    guarded.grad_scale = torch.tensor(1024.0)

    for seed in range(10):
        step(model, optimizer, seed)
        for factor in (torch.inf, 1024):
            guarded.found_inf = torch.tensor(float(factor == torch.inf))
            for ours, theirs in zip(scaled.parameters(), model.parameters(), strict=True):
                ours.grad = theirs.grad * factor
            guarded.step()

    torch.testing.assert_close(scaled.state_dict(), model.state_dict(), rtol=0, atol=0)
