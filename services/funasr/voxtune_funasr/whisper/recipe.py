"""Tunes Whisper: all of it from log-mels, or its decoder alone from clips that were encoded once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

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
from voxtune_funasr.adapters import write_adapters
from voxtune_funasr.defaults import CTRANSLATE2, PEFT, export_formats
from voxtune_funasr.scores.details import Heard
from voxtune_funasr.scores.held_out import HeldOutScores, without_sound
from voxtune_funasr.scores.loops import kept_length
from voxtune_funasr.whisper.bases import WINDOW_SECONDS
from voxtune_funasr.whisper.checkpoints import Pretrained
from voxtune_funasr.whisper.decoding import greedy, token_limit
from voxtune_funasr.whisper.export import write_ctranslate2, write_model
from voxtune_funasr.whisper.features import FRAMES_PER_SECOND, restored_mel
from voxtune_funasr.whisper.losses import NO_TOKEN, is_joined, joined_loss, open_ended_loss, text_loss
from voxtune_funasr.whisper.network import Whisper
from voxtune_funasr.whisper.rehearsal import is_rehearsal, joined_rehearsal_examples, rehearsal_examples, rehearsal_loss
from voxtune_funasr.whisper.sources import base_need, open_source, without_weights

if TYPE_CHECKING:
    from voxtune.internal.v1.samples_pb2 import Take
    from voxtune.v1.clips_pb2 import Clip
    from voxtune.v1.models_pb2 import EvaluateModelResponse
    from voxtune_common.audio import Audio
    from voxtune_funasr.transcription.transcriber import Transcriber

FEATURE_VERSION = 1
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
        self._may_follow: Tensor | None = None
        self._encoded_windows: dict[bytes, Tensor] = {}
        self._scores = HeldOutScores(context)
        self.deciding_score, self.higher_is_better = self._scores.deciding, self._scores.higher_is_better
        self.export_formats = export_formats(self._settings, whisper=True)

    @cached_property
    def _base(self) -> Pretrained:
        source = self.context.source
        base = without_weights(source.name) if self.context.random_weights else open_source(source)
        base.vocabulary.allow(clip.text for clip in self.context.clips)
        if self._settings.joined_windows and self.context.clips:
            base.vocabulary.allow_no_words()
        return base

    def feature_key(self, held_out: bool) -> str:
        kind = "mel" if self._settings.train_encoder else "states"
        language = language_code(self._settings.language) or f"unset-{self._presumed_language()}"
        more = self._scores.feature_key(held_out) + "-joined" * self._joins(held_out)
        return f"whisper-{FEATURE_VERSION}-{kind}-{self._window(held_out)}-{language}{more}"

    def features(self, clips: Iterable[tuple[Clip, Audio]], held_out: bool) -> Iterator[Example | Rejected]:
        # Imported here, so that a step can be benchmarked on a machine without the audio libraries.
        from voxtune_funasr.whisper.examples import ExampleMaker

        maker = ExampleMaker(self.context, self._base, self._window(held_out), self._presumed_language(), self.earlier)
        return maker.examples(clips, partial(self._scores.kept_sound, held_out=held_out), self._joins(held_out))

    def _joins(self, held_out: bool) -> bool:
        return self._settings.joined_windows > 0 and not held_out

    def _window(self, held_out: bool) -> int:
        return WINDOW_SECONDS if held_out else self._window_seconds

    def _presumed_language(self) -> str:
        """Empty if it is to be detected. A model that is only scored keeps its own language, as in Transcribe."""
        if is_smoke(self.context.source.name):
            return "en"
        only_scored = self.context.source.folder is not None and not self.context.clips
        return self._base.vocabulary.tuned_language if only_scored else ""

    def padding(self) -> Mapping[str, float]:
        return {"tokens": NO_TOKEN, "targets": NO_TOKEN}

    def build(self) -> Sequence[Phase]:
        context, base, train_encoder = self.context, self._base, self._settings.train_encoder
        if context.random_weights:
            with context.device:
                self.network = Whisper(base.size).requires_grad_(False)
        else:
            self.network = base.network(context.device)
            if self._settings.rehearsal_clips and context.clips:
                rehearse = joined_rehearsal_examples if self._settings.joined_windows else rehearsal_examples
                self._rehearsal = rehearse(self.network, base, encoded=not train_encoder)
        if self._settings.joined_windows:
            self._may_follow = torch.tensor(base.vocabulary.may_follow_a_clip(base.size.vocab_size)).to(context.device)

        (self.network if train_encoder else self.network.decoder.layers).requires_grad_(True)
        self.network.encoder.embed_positions.requires_grad_(False)  # Sinusoids, which were never learned.
        tuning.tune(self.network, self._settings, lora_targets=("q_proj", "v_proj"))
        return [tuning.with_adam_settings(Phase("recogniser", self.network, self._losses), self._settings)]

    def blocks(self) -> Sequence[nn.Module]:
        return [*(self.network.encoder.layers if self._settings.train_encoder else ()), *self.network.decoder.layers]

    def companions(self, examples: Sequence[Example]) -> Companions | None:
        return Companions(self._rehearsal, self._settings.rehearsal_clips) if self._rehearsal else None

    def drawn_apart(self, examples: Sequence[Example]) -> tuple[Sequence[int], int]:
        joined = [place for place, example in enumerate(examples) if is_joined(example.tensors)]
        return joined, self._settings.joined_windows

    def counts(self, examples: Sequence[Example]) -> Mapping[str, float]:
        if is_joined(examples[0].tensors):
            predicted = sum(int((example.tensors["targets"] != NO_TOKEN).sum()) for example in examples)
            return {"joined": predicted, "rehearsal": predicted}
        prompt_length = self._base.vocabulary.prompt_length
        predicted = sum(len(example.tensors["tokens"]) - prompt_length for example in examples)
        return {"text": predicted, "rehearsal": predicted}

    def schedule(self, updates_per_epoch: int, scores: Sequence[float]) -> Schedule:
        return learning_rate.schedule(self.context.settings, scores) or super().schedule(updates_per_epoch, scores)

    def _losses(self, batch: Batch) -> Losses:
        encoded, joined = "states" in batch, is_joined(batch)
        window = WINDOW_SECONDS if is_rehearsal(batch) or joined else self._window_seconds
        audio = batch["states"].float() if encoded else restored_mel(batch, window)
        logits = self._logits(batch, audio, encoded)
        if is_rehearsal(batch):
            return {"rehearsal": rehearsal_loss(logits, batch)}
        if joined:
            return {"joined": joined_loss(logits, batch, self._base.vocabulary)}
        if self._may_follow is None:
            return {"text": text_loss(logits, self._targets(batch))}
        return {"text": open_ended_loss(logits, self._targets(batch), self._base.vocabulary.end, self._may_follow)}

    def _logits(self, batch: Batch, audio: Tensor, encoded: bool) -> Tensor:
        # Padding needs no mask: it comes last, and attention looks only back.
        skip = 0 if is_joined(batch) else self._base.vocabulary.prompt_length - 1
        logits: Tensor = self.network(batch["tokens"][:, :-1].clamp(min=0), audio, encoded, skip)
        return logits

    def _targets(self, batch: Batch) -> Tensor:
        return batch["tokens"][:, self._base.vocabulary.prompt_length :]

    def score(self, examples: Sequence[Example], tick: Callable[[int], None]) -> dict[str, float]:
        # Transcripts of like length finish decoding together.
        examples = sorted(examples, key=lambda example: len(example.tensors["tokens"]))
        loss, heard = 0.0, list[Heard]()
        for start in range(0, len(examples), SCORING_ROWS):
            rows = without_sound(examples[start : start + SCORING_ROWS])
            batch = moved(collate(rows, self.padding()), self.context.device)
            audio = batch["states"].float() if "states" in batch else self._encoded(batch)
            loss += float(text_loss(self._logits(batch, audio, encoded=True), self._targets(batch)))
            heard += self._heard(rows, audio)
            tick(len(heard))
        rates = self._scores.scores(examples, heard, self._transcriber, tick)
        return {"loss": loss / self.counts(examples)["text"], **rates}

    def _heard(self, examples: Sequence[Example], audio: Tensor) -> Iterator[Heard]:
        vocabulary, clips = self._base.vocabulary, [example.clip for example in examples if example.clip]
        languages = list(map(self._language, examples))
        room = self._base.size.max_target_positions - vocabulary.prompt_length
        limits = [token_limit(clip.seconds, room) for clip in clips]
        decoded = greedy(self.network.decoder, vocabulary, audio, list(map(vocabulary.prompt, languages)), limits)
        for clip, each, language in zip(clips, decoded, languages, strict=True):
            text = vocabulary.decode(each.tokens)
            yield Heard(clip, text[: kept_length(text, clip.seconds, each.overran)], language)

    def _transcriber(self) -> Transcriber:
        # Imported here, so that a step can be benchmarked on a machine without the audio libraries.
        from voxtune_funasr.whisper.torch_engine import TorchEngine
        from voxtune_funasr.whisper.transcriber import WhisperTranscriber

        base, encoded = self._base, None if self._settings.train_encoder else self._encoded_windows
        return WhisperTranscriber(base, TorchEngine(self.network, base.vocabulary, base.alignment_heads, encoded))

    def readings(self) -> Iterable[tuple[Clip, Take]]:
        return self._scores.readings()

    def details(self) -> EvaluateModelResponse:
        return self._scores.details()

    def _encoded(self, batch: Batch) -> Tensor:
        # One clip at a time fits wherever a training step does.
        return torch.cat([self.network.encoder(mel) for mel in restored_mel(batch, WINDOW_SECONDS).split(1)])

    def _language(self, example: Example) -> str:
        return self._base.vocabulary.language_of(example.tensors["tokens"][:2].tolist())

    def export(self, folder: Path, examples: Sequence[Example], step: int, epoch: int) -> None:
        languages = Counter(self._language(example) for example in examples if not is_joined(example.tensors))
        language, count = languages.most_common(1)[0]
        weights, formats = merged_state(self.network), self.context.settings.common.export_formats
        write_model(folder, self._base, weights, language if count >= MAIN_LANGUAGE_SHARE * languages.total() else "")
        if CTRANSLATE2 in formats:
            write_ctranslate2(folder / CTRANSLATE2, self._base, weights)
        if PEFT in formats:
            source = self.context.source
            published = "" if source.folder or is_smoke(source.name) else base_need(source.name).repository
            write_adapters(folder / PEFT, self.network, published, prefix="model.")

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
