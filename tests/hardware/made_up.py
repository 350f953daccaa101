"""A made-up trainer with round memory figures (in memory.json), and machines to plan it for."""

from dataclasses import replace

from tests.stand_in_driver import CARDS
from voxtune.internal.v1.fleet_pb2 import Demand
from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.v1.clips_pb2 import DatasetSummary
from voxtune.v1.settings_pb2 import OPTIMIZER_SCALED_ADAM, CommonSettings, Placement, Settings
from voxtune_common.hardware.machine import GIB, MIB, Device, DeviceKind, Host, Machine, System, Version
from voxtune_common.hardware.memory import MemoryModel
from voxtune_common.hardware.probe import cpu_device
from voxtune_common.trainer import Base, Choices, StageDraft, Trainer, Transcripts
from voxtune_hardware.fleet.inventory import WorkerInfo
from voxtune_hardware.planning.planner import plan_for_fleet
from voxtune_hardware.planning.registry import Registry

HOST = Host("box", System.LINUX, 16, 64 * GIB, 60 * GIB, 8 * GIB)
DATA = DatasetSummary(
    clip_count=400, seconds=2400, longest_seconds=10, transcribed_count=400, held_out_count=20, held_out_seconds=120
)
PASCAL, T4 = "NVIDIA GeForce GTX 1050 Ti", "Tesla T4"
RTX_3090, A100 = "NVIDIA GeForce RTX 3090", "NVIDIA A100-SXM4-80GB"


def _trainer(name, transcripts, stages=("train",), **extras):
    def draft(given):
        drafts = []
        for stage in stages:
            choices = Choices(name, given.settings)
            choices.choose("batch_size", max(1, given.training_clips // 12), "a twelfth of the clips")
            choices.choose("learning_rate", 1e-4, "it is usual")
            if stage == "tokens":
                choices.choose("optimizer", OPTIMIZER_SCALED_ADAM, "it is the network's own")
            steps = choices.choose_length(1000, "it is usual", updates_per_epoch=12)
            memory = MemoryModel("tests.hardware", given.base.version)
            flexible = given.base.version != "small"
            drafts.append(
                StageDraft(
                    stage,
                    choices,
                    steps,
                    memory,
                    given.data.longest_seconds,
                    flexible,
                    flexible,
                    compiles_well=flexible,
                )
            )
        return drafts

    bases = [Base(size, "", "MIT", size, 16000) for size in ("small", "medium", "large", "uncalibrated")]
    bases.append(Base("whisper-small", "", "MIT", "small", 16000))
    return Trainer(name, "tests.hardware", bases, "medium", transcripts, draft, lambda paths: False, **extras)


_BY_NAME = {
    "f5": _trainer("f5", Transcripts.MACHINE_WILL_DO, variables={"loader_workers": "F5_NUM_WORKERS"}),
    "funasr": _trainer("funasr", Transcripts.REQUIRED, default_transcriber="whisper-small"),
    "sovits": _trainer(
        "sovits",
        Transcripts.MACHINE_WILL_DO,
        stages=("tokens", "sound"),
        own_optimizers={OPTIMIZER_SCALED_ADAM: "the first stage"},
    ),
}
TRAINERS = Registry(_BY_NAME.keys, _BY_NAME.__getitem__)


def gpu(name, number=0, **changes):
    card = CARDS[name]
    size, capability = card.total_mib * MIB, Version.parse(card.capability)
    return replace(Device(f"GPU-{number}-{name}", DeviceKind.CUDA, name, size, size, capability, number), **changes)


def gpu_with(gib, number=0):
    return gpu(RTX_3090, number, total_bytes=int(gib * GIB), free_bytes=int(gib * GIB))


def worker(*gpus, service="f5", host=HOST, notes=(), **variables):
    return WorkerInfo(
        f"{service}@{host.name}", service, Machine(host, (*gpus, cpu_device(host)), notes=notes), variables
    )


def demand(base="medium", trainer="f5", device="", count=0, data=DATA, **settings):
    return Demand(
        base=ModelSource(trainer=trainer, base=base),
        settings=Settings(common=CommonSettings(**settings)),
        placement=Placement(device=device, device_count=count),
        training=[data] if data else [],
    )


def plan(wanted, *workers):
    return plan_for_fleet(wanted, workers, TRAINERS)


def settings_of(planned):
    return planned.stages[-1].settings.common


def note(planned, start):
    (found,) = [each for each in planned.notes if each.startswith(start)]
    return found
