"""Drafts a GPT-SoVITS job: which stages it has, and each one's length, batch and learning rate."""

import math
from collections.abc import Sequence

from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import MODEL_USE_SYNTHESIZE
from voxtune.v1.settings_pb2 import Optimizer
from voxtune.v1.sovits_pb2 import SovitsStages
from voxtune_common.hardware.memory import MemoryModel
from voxtune_common.reporting import LIKENESS
from voxtune_common.trainer import SMOKE, Choices, PlanInput, SpeechScore, StageDraft, Trainer, Transcripts, is_smoke
from voxtune_sovits.architecture import LONGEST_CLIP_SECONDS, LONGEST_FLOW_CLIP_SECONDS, FixedSizes
from voxtune_sovits.bases import BASES, GPT, SMOKE_SIZES, SOVITS
from voxtune_sovits.text.languages import parse_language
from voxtune_sovits.traits import traits_of
from voxtune_sovits.versions import Version

NAME, PACKAGE = "sovits", "voxtune_sovits"
CHECKPOINT_SUFFIXES = (".ckpt", ".pth", ".pt")

# GPT-SoVITS repeats a smaller dataset up to this many clips, which sets how long its epochs are.
SMALLEST_EPOCH = 100
GPT_EPOCHS, GAN_EPOCHS, FLOW_EPOCHS = 15, 8, 2
GPT_BATCH, GAN_BATCH, FLOW_BATCH = 32, 8, 4
LORA_RANK = 32
# The second pass of DPO is half as long again as the first.
DPO_ROW_FACTOR = 2.5
WORTH_SLICING_SECONDS = 20


def draft(request: PlanInput) -> list[StageDraft]:
    version = version_of(request)
    check_settings(request, version)
    stages = request.settings.sovits.stages
    if not stages:
        only_gpt = request.score_only and request.model is not None and not traits_of(request.model).has_stage2
        stages = SovitsStages.SOVITS_STAGES_GPT if only_gpt else SovitsStages.SOVITS_STAGES_BOTH

    def choices() -> Choices:
        chosen = Choices(NAME, request.settings)
        chosen.settings.sovits.stages = stages
        chosen.choose("version", version.value)
        chosen.choose_speech_scores(on_smoke(request))
        for name, value in {"warmup_steps": 0, "weight_decay": 0.01, "max_grad_norm": 0, "ema_decay": 0}.items():
            chosen.choose(name, value)
        return chosen

    drafts = []
    if stages != SovitsStages.SOVITS_STAGES_SOVITS:
        drafts.append(draft_gpt(request, choices()))
    if stages != SovitsStages.SOVITS_STAGES_GPT:
        drafts.append(draft_sovits(request, choices(), version))
    drafts[0].choices.notes += data_notes(request, version)
    return drafts


def on_smoke(request: PlanInput) -> bool:
    return is_smoke(request.base.name, traits_of(request.model) if request.model else None)


def version_of(request: PlanInput) -> Version:
    own = Version(request.base.version)
    asked = Version(request.settings.sovits.version or own)
    if request.model is None:
        free = is_smoke(request.base.name)
    else:
        free = not traits_of(request.model).has_stage2 and asked.symbols == own.symbols
    if asked is not own and not free:
        raise InvalidInput(
            f"version is {asked}, but the base {request.base.name} is {own}, and the two have different networks. "
            f"Leave version out, or use the base {asked}."
        )
    return asked


def check_settings(request: PlanInput, version: Version) -> None:
    settings = request.settings.sovits
    parse_language(settings.language)
    if settings.HasField("lora_rank") and not version.is_flow:
        raise InvalidInput(f"lora_rank is for v3 and v4. {version} is tuned in full: leave it out.")
    if settings.HasField("text_rate_factor") and version.is_flow:
        raise InvalidInput(f"{version} does not tune its text layers. Leave text_rate_factor out.")
    held = adapter_rank(request)
    if held and settings.lora_rank not in (0, held):
        raise InvalidInput(
            f"lora_rank is {settings.lora_rank}, but the base has adapters of rank {held}. Leave it out."
        )


def adapter_rank(request: PlanInput) -> int:
    return traits_of(request.model).lora_rank if request.model else 0


def data_notes(request: PlanInput, version: Version) -> list[str]:
    """What will be left out, said before any model is loaded. A dataset in which nothing can be spoken is refused."""
    data, notes, unspoken = request.data, [], 0.0
    for tag, seconds in sorted(data.seconds_by_language.items()):
        try:
            parse_language(tag)
        except InvalidInput as error:
            unspoken += seconds
            if unspoken >= data.seconds - 1e-3:
                raise
            notes.append(f"{seconds:.0f} s of the clips will be left out. {error}")
    if data.longest_seconds > WORTH_SLICING_SECONDS:
        notes.append(
            f"The longest clip has {data.longest_seconds:.0f} s. Memory is planned for the longest, and stage 2 leaves "
            f"out those over {longest_clip(version)} s; slice the recordings into sentences to train faster."
        )
    return notes


def longest_clip(version: Version) -> int:
    """For stage 2."""
    return LONGEST_FLOW_CLIP_SECONDS if version.is_flow else LONGEST_CLIP_SECONDS


def choose_steps(request: PlanInput, choices: Choices, epochs: int, usual_batch: int) -> int:
    common = choices.settings.common
    by_clips = request.training_clips / common.batch_size
    by_seconds = request.training_seconds / common.batch_seconds if common.batch_seconds else 0
    steps = math.ceil(epochs * max(request.training_clips, SMALLEST_EPOCH) / max(usual_batch, common.batch_size))
    why = f"about as many updates as GPT-SoVITS makes in its usual {epochs} epochs"
    return choices.choose_length(steps, why, updates_per_epoch=max(by_clips, by_seconds))


def draft_gpt(request: PlanInput, choices: Choices) -> StageDraft:
    common, own = choices.settings.common, choices.settings.sovits
    dpo = choices.choose("dpo", False)
    asked = choices.choose("gpt_batch_size", common.batch_size or GPT_BATCH)
    common.batch_size = max(1, min(asked // 2 if dpo else asked, request.training_clips // 4))
    choices.explain(
        "batch_size",
        f"of the {asked} clips asked for, {'half under DPO, and ' if dpo else ''}no more than a quarter of the dataset",
    )
    if own.HasField("gpt_epochs"):
        common.ClearField("steps")
        common.epochs = own.gpt_epochs
    if own.HasField("gpt_learning_rate"):
        common.learning_rate = own.gpt_learning_rate

    scaled = Optimizer.OPTIMIZER_SCALED_ADAM
    rate = 2e-3 if choices.choose("optimizer", scaled, "stage 1 was trained with it") == scaled else 1e-4
    choose_rate(request, choices, rate)
    key = f"{GPT}-{SMOKE}" if on_smoke(request) else GPT
    return StageDraft(
        GPT,
        choices,
        choose_steps(request, choices, GPT_EPOCHS, GPT_BATCH),
        MemoryModel(PACKAGE, key, row_factor=DPO_ROW_FACTOR if dpo else 1.0),
        min(request.data.longest_seconds, LONGEST_CLIP_SECONDS),
        can_recompute=True,
        compiles_well=True,
    )


def draft_sovits(request: PlanInput, choices: Choices, version: Version) -> StageDraft:
    if choices.settings.common.optimizer == Optimizer.OPTIMIZER_SCALED_ADAM:
        choices.settings.common.ClearField("optimizer")
        choices.notes.append("ScaledAdam is for stage 1 alone.")
    epochs, batch = (FLOW_EPOCHS, FLOW_BATCH) if version.is_flow else (GAN_EPOCHS, GAN_BATCH)
    choices.choose("batch_size", min(batch, request.training_clips), "a usual batch for this stage")
    choose_rate(request, choices, 1e-4)

    # v1 differs from v2 only in the size of two small layers.
    key = f"{SOVITS}-{Version.V2 if version is Version.V1 else version}"
    trainable = None
    if version.is_flow:
        rank = choices.choose("lora_rank", adapter_rank(request) or LORA_RANK)
        trainable = tuned_flow_parameters(SMOKE_SIZES if on_smoke(request) else FixedSizes(), rank)
    else:
        choices.choose("text_rate_factor", 0.4)
    return StageDraft(
        SOVITS,
        choices,
        choose_steps(request, choices, epochs, batch),
        MemoryModel(PACKAGE, f"{SOVITS}-{SMOKE}" if on_smoke(request) else key, trainable),
        min(request.data.longest_seconds, longest_clip(version)),
        can_recompute=True,
        compiles_well=version.is_flow,
    )


def choose_rate(request: PlanInput, choices: Choices, usual: float) -> None:
    if on_smoke(request):
        choices.choose("learning_rate", 10 * usual, "ten times the usual rate, since the weights start at random")
    else:
        choices.choose("learning_rate", usual, "the usual rate for tuning this stage")


def tuned_flow_parameters(sizes: FixedSizes, rank: int) -> int:
    """Near enough for memory: four adapters in each block, and the kernels of the WaveNet that makes the condition."""
    dit = sizes.dit
    return 8 * rank * dit.width * dit.depth + (14 * sizes.condition_layers + 2) * dit.condition_width**2


def may_own(paths: Sequence[str]) -> bool:
    return any(path.lower().endswith(CHECKPOINT_SUFFIXES) for path in paths)


TRAINER = Trainer(
    NAME,
    PACKAGE,
    BASES,
    Version.V2_PRO.value,
    Transcripts.MACHINE_WILL_DO,
    draft,
    may_own,
    use=MODEL_USE_SYNTHESIZE,
    checked_bases=(Version.V4.value,),
    speech_score=SpeechScore(LIKENESS, "compare with the voice", scorer="a speaker network"),
    own_optimizers={Optimizer.OPTIMIZER_SCALED_ADAM: "the first stage"},
)
