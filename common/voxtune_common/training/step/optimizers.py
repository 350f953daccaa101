"""Builds a phase's optimizer, and steps it only on finite gradients."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from voxtune.v1.settings_pb2 import OPTIMIZER_ADAMW_8BIT, CommonSettings
from voxtune_common.training.recipe import Phase
from voxtune_common.training.step.parallelize import whole

FIRST_LOSS_SCALE = 2.0**16
GROW_SCALE_AFTER = 2000
# Gradients that overflow at any higher scale come from the forward pass, and lower scales would only round them to 0.
LEAST_LOSS_SCALE = 2.0**-8


class GuardedOptimizer:
    """With a fused optimizer, the check, the clipping and fp16's loss scaling all stay on the device."""

    def __init__(self, phase: Phase, common: CommonSettings, *, scaled: bool, sharded: bool) -> None:
        groups = _groups(phase, common.learning_rate)
        self.parameters: list[Tensor] = [parameter for group in groups for parameter in group["params"]]
        self.inner = _build(phase, groups, common)
        self._peak_rates = [group["lr"] for group in groups]
        self._max_norm, self._scaled = common.max_grad_norm, scaled
        device = self.parameters[0].device
        takes_verdict = getattr(self.inner, "_step_supports_amp_scaling", False)
        self._skips_by_itself = takes_verdict and not sharded and device.type != "mps"
        if self._skips_by_itself:
            # A graph would keep a number as it was when it was captured.
            for group in self.inner.param_groups:
                group["lr"], group["capturable"] = torch.tensor(group["lr"], device=device), common.cuda_graphs
        self.loss_scale = torch.tensor(FIRST_LOSS_SCALE if scaled else 1.0, device=device)
        # Counts up from 1 through applied updates, and down from -1 through skipped ones.
        self.streak = torch.zeros((), device=device)
        # While this is false every step is skipped, in a graph's replay too.
        self.enabled = torch.ones((), dtype=torch.bool, device=device)

    def set_rate(self, factor: float) -> None:
        for group, peak in zip(self.inner.param_groups, self._peak_rates, strict=True):
            if self._skips_by_itself:
                group["lr"].fill_(peak * factor)
            else:
                group["lr"] = peak * factor

    def scaled_norm(self) -> Tensor:
        """Of the gradients as they are. Every rank must call this."""
        return whole(torch.nn.utils.get_total_norm(self._gradients()))

    def drop_unused_scale(self) -> None:
        """A checkpoint from fp16 holds a scale, which fp32 must not go on with."""
        if not self._scaled:
            self.loss_scale.fill_(1.0)

    def step(self) -> None:
        norm = self.scaled_norm() / self.loss_scale
        finite = norm.isfinite() & self.enabled
        divisor = self.loss_scale * (norm / self._max_norm).clamp(min=1) if self._max_norm else self.loss_scale
        divides = self._max_norm or self._scaled
        if self._skips_by_itself:
            self.inner.found_inf = (~finite).float()  # type: ignore[attr-defined]
            if divides:  # It costs a write of every gradient.
                self.inner.grad_scale = divisor  # type: ignore[attr-defined]
            self.inner.step()
        elif finite.item():
            if divides:
                torch._foreach_div_(self._gradients(), divisor.item())
            self.inner.step()
        self.inner.zero_grad()

        self.streak.copy_(torch.where(finite, self.streak.clamp(min=0) + 1, self.streak.clamp(max=0) - 1))
        if self._scaled:
            growth = torch.where(self.streak % GROW_SCALE_AFTER == 0, 2.0, 1.0)
            self.loss_scale.mul_(torch.where(finite, growth, 0.5))

    def _gradients(self) -> list[Tensor]:
        return [parameter.grad for parameter in self.parameters if parameter.grad is not None]


def _groups(phase: Phase, rate: float) -> list[dict[str, Any]]:
    by_factor = defaultdict(list)
    for name, parameter in phase.module.named_parameters():
        if parameter.requires_grad:
            factor = next((factor for start, factor in phase.rate_factors.items() if name.startswith(start)), 1.0)
            by_factor[factor].append(parameter)
    return [{"params": parameters, "lr": rate * factor} for factor, parameters in by_factor.items()]


def _build(phase: Phase, groups: list[dict[str, Any]], common: CommonSettings) -> torch.optim.Optimizer:
    copies = [dict(group) for group in groups]
    if phase.optimizer:
        return phase.optimizer(copies)
    options: dict[str, Any] = {"betas": phase.betas, "eps": phase.eps, "weight_decay": common.weight_decay}
    if common.optimizer == OPTIMIZER_ADAMW_8BIT:
        from bitsandbytes.optim import AdamW8bit

        return AdamW8bit(copies, **options)
    return torch.optim.AdamW(copies, fused=True, **options)
