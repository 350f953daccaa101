"""Writes Whisper in CTranslate2's format, and runs it there in 8-bit integers."""

import tempfile
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from voxtune_funasr.whisper.checkpoints import Pretrained
from voxtune_funasr.whisper.engine import Alignment, Decoded

Encoded = NDArray[np.float32]


def write_converted(folder: Path, base: Pretrained, weights: Mapping[str, Tensor], quantization: str) -> None:
    """CTranslate2's own converter would first import transformers and load the model there, which takes seconds."""
    size, vocabulary = base.size, base.vocabulary
    spec = ctranslate2.specs.WhisperSpec(
        size.encoder_layers, size.encoder_attention_heads, size.decoder_layers, size.decoder_attention_heads
    )

    def linear(target: Any, *names: str) -> None:
        """Several layers that read the same input become one. Keys have no bias."""
        matrices = [weights[f"{name}.weight"] for name in names]
        biases = [weights.get(f"{n}.bias", m.new_zeros(len(m))) for n, m in zip(names, matrices, strict=True)]
        target.weight, target.bias = torch.cat(matrices), torch.cat(biases)

    def norm(target: Any, name: str) -> None:
        target.gamma, target.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    for side, stack in (("encoder", spec.encoder), ("decoder", spec.decoder)):
        stack.position_encodings.encodings = weights[f"{side}.embed_positions.weight"]
        norm(stack.layer_norm, f"{side}.layer_norm")
        for number, layer in enumerate(stack.layer):
            at = f"{side}.layers.{number}"
            norm(layer.self_attention.layer_norm, f"{at}.self_attn_layer_norm")
            linear(layer.self_attention.linear[0], *(f"{at}.self_attn.{each}_proj" for each in "qkv"))
            linear(layer.self_attention.linear[1], f"{at}.self_attn.out_proj")
            norm(layer.ffn.layer_norm, f"{at}.final_layer_norm")
            linear(layer.ffn.linear_0, f"{at}.fc1")
            linear(layer.ffn.linear_1, f"{at}.fc2")
            if side == "decoder":
                norm(layer.attention.layer_norm, f"{at}.encoder_attn_layer_norm")
                for target, names in zip(layer.attention.linear, (["q"], ["k", "v"], ["out"]), strict=True):
                    linear(target, *(f"{at}.encoder_attn.{each}_proj" for each in names))
    linear(spec.encoder.conv1, "encoder.conv1")
    linear(spec.encoder.conv2, "encoder.conv2")
    spec.decoder.embeddings.weight = spec.decoder.projection.weight = weights["decoder.embed_tokens.weight"]

    spec.register_vocabulary(vocabulary.names(size.vocab_size))
    spec.config.suppress_ids, spec.config.suppress_ids_begin = vocabulary.suppressed, vocabulary.suppressed_at_start
    spec.config.lang_ids, spec.config.alignment_heads = sorted(vocabulary.languages.values()), base.alignment_heads
    spec.validate()
    spec.optimize(quantization)
    spec.save(str(folder))


class CTranslate2Engine:
    def __init__(self, base: Pretrained) -> None:
        self._base, self._vocabulary, self._weights = base, base.vocabulary, dict(base.checked_weights())

    @cached_property
    def _model(self) -> Any:
        """Made at first use, since an export is loaded only to be checked."""
        with tempfile.TemporaryDirectory() as folder:
            write_converted(Path(folder), self._base, self._weights, "int8")
            model = ctranslate2.models.Whisper(
                folder, "cpu", compute_type="auto", intra_threads=torch.get_num_threads()
            )
        self._weights.clear()
        return model

    def encode(self, mels: Sequence[Tensor]) -> list[Encoded]:
        # One window at a time is as fast, and a large model's attention takes 180 MB for each.
        return [np.array(self._model.encode(_view([mel[None].numpy()]))) for mel in mels]

    def detect_language(self, encoded: Sequence[Encoded]) -> str:
        if not self._vocabulary.languages:
            return "en"
        windows = [dict(each) for each in self._model.detect_language(_view(encoded))]
        return max(self._vocabulary.languages, key=lambda code: sum(each[f"<|{code}|>"] for each in windows))

    def decode(self, encoded: Sequence[Encoded], prompt: list[int], limits: Sequence[int], beams: int) -> list[Decoded]:
        results = self._model.generate(
            _view(encoded),
            [prompt] * len(encoded),
            beam_size=beams,
            # It writes the lesser of half this, and what the prompt leaves of it.
            max_length=max(limits) + max(*limits, len(prompt) - 1),
            return_scores=True,
            return_no_speech_prob=True,
        )
        decoded = []
        for result, limit in zip(results, limits, strict=True):
            tokens = result.sequences_ids[0]
            # Its score is divided by the number of tokens before the end.
            mean = result.scores[0] * len(tokens) / (len(tokens) + 1) if tokens else 0.0
            decoded.append(Decoded(tokens[:limit], mean, result.no_speech_prob, overran=len(tokens) >= limit))
        return decoded

    def align(self, encoded: Encoded, language: str, tokens: list[int], positions: int) -> Alignment:
        (result,) = self._model.align(_view([encoded]), self._vocabulary.prompt(language)[:-1], [tokens], 2 * positions)
        firsts = dict(reversed(result.alignments))
        return Alignment([firsts.get(row, 0) for row in range(len(tokens) + 1)], result.text_token_probs)


def _view(arrays: Sequence[NDArray[np.float32]]) -> Any:
    return ctranslate2.StorageView.from_array(np.ascontiguousarray(np.concatenate(arrays)))
