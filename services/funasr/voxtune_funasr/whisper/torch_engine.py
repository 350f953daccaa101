"""Runs Whisper in torch: on a GPU, and on the weights of a job while it is scored."""

import hashlib
from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from voxtune_funasr.whisper.decoding import beam_search, detect_language, greedy
from voxtune_funasr.whisper.engine import Alignment, Decoded
from voxtune_funasr.whisper.network import Whisper
from voxtune_funasr.whisper.vocabulary import Vocabulary

# Of the median filter that steadies the attention, in positions.
SMOOTHING = 7


class TorchEngine:
    def __init__(
        self,
        network: Whisper,
        vocabulary: Vocabulary,
        alignment_heads: Sequence[tuple[int, int]],
        encoded_before: dict[bytes, Tensor] | None = None,
    ) -> None:
        """While the encoder stays as it is, `encoded_before` spares it the windows that it has had."""
        self._network, self._vocabulary, self._heads = network, vocabulary, alignment_heads
        self._encoded_before = encoded_before

    def encode(self, mels: Sequence[Tensor]) -> list[Tensor]:
        # One window at a time fits wherever a training step does.
        return [self._encoded(mel) for mel in mels]

    def _encoded(self, mel: Tensor) -> Tensor:
        weight, known = self._network.encoder.conv1.weight, self._encoded_before
        if known is None:
            return self._network.encoder(mel[None].to(weight))
        if (key := hashlib.sha256(mel.numpy().tobytes()).digest()) not in known:
            known[key] = self._network.encoder(mel[None].to(weight)).cpu()
        return known[key].to(weight)

    def detect_language(self, encoded: Sequence[Tensor]) -> str:
        return detect_language(self._network.decoder, self._vocabulary, torch.cat(list(encoded)))

    def decode(self, encoded: Sequence[Tensor], prompt: list[int], limits: Sequence[int], beams: int) -> list[Decoded]:
        decoder, vocabulary = self._network.decoder, self._vocabulary
        if beams == 1:
            return greedy(decoder, vocabulary, torch.cat(list(encoded)), [prompt] * len(encoded), limits)
        windows = zip(encoded, limits, strict=True)
        return [beam_search(decoder, vocabulary, audio, prompt, limit, beams) for audio, limit in windows]

    def align(self, audio: Tensor, language: str, tokens: list[int], positions: int) -> Alignment:
        """Some heads of the cross-attention follow the speech. The best path through their weights gives the times."""
        decoder, end, prompt = self._network.decoder, self._vocabulary.end, self._vocabulary.prompt(language)
        given = torch.tensor([[*prompt, *tokens, end]], device=audio.device)
        states, scores = decoder.attending(given, audio, self._heads)
        predicting = slice(len(prompt) - 1, -1)
        shares = decoder.logits(states[0, predicting][:-1])[:, :end].float().softmax(dim=-1)
        probabilities = shares.gather(1, given[0, len(prompt) : -1, None])

        weights = scores[0, :, :, :positions].float().softmax(dim=-1).cpu()
        weights = (weights - weights.mean(dim=1, keepdim=True)) / weights.std(dim=1, keepdim=True).clamp(min=1e-9)
        padded = functional.pad(weights[:, predicting], (SMOOTHING // 2, SMOOTHING // 2), "replicate")
        steady = torch.stack([head.unfold(-1, SMOOTHING, 1).median(dim=-1).values for head in padded])
        return Alignment(first_columns(-steady.mean(dim=0).double().numpy()), probabilities.flatten().tolist())


def first_columns(costs: NDArray[np.float64]) -> list[int]:
    """Where the cheapest path from corner to corner enters each row, if it steps right, down or both."""
    columns = np.arange(costs.shape[1])
    arriving = np.where(columns == 0, 0.0, np.inf)
    entries, totals = [], []
    for row in costs:
        running = row.cumsum()
        offsets = arriving - (running - row)
        least = np.minimum.accumulate(offsets)
        entries.append(np.maximum.accumulate(np.where(offsets == least, columns, 0)))
        totals.append(total := least + running)
        arriving = np.minimum(total, np.concatenate([[np.inf], total[:-1]]))
    firsts, column = [], len(columns) - 1
    for row in reversed(range(len(costs))):
        firsts.append(column := int(entries[row][column]))
        if row and column and totals[row - 1][column - 1] <= totals[row - 1][column]:
            column -= 1
    return firsts[::-1]
