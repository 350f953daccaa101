"""The published files that RVC's work needs, and where Applio and RVC WebUI keep theirs."""

from pathlib import Path, PurePosixPath

from voxtune.errors import InvalidInput
from voxtune_common.config import load_config
from voxtune_common.trainer import SMOKE, is_smoke
from voxtune_common.training.hub import Need
from voxtune_common.training.recipe import Context
from voxtune_rvc.architecture import REFINEGAN, Variant
from voxtune_rvc.bases import (
    APPLIO_REPOSITORY,
    BASES,
    CONTENT_MODELS,
    CONTENTVEC,
    OWN_CONTENT_FOLDER,
    PUBLISHED_RATES,
    UNTRAINED,
    USUAL,
    WEBUI_REPOSITORY,
    check_content_name,
    check_published,
    find_variant,
    published_file,
)
from voxtune_rvc.networks.content import WEIGHT_FILES
from voxtune_rvc.traits import RvcTraits, traits_of

APPLIO_MODELS = "rvc/models"
RMVPE = Need(WEBUI_REPOSITORY, ("rmvpe.pt",), installed=(f"{APPLIO_MODELS}/predictors", "assets/rmvpe"))


def network_need(network: str, variant: Variant) -> Need:
    """The "G" or "D" file."""
    path = PurePosixPath(published_file(network, variant))
    if variant.vocoder == REFINEGAN:
        in_applio = f"{APPLIO_MODELS}/pretraineds/{REFINEGAN}"
        return Need(APPLIO_REPOSITORY, (path.name,), folder=str(path.parent), installed=(in_applio,))
    # Applio named the folder for the version until it dropped v1, and now names it for the vocoder.
    applios = [f"pretrained_{variant.version}", *["hifi-gan"] * (variant.version == "v2")]
    installed = (*(f"{APPLIO_MODELS}/pretraineds/{folder}" for folder in applios), f"assets/{path.parent}")
    return Need(WEBUI_REPOSITORY, (path.name,), folder=str(path.parent), installed=installed)


def content_source(name: str) -> Need | Path:
    """A folder of the user's wins over a published model of its name."""
    check_content_name(name)
    offered = _own_content_folders()
    if name in offered:
        return offered[name]
    if folder := CONTENT_MODELS.get(name):
        installed = (folder.replace("Resources", APPLIO_MODELS), *["assets/hubert_base"] * (name == CONTENTVEC))
        return Need(APPLIO_REPOSITORY, ("config.json", "pytorch_model.bin"), folder=folder, installed=installed)
    raise InvalidInput(
        f"This server has no content model named {name!r}. Set content_model to one of "
        f"{', '.join([*CONTENT_MODELS, *offered])}, or put its config.json and {' or '.join(WEIGHT_FILES)} "
        f"in VOXTUNE_MODELS_DIR/{OWN_CONTENT_FOLDER}/{name}."
    )


def frozen_needs(content_model: str, pitch_method: str) -> list[Need]:
    """`pitch_method` is empty for a voice without pitch."""
    content = None if content_model == SMOKE else content_source(content_model)
    return [*([content] if isinstance(content, Need) else []), *[RMVPE] * (pitch_method == "rmvpe")]


def needs(context: Context) -> list[Need]:
    source, given = context.source, context.settings.rvc
    traits = traits_of(source.model) if source.model else None
    own, smoke = traits or RvcTraits(), is_smoke(source.name, traits)
    pitch = traits.pitch if traits else given.pitch_guidance or not given.HasField("pitch_guidance")
    frozen = frozen_needs(
        given.content_model or own.content_model or (SMOKE if smoke else CONTENTVEC),
        (given.pitch_method or own.pitch_method or ("yin" if smoke else "rmvpe")) if pitch else "",
    )
    only_scores = context.stage and not context.clips
    if smoke or source.name in UNTRAINED or own.custom_size or (traits and only_scores):
        return frozen
    networks = ["G"] * (not (traits and own.has_posterior)) + ["D"] * (not (traits and own.has_discriminator))
    variants = _variants(context, traits, pitch) if networks else []
    return [*(network_need(each, variant) for variant in variants for each in networks), *frozen]


def _variants(context: Context, traits: RvcTraits | None, pitch: bool) -> list[Variant]:
    """Until a job has measured its recordings, it may choose any rate."""
    given = context.settings.rvc
    base = context.source.model or next(each for each in BASES if each.name == context.source.name)
    rate = base.sample_rate or given.sample_rate
    version = base.version or given.version or USUAL.version
    vocoder = traits.vocoder if traits else find_variant(context.source.name).vocoder
    vocoder = vocoder if base.version else given.vocoder or vocoder
    variants = [Variant(version, each, pitch, vocoder) for each in ([rate] if rate else PUBLISHED_RATES[vocoder])]
    for variant in variants:
        check_published(variant)
    return variants


def _own_content_folders() -> dict[str, Path]:
    models_dir = load_config().models_dir
    configs = sorted(models_dir.glob(f"{OWN_CONTENT_FOLDER}/*/config.json")) if models_dir else []
    folders = (config.parent for config in configs)
    return {folder.name: folder for folder in folders if any((folder / file).exists() for file in WEIGHT_FILES)}
