"""Flow matching with shortcuts (Frans et al., 2024): how the diffusion transformer is trained and sampled."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from voxtune_sovits.architecture import DitConfig
from voxtune_sovits.networks.dit import Dit

SHORTCUT_SHARE = 0.3
COARSEST_EXPONENT, FINEST_EXPONENT = 2, 7


@dataclass(frozen=True)
class Shortcuts:
    """The rows that learn to take two steps of 2^-exponent as one, in the place of the plain velocity."""

    rows: Tensor
    exponents: Tensor
    taken: Tensor

    @classmethod
    def draw(cls, batch: int, device: torch.device) -> "Shortcuts":
        """GPT-SoVITS gives three batches in ten to shortcuts. Three rows in ten teach the same without a branch.

        Their number is rounded up, to be the same in every batch, and chance takes back what the rounding added.
        """
        count = math.ceil(SHORTCUT_SHARE * batch)
        rows = torch.rand(batch, device=device).topk(count).indices
        exponents = torch.randint(COARSEST_EXPONENT, FINEST_EXPONENT + 1, (count,), device=device)
        return cls(rows, exponents, torch.rand(count, device=device) < SHORTCUT_SHARE * batch / count)

    def only_taken(self) -> "Shortcuts | None":
        """Spares the other rows their two forward passes. It reads `taken` back, which a graph cannot do."""
        taken = self.taken
        return Shortcuts(self.rows[taken], self.exponents[taken], taken[taken]) if taken.any() else None


@dataclass(frozen=True)
class FlowDraws:
    """All that is random in one loss, apart from dropout."""

    prompt_share: Tensor  # [batch], uniform
    time: Tensor  # [batch], uniform
    noise: Tensor  # [batch, frames, mels]
    shortcuts: Shortcuts | None = None

    @classmethod
    def draw(cls, mel: Tensor) -> "FlowDraws":
        prompt_share, time = torch.rand(2, len(mel), device=mel.device)
        return cls(prompt_share, time, torch.randn_like(mel), Shortcuts.draw(len(mel), mel.device))

    def prompt_lengths(self, lengths: Tensor) -> Tensor:
        return (self.prompt_share * (lengths * 2 / 3)).long()


class FlowMatching(nn.Module):
    def __init__(self, config: DitConfig) -> None:
        super().__init__()
        self.estimator = Dit(config)

    def forward(self, mel: Tensor, condition: Tensor, lengths: Tensor, draws: FlowDraws) -> Tensor:
        """Each row's mean squared error on the frames after its prompt. mel, condition: [batch, frames, channels]."""
        frames = torch.arange(mel.shape[1], device=mel.device)
        valid = frames < lengths[:, None]
        prompted = (frames < draws.prompt_lengths(lengths)[:, None])[..., None]
        prompt = mel * prompted
        noisy = torch.lerp(draws.noise, mel, draws.time[:, None, None]) * ~prompted
        embedded = self.estimator.text_embed(condition)

        target, step_size = mel - draws.noise, torch.zeros_like(draws.time)
        if shortcuts := draws.shortcuts:
            rows, taken = shortcuts.rows, shortcuts.taken
            inputs = (part[rows] for part in (noisy, prompt, embedded.detach(), valid, draws.time))
            leap = self._two_steps(shortcuts.exponents, *inputs)
            target = target.index_copy(0, rows, torch.where(taken[:, None, None], leap, target[rows]))
            step_size = step_size.index_copy(0, rows, taken * 2 * 0.5**shortcuts.exponents)

        velocity = self.estimator(noisy, prompt, embedded, valid, draws.time, step_size)
        scored = valid & ~prompted[..., 0]
        errors = (velocity.float() - target.float()).square().mean(dim=2)
        return (errors * scored).sum(dim=1) / scored.sum(dim=1).clamp(min=1)

    @torch.no_grad()
    def _two_steps(
        self, exponents: Tensor, noisy: Tensor, prompt: Tensor, embedded: Tensor, valid: Tensor, time: Tensor
    ) -> Tensor:
        """The mean velocity over two Euler steps."""
        size = 0.5**exponents
        # The finest step stands for the plain velocity, which is asked for with a size of zero.
        asked = size * (exponents < FINEST_EXPONENT)
        first = self.estimator(noisy, prompt, embedded, valid, time, asked)
        second = self.estimator(noisy + size[:, None, None] * first, prompt, embedded, valid, time + size, asked)
        return (first + second) / 2

    @torch.no_grad()
    def sample(self, condition: Tensor, prompt: Tensor, noise: Tensor, steps: int, guidance: float = 0.0) -> Tensor:
        """Euler steps from noise. The prompt stands for the first frames, which come back as zeros.

        condition: [1, frames, channels]. prompt: [1, fewer frames, mels]. noise: [1, frames, mels].
        """
        prompted = prompt.shape[1]
        prompt = nn.functional.pad(prompt, (0, 0, 0, noise.shape[1] - prompted))
        if guidance:
            prompt, condition = (torch.cat([given, torch.zeros_like(given)]) for given in (prompt, condition))
        embedded = self.estimator.text_embed(condition)
        valid = torch.ones(prompt.shape[:2], dtype=torch.bool, device=noise.device)
        step_size = noise.new_full((len(prompt),), 1 / steps)
        mel = noise.clone()
        mel[:, :prompted] = 0
        for step in range(steps):
            velocity = self.estimator(mel.expand_as(prompt), prompt, embedded, valid, step * step_size, step_size)
            if guidance:
                velocity = velocity[:1] + guidance * (velocity[:1] - velocity[1:])
            mel[:, prompted:] += velocity[:, prompted:] / steps
        return mel
