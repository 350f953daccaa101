"""Tunes Whisper: all of it from log-mels, or its decoder alone from clips that were encoded once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn
from torch.nn import functional

from voxtune_common.corpus.languages import language_code
from voxtune_common.networks.lora import merged_state
from voxtune_common.trainer import is_smoke
from voxtune_common.training.batches import collate, moved
from voxtune_common.training.recipe import (
    Batch,
    Companions,
    Context,
    Example,
    Losses,
    Phase,
    Recipe,
    Rejected,
    Schedule,
)
from voxtune_funasr import learning_rate, tuning
from voxtune_funasr.alignment import aligned
from voxtune_funasr.scoring import error_rates, headline
from voxtune_funasr.whisper.bases import WINDOW_SECONDS
from voxtune_funasr.whisper.checkpoints import Pretrained
from voxtune_funasr.whisper.decoding import transcribe
from voxtune_funasr.whisper.export import write_model
from voxtune_funasr.whisper.features import FRAMES_PER_SECOND, restored_mel
from voxtune_funasr.whisper.network import Whisper
from voxtune_funasr.whisper.rehearsal import is_rehearsal, rehearsal_examples, rehearsal_loss
from voxtune_funasr.whisper.sources import open_source, without_weights

if TYPE_CHECKING:
    from voxtune.internal.v1.samples_pb2 import Take
    from voxtune.v1.clips_pb2 import Clip
    from voxtune_common.audio import Audio

FEATURE_VERSION = 1
NO_TOKEN = -1
SCORING_ROWS = 16
# Of dense speech, or of ordinary speech in a script that takes several tokens to a word.
TYPICAL_TOKENS_PER_SECOND = 7
# A language with this share of the training clips becomes the exported model's default.
MAIN_LANGUAGE_SHARE = 0.95


class WhisperRecipe(Recipe):
    network: Whisper

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._settings = context.settings.funasr
        self._window_seconds = self._settings.window_seconds or WINDOW_SECONDS
        self._rehearsal: list[Example] = []
        self._hypotheses: list[tuple[Clip, str, str]] = []
        # Random weights get no word right in a few updates, so their error rate cannot rank checkpoints.
        self.deciding_score = "loss" if is_smoke(context.source.name) else headline(clip.text for clip in context.clips)

    @cached_property
    def _base(self) -> Pretrained:
        source = self.context.source
        base = without_weights(source.name) if self.context.random_weights else open_source(source)
        base.vocabulary.allow(clip.text for clip in self.context.clips)
        return base

    def feature_key(self, held_out: bool) -> str:
        kind = "mel" if self._settings.train_encoder else "states"
        language = language_code(self._settings.language) or f"unset-{self._presumed_language()}"
        return f"whisper-{FEATURE_VERSION}-{kind}-{self._window(held_out)}-{language}"

    def features(self, clips: Iterable[tuple[Clip, Audio]], held_out: bool) -> Iterator[Example | Rejected]:
        # Imported here, so that a step can be benchmarked on a machine without the audio libraries.
        from voxtune_funasr.whisper.examples import ExampleMaker

        return ExampleMaker(self.context, self._base, self._window(held_out), self._presumed_language()).examples(clips)

    def _window(self, held_out: bool) -> int:
        return WINDOW_SECONDS if held_out else self._window_seconds

    def _presumed_language(self) -> str:
        """Empty if it is to be detected. A model that is only scored keeps its own language, as in Transcribe."""
        if is_smoke(self.context.source.name):
            return "en"
        only_scored = self.context.source.folder is not None and not self.context.clips
        return self._base.vocabulary.tuned_language if only_scored else ""

    def padding(self) -> Mapping[str, float]:
        return {"tokens": NO_TOKEN}

    def build(self) -> Sequence[Phase]:
        context, base, train_encoder = self.context, self._base, self._settings.train_encoder
        if context.random_weights:
            with context.device:
                self.network = Whisper(base.size).requires_grad_(False)
        else:
            self.network = base.network(context.device)
            if self._settings.rehearsal_clips and context.clips:
                self._rehearsal = rehearsal_examples(self.network, base.vocabulary, encoded=not train_encoder)

        (self.network if train_encoder else self.network.decoder.layers).requires_grad_(True)
        self.network.encoder.embed_positions.requires_grad_(False)  # Sinusoids, which were never learned.
        tuning.tune(self.network, self._settings, lora_targets=("q_proj", "v_proj"))
        return [tuning.with_adam_settings(Phase("recogniser", self.network, self._losses), self._settings)]

    def blocks(self) -> Sequence[nn.Module]:
        return [*(self.network.encoder.layers if self._settings.train_encoder else ()), *self.network.decoder.layers]

    def companions(self, examples: Sequence[Example]) -> Companions | None:
        return Companions(self._rehearsal, self._settings.rehearsal_clips) if self._rehearsal else None

    def counts(self, examples: Sequence[Example]) -> Mapping[str, float]:
        prompt_length = self._base.vocabulary.prompt_length
        predicted = sum(len(example.tensors["tokens"]) - prompt_length for example in examples)
        return {"text": predicted, "rehearsal": predicted}

    def schedule(self, updates_per_epoch: int, scores: Sequence[float]) -> Schedule:
        return learning_rate.schedule(self.context.settings, scores) or super().schedule(updates_per_epoch, scores)

    def _losses(self, batch: Batch) -> Losses:
        encoded = "states" in batch
        window = WINDOW_SECONDS if is_rehearsal(batch) else self._window_seconds
        audio = batch["states"].float() if encoded else restored_mel(batch, window)
        logits = self._logits(batch["tokens"], audio, encoded)
        if is_rehearsal(batch):
            return {"rehearsal": rehearsal_loss(logits, batch)}
        return {"text": self._text_loss(logits, batch["tokens"])}

    def _logits(self, tokens: Tensor, audio: Tensor, encoded: bool) -> Tensor:
        # Padding needs no mask: it comes last, and attention looks only back.
        skip = self._base.vocabulary.prompt_length - 1
        logits: Tensor = self.network(tokens[:, :-1].clamp(min=0), audio, encoded, skip)
        return logits

    def _text_loss(self, logits: Tensor, tokens: Tensor) -> Tensor:
        targets = tokens[:, self._base.vocabulary.prompt_length :].flatten()
        return functional.cross_entropy(logits.flatten(0, 1).float(), targets, ignore_index=NO_TOKEN, reduction="sum")

    def score(self, examples: Sequence[Example], tick: Callable[[int], None]) -> dict[str, float]:
        vocabulary = self._base.vocabulary
        # Transcripts of like length finish decoding together.
        examples = sorted(examples, key=lambda example: len(example.tensors["tokens"]))
        clips = [example.clip for example in examples if example.clip]
        languages = list(map(self._language, examples))
        loss, hypotheses = 0.0, []
        for start in range(0, len(examples), SCORING_ROWS):
            rows = slice(start, start + SCORING_ROWS)
            batch = moved(collate(examples[rows], self.padding()), self.context.device)
            audio = batch["states"].float() if "states" in batch else self._encoded(batch)
            loss += float(self._text_loss(self._logits(batch["tokens"], audio, encoded=True), batch["tokens"]))
            seconds = [clip.seconds for clip in clips[rows]]
            hypotheses += transcribe(self.network.decoder, vocabulary, audio, languages[rows], seconds)
            tick(len(hypotheses))
        rates = error_rates([clip.text for clip in clips], hypotheses, languages)
        self._hypotheses = list(zip(clips, hypotheses, languages, strict=True))
        return {"loss": loss / self.counts(examples)["text"], **rates}

    def readings(self) -> Iterable[tuple[Clip, Take]]:
        return ((clip, aligned(clip.text, text, language)) for clip, text, language in self._hypotheses)

    def _encoded(self, batch: Batch) -> Tensor:
        # One clip at a time fits wherever a training step does.
        return torch.cat([self.network.encoder(mel) for mel in restored_mel(batch, WINDOW_SECONDS).split(1)])

    def _language(self, example: Example) -> str:
        return self._base.vocabulary.language_of(example.tensors["tokens"][:2].tolist())

    def export(self, folder: Path, examples: Sequence[Example], step: int, epoch: int) -> None:
        language, count = Counter(map(self._language, examples)).most_common(1)[0]
        main_language = language if count >= MAIN_LANGUAGE_SHARE * len(examples) else ""
        write_model(folder, self._base, merged_state(self.network), main_language)

    def synthetic_example(self, seconds: float) -> Example:
        size, frames = self._base.size, self._window_seconds * FRAMES_PER_SECOND
        length = self._base.vocabulary.prompt_length + 1 + int(TYPICAL_TOKENS_PER_SECOND * seconds)
        tensors = {"tokens": torch.randint(size.vocab_size, (min(length, size.max_target_positions),))}
        if self._settings.train_encoder:
            mel = torch.randn(min(frames, int(seconds * FRAMES_PER_SECOND)), size.num_mel_bins)
            tensors |= {"mel": mel.half(), "silence": torch.tensor(-1.0).half()}
        else:
            tensors["states"] = torch.randn(frames // 2, size.d_model).half()
        return Example(tensors, seconds)
