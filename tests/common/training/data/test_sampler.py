from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from voxtune_common.batch_rule import BatchRule
from voxtune_common.training.data.sampler import MAX_BUCKETS, Sampler, split_rows

lengths = st.lists(st.floats(0.3, 30), min_size=1, max_size=200)
rules = st.one_of(
    st.builds(BatchRule, st.integers(1, 16)), st.builds(BatchRule, st.integers(0, 16), st.floats(30, 200))
)


def sampler_of(seconds, rule, seed=0, splits=1):
    return Sampler(seconds, [1.0] * len(seconds), rule, seed, splits)


def epoch_of(sampler, epoch=0):
    return [sampler.draw(epoch * sampler.updates_per_epoch + step) for step in range(sampler.updates_per_epoch)]


@given(lengths, rules, st.integers(1, 4), st.integers(0, 2))
def test_an_epoch_has_every_example_in_a_few_fixed_shapes(seconds, rule, splits, epoch):
    sampler = sampler_of(seconds, rule, splits=splits)
    draws = epoch_of(sampler, epoch)

    assert {index for draw in draws for index in draw.examples} == set(range(len(seconds)))
    assert len({(draw.bucket, len(draw.examples)) for draw in draws}) <= MAX_BUCKETS
    for draw in draws:
        padded_to = sampler.buckets[draw.bucket].seconds
        assert max(seconds[index] for index in draw.examples) <= padded_to
        assert len(draw.examples) <= (rule.size or len(seconds))
        assert len(draw.examples) * padded_to <= (rule.seconds or np.inf) + 1e-6


@given(lengths, rules, st.permutations(range(12)))
def test_an_update_follows_from_its_number_alone(seconds, rule, order):
    in_order, shuffled = sampler_of(seconds, rule), sampler_of(seconds, rule)
    expected = [in_order.draw(step).examples.tolist() for step in range(12)]
    assert [shuffled.draw(step).examples.tolist() for step in order] == [expected[step] for step in order]


@given(lengths, rules)
def test_the_longest_batch_comes_first(seconds, rule):
    sampler = sampler_of(seconds, rule)
    assert sampler.buckets[sampler.draw(0).bucket].seconds == max(seconds)


@given(st.integers(1, 64), st.integers(1, 64), st.integers(1, 8))
def test_a_split_keeps_every_row_and_gives_each_rank_as_many_pieces(rows, micro_rows, ranks):
    micro_batches = split_rows(np.arange(rows), micro_rows, ranks)
    assert np.concatenate(micro_batches).tolist() == list(range(rows))
    assert len(micro_batches) % ranks == 0
    assert max(map(len, micro_batches)) <= micro_rows


def test_buckets_keep_padding_small():
    seconds = np.random.default_rng(0).uniform(1, 15, 2000)
    sampler = sampler_of(seconds.tolist(), BatchRule(8))
    padded = sum(len(draw.examples) * sampler.buckets[draw.bucket].seconds for draw in epoch_of(sampler))
    assert padded < 1.17 * seconds.sum()


def test_splits_are_read_one_after_another():
    draws = epoch_of(sampler_of([2.0] * 30, BatchRule(5), splits=3), epoch=1)
    assert [(draw.split, {index // 10 for index in draw.examples}) for draw in draws] == [
        (split, {split}) for split in (0, 0, 1, 1, 2, 2)
    ]


def test_a_weight_says_how_often_an_epoch_takes_an_example():
    sampler = Sampler([1.0] * 12, [3.0] * 4 + [0.5] * 8, BatchRule(4), seed=0)
    taken = Counter(index for draw in epoch_of(sampler) for index in draw.examples)
    assert [taken[index] for index in range(4)] == [3] * 4
    assert sorted(taken[index] for index in range(4, 12)) == [0] * 4 + [1] * 4
