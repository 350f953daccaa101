"""FCPE, a small pitch tracker, with the weights that come in the torchfcpe package."""

from importlib.resources import files
from pathlib import Path

from torch import Tensor, nn

from voxtune_common.training.weights import load_pickled
from voxtune_rvc.architecture import CONTENT_RATE

VOICING_THRESHOLD = 0.006
_WEIGHTS = "fcpe_c_v001.pt"


class Fcpe(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        # It takes seconds to import.
        from torchfcpe.models_infer import InferCFNaiveMelPE
        from torchfcpe.tools import DotDict

        # The package's own loader leaves it to the environment whether pickled code runs.
        stored = load_pickled(Path(str(files("torchfcpe")), "assets", _WEIGHTS), _WEIGHTS)
        # It prints a warning for each of these that is missing.
        stored["config_dict"]["model"] |= {"conv_dropout": 0.0, "atten_dropout": 0.0, "use_harmonic_emb": False}
        self.network = InferCFNaiveMelPE(DotDict(stored["config_dict"]), stored["model"])

    def forward(self, audio: Tensor) -> Tensor:
        """[batch, samples] to f0, [batch, samples // 160 + 1], 0 where unvoiced."""
        return self.network(audio, CONTENT_RATE, "local_argmax", VOICING_THRESHOLD)[..., 0]
