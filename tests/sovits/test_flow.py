from dataclasses import replace

import pytest
import torch

from harness.operators import Watch
from harness.short_runs import ONE_BUCKET, trained
from voxtune_sovits.bases import smoke_stage2
from voxtune_sovits.networks.flow import FlowSynthesizer
from voxtune_sovits.networks.flow_matching import FlowDraws, Shortcuts
from voxtune_sovits.versions import Version


@pytest.mark.parametrize("batch", [1, 2, 4, 10])
def test_three_rows_in_ten_learn_shortcuts_wherever_they_stand(batch):
    torch.manual_seed(0)
    draws = [Shortcuts.draw(batch, torch.device("cpu")) for _ in range(1000)]

    shares = torch.bincount(torch.cat([draw.rows[draw.taken] for draw in draws]), minlength=batch) / len(draws)

    assert shares.tolist() == pytest.approx([0.3] * batch, abs=0.05)
    assert len({draw.rows.shape for draw in draws}) == 1
    assert torch.cat([draw.exponents for draw in draws]).unique().tolist() == [2, 3, 4, 5, 6, 7]


@pytest.mark.parametrize("taken", [(False, False), (True, False), (True, True)])
def test_leaving_out_the_shortcuts_that_are_not_taken_changes_no_loss(taken):
    torch.manual_seed(0)
    network = FlowSynthesizer(smoke_stage2(Version.V4)).cfm.eval()
    for parameter in network.parameters():
        parameter.data.normal_(std=0.1)
    mel, condition, lengths = torch.randn(4, 30, 100), torch.randn(4, 30, 32), torch.tensor([30, 28, 25, 20])
    shortcuts = Shortcuts(torch.tensor([3, 1]), torch.tensor([2, 7]), torch.tensor(taken))
    draws, fewer = FlowDraws.draw(mel), shortcuts.only_taken()

    losses = [network(mel, condition, lengths, replace(draws, shortcuts=each)) for each in (shortcuts, fewer)]

    assert (len(fewer.rows) if fewer else 0) == sum(taken)
    torch.testing.assert_close(*losses)


@pytest.mark.parametrize("name", ["sovits-flow", "sovits-gpt"])
def test_a_cpu_does_less_arithmetic_than_a_graph_must(name):
    def flop(**settings):
        with (watch := Watch()).watching():
            trained(name, 4, lengths=ONE_BUCKET, **settings)
        return watch.flop

    assert flop() < flop(cuda_graphs=True)


@pytest.mark.parametrize(("version", "windows"), [(Version.V3, [466, 466, 168]), (Version.V4, [500, 500, 100])])
def test_long_speech_is_generated_in_windows_that_leave_room_for_the_prompt(version, windows):
    network = FlowSynthesizer(smoke_stage2(version)).eval()
    condition, prompt_condition, prompt_mel = (
        torch.randn(1, 1100, 32),
        torch.randn(1, 640, 32),
        torch.randn(1, 600, 100),
    )

    pieces = network.generate(condition, prompt_condition, prompt_mel, steps=1, guidance=0)

    assert [piece.shape[1] for piece in pieces] == windows
