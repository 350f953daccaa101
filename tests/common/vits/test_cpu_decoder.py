import pytest
import torch

from voxtune_common.vits.cpu_decoder import STRETCH_NUMBERS, fuse_blocks
from voxtune_common.vits.hifigan import DecoderShape, HifiGan

STRETCH = STRETCH_NUMBERS // 16


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="This build of torch has no oneDNN")
@pytest.mark.parametrize(("rows", "frames"), [(1, 1), (2, 50), (1, STRETCH + 1), (1, 2 * STRETCH + 100)])
@torch.no_grad()
def test_a_fused_decoder_gives_what_a_plain_one_gives(rows, frames):
    torch.manual_seed(0)
    decoder, latent = HifiGan(4, DecoderShape((1, 2), (3, 4), channels=32)), torch.randn(rows, 4, frames)
    expected = decoder(latent)
    fuse_blocks(decoder)
    assert len(decoder.fused) == 2
    torch.testing.assert_close(decoder(latent), expected, atol=1e-6, rtol=0)
