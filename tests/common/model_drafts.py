"""Drafts a job on a user's model as it is stored today, as release 0.1.0 stored it, and with misleading details."""

from voxtune.v1.clips_pb2 import DatasetSummary
from voxtune.v1.models_pb2 import Model
from voxtune.v1.settings_pb2 import PRECISION_FP32, Settings
from voxtune_common.hardware.machine import GIB, Device, DeviceKind
from voxtune_common.trainer import Base, PlanInput

CPU = Device("cpu", DeviceKind.CPU, "CPU", 16 * GIB, 16 * GIB)
DATA = DatasetSummary(clip_count=100, transcribed_count=100, seconds=600, longest_seconds=8)


def drafts_of(trainer, model, score_only=False):
    base = Base("mine", "", "", model.version, model.sample_rate)
    return trainer.draft(PlanInput(base, model, Settings(), DATA, CPU, PRECISION_FP32, score_only))


def drafted_alike(trainer, model, false_details, score_only=False):
    """The drafts for an inspected `model`, having checked that its traits or else its details alone decide them."""

    def summary(**fields):
        drafts = drafts_of(trainer, Model(version=model.version, sample_rate=model.sample_rate, **fields), score_only)
        return [vars(each) | {"choices": (each.choices.settings, each.choices.notes)} for each in drafts]

    expected = summary(details=model.details)
    assert summary(traits=model.traits) == expected
    assert summary(traits=model.traits, details=false_details) == expected
    assert summary(details=false_details) != expected
    return drafts_of(trainer, model, score_only)
