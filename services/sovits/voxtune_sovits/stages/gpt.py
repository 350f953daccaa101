"""Stage 1: learning which semantic tokens a text is spoken with."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from voxtune.v1.settings_pb2 import Optimizer
from voxtune.v1.sovits_pb2 import SovitsStages
from voxtune_common.training import schedules
from voxtune_common.training.recipe import Batch, Example, Losses, Phase, Schedule
from voxtune_sovits.architecture import (
    CODEBOOK_SIZE,
    FASTEST_SPEECH,
    LONGEST_CLIP_SECONDS,
    SAMPLE_RATE,
    SLOWEST_SPEECH,
    TOKENS_PER_SECOND,
)
from voxtune_sovits.export import export_stage1
from voxtune_sovits.features import HUBERT_TRAINING_GAIN, Extractor, Unusable
from voxtune_sovits.networks import token_losses
from voxtune_sovits.networks.token_model import Sequences
from voxtune_sovits.scaled_adam import ScaledAdam
from voxtune_sovits.stages.stage import TYPICAL_PHONEMES_PER_SECOND, StageRecipe
from voxtune_sovits.text.phonemes import Phonemes

# GPT-SoVITS takes its first step at 0.01 and all others at 0.002, whatever its config says.
FIRST_STEP_FACTOR = 5.0
SHORTEST_SECONDS = 0.1


def sequences_of(batch: Batch) -> Sequences:
    ids, bert = batch["ids"], batch["bert"].float()
    if bert.shape[1] > 1:
        bert = F.pad(bert, (0, 0, 0, ids.shape[1] - bert.shape[1]))
    return Sequences(ids, bert, batch["phoneme_count"], batch["ids_lengths"] - batch["phoneme_count"])


class GptRecipe(StageRecipe):
    higher_is_better = ("top3_accuracy",)

    longest_seconds = LONGEST_CLIP_SECONDS

    def tensors(self, extractor: Extractor, wave: Tensor, phonemes: Phonemes) -> dict[str, Tensor]:
        seconds = len(wave) / SAMPLE_RATE
        if seconds < SHORTEST_SECONDS or len(phonemes.ids) > FASTEST_SPEECH * seconds:
            raise Unusable(f"it has over {FASTEST_SPEECH} phonemes a second; check that the transcript is its own")
        if len(phonemes.ids) < SLOWEST_SPEECH * seconds:
            raise Unusable(f"it has under {SLOWEST_SPEECH} phonemes a second; check that the transcript is whole")
        tokens = extractor.tokens(HUBERT_TRAINING_GAIN * wave)
        bert = extractor.bert(phonemes).half()
        return {
            "ids": torch.cat([tokens.new_tensor(phonemes.ids), tokens]),
            "phoneme_count": torch.tensor(len(phonemes.ids)),
            # One row of zeros stands for all of them, so that only Mandarin pays for these features.
            "bert": bert if bert.any() else bert[:1],
        }

    def build(self) -> Sequence[Phase]:
        if self.settings.stages != SovitsStages.SOVITS_STAGES_GPT:
            self.weights.verify_stage2()
        self.model = self.weights.token_model().to(self.context.device)
        scaled = self.context.settings.common.optimizer == Optimizer.OPTIMIZER_SCALED_ADAM
        return [Phase("gpt", self.model, self._losses, betas=(0.9, 0.95), optimizer=ScaledAdam if scaled else None)]

    def blocks(self) -> Sequence[nn.Module]:
        return list(self.model.h.layers)

    def _losses(self, batch: Batch) -> Losses:
        sequences = sequences_of(batch)
        entropies = self._entropies(sequences)
        losses = {"tokens": entropies.sum()}
        if self.settings.dpo:
            corrupt = token_losses.corrupt(sequences, token_losses.Corruption.draw(sequences.token_counts))
            preference = token_losses.preference_losses(entropies, self._entropies(corrupt))
            # GPT-SoVITS adds the batch's mean of this to the batch's sum of the other.
            losses["preference"] = preference.sum() / self.context.settings.common.batch_size
        return losses

    def _entropies(self, sequences: Sequences) -> Tensor:
        if self.may_read(sequences.bert):
            sequences = sequences.trimmed()
        return token_losses.cross_entropies(self.model(sequences), token_losses.targets_of(sequences))

    def counts(self, examples: Sequence[Example]) -> Mapping[str, float]:
        targets = sum(len(each.tensors["ids"]) - int(each.tensors["phoneme_count"]) + 1 for each in examples)
        return {"tokens": targets, "preference": targets}

    def schedule(self, updates_per_epoch: int, scores: Sequence[float]) -> Schedule:
        common = self.context.settings.common
        if common.warmup_steps or common.optimizer != Optimizer.OPTIMIZER_SCALED_ADAM:
            return schedules.constant(common.warmup_steps)
        return lambda step, total: 1.0 if step else FIRST_STEP_FACTOR

    def score(self, examples: Sequence[Example], tick: Callable[[int], None]) -> dict[str, float]:
        def measure(batch: Batch) -> dict[str, Tensor]:
            sequences = sequences_of(batch)
            logits, targets = self.model(sequences), token_losses.targets_of(sequences)
            entropy, hits = token_losses.cross_entropies(logits, targets), token_losses.top3_hits(logits, targets)
            return {"entropy": entropy, "hits": hits, "tokens": sequences.token_counts}

        sums = self.totals(examples, measure, tick)
        targets = sums["tokens"] + len(examples)
        return {"loss": sums["entropy"] / targets, "top3_accuracy": sums["hits"] / sums["tokens"]}

    def write(self, folder: Path, step: int, epoch: int) -> None:
        export_stage1(folder, self.model, self.weights.version, epoch)

    def synthetic_example(self, seconds: float) -> Example:
        config = self.weights.stage1_config
        phonemes = torch.randint(config.phonemes, (1 + int(seconds * TYPICAL_PHONEMES_PER_SECOND),))
        tokens = torch.randint(CODEBOOK_SIZE, (1 + int(seconds * TOKENS_PER_SECOND),))
        tensors = {
            "ids": torch.cat([phonemes, tokens]),
            "phoneme_count": torch.tensor(len(phonemes)),
            "bert": torch.randn(len(phonemes), config.bert_width).half(),
        }
        return Example(tensors, seconds)
