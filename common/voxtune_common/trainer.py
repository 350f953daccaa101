"""What a trainer's `plan.py` tells the rest of Voxtune. Nothing here may import torch."""

import enum
import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points
from typing import Any

from voxtune.errors import InvalidInput
from voxtune.fields import enum_word
from voxtune.plan_notes import sentence
from voxtune.v1.clips_pb2 import DatasetSummary
from voxtune.v1.models_pb2 import MODEL_USE_CONVERT, MODEL_USE_SYNTHESIZE, MODEL_USE_UNSPECIFIED, Model, ModelUse
from voxtune.v1.settings_pb2 import CommonSettings, Optimizer, Plan, PlanNote, Precision, Settings
from voxtune_common.hardware.machine import Device
from voxtune_common.hardware.memory import MemoryModel
from voxtune_common.traits import Traits

# The name of a base that is small and random and needs no download. A trainer's further ones are "smoke-FAMILY".
SMOKE = "smoke"
# A held-out score is clearly worse than another if it is worse by this share of it.
CLEARLY_WORSE = 0.2


def is_smoke(base: str, traits: Traits | None = None) -> bool:
    """Whether the base of this name is a smoke base or, given a user's model's traits, whether it comes from one."""
    return traits.smoke if traits else base.partition("-")[0] == SMOKE


@dataclass(frozen=True)
class Base:
    """An entry in a trainer's catalogue."""

    name: str
    description: str
    license: str
    version: str
    sample_rate: int
    # On the Hugging Face hub.
    repository: str = ""


@dataclass(frozen=True)
class PlanInput:
    """`base` is from the catalogue, or stands for the user's own `model`."""

    base: Base
    model: Model | None
    settings: Settings
    # The training sets added up, each as many times as its weight, with the held-out clips that will not be trained on.
    data: DatasetSummary
    device: Device
    precision: Precision
    score_only: bool = False

    @property
    def training_clips(self) -> int:
        return max(1, self.data.clip_count - self.data.held_out_count)

    @property
    def training_seconds(self) -> float:
        return self.data.seconds - self.data.held_out_seconds


class Choices:
    """A stage's settings while they are filled in. What the user set stays; each other value comes with a reason."""

    def __init__(self, trainer: str, given: Settings) -> None:
        self.settings = Settings()
        self.settings.CopyFrom(given)
        # Sentences, in order. A trainer adds a remark by appending it, and the reason for a setting with `explain`.
        self.notes: list[str] = []
        self._explained: dict[str, PlanNote] = {}
        # A trainer may have no settings of its own.
        self._own = getattr(self.settings, trainer, self.settings.common)
        self._own.SetInParent()

    def is_set(self, name: str) -> bool:
        return bool(self._holder(name).HasField(name))

    def choose(self, name: str, value: Any, why: str = "") -> Any:
        """Fill in a common or trainer's setting, and return the value in force. `why` follows "NAME VALUE: "."""
        holder = self._holder(name)
        if not holder.HasField(name):
            setattr(holder, name, value)
            if why:
                self.explain(name, why)
        return getattr(holder, name)

    def explain(self, name: str, why: str) -> None:
        """Give the reason for the value that a setting has now."""
        note = PlanNote(setting=name, value=_shown(self._holder(name), name), reason=why)
        self.notes.append(sentence(note))
        self._explained[self.notes[-1]] = note

    @property
    def typed_notes(self) -> list[PlanNote]:
        return [self._explained.get(each, PlanNote(reason=each)) for each in self.notes]

    def choose_length(self, steps: int, why: str, *, updates_per_epoch: float) -> int:
        """Fill in `steps` unless the user counts in epochs, and return the expected number of updates."""
        if self.is_set("epochs"):
            return math.ceil(self.settings.common.epochs * max(1.0, updates_per_epoch))
        return int(self.choose("steps", steps, why))

    def choose_speech_scores(self, smoke: bool) -> None:
        """For the last stage of a model that speaks. The smoke base must need no network, so it goes without."""
        self.choose("speech_score_clips", 0 if smoke else 8)

    def _holder(self, name: str) -> Any:
        return self.settings.common if name in CommonSettings.DESCRIPTOR.fields_by_name else self._own


def _shown(message: Any, name: str) -> str:
    value, described = getattr(message, name), message.DESCRIPTOR.fields_by_name[name]
    if described.enum_type:
        return enum_word(described, value)
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:.4g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class StageDraft:
    """A training stage before it is fitted to a device.

    `choices` must hold the length, the batch (from the data alone, never from the device) and the learning rate.
    The planner adds precision, optimizer, micro-batch, recomputation, parallelism, workers and any interval left unset.
    """

    name: str
    choices: Choices
    expected_steps: int
    memory: MemoryModel
    # Of an example, after the trainer's own slicing or padding.
    longest_seconds: float
    can_recompute: bool = False
    can_shard: bool = False
    # Whether its blocks have many small operations between their matrix products, as a transformer's do.
    compiles_well: bool = False
    # What the `export_formats` setting may hold.
    export_formats: Sequence[str] = ()


def check_export_formats(asked: Sequence[str], offered: Collection[str]) -> None:
    if unknown := [name for name in asked if name not in offered]:
        others = f"It can be exported as: {', '.join(offered)}." if offered else "It has no further formats."
        raise InvalidInput(
            f"This job's model cannot be exported as {unknown[0]!r}. {others} "
            "ctranslate2 is for Whisper, and peft for a recogniser that is trained with lora_rank."
        )


class Transcripts(enum.Enum):
    UNUSED = enum.auto()
    # Missing ones are written by a recogniser, in a stage of the job.
    MACHINE_WILL_DO = enum.auto()
    # A recogniser learns little from its own guesses, so that stage runs only if a `transcriber` is named.
    REQUIRED = enum.auto()


@dataclass(frozen=True)
class SpeechScore:
    """A score that a trainer gives the speech of every trainer's models, in its `speech_metrics.score_speech`."""

    # Also the name of the stage.
    name: str
    # These two complete "for SCORER to ACTION" in the plan. With no `scorer`, the job's transcriber does the scoring.
    action: str
    scorer: str = ""


@dataclass(frozen=True)
class Trainer:
    """The `voxtune.trainers` entry point. `name` is also its service, its extra and its field in `Settings`."""

    name: str
    # Holds `recipe.create(context)`, `inference.load(source, device)` and `inference.inspect(folder)`.
    package: str
    bases: Sequence[Base]
    default_base: str
    transcripts: Transcripts
    # Raises InvalidInput for settings, data and a base that do not go together.
    draft: Callable[[PlanInput], Sequence[StageDraft]]
    # Whether files with these paths could be a model of this trainer; it saves starting a process to look inside.
    may_own: Callable[[Sequence[str]], bool]
    # A precision that this trainer prefers on a device, with the reason, where the user has set none.
    prefer_precision: Callable[[Base, Device], tuple[Precision, str] | None] | None = None
    # Adds what only this trainer reports to a finished plan. Sentences that it adds to the notes are remarks.
    annotate: Callable[[Plan, Device], None] | None = None
    # Variables that give a common setting's default, such as {"loader_workers": "NAME_NUM_WORKERS"}.
    # A local stack notices a change only in those that begin with VOXTUNE_ or the trainer's name.
    variables: Mapping[str, str] = field(default_factory=dict)
    # The call that runs its models.
    use: ModelUse = MODEL_USE_UNSPECIFIED
    # Set by the trainer that writes other trainers' missing transcripts: the base for that, unless the user names one.
    default_transcriber: str = ""
    speech_score: SpeechScore | None = None
    # Optimizers that belong to one of its networks, each with the words for that, such as "the first stage".
    own_optimizers: Mapping[Optimizer, str] = field(default_factory=dict)
    # Bases with other networks than the default's, which `voxtune doctor --gpu` also tries.
    checked_bases: Sequence[str] = ()

    def base(self, name: str) -> Base:
        wanted = name or self.default_base
        for base in self.bases:
            if base.name.lower() == wanted.lower():
                return base
        known = ", ".join(base.name for base in self.bases)
        raise InvalidInput(f"{self.name} has no base named {name!r}. Use a model id, or one of: {known}.")

    def prefers_last(self, common: CommonSettings) -> bool:
        """Whether a stage's last weights rank first unless they score clearly worse than the best.

        A voice goes on improving to the ear after the loss of a few clips has stopped falling. A user who sets
        `patience` or `average_best` has asked for the score to decide.
        """
        speaks = self.use in (MODEL_USE_SYNTHESIZE, MODEL_USE_CONVERT)
        return speaks and not (common.patience or common.average_best)


def trainer_names() -> list[str]:
    return sorted(entry_points(group="voxtune.trainers").names)


@cache
def load_trainer(name: str) -> Trainer:
    """Kept, since finding an entry point reads the metadata of every installed package."""
    if name not in trainer_names():
        raise InvalidInput(f"There is no trainer named {name!r}. Use one of: {', '.join(trainer_names())}.")
    trainer: Trainer = entry_points(group="voxtune.trainers")[name].load()
    return trainer
