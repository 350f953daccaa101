"""FunASR's learning-rate schedulers by name, and the arguments that each takes. Nothing here imports torch."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from voxtune.errors import InvalidInput
from voxtune.v1.settings_pb2 import Settings


@dataclass(frozen=True)
class Argument:
    """A number in a range, a list of such numbers, or one of `words`."""

    least: float = 0
    most: float = math.inf
    whole: bool = False
    many: bool = False
    words: tuple[str, ...] = ()
    required: bool = False

    def parse(self, text: str) -> Any:
        if self.words:
            if text.strip() not in self.words:
                raise ValueError(text)
            return text.strip()
        if self.many:
            return [self._number(each) for each in text.strip("[]() ").split(",")]
        return self._number(text)

    def _number(self, text: str) -> float:
        number = float(text)
        if not (math.isfinite(number) and self.least <= number <= self.most) or (self.whole and number % 1):
            raise ValueError(text)
        return int(number) if self.whole else number

    def __str__(self) -> str:
        if self.words:
            return f"one of {', '.join(self.words)}"
        kind = "whole number" if self.whole else "number"
        limits = f"of {self.least:g} or more" if self.most == math.inf else f"from {self.least:g} to {self.most:g}"
        return f"{kind}s {limits}, with commas between them" if self.many else f"a {kind} {limits}"


_COUNT = Argument(least=1, whole=True)
_REQUIRED_COUNT = Argument(least=1, whole=True, required=True)
_FRACTION = Argument(least=1e-9, most=1)
_RATE = Argument(most=100)

SCHEDULERS: Mapping[str, Mapping[str, Argument]] = {
    "warmuplr": {"warmup_steps": _COUNT},
    "noamlr": {"warmup_steps": _COUNT, "model_size": _COUNT},
    "custom_lambdalr": {"warmup_steps": _COUNT, "total_steps": _COUNT},
    "tri_stage": {
        "phase_ratio": Argument(most=1, many=True, required=True),
        "init_lr_scale": Argument(most=1),
        "final_lr_scale": _FRACTION,
    },
    # FunASR's takes a Python function. Here that function is a line through points.
    "lambdalr": {
        "steps": Argument(whole=True, many=True, required=True),
        "factors": Argument(most=100, many=True, required=True),
    },
    "steplr": {"step_size": _REQUIRED_COUNT, "gamma": _FRACTION},
    "multisteplr": {"milestones": Argument(least=1, whole=True, many=True, required=True), "gamma": _FRACTION},
    "exponentiallr": {"gamma": Argument(least=1e-9, most=1, required=True)},
    "CosineAnnealingLR": {"T_max": _COUNT, "eta_min": _RATE},
    "CosineAnnealingWarmRestarts": {"T_0": _REQUIRED_COUNT, "T_mult": _COUNT, "eta_min": _RATE},
    "cycliclr": {
        "base_lr": _RATE,
        "max_lr": _RATE,
        "step_size_up": _COUNT,
        "step_size_down": _COUNT,
        "mode": Argument(words=("triangular", "triangular2", "exp_range")),
        "gamma": _FRACTION,
    },
    "onecyclelr": {
        "max_lr": _RATE,
        "total_steps": _COUNT,
        "pct_start": Argument(most=0.99),
        "anneal_strategy": Argument(words=("cos", "linear")),
        "div_factor": Argument(least=1),
        "final_div_factor": Argument(least=1),
    },
    "ReduceLROnPlateau": {
        "factor": Argument(least=1e-9, most=0.999),
        "patience": Argument(whole=True),
        "threshold": Argument(most=1),
        "threshold_mode": Argument(words=("rel", "abs")),
        "cooldown": Argument(whole=True),
        "min_lr": _RATE,
    },
}


@dataclass(frozen=True)
class Scheduler:
    name: str
    arguments: Mapping[str, Any]


def chosen_scheduler(settings: Settings) -> Scheduler | None:
    """The scheduler that the settings name, with its arguments checked."""
    typed, given = settings.funasr.scheduler, settings.funasr.scheduler_args
    known = ", ".join(SCHEDULERS)
    if not typed:
        if given:
            raise InvalidInput(f"scheduler_args is set, but scheduler is not. Set it to one of: {known}.")
        return None
    name = next((each for each in SCHEDULERS if each.lower() == typed.strip().lower()), None)
    if name is None:
        raise InvalidInput(f"There is no scheduler named {typed!r}. Use one of: {known}.")

    accepted, arguments = SCHEDULERS[name], {}
    for key in sorted(given):
        if key not in accepted:
            raise InvalidInput(f"The scheduler {name} has no argument {key!r}. It takes: {', '.join(accepted)}.")
        try:
            arguments[key] = accepted[key].parse(given[key])
        except ValueError:
            raise InvalidInput(f"{key} of {name} is {given[key]!r}, but must be {accepted[key]}.") from None
    for key, argument in accepted.items():
        if argument.required and key not in arguments:
            raise InvalidInput(f"The scheduler {name} needs {key} in scheduler_args: {argument}.")
    _check_lists(arguments)
    return Scheduler(name, arguments)


def _check_lists(arguments: Mapping[str, Any]) -> None:
    ratios, steps = arguments.get("phase_ratio"), arguments.get("steps")
    if ratios and (len(ratios) != 3 or not math.isclose(sum(ratios), 1)):
        raise InvalidInput("phase_ratio of tri_stage must be three shares that add up to 1, such as 0.1,0.4,0.5.")
    if steps and (len(steps) != len(arguments["factors"]) or any(left >= right for left, right in pairwise(steps))):
        raise InvalidInput("lambdalr needs rising steps and a factor for each, such as 0,100,1000 and 0,1,0.1.")
