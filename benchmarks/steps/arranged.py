"""Baselines for RVC and GPT-SoVITS, which have no package: our networks, run eagerly as those tools arrange a step.

The networks keep all that makes them faster than the originals, but their linear layers, convolutions and dropout are
torch's own. On a GPU it is fp16 with a scaler.

Spectrograms are ready beforehand, as those tools have them from a file or a loader process.
"""

from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import torch
from torch import Tensor, nn

from benchmarks.steps.cases import Job
from benchmarks.steps.planned import recipe_and_examples
from benchmarks.steps.ready_batches import ready_batches
from benchmarks.steps.stopwatch import Stopwatch
from voxtune_common.training.batches import collate, moved
from voxtune_common.training.recipe import Batch, Example
from voxtune_common.vits.losses import FEATURE_WEIGHT, MEL_WEIGHT, kl_divergence
from voxtune_common.vits.segments import segment_starts

# Real audio, generated audio, and the rest of the generator's loss.
Generate = Callable[[Batch], tuple[Tensor, Tensor, Tensor]]


def rvc(job: Job, stopwatch: Stopwatch) -> None:
    from voxtune_rvc.networks.generator import Noise
    from voxtune_rvc.recipe import conditioning_of

    recipe, examples = _built(job)
    size, spectrogram, device = recipe.size, recipe.objective.spectrogram, recipe.context.device
    samples = size.segment_frames * size.hop

    def assemble(group: list[Example]) -> Batch:
        batch = moved(collate(group, {}), device)
        return batch | {"spectrogram": spectrogram.linear(batch["wave"])}

    def generate(batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        conditioning, (rows, frames) = conditioning_of(batch), batch["f0"].shape
        starts = segment_starts(batch["f0_lengths"], size.segment_frames, torch.rand(rows, device=device))
        noise = Noise(
            *(torch.randn(rows, *shape, device=device) for shape in ((size.latent_channels, frames), (samples, 1)))
        )
        made = recipe.generator(conditioning, batch["spectrogram"], starts, noise)
        real = _windows(batch["wave"][:, None], starts * size.hop, samples)
        kl = kl_divergence(made.flowed, made.posterior, made.prior, conditioning.mask).sum() / conditioning.mask.sum()
        return real, made.audio, recipe.objective.plain_mel_loss(real, made.audio).mean() + kl

    _gan(job, stopwatch, recipe, generate, ready_batches(job, examples, assemble), reads_each_norm=False)


def sovits(job: Job, stopwatch: Stopwatch) -> None:
    from voxtune_sovits.architecture import HOP
    from voxtune_sovits.networks.gan import Utterances
    from voxtune_sovits.stages.gan import FULL_SCALE

    recipe, examples = _built(job)
    config, spectrogram, device = recipe.generator.config, recipe.spectrogram, recipe.context.device
    size = config.segment_frames

    def assemble(group: list[Example]) -> Batch:
        batch = moved(collate(group, {}), device)
        audio, frames = batch["audio"] / FULL_SCALE, 2 * batch["tokens"].shape[1]
        content = torch.randn(len(group), config.fixed.content_width, frames)
        return batch | {"audio": audio, "spectrogram": spectrogram.linear(audio)[..., :frames], "content": content}

    def generate(batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        linear, frames = batch["spectrogram"], 2 * batch["tokens_lengths"]
        tokens = recipe.generator.tokenize(batch["content"])
        starts = segment_starts(frames, size, torch.rand(len(frames), device=device))
        noise = torch.randn(len(frames), config.latent_width, linear.shape[2], device=device)
        clips = Utterances(linear, frames, tokens, batch["phonemes"], batch["phonemes_lengths"], None)
        made = recipe.generator(clips, noise, starts)
        mel = (_windows(spectrogram.log_mel_of_linear(linear), starts, size) - spectrogram.log_mel(made.audio)).abs()
        kl = kl_divergence(made.flowed, made.posterior, made.prior, made.mask).sum() / made.mask.sum()
        return _windows(batch["audio"][:, None], starts * HOP, size * HOP), made.audio, MEL_WEIGHT * mel.mean() + kl

    _gan(job, stopwatch, recipe, generate, ready_batches(job, examples, assemble), reads_each_norm=True)


def gpt(job: Job, stopwatch: Stopwatch) -> None:
    from voxtune_sovits.networks.token_losses import cross_entropies, targets_of, top3_hits
    from voxtune_sovits.scaled_adam import ScaledAdam
    from voxtune_sovits.stages.gpt import sequences_of

    recipe, examples = _built(job)
    batches = ready_batches(job, examples, lambda group: collate(group, {}))
    optimizer, scaler = ScaledAdam(recipe.model.parameters()), _scaler(job)
    while True:
        heard = 0.0
        for _ in range(job.case.passes):
            batch, seconds = next(batches)
            with _autocast(job):
                sequences = sequences_of(batch)
                logits, targets = recipe.model(sequences), targets_of(sequences)
                loss = cross_entropies(logits, targets).sum()
            top3_hits(logits, targets).sum().item()
            scaler.scale(loss).backward()
            loss.item()
            heard += seconds
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        stopwatch.lap(heard)


def flow(job: Job, stopwatch: Stopwatch) -> None:
    """Three batches in ten teach shortcuts on all its rows. The frozen encoder is not run again, as it is there."""
    from voxtune_sovits.networks.flow_matching import COARSEST_EXPONENT, FINEST_EXPONENT, FlowDraws, Shortcuts

    recipe, examples = _built(job)
    batches = ready_batches(job, examples, lambda group: collate(group, {}))
    optimizer, scaler = _adamw(recipe.network), _scaler(job)
    for step in count():
        batch, seconds = next(batches)
        mel = batch["mel"]
        rows = torch.arange(len(mel), device=mel.device)
        shortcuts = Shortcuts(rows, torch.randint_like(rows, COARSEST_EXPONENT, FINEST_EXPONENT + 1), rows >= 0)
        chances = torch.rand(2, len(mel), device=mel.device)
        draws = FlowDraws(*chances, torch.randn_like(mel), shortcuts if step % 10 in (3, 6, 9) else None)
        with _autocast(job):
            loss = recipe.network(
                batch["hidden"].mT, batch["style"][..., None], mel, batch["mel_lengths"], draws
            ).mean()
        _descend(loss, optimizer, scaler, reads_each_norm=True)
        scaler.update()
        stopwatch.lap(seconds)


def _gan(
    job: Job,
    stopwatch: Stopwatch,
    recipe: Any,
    generate: Generate,
    batches: Iterator[tuple[Batch, float]],
    reads_each_norm: bool,
) -> None:
    """The discriminator takes real and generated audio in turn, twice, and is not frozen in the generator's turn."""
    critics, scaler = recipe.discriminator.discriminators, _scaler(job)
    for_critics, for_generator = _adamw(recipe.discriminator), _adamw(recipe.generator)
    for batch, seconds in batches:
        with _autocast(job):
            real, fake, rest = generate(batch)
            scores = [(critic(real)[-1].float(), critic(fake.detach())[-1].float()) for critic in critics]
        loss = sum((1 - of_real).square().mean() + of_fake.square().mean() for of_real, of_fake in scores)
        _descend(loss, for_critics, scaler, reads_each_norm)

        with _autocast(job):
            maps = [(critic(real), critic(fake)) for critic in critics]
        gaps = sum((a.float() - b.float()).abs().mean() for pair in maps for a, b in zip(*pair, strict=True))
        adversarial = sum((1 - of_fake[-1].float()).square().mean() for _, of_fake in maps)
        _descend(adversarial + FEATURE_WEIGHT * gaps + rest, for_generator, scaler, reads_each_norm)
        scaler.update()
        stopwatch.lap(seconds)


def _descend(loss: Any, optimizer: torch.optim.Optimizer, scaler: torch.GradScaler, reads_each_norm: bool) -> None:
    """Both tools take the gradient's norm only to log it: RVC with one read, GPT-SoVITS with one for each tensor."""
    optimizer.zero_grad()
    scaler.scale(loss).backward()
    scaler.unscale_(optimizer)
    norms = (each.grad.norm() for each in optimizer.param_groups[0]["params"] if each.grad is not None)
    for norm in norms if reads_each_norm else [torch.stack([*norms]).norm()]:
        norm.item()
    scaler.step(optimizer)


def _windows(sequences: Tensor, starts: Tensor, size: int) -> Tensor:
    return torch.stack([row[:, start : start + size] for row, start in zip(sequences, map(int, starts), strict=True)])


def _built(job: Job) -> tuple[Any, list[Example]]:
    # GPT-SoVITS allows TF32 and RVC searches for the fastest convolutions. Each baseline gets both.
    torch.backends.cudnn.benchmark = torch.backends.cuda.matmul.allow_tf32 = job.on_gpu
    recipe, examples = recipe_and_examples(job)
    for phase in recipe.build():
        phase.module.train()
    return recipe, examples


def _adamw(network: nn.Module) -> torch.optim.Optimizer:
    return torch.optim.AdamW([each for each in network.parameters() if each.requires_grad], 1e-4, (0.8, 0.99), 1e-9)


def _scaler(job: Job) -> torch.GradScaler:
    return torch.GradScaler(job.device, enabled=job.on_gpu)


def _autocast(job: Job) -> torch.autocast:
    return torch.autocast(job.device, torch.float16, enabled=job.on_gpu)
