"""A job's stages, and their drafts by the trainer, before any device is chosen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from voxtune.errors import InvalidInput
from voxtune.internal.v1.fleet_pb2 import Demand
from voxtune.v1.clips_pb2 import DatasetSummary
from voxtune.v1.models_pb2 import Model
from voxtune.v1.settings_pb2 import (
    OPTIMIZER_SCALED_ADAM,
    PRECISION_FP32,
    STAGE_KIND_LISTEN,
    STAGE_KIND_SCORE,
    STAGE_KIND_TRAIN,
    STAGE_KIND_TRANSCRIBE,
    Placement,
    Precision,
    Settings,
    StageKind,
    StagePlan,
)
from voxtune_common.hardware.machine import GIB, Device, DeviceKind
from voxtune_common.reporting import LIKENESS
from voxtune_common.trainer import Base, PlanInput, StageDraft, Trainer, Transcripts

Trainers = Callable[[str], Trainer]

RECOGNISER = "funasr"
# It has the speaker network.
SPEAKER_JUDGE = "sovits"
DEFAULT_TRANSCRIBER = "whisper-small"
TYPICAL_DATA = DatasetSummary(
    clip_count=300,
    seconds=1800,
    longest_seconds=15,
    transcribed_count=300,
    held_out_count=15,
    held_out_seconds=90,
    speaker_count=1,
    seconds_by_rate={48000: 1800},
    bandwidth_hz=20000,
)
# For what does not depend on the device, such as the names of the stages.
ANY_DEVICE = Device("", DeviceKind.CPU, "CPU", 1024 * GIB, 1024 * GIB)


@dataclass(frozen=True)
class Stage:
    name: str
    kind: StageKind
    trainer: Trainer
    base: Base
    model: Model | None
    settings: Settings
    """As the user gave them."""
    data: DatasetSummary
    placement: Placement

    @property
    def trains(self) -> bool:
        return self.kind == STAGE_KIND_TRAIN

    def as_begun(self, settled: Settings) -> "Stage":
        """With the trainer's own choices as first made, some of which, like a frozen encoder, went by the device."""
        settings = Settings()
        settings.CopyFrom(settled)
        settings.common.CopyFrom(self.settings.common)
        return replace(self, settings=settings)

    def drafts(self, device: Device, precision: Precision) -> Sequence[StageDraft]:
        """Of all the trainer's stages."""
        given = PlanInput(self.base, self.model, self.settings, self.data, device, precision, not self.trains)
        return self.trainer.draft(given)

    def draft(self, device: Device, precision: Precision) -> StageDraft:
        drafts = self.drafts(device, precision)
        return next(draft for draft in drafts if draft.name == self.name) if self.trains else drafts[-1]


@dataclass(frozen=True)
class Work:
    stages: tuple[Stage, ...]
    notes: tuple[str, ...]
    listening: tuple[StagePlan, ...] = ()
    """What follows the stages. These take no device, so their plans are final."""


def read_demand(demand: Demand, trainers: Trainers, *, transcribes: bool | None = None) -> Work:
    """`transcribes` says whether the job's plan has that stage, once there is one: its work changes the data."""
    trainer = trainers(demand.base.trainer)
    _check_settings(trainer, demand.settings)
    model = demand.base.model if demand.base.HasField("model") else None
    base = _base_for(model) if model else trainer.base(demand.base.base)
    if transcribes is None:
        transcribes = _needs_transcribing(trainer, demand)
    data = _training_data(demand)
    notes = _data_notes(trainer, demand, transcribes)
    single = Placement(device=demand.placement.device, device_count=1)
    if demand.score_only:
        return Work((Stage("score", STAGE_KIND_SCORE, trainer, base, model, demand.settings, data, single),), notes)

    stages = []
    if transcribes:
        data.machine_transcribed_count += data.clip_count - data.transcribed_count
        data.transcribed_count = data.clip_count
        stages.append(_transcribing_stage(trainers(RECOGNISER), demand, single))

    def stage(name: str, settings: Settings) -> Stage:
        return Stage(name, STAGE_KIND_TRAIN, trainer, base, model, settings, data, demand.placement)

    settings = Settings()
    settings.CopyFrom(demand.settings)
    wants_scaled_adam = settings.common.optimizer == OPTIMIZER_SCALED_ADAM
    if wants_scaled_adam:  # It is one network's own optimizer, so it holds only where the trainer would choose it.
        settings.common.ClearField("optimizer")
    drafts = stage("", settings).drafts(ANY_DEVICE, settings.common.precision or PRECISION_FP32)
    if wants_scaled_adam and all(draft.choices.settings.common.optimizer != OPTIMIZER_SCALED_ADAM for draft in drafts):
        raise InvalidInput("optimizer scaled_adam is only for the first stage of sovits. Use adamw or adamw_8bit.")
    stages += [stage(draft.name, settings) for draft in drafts]
    if not (clips := drafts[-1].choices.settings.common.speech_score_clips):
        return Work(tuple(stages), notes)
    if trainer.name == RECOGNISER:
        raise InvalidInput(
            f"speech_score_clips is for models that speak, and those of {RECOGNISER} do not. Leave it out."
        )
    listener = _transcribing_stage(trainers(RECOGNISER), demand, single)
    note = (
        f"speech_score_clips {clips}: the base and the model each speak that many held-out clips, for "
        f"{listener.base.name} to transcribe and a speaker network to compare with the voice."
    )
    return Work(tuple(stages), (*notes, note), _listening(listener.settings))


def _listening(recogniser: Settings) -> tuple[StagePlan, ...]:
    stages = (("intelligibility", RECOGNISER, recogniser), (LIKENESS, SPEAKER_JUDGE, Settings()))
    return tuple(
        StagePlan(
            name=name,
            kind=STAGE_KIND_LISTEN,
            service=service,
            settings=settings,
            device_name=ANY_DEVICE.name,
            device_count=1,
            fixed=True,
        )
        for name, service, settings in stages
    )


def _check_settings(trainer: Trainer, settings: Settings) -> None:
    other = settings.WhichOneof("trainer")
    if other and other != trainer.name:
        raise InvalidInput(f"The settings are for {other}, but the trainer is {trainer.name}. Use {trainer.name}'s.")
    if settings.common.HasField("steps") and settings.common.HasField("epochs"):
        raise InvalidInput("Both steps and epochs are set. Set one of them.")
    for field, value in settings.common.ListFields():
        if field.enum_type and value == 0:
            known = ", ".join(each.name.partition("_")[2].lower() for each in field.enum_type.values if each.number)
            raise InvalidInput(f"{field.name} cannot be unspecified. Leave it unset, or use one of: {known}.")


def _base_for(model: Model) -> Base:
    return Base(model.id, model.name, model.license, model.version, model.sample_rate)


def _untranscribed(summaries: Sequence[DatasetSummary]) -> int:
    return sum(summary.clip_count - summary.transcribed_count for summary in summaries)


def _needs_transcribing(trainer: Trainer, demand: Demand) -> bool:
    if trainer.transcripts is Transcripts.UNUSED or not _untranscribed([*demand.training, *demand.evaluation]):
        return False
    willing = trainer.transcripts is Transcripts.MACHINE_WILL_DO or demand.settings.common.transcriber
    if willing and not demand.score_only:
        return True
    groups = [("recordings", demand.training), *(("evaluation recordings", [each]) for each in demand.evaluation)]
    for what, summaries in groups:
        if summaries and not any(summary.transcribed_count for summary in summaries):
            machine = (
                "" if demand.score_only else f", or have them written with --set transcriber={DEFAULT_TRANSCRIBER}"
            )
            raise InvalidInput(
                f"{trainer.name} needs transcripts, and the {what} have none. Add a metadata.csv with lines of "
                f"`file|text`, or a .txt beside each recording{machine}."
            )
    return False


def _data_notes(trainer: Trainer, demand: Demand, transcribes: bool) -> tuple[str, ...]:
    if not demand.training and not demand.score_only:
        minutes, longest = TYPICAL_DATA.seconds / 60, TYPICAL_DATA.longest_seconds
        return (
            f"No data was given, so this is for a typical {minutes:.0f} minutes in clips of up to {longest:.0f} s.",
        )
    missing = _untranscribed([*demand.training, *demand.evaluation])
    if missing and not transcribes and trainer.transcripts is not Transcripts.UNUSED:
        return (f"Clips without a transcript are left out: {missing} in all.",)
    return ()


def _transcribing_stage(recogniser: Trainer, demand: Demand, placement: Placement) -> Stage:
    settings = Settings()
    name = settings.common.transcriber = demand.settings.common.transcriber or DEFAULT_TRANSCRIBER
    model = demand.transcriber if demand.HasField("transcriber") else None
    base = _base_for(model) if model else recogniser.base(name)
    data = _added_up([(summary, 1.0) for summary in (*demand.training, *demand.evaluation)])
    data.transcribed_count = data.clip_count
    return Stage("transcribe", STAGE_KIND_TRANSCRIBE, recogniser, base, model, settings, data, placement)


def _training_data(demand: Demand) -> DatasetSummary:
    if demand.score_only:
        data = _added_up([(summary, 1.0) for summary in demand.evaluation or [TYPICAL_DATA]])
    else:
        weighted = zip_longest(demand.training or [TYPICAL_DATA], demand.weights)
        data = _added_up([(summary, weight or 1.0) for summary, weight in weighted if summary])
    if demand.evaluation:  # The held-out clips are then trained on.
        data.held_out_count, data.held_out_seconds = 0, 0
    return data


def _added_up(weighted: Sequence[tuple[DatasetSummary, float]]) -> DatasetSummary:
    total = DatasetSummary()
    for summary, weight in weighted:
        for count in ("clip_count", "transcribed_count", "machine_transcribed_count", "held_out_count"):
            setattr(total, count, min(2**31 - 1, getattr(total, count) + round(getattr(summary, count) * weight)))
        total.seconds += summary.seconds * weight
        total.held_out_seconds += summary.held_out_seconds * weight
        total.longest_seconds = max(total.longest_seconds, summary.longest_seconds)
        total.bandwidth_hz = max(total.bandwidth_hz, summary.bandwidth_hz)
        total.speaker_count = max(total.speaker_count, summary.speaker_count)
        for rate, seconds in summary.seconds_by_rate.items():
            total.seconds_by_rate[rate] += seconds * weight
        for language, seconds in summary.seconds_by_language.items():
            total.seconds_by_language[language] += seconds * weight
    return total
