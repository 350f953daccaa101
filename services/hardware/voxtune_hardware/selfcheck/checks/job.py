"""A whole job of a trainer's small base, by a worker's own runners: a stop, a resume, an export and inference."""

from collections.abc import Sequence
from pathlib import Path

from voxtune.internal.v1.fleet_pb2 import Demand
from voxtune.internal.v1.inference_pb2 import InferRequest
from voxtune.internal.v1.manifest_pb2 import StoredClip
from voxtune.internal.v1.selfcheck_pb2 import CheckResult
from voxtune.internal.v1.stored_pb2 import ModelSource, StoredDataset
from voxtune.internal.v1.work_pb2 import DatasetUse, StageResult, TrainWork
from voxtune.smoke_inputs import RATE, quick_options, write_recordings
from voxtune.v1.clips_pb2 import Clip, PreparationOptions
from voxtune.v1.models_pb2 import MODEL_USE_CONVERT, MODEL_USE_SYNTHESIZE, MODEL_USE_TRANSCRIBE, SynthesizeRequest
from voxtune.v1.settings_pb2 import PARALLELISM_FSDP, PRECISION_FP32, Parallelism, Placement, Settings, StagePlan
from voxtune_common.audio import decode, encode_flac
from voxtune_common.config import Config, load_config
from voxtune_common.corpus.layout import CorpusFolder
from voxtune_common.corpus.writer import ShardWriter, write_manifest
from voxtune_common.hardware.machine import Machine
from voxtune_common.hardware.precision import precision_name
from voxtune_common.runners.inference import InferenceRunner
from voxtune_common.storage.store import Store
from voxtune_hardware.planning.planner import plan_on
from voxtune_hardware.selfcheck.attempts import PROJECT, StageAttempts
from voxtune_hardware.selfcheck.bench import Bench, CheckFailed, passed
from voxtune_hardware.selfcheck.cases import is_installed, known_trainers, stages_of
from voxtune_hardware.selfcheck.checkout import declare_trainers

# Enough for a capture and a replay.
UPDATES = 3
# The stop comes from outside, so the run must not be able to end before it.
ENDLESS = 1_000_000


def run(bench: Bench) -> CheckResult:
    config, order = load_config(), bench.order
    if not is_installed():
        declare_trainers(known_trainers().names(), bench.scratch)
    store, recordings = Store(config.store_location), write_recordings(bench.scratch / "recordings")
    data = DatasetUse(id="check", name="check", weight=1, dataset=_dataset(store, recordings))
    *earlier, last = _plan(bench, data)
    base = ModelSource(trainer=order.trainer, base=order.base)
    work = TrainWork(base=base, training=[data], prefix="job", model_prefix="model")
    for stage in earlier:
        files = StageAttempts(stage, work, bench, config).finish().files
        del work.exported[:]
        work.exported.extend(files)

    work.last, last.settings.common.steps = True, ENDLESS
    attempts = StageAttempts(last, work, bench, config)
    stopped_at = attempts.stop_after(UPDATES)
    last.settings.common.steps = stopped_at + UPDATES
    result = attempts.finish()
    if attempts.reported_steps[0] <= stopped_at:
        raise CheckFailed(f"It was stopped at step {stopped_at}, but went on from step {attempts.reported_steps[0]}.")
    used = _infer(bench, config, store, result, recordings[0])

    common = last.settings.common
    how = precision_name(common.precision) + (" with graphs" if common.cuda_graphs else "")
    if len(bench.cards) > 1:
        how += f" under {Parallelism.Name(common.parallelism).removeprefix('PARALLELISM_')}"
    return passed(f"In {how}: stopped at step {stopped_at}, resumed, exported {len(result.files)} files, and {used}.")


def _dataset(store: Store, recordings: Sequence[Path]) -> StoredDataset:
    """A trainer's image has no datasets service."""
    folder, clips = CorpusFolder(store, "dataset"), []
    shards = ShardWriter(folder)
    for path in recordings:
        audio, text = decode(path), f"This is clip {path.stem}."
        clip = Clip(source=path.name, seconds=audio.seconds, sample_rate=RATE, language="en", text=text)
        clip.held_out = path == recordings[0]
        clips.append(StoredClip(clip=clip, recording=path.name, bandwidth_hz=RATE / 2))
        shards.add(clips[-1], encode_flac(audio.samples, RATE))
    shards.flush()
    return write_manifest(folder, PreparationOptions(language="en"), shards.shards, clips, [], 0)


def _plan(bench: Bench, data: DatasetUse) -> Sequence[StagePlan]:
    order, cards = bench.order, bench.cards
    # So short a job gets the speed-ups only by asking for them.
    settings = Settings(common={"steps": UPDATES, "cuda_graphs": True, "data_on_device": True})
    stages = stages_of(order.trainer, order.base).values()
    if len(cards) > 1 and all(stage.draft(cards[0], PRECISION_FP32).can_shard for stage in stages):
        settings.common.parallelism = PARALLELISM_FSDP
    demand = Demand(
        base=ModelSource(trainer=order.trainer, base=order.base),
        settings=settings,
        placement=Placement(device_count=len(cards)),
        training=[data.dataset.summary],
    )
    return plan_on(demand, Machine(bench.target.host, tuple(cards)), cards, known_trainers()).stages


def _infer(bench: Bench, config: Config, store: Store, result: StageResult, recording: Path) -> str:
    trainer = known_trainers().named(bench.order.trainer)
    source = ModelSource(trainer=trainer.name, model=result.model, files=result.files)
    request = InferRequest(source=source, device=bench.order.devices[0], project=PROJECT)
    if trainer.use == MODEL_USE_SYNTHESIZE:
        request.synthesize.CopyFrom(SynthesizeRequest(text="One two.", seed=1, **quick_options(trainer.name)))
    elif trainer.use in (MODEL_USE_CONVERT, MODEL_USE_TRANSCRIBE):
        request.audio.CopyFrom(store.put_file("recording", recording))
        (request.convert if trainer.use == MODEL_USE_CONVERT else request.transcribe).SetInParent()
    else:
        return "loaded them; its trainer does not say what its models do"
    responses = list(InferenceRunner(config, bench.scratch / "inference", print).answer(request))
    if trainer.use == MODEL_USE_TRANSCRIBE:
        # A few updates teach no words, so any text will do, or none.
        return "transcribed a recording"
    if not (seconds := sum(len(each.audio.pcm) / 2 / each.audio.sample_rate for each in responses if each.audio.pcm)):
        raise CheckFailed("The exported model made no audio.")
    return f"made {seconds:.1f} s of audio"
