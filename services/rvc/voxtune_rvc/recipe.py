"""RVC's training stage: a GAN whose generator runs once for both of its phases."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from voxtune_common.trainer import is_smoke
from voxtune_common.training import schedules
from voxtune_common.training.batches import collate, moved
from voxtune_common.training.recipe import Batch, Context, Example, Losses, Phase, Recipe, Rejected, Schedule, Sound
from voxtune_common.vits.discriminators import Discriminator
from voxtune_common.vits.hifigan import ResidualBlock
from voxtune_common.vits.losses import adversarial_losses, discriminator_loss
from voxtune_common.vits.segments import length_mask, segment_starts
from voxtune_rvc.architecture import FRAMES_PER_SECOND, HIFI_GAN, Architecture, Variant, full_size, smoke_size
from voxtune_rvc.bases import UNTRAINED
from voxtune_rvc.networks.generator import Conditioning, Generator, Noise, Voice, coarse_pitch
from voxtune_rvc.networks.objective import Objective
from voxtune_rvc.speakers import number_speakers

if TYPE_CHECKING:
    from voxtune.v1.clips_pb2 import Clip
    from voxtune_common.audio.signal import Audio
    from voxtune_rvc.model_folder import ModelFolder

BETAS = (0.8, 0.99)
EPSILON = 1e-9
# While training; `voxtune evaluate` scores every slice.
MOST_SCORED = 100
SAMPLE_COUNT = 3


def create(context: Context) -> Recipe:
    return RvcRecipe(context)


def conditioning_of(batch: Batch) -> Conditioning:
    """Content features come at 50 a second, so each covers two frames."""
    content, f0 = batch["content"], batch["f0"]
    features = content[:, :, None].expand(-1, -1, 2, -1).flatten(1, 2).float()
    return Conditioning(features, f0, coarse_pitch(f0), length_mask(batch["f0_lengths"], f0.shape[1]), batch["speaker"])


def _spread(examples: Sequence[Example], count: int) -> list[Example]:
    count = min(count, len(examples))
    return [examples[index * len(examples) // count] for index in range(count)]


class RvcRecipe(Recipe):
    """Modules that need the audio libraries, faiss or the hub are imported where they are used, so steps need none."""

    voice: Voice
    generator: Generator
    discriminator: Discriminator
    objective: Objective

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.settings = context.settings.rvc

    @cached_property
    def own(self) -> ModelFolder | None:
        if self.context.source.folder is None:
            return None
        from voxtune_rvc.model_folder import read_folder

        return read_folder(self.context.source.folder)

    @cached_property
    def base_size(self) -> Architecture:
        if self.own:
            return self.own.generator.size
        own = self.settings
        # A job that was planned before there was a choice names no vocoder.
        variant = Variant(own.version, own.sample_rate, own.pitch_guidance, own.vocoder or HIFI_GAN)
        return smoke_size(variant) if is_smoke(self.context.source.name) else full_size(variant)

    @cached_property
    def speakers(self) -> Mapping[str, int]:
        """Rows of the speaker table by name. Empty if everyone is speaker 0."""
        known = self.own.generator.metadata.speakers if self.own else {}
        names = {clip.speaker for clip in self.context.clips}
        if not names:
            return known
        if not self.settings.multi_speaker:
            return {}
        return number_speakers(names, known, self.base_size.speakers)

    @cached_property
    def size(self) -> Architecture:
        return replace(self.base_size, speakers=max(self.base_size.speakers, len(self.speakers)))

    def feature_key(self, held_out: bool) -> str:
        from voxtune_rvc.features import VERSION

        own = self.settings
        slices = own.slice_seconds, own.high_pass, own.normalize, 0 if held_out else own.silent_slices
        shape = str(self.size.variant), self.size.segment_frames
        described = json.dumps([shape, slices, own.content_model, own.pitch_method, sorted(self.speakers.items())])
        return f"rvc-{VERSION}-{hashlib.sha256(described.encode()).hexdigest()[:16]}"

    def features(self, clips: Iterable[tuple[Clip, Audio]], held_out: bool) -> Iterator[Example | Rejected]:
        from voxtune_rvc.features import Extractor
        from voxtune_rvc.frozen import content_model, pitch_tracker

        variant, device = self.size.variant, self.context.device
        content = content_model(self.settings.content_model, variant.version, device)
        tracker = pitch_tracker(self.settings.pitch_method, device) if variant.pitch else None
        extractor = Extractor(
            self.size, self.settings, self.speakers, content, tracker, self.context.notify, self.earlier
        )
        return extractor.examples(clips, 0 if held_out else self.settings.silent_slices)

    def build(self) -> Sequence[Phase]:
        context = self.context
        self.objective = Objective(self.size, self.settings.multiscale_mel).to(context.device)
        if self.own and not context.clips:
            self.voice = self.own.voice.voice().to(context.device)
            return ()
        self.voice = self.generator = Generator(self.size)
        self.discriminator = Discriminator(self.size.periods, self.size.discriminator_narrowing, self.size.resolutions)
        if not context.random_weights and (self.own or context.source.name not in UNTRAINED):
            from voxtune_rvc.sources import load_pretrained

            load_pretrained(self.generator, self.discriminator, context.source.name, self.own)
        return (
            Phase("discriminator", self.discriminator.to(context.device), self._discriminator_losses, BETAS, EPSILON),
            Phase("generator", self.generator.to(context.device), self._generator_losses, BETAS, EPSILON),
        )

    def blocks(self) -> Sequence[nn.Module]:
        residual = [module for module in self.generator.dec.modules() if isinstance(module, ResidualBlock)]
        return [*residual, *self.discriminator.discriminators]

    def forward(self, batch: Batch) -> Batch:
        conditioning, size = conditioning_of(batch), self.size
        (rows, frames), device = conditioning.f0.shape, conditioning.f0.device
        starts = segment_starts(batch["f0_lengths"], size.segment_frames, torch.rand(rows, device=device))
        noise = Noise(
            torch.randn(rows, size.latent_channels, frames, device=device),
            torch.randn(rows, size.segment_frames * size.hop, 1, device=device),
        )
        return self.objective.reconstruct(self.generator, conditioning, batch["wave"], starts, noise)._asdict()

    def _discriminator_losses(self, output: Batch) -> Losses:
        return {"discriminator": discriminator_loss(self.discriminator, output["real"], output["fake"]).sum()}

    def _generator_losses(self, output: Batch) -> Losses:
        real, fake = output["real"], output["fake"]
        rows = adversarial_losses(self.discriminator, real, fake)._asdict()
        rows |= {"mel": self.objective.mel_loss(real, fake), "kl": output["kl"]}
        return {name: values.sum() for name, values in rows.items()}

    def counts(self, examples: Sequence[Example]) -> Mapping[str, float]:
        return {"kl": sum(len(example.tensors["f0"]) for example in examples)}

    def schedule(self, updates_per_epoch: int, scores: Sequence[float]) -> Schedule:
        warmup, decay = self.context.settings.common.warmup_steps, self.settings.learning_rate_decay
        return schedules.exponential(warmup, decay, updates_per_epoch)

    def score(self, examples: Sequence[Example], tick: Callable[[int], None]) -> dict[str, float]:
        """The mel loss of whole slices made as a conversion makes them, from content and pitch alone."""
        scored = _spread(examples, MOST_SCORED) if self.context.clips else examples
        total = torch.zeros((), device=self.context.device)
        for done, example in enumerate(scored, 1):
            real = self._recorded(example).to(self.context.device)[None]
            total += self.objective.plain_mel_loss(real, self._speak(example))[0] * example.seconds
            tick(done * len(examples) // len(scored))
        return {"loss": total.item() / sum(example.seconds for example in scored)}

    def samples(self, examples: Sequence[Example]) -> Mapping[str, Sound]:
        from voxtune_common.audio.signal import Audio

        longest = sorted(examples, key=lambda example: -example.seconds)[:SAMPLE_COUNT]
        rate = self.size.variant.sample_rate
        return {
            f"slice-{number}": Sound(
                example.clip,
                Audio(self._speak(example)[0].cpu().numpy(), rate),
                Audio(self._recorded(example).numpy(), rate),
            )
            for number, example in enumerate(longest, 1)
        }

    def _recorded(self, example: Example) -> Tensor:
        """Without the samples after the last frame."""
        return example.tensors["wave"][: len(example.tensors["f0"]) * self.size.hop]

    def _speak(self, example: Example) -> Tensor:
        conditioning = conditioning_of(moved(collate([example], {}), self.context.device))
        noise = self.voice.draw_noise(1, conditioning.f0.shape[1], torch.Generator().manual_seed(0))
        return self.voice.speak(conditioning, noise)[:, 0]

    def export(self, folder: Path, examples: Sequence[Example], step: int, epoch: int) -> None:
        from voxtune.v1.settings_pb2 import Precision
        from voxtune_rvc.checkpoints import Metadata
        from voxtune_rvc.export import write_checkpoint, write_index, write_voice
        from voxtune_rvc.pitch_range import speaker_pitches

        common, name = self.context.settings.common, self.settings.voice_name
        precision = Precision.Name(common.precision).removeprefix("PRECISION_").lower()
        rows = max(self.speakers.values(), default=0) + 1
        learned_from = self.settings.content_model, self.settings.pitch_method
        metadata = Metadata(*learned_from, precision, self.speakers, rows, speaker_pitches(examples))
        write_voice(folder / f"{name}.pth", self.generator, metadata, step=step, epoch=epoch)
        write_index(folder / f"{name}.index", examples)
        if self.settings.export_pair:
            for letter, network in (("G", self.generator), ("D", self.discriminator)):
                path = folder / f"{letter}_{name}.pth"
                write_checkpoint(
                    path,
                    network,
                    metadata,
                    epoch=epoch,
                    rate=common.learning_rate,
                    sample_rate=self.size.variant.sample_rate,
                )

    def synthetic_example(self, seconds: float) -> Example:
        frames = max(self.size.segment_frames, 2 * round(seconds * FRAMES_PER_SECOND / 2))
        tensors = {
            "wave": 0.1 * torch.randn(frames * self.size.hop),
            "content": torch.randn(frames // 2, self.size.feature_width).half(),
            "f0": 100 + 200 * torch.rand(frames),
            "speaker": torch.tensor(0),
        }
        return Example(tensors, frames / FRAMES_PER_SECOND)
