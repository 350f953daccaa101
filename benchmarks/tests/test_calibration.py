import json
from dataclasses import asdict
from itertools import accumulate

import pytest
import torch
from torch import nn

from benchmarks.memory.calibration import Trial, calibrate
from benchmarks.memory.cases import find_cases
from benchmarks.memory.meters import CountingMeter
from benchmarks.memory.record import figures_of
from voxtune.v1.settings_pb2 import PRECISION_BF16, PRECISION_FP32, CommonSettings, Settings
from voxtune_common.hardware.machine import GIB
from voxtune_common.hardware.memory import Figures
from voxtune_common.trainer import load_trainer
from voxtune_common.training.recipe import Context, Example, Phase, Recipe, Source

pytestmark = pytest.mark.slow


class Block(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.grow, self.shrink = nn.Linear(width, 4 * width, bias=False), nn.Linear(4 * width, width, bias=False)

    def forward(self, frames):
        attended = (frames @ frames.mT).softmax(-1) @ frames
        return frames + self.shrink(self.grow(attended).tanh())


class Stack(Recipe):
    """Four blocks of explicit attention, so that memory has a term in the square of the length."""

    def __init__(self, half=False, width=32, block=Block):
        common = CommonSettings(learning_rate=1e-3, precision=PRECISION_BF16 if half else PRECISION_FP32)
        super().__init__(Context("train", Settings(common=common), Source("smoke"), torch.device("cpu")))
        self.width, self.block = width, block

    def build(self):
        self.network = nn.Sequential(*(self.block(self.width) for _ in range(4))).to(self.context.device)
        return [Phase("stack", self.network, lambda batch: {"loss": self.network(batch["frames"]).square().sum()})]

    def blocks(self):
        return list(self.network)

    def synthetic_example(self, seconds):
        return Example({"frames": torch.randn(int(20 * seconds), self.width)}, seconds)

    feature_key = features = score = export = None


@pytest.fixture(scope="module")
def figures():
    return calibrate(lambda half: (Stack(half), 24.0), CountingMeter())


def test_count_without_computing_equals_the_count_of_a_real_run():
    hollow, real = (Trial(Stack(), CountingMeter(compute=compute)).peak_bytes(6, 10) for compute in (False, True))
    assert hollow == real


def test_count_agrees_with_the_cpu_allocators_own_record():
    with torch.profiler.profile(
        activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True, acc_events=True
    ) as profile:
        counted = Trial(Stack(), CountingMeter(compute=True)).peak_bytes(6, 10)
    events = [event for event in profile.profiler.kineto_results.events() if event.name() == "[memory]"]
    allocated = max(accumulate(event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())))
    assert counted == pytest.approx(allocated, rel=0.03)


def test_a_count_takes_none_of_the_shortcuts_that_a_cpu_has_in_fp32():
    """Trimmed padding would take it below half precision's count, and attention that is written out far above."""
    working = figures_of(find_cases(load_trainer("sovits"))["gpt-smoke"], CountingMeter()).working
    assert 1 < working["fp32"].at(8, 30) / working["half"].at(8, 30) < 2


class FusedBlock(Block):
    dropout = 0.0

    def forward(self, frames):
        heads = frames[:, None]
        attended = nn.functional.scaled_dot_product_attention(heads, heads, heads, None, self.dropout)[:, 0]
        return frames + self.shrink(self.grow(attended))


@pytest.mark.parametrize("recompute", [False, True])
def test_attention_dropout_costs_nothing_as_on_a_gpu(recompute):
    peaks = []
    for dropout in (0.0, 0.1):
        recipe = Stack(block=FusedBlock)
        trial = Trial(recipe, CountingMeter())
        for block in recipe.blocks():
            block.dropout = dropout
        if recompute:
            trial.start_recomputing()
        peaks.append(trial.peak_bytes(2, 30))
    assert peaks[0] == peaks[1]


def test_model_larger_than_the_machine_is_counted():
    parameters = 4 * 8 * 8192**2  # With gradients and moments, 32 GiB.
    trial = Trial(Stack(width=8192), CountingMeter())
    assert (trial.trainable_parameters, trial.weight_bytes) == (parameters, 4 * parameters)
    assert 32 * GIB < trial.peak_bytes(1, 1) < 34 * GIB


@pytest.mark.parametrize("recompute", [False, True])
@pytest.mark.parametrize("half", [False, True])
@pytest.mark.parametrize(("rows", "seconds"), [(1, 12), (40, 5), (16, 20)])
def test_estimate_is_within_a_tenth_at_shapes_that_were_not_calibrated(figures, half, recompute, rows, seconds):
    trial = Trial(Stack(half), CountingMeter())
    if recompute:
        trial.start_recomputing()
    estimate = 16 * figures.trainable_parameters + figures.working_bytes(rows, seconds, half=half, recompute=recompute)
    assert estimate == pytest.approx(trial.peak_bytes(rows, seconds), rel=0.1)


def test_recomputation_is_seen_to_save_memory(figures):
    plain, recomputed = (figures.working_bytes(8, 8, half=False, recompute=each) for each in (False, True))
    assert recomputed < 0.7 * plain


def test_counted_figures_claim_no_gpu_and_survive_json(figures):
    assert figures.measured_on == ""
    assert Figures.from_json(json.loads(json.dumps(asdict(figures)))) == figures
