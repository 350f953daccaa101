import math
from dataclasses import replace

import pytest
import torch

from voxtune_common.training.recipe import Source
from voxtune_f5.architecture import MEL_BANDS, PRESETS
from voxtune_f5.cpu_blocks import SCORES_AT_ONCE, CpuBlock, speed_up_blocks
from voxtune_f5.flow import FlowMatching
from voxtune_f5.inference import load

SMOKE = PRESETS["smoke"]


# The longer two have their scores made in parts.
@pytest.mark.parametrize("frames", [9, math.isqrt(SCORES_AT_ONCE) + 1, 1449])
@pytest.mark.parametrize(
    "architecture", [SMOKE, replace(SMOKE.before_v1(), long_skip_connection=True)], ids=["v1", "v0"]
)
@pytest.mark.parametrize("through_onednn", [False, True])
@torch.no_grad()
def test_the_blocks_give_the_official_velocity(architecture, frames, through_onednn):
    if through_onednn and not torch.backends.mkldnn.is_available():
        pytest.skip("This build of torch has no oneDNN")
    torch.manual_seed(0)
    dit = FlowMatching(architecture, 10).transformer.eval()
    for parameter in dit.parameters():
        parameter.normal_(std=0.15)
    inputs = *torch.randn(2, 1, frames, MEL_BANDS), torch.randint(10, (1, 5)), torch.tensor(0.3)
    expected = dit(*inputs, cfg_infer=True)

    dit.transformer_blocks = torch.nn.ModuleList(CpuBlock(each, through_onednn) for each in dit.transformer_blocks)

    torch.testing.assert_close(dit(*inputs, cfg_infer=True), expected, atol=1e-4, rtol=1e-4)


def test_a_speaker_gets_them_unless_its_attention_has_norms():
    normed = FlowMatching(replace(SMOKE, qk_norm="rms_norm"), 10)
    speed_up_blocks(normed.transformer)

    assert {type(block) for block in load(Source("smoke"), torch.device("cpu"))._network.blocks()} == {CpuBlock}
    assert CpuBlock not in map(type, normed.blocks())
