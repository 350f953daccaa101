"""Turns a named scheduler into the factor on the learning rate at each update.

The factor depends on the update and the scores alone, so a resumed run needs no scheduler state. FunASR's own four
are given as formulas: one of its classes cannot be built on this torch, and a Whisper job should not have to import
the toolkit for them. The rest of FunASR's names stand for torch's classes.
"""

from array import array
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.optim import lr_scheduler

from voxtune.v1.settings_pb2 import Settings
from voxtune_common.training.recipe import Schedule
from voxtune_common.training.schedules import with_warmup
from voxtune_funasr.scheduler_args import chosen_scheduler


def schedule(settings: Settings, scores: Sequence[float]) -> Schedule | None:
    """None if the settings name no scheduler. `scores` grows with each scoring."""
    scheduler = chosen_scheduler(settings)
    if scheduler is None:
        return None
    name, arguments = scheduler.name, scheduler.arguments
    rate, warmup = settings.common.learning_rate, settings.common.warmup_steps
    if name in _WARMING_FORMULAS:
        return _WARMING_FORMULAS[name](**{"warmup_steps": max(1, warmup), **arguments})
    if name == "tri_stage":
        return _three_stages(**arguments)
    if name == "lambdalr":
        return lambda step, total: float(np.interp(step, arguments["steps"], arguments["factors"]))
    if name in ("cycliclr", "onecyclelr"):
        return _TorchSchedule(name, arguments, rate)
    falling = (
        _on_plateau(arguments, rate, scores) if name == "ReduceLROnPlateau" else _TorchSchedule(name, arguments, rate)
    )
    return with_warmup(warmup, falling)


def _inverse_root(warmup_steps: int) -> Schedule:
    return lambda step, total: min((step + 1) / warmup_steps, (warmup_steps / (step + 1)) ** 0.5)


def _noam(warmup_steps: int, model_size: int = 320) -> Schedule:
    shape = _inverse_root(warmup_steps)
    return lambda step, total: shape(step, total) / (model_size * warmup_steps) ** 0.5


def _triangle(warmup_steps: int, total_steps: int | None = None) -> Schedule:
    def factor(step: int, total: int) -> float:
        done, end = step + 1, total_steps or total
        return done / warmup_steps if done <= warmup_steps else max(0, end - done) / max(1, end - warmup_steps)

    return factor


_WARMING_FORMULAS: Mapping[str, Callable[..., Schedule]] = {
    "warmuplr": _inverse_root,
    "noamlr": _noam,
    "custom_lambdalr": _triangle,
}


def _three_stages(phase_ratio: Sequence[float], init_lr_scale: float = 0.01, final_lr_scale: float = 0.01) -> Schedule:
    def factor(step: int, total: int) -> float:
        rise, hold, fall = (int(total * ratio) for ratio in phase_ratio)
        done = step + 1
        if done < rise:
            return init_lr_scale + (1 - init_lr_scale) * done / rise
        return float(final_lr_scale ** min(1, max(0, done - rise - hold) / fall)) if fall else 1.0

    return factor


def _idle_optimizer(rate: float) -> torch.optim.Optimizer:
    """Holds the rate that a torch scheduler sets."""
    return torch.optim.SGD([torch.zeros(1)], lr=rate)


def _on_plateau(arguments: Mapping[str, Any], rate: float, scores: Sequence[float]) -> Schedule:
    optimizer = _idle_optimizer(rate)
    plateau = lr_scheduler.ReduceLROnPlateau(optimizer, eps=0, **arguments)

    def factor(step: int, total: int) -> float:
        for score in scores[plateau.last_epoch :]:
            plateau.step(score)
        return float(optimizer.param_groups[0]["lr"] / rate)

    return factor


class _TorchSchedule:
    """Steps one of torch's schedulers as far as it is asked about."""

    def __init__(self, name: str, arguments: Mapping[str, Any], rate: float) -> None:
        self._name, self._arguments, self._rate = name, arguments, rate
        self._total = 0
        self._rates = array("d")

    def __call__(self, step: int, total: int) -> float:
        if total != self._total:
            self._total, self._rates, self._scheduler = total, array("d"), self._build(total)
        step = min(step, getattr(self._scheduler, "total_steps", total) - 1)
        while len(self._rates) <= step:
            if self._rates:
                # torch warns about a scheduler that steps before its optimizer.
                self._scheduler.optimizer.step()
                self._scheduler.step()
            self._rates.append(float(self._scheduler.get_last_lr()[0]))
        return self._rates[step] / self._rate

    def _build(self, total: int) -> lr_scheduler.LRScheduler:
        peak = {"max_lr": self._rate, "cycle_momentum": False}
        kinds: dict[str, tuple[Callable[..., lr_scheduler.LRScheduler], dict[str, Any]]] = {
            "steplr": (lr_scheduler.StepLR, {}),
            "multisteplr": (lr_scheduler.MultiStepLR, {}),
            "exponentiallr": (lr_scheduler.ExponentialLR, {}),
            "CosineAnnealingLR": (lr_scheduler.CosineAnnealingLR, {"T_max": total}),
            "CosineAnnealingWarmRestarts": (lr_scheduler.CosineAnnealingWarmRestarts, {}),
            "cycliclr": (lr_scheduler.CyclicLR, {**peak, "base_lr": self._rate / 10, "step_size_up": 1 + total // 8}),
            "onecyclelr": (lr_scheduler.OneCycleLR, {**peak, "total_steps": total}),
        }
        kind, defaults = kinds[self._name]
        arguments = {**defaults, **self._arguments}
        if self._name == "onecyclelr" and arguments.get("pct_start", 0.3) * arguments["total_steps"] == 1:
            # torch divides by zero where the rise would end on the first update.
            arguments["pct_start"] = 0.0
        return kind(_idle_optimizer(self._rate), **arguments)
