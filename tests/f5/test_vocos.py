import pytest
import torch
import yaml

from tests.f5.official import save_vocos
from voxtune.errors import InvalidInput
from voxtune_f5.vocos import load_vocos


@pytest.fixture
def folder(tmp_path):
    save_vocos(tmp_path / "vocos")
    return tmp_path / "vocos"


@pytest.mark.parametrize("padding", ["center", "same"])
@pytest.mark.parametrize("frames", [2, 40])
def test_it_gives_the_sound_that_the_vocos_package_gives(folder, padding, frames):
    from vocos import Vocos

    config = yaml.safe_load((folder / "config.yaml").read_text())
    config["backbone"]["init_args"]["num_layers"] = 3
    config["head"]["init_args"]["padding"] = padding
    (folder / "config.yaml").write_text(yaml.safe_dump(config))
    official = Vocos.from_hparams(folder / "config.yaml")
    # Large enough that every layer counts, and that some magnitudes reach their limit.
    for parameter in official.parameters():
        torch.nn.init.normal_(parameter, std=0.5, generator=torch.Generator().manual_seed(parameter.numel()))
    torch.save(official.state_dict(), folder / "pytorch_model.bin")
    mel = torch.randn(100, frames)

    torch.testing.assert_close(load_vocos(folder, "mine")(mel), official.decode(mel[None])[0], atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("old", "new"),
    [("hop_length: 256", "hop_length: 320"), ("center", "left"), ("dim: 32", "dim: -1"), ("head:", "["), ("head", "x")],
)
def test_the_configuration_of_another_network_is_refused(folder, old, new):
    config = folder / "config.yaml"
    config.write_text(config.read_text().replace(old, new))

    with pytest.raises(InvalidInput, match=r"config\.yaml of mine"):
        load_vocos(folder, "mine")
