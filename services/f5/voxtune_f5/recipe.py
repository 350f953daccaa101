"""F5-TTS in the training loop."""

import hashlib
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from torch import nn

from voxtune.errors import InvalidInput, Unavailable
from voxtune.v1.clips_pb2 import Clip
from voxtune_common.audio.signal import Audio
from voxtune_common.training import schedules
from voxtune_common.training.recipe import Context, Example, Phase, Recipe, Rejected, Schedule, Sound
from voxtune_f5 import features
from voxtune_f5.architecture import FRAMES_PER_SECOND, MEL_BANDS, SAMPLE_RATE
from voxtune_f5.export import write_model
from voxtune_f5.flow import NO_TOKEN, FlowMatching
from voxtune_f5.frozen import Vocoder, griffin_lim, load_vocoder
from voxtune_f5.network import load_network
from voxtune_f5.reference import (
    UNCUT_SECONDS,
    Reference,
    example_voice,
    named_clip,
    prepare_voice,
    reference_candidates,
)
from voxtune_f5.scoring import held_out_loss
from voxtune_f5.sources import Pretrained, open_source
from voxtune_f5.synthesis import SpeechGenerator, SynthesisOptions
from voxtune_f5.vocabulary import SPACE, Vocabulary, custom_vocabulary, listed

TYPICAL_TOKENS_PER_SECOND = 16


class F5Recipe(Recipe):
    network: FlowMatching

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self._settings = context.settings.f5

    def feature_key(self, held_out: bool) -> str:
        tokens = hashlib.sha256(self._vocabulary.text().encode()).hexdigest()[:16]
        return f"f5-{features.VERSION}-{tokens}-{self._settings.max_clip_seconds:g}"

    def features(self, clips: Iterable[tuple[Clip, Audio]], held_out: bool) -> Iterator[Example | Rejected]:
        for clip, audio in clips:
            tokens, fault = self._read(clip)
            if fault:
                yield Rejected(clip, fault)
            else:
                yield self.unless_earlier(clip, partial(self._example, clip, audio, tokens))

    def _example(self, clip: Clip, audio: Audio, tokens: list[str]) -> Example:
        return features.example_of(features.log_mel(audio), self._vocabulary.encode(tokens), clip.seconds, clip)

    def padding(self) -> Mapping[str, float]:
        return {"text": NO_TOKEN}

    def build(self) -> Sequence[Phase]:
        base, masked = self._base, self._settings.mask_attention
        if self.context.random_weights:
            self.network = FlowMatching(base.architecture, len(self._vocabulary), mask_attention=masked)
        else:
            self._announce()
            self.network = load_network(base, self._vocabulary, mask_attention=masked)
        self.network.to(self.context.device)
        return [Phase("flow", self.network, self.network)]

    def blocks(self) -> Sequence[nn.Module]:
        return self.network.blocks()

    def counts(self, examples: Sequence[Example]) -> Mapping[str, float]:
        return {"flow": sum(len(example.tensors["mel"]) for example in examples)}

    def schedule(self, updates_per_epoch: int, scores: Sequence[float]) -> Schedule:
        shape = {"linear": schedules.linear, "constant": schedules.constant}.get(self._settings.scheduler)
        return (shape or schedules.cosine)(self.context.settings.common.warmup_steps)

    def score(self, examples: Sequence[Example], tick: Callable[[int], None]) -> dict[str, float]:
        return {"loss": held_out_loss(self.network, examples, self.context.device, tick)}

    def samples(self, examples: Sequence[Example]) -> Mapping[str, Sound]:
        """Spoken with the weights, the voice and the code that the export will be spoken with."""
        clips = [example.clip for example in examples if example.clip][: self._settings.sample_count]
        if not clips:
            return {}
        synthesizer = SpeechGenerator(self.network, self._vocabulary, self._vocoder)
        voice, options = self._voice or example_voice(), SynthesisOptions(steps=self._settings.sample_steps)

        def spoken(clip: Clip) -> Audio:
            parts = synthesizer.speak(voice, features.tidy(clip.text), options)
            return Audio(np.concatenate([part.samples for part in parts]), SAMPLE_RATE)

        return {clip.id: Sound(clip, spoken(clip)) for clip in clips}

    def export(self, folder: Path, examples: Sequence[Example], step: int, epoch: int) -> None:
        base = self._base
        write_model(folder, self.network, base.architecture, self._vocabulary, self._voice, base.license)

    def synthetic_example(self, seconds: float) -> Example:
        mel = torch.randn(int(seconds * FRAMES_PER_SECOND) + 1, MEL_BANDS)
        ids = [index % len(self._vocabulary) for index in range(math.ceil(seconds * TYPICAL_TOKENS_PER_SECOND))]
        return features.example_of(mel, ids, seconds)

    def _read(self, clip: Clip) -> tuple[list[str], str]:
        """The clip's tokens, and why it cannot be used, if it cannot."""
        tokens = features.tokenize(features.tidy(clip.text))
        return tokens, features.fault_of(clip, tokens, self._settings.max_clip_seconds)

    def _announce(self) -> None:
        base, notify = self._base, self.context.notify
        if base.checkpoint and base.checkpoint.choice:
            notify(f"From {base.name}, this job takes {base.checkpoint.choice}. start_from_ema decides that.")
        if new := base.vocabulary.lacking(self._vocabulary.tokens):
            notify(f"The base's vocabulary lacks {listed(new)}. Each was added, with a new row in the embedding.")
        # Choosing the voice now refuses a wrong reference_clip before any training, not after it.
        if self._voice is None and self.context.clips:
            notify("No clip is fit to be the model's reference voice, so give one when you speak with it.")
        elif self._voice and self._voice.audio.seconds > UNCUT_SECONDS:
            notify(f"The reference voice is over {UNCUT_SECONDS} s long. Give F5-TTS's own tools a shorter one.")

    @cached_property
    def _base(self) -> Pretrained:
        ema = self._settings.start_from_ema if self._settings.HasField("start_from_ema") else None
        return open_source(self.context.source, ema)

    @cached_property
    def _usable(self) -> tuple[list[Clip], set[str]]:
        """The clips that will be trained on, and all their tokens."""
        clips, seen = [], set()
        for clip in self.context.clips:
            tokens, fault = self._read(clip)
            if not fault:
                clips.append(clip)
                seen.update(tokens)
        return clips, seen

    @cached_property
    def _vocabulary(self) -> Vocabulary:
        _, tokens = self._usable
        if self._settings.tokenizer == "custom":
            return custom_vocabulary(self._settings.vocabulary).extended(tokens)
        if self._settings.tokenizer == "char" and tokens:
            # Inference puts a full stop after the voice's words.
            return Vocabulary((SPACE,)).extended({".", *tokens})
        return self._base.vocabulary.extended(tokens)

    @cached_property
    def _voice(self) -> Reference | None:
        clips, _ = self._usable
        if not clips or self.context.read_audio is None:
            return None
        wanted = self._settings.reference_clip
        for clip in [named_clip(clips, wanted)] if wanted else reference_candidates(clips):
            try:
                return prepare_voice(self.context.read_audio(clip), features.tidy(clip.text))
            except InvalidInput:
                if wanted:
                    raise
        return None

    @cached_property
    def _vocoder(self) -> Vocoder:
        try:
            return load_vocoder(self._base.architecture, self.context.device)
        except Unavailable as error:
            self.context.notify(f"Samples will sound rough, since they are made without a vocoder. {error}")
            return griffin_lim


def create(context: Context) -> Recipe:
    return F5Recipe(context)
