"""A job's stages, and their drafts by the trainer, before any device is chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest

from voxtune.errors import InvalidInput
from voxtune.internal.v1.fleet_pb2 import Demand
from voxtune.v1.clips_pb2 import DatasetSummary
from voxtune.v1.models_pb2 import MODEL_USE_TRANSCRIBE, Model
from voxtune.v1.settings_pb2 import PRECISION_FP32, Optimizer, Placement, PlanNote, Precision, Settings, StagePlan
from voxtune_common import stage_kinds
from voxtune_common.hardware.machine import GIB, Device, DeviceKind
from voxtune_common.stage_kinds import StageKindInfo
from voxtune_common.trainer import Base, PlanInput, StageDraft, Trainer, Transcripts, check_export_formats
from voxtune_hardware.planning.cleaner import CLEANER
from voxtune_hardware.planning.registry import Registry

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
    kind: StageKindInfo
    trainer: Trainer
    base: Base
    model: Model | None
    settings: Settings
    """As the user gave them."""
    data: DatasetSummary
    placement: Placement

    @property
    def trains(self) -> bool:
        return self.kind.trains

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
class Pipeline:
    stages: tuple[Stage, ...]
    notes: tuple[PlanNote, ...]
    """About the whole job."""
    speech_scoring: tuple[StagePlan, ...] = ()
    """What follows the stages. These take no device, so their plans are final."""


def read_demand(demand: Demand, trainers: Registry, *, transcribes: bool | None = None) -> Pipeline:
    """`transcribes` says whether the job's plan has that stage, once there is one: its work changes the data."""
    if demand.dataset_stages:
        return _dataset_pipeline(demand, trainers)
    trainer = trainers.named(demand.base.trainer)
    _check_settings(trainer, demand.settings)
    model = demand.base.model if demand.base.HasField("model") else None
    base = _base_for(model) if model else trainer.base(demand.base.base)
    if transcribes is None:
        transcribes = _needs_transcribing(trainer, demand, trainers)
    data = _training_data(demand)
    notes = tuple(PlanNote(reason=remark) for remark in _data_remarks(trainer, demand, transcribes))
    if demand.score_only:
        scoring = Stage("score", stage_kinds.EVALUATE, trainer, base, model, demand.settings, data, _one_device(demand))
        return Pipeline((scoring,), notes)

    stages = []
    if transcribes:
        data.machine_transcribed_count += data.clip_count - data.transcribed_count
        data.transcribed_count = data.clip_count
        stages.append(_transcribing_stage(trainers.transcriber(), demand))

    settings = Settings()
    settings.CopyFrom(demand.settings)
    optimizer = settings.common.optimizer
    owners = [each for each in trainers.all if optimizer in each.own_optimizers] if optimizer else []
    if owners:  # It is one network's own, so it holds only where the trainer would choose it.
        settings.common.ClearField("optimizer")
    training = Stage("", stage_kinds.TRAIN, trainer, base, model, settings, data, demand.placement)
    drafts = training.drafts(ANY_DEVICE, settings.common.precision or PRECISION_FP32)
    if owners and all(draft.choices.settings.common.optimizer != optimizer for draft in drafts):
        name = Optimizer.Name(optimizer).removeprefix("OPTIMIZER_").lower()
        networks = " and ".join(f"{each.own_optimizers[optimizer]} of {each.name}" for each in owners)
        raise InvalidInput(f"optimizer {name} is only for {networks}. Use adamw or adamw_8bit.")
    check_export_formats(settings.common.export_formats, drafts[-1].export_formats)
    stages += [replace(training, name=draft.name) for draft in drafts]
    if not (clips := drafts[-1].choices.settings.common.speech_score_clips):
        return Pipeline(tuple(stages), notes)
    if trainer.use == MODEL_USE_TRANSCRIBE:
        raise InvalidInput(
            f"speech_score_clips is for models that speak, and those of {trainer.name} do not. Leave it out."
        )
    scoring_plans, note = _speech_scoring(demand, clips, trainers)
    return Pipeline(tuple(stages), (*notes, note), scoring_plans)


def _dataset_pipeline(demand: Demand, trainers: Registry) -> Pipeline:
    stages: list[Stage] = []
    for kind in map(stage_kinds.KINDS.__getitem__, demand.dataset_stages):
        if kind.transcribes:
            stages.append(replace(_transcribing_stage(trainers.transcriber(), demand), kind=kind))
        else:
            name, placement = "finish" if stages else "clean", _one_device(demand)
            stages.append(Stage(name, kind, CLEANER, CLEANER.bases[0], None, Settings(), demand.training[0], placement))
    return Pipeline(tuple(stages), ())


def _speech_scoring(demand: Demand, clips: int, trainers: Registry) -> tuple[tuple[StagePlan, ...], PlanNote]:
    """A stage for each trainer that scores speech."""
    plans, purposes = [], []
    for trainer in trainers.all:
        if (score := trainer.speech_score) is None:
            continue
        scorer, settings = score.scorer, Settings()
        if not scorer:
            transcribing = _transcribing_stage(trainer, demand)
            scorer, settings = transcribing.base.name, transcribing.settings
        purposes.append(f"{scorer} to {score.action}")
        plans.append(
            StagePlan(
                name=score.name,
                kind=stage_kinds.SCORE_SPEECH.number,
                service=trainer.name,
                settings=settings,
                device_name=ANY_DEVICE.name,
                device_count=1,
                fixed=True,
            )
        )
    reason = f"the base and the model each speak that many held-out clips, for {' and '.join(purposes) or 'the report'}"
    return tuple(plans), PlanNote(setting="speech_score_clips", value=str(clips), reason=reason)


def _one_device(demand: Demand) -> Placement:
    return Placement(device=demand.placement.device, device_count=1)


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


def _needs_transcribing(trainer: Trainer, demand: Demand, trainers: Registry) -> bool:
    if trainer.transcripts is Transcripts.UNUSED or not _untranscribed([*demand.training, *demand.evaluation]):
        return False
    willing = trainer.transcripts is Transcripts.MACHINE_WILL_DO or demand.settings.common.transcriber
    if willing and not demand.score_only:
        return True
    groups = [("recordings", demand.training), *(("evaluation recordings", [each]) for each in demand.evaluation)]
    for what, summaries in groups:
        if summaries and not any(summary.transcribed_count for summary in summaries):
            default = "" if demand.score_only else trainers.transcriber().default_transcriber
            machine = f", or have them written with --set transcriber={default}" if default else ""
            raise InvalidInput(
                f"{trainer.name} needs transcripts, and the {what} have none. Add a metadata.csv with lines of "
                f"`file|text`, or a .txt beside each recording{machine}."
            )
    return False


def _data_remarks(trainer: Trainer, demand: Demand, transcribes: bool) -> tuple[str, ...]:
    if not demand.training and not demand.score_only:
        minutes, longest = TYPICAL_DATA.seconds / 60, TYPICAL_DATA.longest_seconds
        return (
            f"No data was given, so this is for a typical {minutes:.0f} minutes in clips of up to {longest:.0f} s.",
        )
    missing = _untranscribed([*demand.training, *demand.evaluation])
    if missing and not transcribes and trainer.transcripts is not Transcripts.UNUSED:
        return (f"Clips without a transcript are left out: {missing} in all.",)
    return ()


def _transcribing_stage(recogniser: Trainer, demand: Demand) -> Stage:
    settings = Settings()
    name = settings.common.transcriber = demand.settings.common.transcriber or recogniser.default_transcriber
    model = demand.transcriber if demand.HasField("transcriber") else None
    base = _base_for(model) if model else recogniser.base(name)
    data = _added_up([(summary, 1.0) for summary in (*demand.training, *demand.evaluation)])
    data.transcribed_count = data.clip_count
    return Stage("transcribe", stage_kinds.TRANSCRIBE, recogniser, base, model, settings, data, _one_device(demand))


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
        total.speaker_count = max(1, total.speaker_count, summary.speaker_count)
        for rate, seconds in summary.seconds_by_rate.items():
            total.seconds_by_rate[rate] += seconds * weight
        for language, seconds in summary.seconds_by_language.items():
            total.seconds_by_language[language] += seconds * weight
    return total
