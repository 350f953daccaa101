import pytest
import torch
from torchaudio.functional import resample

from tests.rvc.models import REFINED
from voxtune.v1.settings_pb2 import Settings
from voxtune_common.training.recipe import Context, Source
from voxtune_common.vits.discriminators import SpectrumDiscriminator
from voxtune_rvc.networks.refinegan import decimate
from voxtune_rvc.published import needs


@pytest.mark.parametrize("factor", [2, 6, 8, 10, 12])
def test_decimation_is_torchaudios_best_resampling(factor):
    x = torch.randn(2, 3, 200 * factor, generator=torch.Generator().manual_seed(factor))
    expected = resample(x, factor, 1, 64, 0.9475937167399596, "sinc_interp_kaiser", 14.769656459379492)
    torch.testing.assert_close(decimate(x, factor), expected)


def test_silence_gives_the_spectrum_discriminator_finite_gradients():
    silence = torch.zeros(1, 1, 1000, requires_grad=True)
    SpectrumDiscriminator((512, 50, 240), 8)(silence)[-1].sum().backward()
    assert silence.grad.isfinite().all()


@pytest.mark.parametrize(
    ("base", "given", "rates"), [("refinegan-32k", {}, [32]), ("pretrained", {"vocoder": REFINED.vocoder}, [24, 32])]
)
def test_the_published_pairs_are_applios(base, given, rates):
    settings = Settings(rvc=given | {"content_model": "smoke", "pitch_method": "fcpe"})
    found = needs(Context("", settings, Source(base), torch.device("cpu"), []))
    assert [need.required for need in found] == [(f"f0{each}{rate}k.pth",) for rate in rates for each in "GD"]
    assert {(need.folder, *need.installed) for need in found} == {
        ("Resources/refinegan", "rvc/models/pretraineds/refinegan")
    }
