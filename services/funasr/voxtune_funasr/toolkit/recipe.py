"""Trains a SenseVoice, Paraformer or Fun-ASR-Nano model."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import cast

import torch
from torch import nn

from voxtune.internal.v1.samples_pb2 import Take
from voxtune.v1.clips_pb2 import Clip
from voxtune_common.audio import Audio, resample
from voxtune_common.corpus.languages import language_code
from voxtune_common.networks.lora import merged_state
from voxtune_common.trainer import is_smoke
from voxtune_common.training.batches import collate, moved
from voxtune_common.training.recipe import Batch, Context, Example, Losses, Phase, Recipe, Rejected, Schedule
from voxtune_funasr import learning_rate
from voxtune_funasr.alignment import aligned
from voxtune_funasr.scoring import error_rates, headline
from voxtune_funasr.toolkit.bases import MAX_CLIP_SECONDS, MIN_CLIP_SECONDS, SAMPLE_RATE
from voxtune_funasr.toolkit.encoder import SanmEncoder
from voxtune_funasr.toolkit.family import Family, Network, Style, Unusable, is_written
from voxtune_funasr.toolkit.sources import open_source
from voxtune_funasr.toolkit.specaugment import spec_augment
from voxtune_funasr.tuning import freeze, tune, with_adam_settings

FEATURE_VERSION = 1
# Of padded audio in each batch that is scored.
SCORING_SECONDS = 30.0
SYNTHETIC_TOKENS_PER_SECOND = 4


class ToolkitRecipe(Recipe):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        # Random weights get no word right in a few updates, so their error rate cannot rank checkpoints.
        self.deciding_score = "loss" if is_smoke(context.source.name) else headline(clip.text for clip in context.clips)
        settings = context.settings.funasr
        self._freezes_encoder = settings.HasField("train_encoder") and not settings.train_encoder
        self._hypotheses: list[tuple[Clip, str, str]] = []

    @cached_property
    def family(self) -> Family:
        return open_source(self.context.source, self.context.random_weights)

    @cached_property
    def network(self) -> Network:
        network = self.family.load_network().to(self.context.device)
        network.takes_encoded = self._encodes_once
        return network

    @property
    def _encodes_once(self) -> bool:
        """Whether the encoder gives the same output for a clip every time, so that it can be cached."""
        sees_only_speech = len(self.family.encoder_parts) == 1
        return self._freezes_encoder and sees_only_speech and not self.context.settings.funasr.spec_augment

    @property
    def _encoder(self) -> SanmEncoder:
        return cast(SanmEncoder, self.network.get_submodule(self.family.encoder_parts[0]))

    def feature_key(self, held_out: bool) -> str:
        kind = "encoded" if self._encodes_once else "filterbank"
        return f"toolkit-{FEATURE_VERSION}-{kind}-{language_code(self.context.settings.funasr.language)}"

    def features(self, clips: Iterable[tuple[Clip, Audio]], held_out: bool) -> Iterator[Example | Rejected]:
        for clip, audio in clips:
            try:
                yield self._example(clip, audio, held_out)
            except Unusable as reason:
                yield Rejected(clip, str(reason))
        for remark in self.family.remarks():
            self.context.notify(f"In the {'held-out' if held_out else 'training'} clips, {remark}")

    def build(self) -> Sequence[Phase]:
        settings = self.context.settings.funasr
        if self._freezes_encoder:
            freeze(self.network, self.family.encoder_parts)
        tune(self.network, settings, self.family.lora_targets, self.family.trained_with_lora)
        if settings.HasField("dropout"):
            _set_dropout(self.network, settings.dropout)
        for block in self.network.blocks():
            if not any(parameter.requires_grad for parameter in block.parameters()):
                # What follows a frozen part should learn from the output that it will get in use.
                _set_dropout(block, 0.0)
        return [with_adam_settings(Phase("recogniser", self.network, self._losses), settings)]

    def blocks(self) -> Sequence[nn.Module]:
        return self.network.blocks()

    def counts(self, examples: Sequence[Example]) -> Mapping[str, float]:
        return self.family.counts(examples)

    def schedule(self, updates_per_epoch: int, scores: Sequence[float]) -> Schedule:
        return learning_rate.schedule(self.context.settings, scores) or super().schedule(updates_per_epoch, scores)

    def score(self, examples: Sequence[Example], tick: Callable[[int], None]) -> dict[str, float]:
        sums: dict[str, float] = defaultdict(float)
        clips, texts = [], []
        for group in _groups(examples):
            batch = moved(collate(group, self.padding()), self.context.device)
            for name, total in self.network(batch).items():
                sums[name] += float(total)
            clips += [example.clip or Clip() for example in group]
            texts += [self.family.read(tokens).text for tokens in self.network.recognise(batch)]
            tick(len(texts))
        counts, references = self.counts(examples), [clip.text for clip in clips]
        loss = sum(total / counts.get(name, len(examples)) for name, total in sums.items())
        languages = [self._style(clip).language for clip in clips]
        self._hypotheses = list(zip(clips, texts, languages, strict=True))
        return {"loss": loss, **error_rates(references, texts, languages)}

    def readings(self) -> Iterable[tuple[Clip, Take]]:
        return ((clip, aligned(clip.text, text, language)) for clip, text, language in self._hypotheses)

    def export(self, folder: Path, examples: Sequence[Example], step: int, epoch: int) -> None:
        styles = [self._style(example.clip) for example in examples if example.clip]
        languages = {style.language for style in styles}
        usual = Style(
            languages.pop() if len(languages) == 1 else "", 2 * sum(style.written for style in styles) >= len(styles)
        )
        self.family.export(merged_state(self.network), usual, folder, self.context.notify)

    def synthetic_example(self, seconds: float) -> Example:
        frames = math.ceil(seconds / self.family.frontend.frame_seconds)
        labels = self.family.synthetic(frames, math.ceil(seconds * SYNTHETIC_TOKENS_PER_SECOND))
        width = self._encoder.width if self._encodes_once else self.family.frontend.width
        return Example({"speech": torch.randn(frames, width), **labels}, seconds)

    def _losses(self, batch: Batch) -> Losses:
        if self.context.settings.funasr.spec_augment:
            masked = spec_augment(batch["speech"], batch["speech_lengths"], self.family.frontend.bands)
            batch = {**batch, "speech": masked}
        losses: Losses = self.network(batch)
        return losses

    def _style(self, clip: Clip) -> Style:
        return Style(language_code(self.context.settings.funasr.language or clip.language), is_written(clip))

    def _example(self, clip: Clip, audio: Audio, held_out: bool) -> Example:
        if not clip.text.strip():
            raise Unusable("it has no transcript")
        if audio.seconds > MAX_CLIP_SECONDS:
            raise Unusable(f"it is longer than {MAX_CLIP_SECONDS:g} s; cut it and its text into sentences")
        if audio.seconds < MIN_CLIP_SECONDS:
            raise Unusable(f"it is shorter than {MIN_CLIP_SECONDS:g} s")
        speech = self.family.frontend(resample(audio.samples, audio.rate, SAMPLE_RATE))
        labels = self.family.labelled(clip, self._style(clip), len(speech), held_out)
        if self._encodes_once:
            batch = moved(collate([Example({"speech": speech}, audio.seconds)], {}), self.context.device)
            speech = self._encoder.eval()(batch["speech"], batch["speech_lengths"])[0]
        return Example({"speech": speech, **labels}, audio.seconds, clip)


def _set_dropout(network: nn.Module, rate: float) -> None:
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.p = rate


def _groups(examples: Sequence[Example]) -> Iterator[list[Example]]:
    """Batches of similar lengths."""
    group: list[Example] = []
    for example in sorted(examples, key=lambda example: example.seconds):
        if group and (len(group) + 1) * max(1.0, example.seconds) > SCORING_SECONDS:
            yield group
            group = []
        group.append(example)
    yield group
