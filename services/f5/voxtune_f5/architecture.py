"""What sets one F5-TTS network apart from another, and the spectrogram that they all share."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Literal

from voxtune_common.trainer import SMOKE

SAMPLE_RATE = 24_000
HOP = 256
WINDOW = 1024
MEL_BANDS = 100
FRAMES_PER_SECOND = SAMPLE_RATE / HOP

MEL_SPEC = {
    "target_sample_rate": SAMPLE_RATE,
    "n_mel_channels": MEL_BANDS,
    "hop_length": HOP,
    "win_length": WINDOW,
    "n_fft": WINDOW,
    "mel_spec_type": "vocos",
}


@dataclass(frozen=True)
class Architecture:
    """Apart from `backbone`, the fields are the arguments of the official network classes."""

    backbone: Literal["DiT", "UNetT"]
    dim: int
    depth: int
    heads: int
    ff_mult: float
    text_dim: int
    conv_layers: int
    dim_head: int = 64
    qk_norm: str | None = None
    long_skip_connection: bool = False
    # These two leave no trace in the tensors, so weights load without complaint under the wrong values.
    text_mask_padding: bool = True
    pe_attn_head: int | None = None

    @property
    def name(self) -> str:
        return next((name for name, preset in PRESETS.items() if preset == self), f"custom {self.backbone}")

    def arguments(self) -> dict[str, Any]:
        arguments = asdict(self)
        del arguments["backbone"]
        if self.backbone == "UNetT":
            del arguments["long_skip_connection"]
        return arguments

    def config(self) -> dict[str, Any]:
        """The `model` section of an official configuration file."""
        return {"name": self.name, "backbone": self.backbone, "arch": self.arguments(), "mel_spec": MEL_SPEC}

    def before_v1(self) -> "Architecture":
        return replace(self, text_mask_padding=False, pe_attn_head=1)


_BASE = Architecture("DiT", dim=1024, depth=22, heads=16, ff_mult=2, text_dim=512, conv_layers=4)
_SMALL = replace(_BASE, dim=768, depth=18, heads=12)
_E2 = Architecture("UNetT", dim=1024, depth=24, heads=16, ff_mult=4, text_dim=MEL_BANDS, conv_layers=0).before_v1()

PRESETS = {
    "F5TTS_v1_Base": _BASE,
    "F5TTS_Base": _BASE.before_v1(),
    "E2TTS_Base": _E2,
    "F5TTS_v1_Small": _SMALL,
    "F5TTS_Small": _SMALL.before_v1(),
    "E2TTS_Small": replace(_E2, dim=768, depth=20, heads=12),
    SMOKE: Architecture("DiT", dim=64, depth=2, heads=2, dim_head=32, ff_mult=2, text_dim=32, conv_layers=1),
}
