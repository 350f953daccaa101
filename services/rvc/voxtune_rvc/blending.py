"""A voice between two others: the weighted mean of their weights, as Applio's voice blender makes it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from torch import Tensor

from voxtune.errors import InvalidInput
from voxtune_common.training.recipe import Source
from voxtune_rvc.architecture import VOCODER_NAMES
from voxtune_rvc.bases import CONTENTVEC
from voxtune_rvc.checkpoints import GeneratorFile, Metadata
from voxtune_rvc.export import write_voice
from voxtune_rvc.model_folder import ModelFolder, read_source

FILE_NAME = "blend.pth"
_SPEAKER_TABLE = "emb_g.weight"


def blend(first: Source, second: Source, ratio: float, folder: Path) -> list[str]:
    """Write the voice that is `ratio` of the first and the rest of the second, and return notices for the user."""
    if not 0 <= ratio <= 1:
        raise InvalidInput(f"The ratio is the first voice's share of the blend, from 0 to 1. It cannot be {ratio:g}.")
    models = _read(first), _read(second)
    one, other = (model.voice for model in models)
    _check_alike(_name(first), one, _name(second), other)
    size = replace(one.size, speakers=min(one.size.speakers, other.size.speakers))
    ones, others = (_voice_weights(file, size.speakers) for file in (one, other))
    weights = {name: ratio * tensor.float() + (1 - ratio) * others[name].float() for name, tensor in ones.items()}
    metadata = _blended_metadata(one, other, ratio)
    folder.mkdir(parents=True, exist_ok=True)
    write_voice(
        folder / FILE_NAME, GeneratorFile(FILE_NAME, size, weights, metadata).voice(), metadata, step=0, epoch=0
    )
    return list(_notices(*models))


def _name(source: Source) -> str:
    return source.model.name if source.model and source.model.name else source.name


def _read(source: Source) -> ModelFolder:
    if source.folder is None:
        raise InvalidInput(f"{source.name} is a base, and nobody's voice. Blend two trained or imported voices.")
    return read_source(source.name, source.folder)


def _check_alike(first_name: str, first: GeneratorFile, second_name: str, second: GeneratorFile) -> None:
    ones, others = _properties(first), _properties(second)
    differing = [name for name in ones if ones[name] != others[name]]
    if differing:
        listed = "; ".join(f"{name} ({ones[name]} and {others[name]})" for name in differing)
    elif replace(first.size, speakers=0) != replace(second.size, speakers=0):
        listed = "the size of their layers"
    else:
        return
    raise InvalidInput(
        f"{first_name} and {second_name} cannot be blended, since they differ in {listed}. "
        "Blend voices that were trained from the same base."
    )


def _properties(file: GeneratorFile) -> dict[str, str]:
    variant = file.size.variant
    return {
        "sample rate": f"{variant.sample_rate / 1000:g} kHz",
        "version": variant.version,
        "pitch guidance": "on" if variant.pitch else "off",
        "vocoder": VOCODER_NAMES[variant.vocoder],
        "size": file.scale,
        "content model": file.metadata.content_model or CONTENTVEC,
    }


def _voice_weights(file: GeneratorFile, speakers: int) -> dict[str, Tensor]:
    weights = {name: tensor for name, tensor in file.weights.items() if not name.startswith("enc_q.")}
    return weights | {_SPEAKER_TABLE: weights[_SPEAKER_TABLE][:speakers]}


def _trained_rows(file: GeneratorFile) -> set[int]:
    return set(file.metadata.speakers.values() or range(file.metadata.speaker_count or file.size.speakers))


def _blended_metadata(first: GeneratorFile, second: GeneratorFile, ratio: float) -> Metadata:
    main, lesser = (first.metadata, second.metadata) if ratio >= 0.5 else (second.metadata, first.metadata)
    shared = _trained_rows(first) & _trained_rows(second)
    ones, others = first.metadata.pitches, second.metadata.pitches
    return Metadata(
        content_model=main.content_model or lesser.content_model,
        pitch_method=main.pitch_method or lesser.pitch_method,
        precision="fp32" if lesser.precision == "fp32" else main.precision,
        speakers={name: row for name, row in (main.speakers or lesser.speakers).items() if row in shared},
        speaker_count=max(shared, default=0) + 1,
        # Pitch is heard on a logarithmic scale.
        pitches={row: round(hz**ratio * others[row] ** (1 - ratio), 1) for row, hz in ones.items() if row in others},
    )


def _notices(first: ModelFolder, second: ModelFolder) -> Iterator[str]:
    if first.index or second.index:
        yield "The blend has no index, since either voice's would pull it toward that voice. index_rate does nothing."
    ones, others = _trained_rows(first.voice), _trained_rows(second.voice)
    stated = all(model.voice.metadata.speakers or model.voice.metadata.speaker_count for model in (first, second))
    if not ones & others:
        yield (
            "Speakers are blended number by number, and these voices trained no number in common. "
            "The blend may sound like neither."
        )
    elif ones != others and (stated or first.voice.size.speakers != second.voice.size.speakers):
        yield f"Speakers are blended number by number, so the blend has only the {len(ones & others)} that both have."
