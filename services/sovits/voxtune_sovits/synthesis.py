"""Stage 2 at inference: each kind of it is conditioned on a reference once, and then turns tokens into sound."""

from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor

from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import SynthesizeRequest
from voxtune_common.networks.cpu_linear import speed_up_linears
from voxtune_common.vits.convs import fold_weight_norm
from voxtune_common.vits.cpu_decoder import fuse_blocks
from voxtune_sovits import frozen
from voxtune_sovits.features import Extractor
from voxtune_sovits.networks.prior import whole
from voxtune_sovits.networks.signals import denormalise_mel
from voxtune_sovits.sources import Weights

# From the tokens and the phonemes of one piece of text to its samples.
Decode = Callable[[Tensor, Tensor, SynthesizeRequest], Tensor]


class Decoder(Protocol):
    def conditioned_on(self, wave: Tensor, tokens: Tensor, phonemes: Tensor) -> Decode:
        """Without the reference's text, `tokens` and `phonemes` are empty."""


class GanDecoder:
    def __init__(self, weights: Weights, extractor: Extractor, device: torch.device) -> None:
        self._extractor = extractor
        self._network = weights.gan(to_train=False).eval().to(device)
        fold_weight_norm(self._network)
        fuse_blocks(self._network)

    def conditioned_on(self, wave: Tensor, tokens: Tensor, phonemes: Tensor) -> Decode:
        spectrogram = self._extractor.spectrogram(wave)
        speaker = self._extractor.speaker(wave)[None] if self._network.config.version.is_pro else None
        style = self._network.style(spectrogram, whole(spectrogram), speaker)
        return lambda tokens, phonemes, request: self._network.speak(tokens, phonemes, style, request.speed or 1.0)


class FlowDecoder:
    def __init__(self, weights: Weights, extractor: Extractor, device: torch.device) -> None:
        self._extractor = extractor
        self._network = weights.flow().eval()
        self._network.merge_adapters()
        fold_weight_norm(self._network)
        speed_up_linears(self._network.to(device))
        self._vocoder = frozen.load_vocoder(weights.version, weights.smoke).to(device)
        fuse_blocks(self._vocoder)

    def conditioned_on(self, wave: Tensor, tokens: Tensor, phonemes: Tensor) -> Decode:
        network = self._network
        if not len(phonemes):
            raise InvalidInput(f"{network.config.version} needs the words of the voice's recording. Give its text too.")
        spectrogram = self._extractor.spectrogram(wave)
        style = network.ref_enc(spectrogram, whole(spectrogram))
        prompt = network.condition(network.encode_one(tokens, phonemes, style), style)
        prompt_mel = self._extractor.flow_mel(wave)[None]

        def decode(tokens: Tensor, phonemes: Tensor, request: SynthesizeRequest) -> Tensor:
            steps = request.sovits.steps or network.framing.default_steps
            condition = network.condition(network.encode_one(tokens, phonemes, style, request.speed or 1.0), style)
            mel = torch.cat([*network.generate(condition, prompt, prompt_mel, steps, request.sovits.guidance)], dim=1)
            return self._vocoder(denormalise_mel(mel).mT).flatten()

        return decode
