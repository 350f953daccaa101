"""Trains a SenseVoice, Paraformer or Fun-ASR-Nano model."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

import torch
from torch import nn

from voxtune.internal.v1.samples_pb2 import Take
from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.models_pb2 import EvaluateModelResponse
from voxtune_common.audio import Audio, resample
from voxtune_common.corpus.languages import language_code
from voxtune_common.networks.cpu_linear import speed_up_linears
from voxtune_common.networks.lora import merged_state
from voxtune_common.training.batches import collate, moved
from voxtune_common.training.recipe import Batch, Context, Example, Losses, Phase, Recipe, Rejected, Schedule
from voxtune_funasr import learning_rate
from voxtune_funasr.adapters import write_adapters
from voxtune_funasr.defaults import PEFT, export_formats
from voxtune_funasr.scores.details import Heard
from voxtune_funasr.scores.held_out import HeldOutScores, without_sound
from voxtune_funasr.scores.loops import kept_length
from voxtune_funasr.toolkit.bases import CATALOGUE, MAX_CLIP_SECONDS, MIN_CLIP_SECONDS, SAMPLE_RATE
from voxtune_funasr.toolkit.family import Family, Lengths, Network, Style, Unusable, is_written
from voxtune_funasr.toolkit.sources import open_source
from voxtune_funasr.toolkit.specaugment import spec_augment
from voxtune_funasr.toolkit.transcriber import ToolkitTranscriber
from voxtune_funasr.tuning import freeze, tune, with_adam_settings

FEATURE_VERSION = 1
# Of padded audio in each batch that is scored.
SCORING_SECONDS = 30.0
SYNTHETIC_TOKENS_PER_SECOND = 4


class ToolkitRecipe(Recipe):
    def __init__(self, context: Context) -> None:
        super().__init__(context)
        settings = context.settings.funasr
        self._freezes_encoder = settings.HasField("train_encoder") and not settings.train_encoder
        self._scores = HeldOutScores(context)
        self.deciding_score, self.higher_is_better = self._scores.deciding, self._scores.higher_is_better
        self.export_formats = export_formats(settings, whisper=False)

    @cached_property
    def family(self) -> Family:
        return open_source(self.context.source, self.context.random_weights)

    @cached_property
    def network(self) -> Network:
        network = self.family.load_network().to(self.context.device)
        speed_up_linears(network)
        network.takes_encoded = self._encodes_once
        return network

    @property
    def _encodes_once(self) -> bool:
        """Whether the encoder gives the same output for a clip every time, so that it can be cached."""
        sees_only_speech = len(self.family.encoder_parts) == 1
        return self._freezes_encoder and sees_only_speech and not self.context.settings.funasr.spec_augment

    def feature_key(self, held_out: bool) -> str:
        kind = "encoded" if self._encodes_once else "filterbank"
        language = language_code(self.context.settings.funasr.language)
        return f"toolkit-{FEATURE_VERSION}-{kind}-{language}{self._scores.feature_key(held_out)}"

    def features(self, clips: Iterable[tuple[Clip, Audio]], held_out: bool) -> Iterator[Example | Rejected]:
        for clip, audio in clips:
            try:
                yield self.unless_earlier(clip, partial(self._example, clip, audio, held_out))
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
        examples, heard = sorted(examples, key=lambda example: example.seconds), list[Heard]()
        for group in _groups(examples):
            batch = moved(collate(without_sound(group), self.padding()), self.context.device)
            for name, total in self.network(batch).items():
                sums[name] += float(total)
            for example, result in zip(group, self.network.recognise(batch), strict=True):
                clip, text = example.clip or Clip(), self.family.read(result.tokens).text
                kept = kept_length(text, example.seconds, result.overran)
                heard.append(Heard(clip, text[:kept], self._style(clip).language))
            tick(len(heard))
        counts = self.counts(examples)
        loss = sum(total / counts.get(name, len(examples)) for name, total in sums.items())
        return {"loss": loss, **self._scores.scores(examples, heard, self._transcriber, tick)}

    def _transcriber(self) -> ToolkitTranscriber:
        """As the export will be served or, if nothing is trained, as the model is."""
        family = self.family
        if clips := [clip for clip in self.context.clips if clip.text.strip() and clip.seconds <= MAX_CLIP_SECONDS]:
            return ToolkitTranscriber(family, self.network, self._usual_style(clips), self._lengths(clips))
        return ToolkitTranscriber(family, self.network, family.default_style(), family.window_lengths())

    def readings(self) -> Iterable[tuple[Clip, Take]]:
        return self._scores.readings()

    def details(self) -> EvaluateModelResponse:
        return self._scores.details()

    def export(self, folder: Path, examples: Sequence[Example], step: int, epoch: int) -> None:
        clips, context = [example.clip for example in examples if example.clip], self.context
        self.family.export(
            merged_state(self.network), self._usual_style(clips), self._lengths(clips), folder, context.notify
        )
        if PEFT in context.settings.common.export_formats:
            base = "" if context.source.folder else CATALOGUE[context.source.name].repository
            write_adapters(folder / PEFT, self.network, base, whole=self.family.trained_with_lora)

    def _lengths(self, clips: Sequence[Clip]) -> Lengths:
        return Lengths.of([clip.seconds for clip in clips]) if clips else self.family.window_lengths()

    def _usual_style(self, clips: Sequence[Clip]) -> Style:
        styles = list(map(self._style, clips))
        languages = {style.language for style in styles}
        written = 2 * sum(style.written for style in styles) >= len(styles)
        return Style(languages.pop() if len(languages) == 1 else "", written)

    def synthetic_example(self, seconds: float) -> Example:
        frames = math.ceil(seconds / self.family.frontend.frame_seconds)
        labels = self.family.synthetic(frames, math.ceil(seconds * SYNTHETIC_TOKENS_PER_SECOND))
        width = self.family.encoder_of(self.network).width if self._encodes_once else self.family.frontend.width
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
        samples = resample(audio.samples, audio.rate, SAMPLE_RATE)
        speech = self.family.frontend(samples)
        labels = self.family.labelled(clip, self._style(clip), len(speech), held_out)
        if self._encodes_once:
            speech = self.family.encoded(self.network, speech)
        return Example({"speech": speech, **labels, **self._scores.kept_sound(samples, held_out)}, audio.seconds, clip)


def _set_dropout(network: nn.Module, rate: float) -> None:
    for module in network.modules():
        if isinstance(module, nn.Dropout):
            module.p = rate


def _groups(examples: Sequence[Example]) -> Iterator[list[Example]]:
    """Batches of examples that come in the order of their lengths."""
    group: list[Example] = []
    for example in examples:
        if group and (len(group) + 1) * max(1.0, example.seconds) > SCORING_SECONDS:
            yield group
            group = []
        group.append(example)
    yield group
