"""The encoder of SenseVoice and Fun-ASR-Nano, from the layers of funasr's `SANMEncoder`.

funasr's own `SenseVoiceEncoderSmall` is in a module that imports kaldiio, which may not be distributed.
"""

from collections.abc import Mapping
from typing import Any

from funasr.models.sanm.encoder import SANMEncoder
from torch import nn

from voxtune_funasr.toolkit.encoder import SanmEncoder

# SenseVoice accepts the other settings of an encoder, and ignores them.
_HEEDED = (
    *("output_size", "attention_heads", "linear_units", "kernel_size", "sanm_shfit"),
    *("dropout_rate", "attention_dropout_rate"),
)


def sensevoice_encoder(features: int, config: Mapping[str, Any]) -> SanmEncoder:
    lower, upper = config.get("num_blocks", 6), config.get("tp_blocks", 0)
    shape = {name: config[name] for name in _HEEDED if name in config}
    encoder = SanmEncoder(SANMEncoder(features, input_layer="pe", num_blocks=lower + upper, **shape))
    # The first of the lower layers is `encoders0`.
    encoder.encoders, encoder.tp_encoders = encoder.encoders[: lower - 1], encoder.encoders[lower - 1 :]
    encoder.tp_norm = nn.LayerNorm(encoder.width)
    for module in encoder.modules():
        if isinstance(module, nn.LayerNorm):
            module.eps = 1e-5  # SANMEncoder's is 1e-12.
    return encoder
