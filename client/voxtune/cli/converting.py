"""`voxtune convert`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from voxtune.cli import options
from voxtune.errors import InvalidInput

if TYPE_CHECKING:
    from voxtune.cli.session import Session

AUTOMATIC = "auto"


def convert(
    model: options.Model,
    inputs: Annotated[list[Path], typer.Argument(metavar="IN...", help="Recordings, and folders of them.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE|DIR", help="A file for one recording, or a folder for any number.")
    ],
    form: options.AudioFormat = None,
    song: Annotated[bool, typer.Option("--song", help="Convert only the vocals, and mix them back in stereo.")] = False,
    pitch: Annotated[
        str | None, typer.Option(metavar="N|auto", help="Semitones up or down, or auto for the voice's own range.")
    ] = None,
    index_rate: Annotated[float | None, typer.Option(metavar="X", help="The index's share, from 0 to 1.")] = None,
    protect: Annotated[
        float | None, typer.Option(metavar="X", help="Lower guards consonants more; 0.5 is off.")
    ] = None,
    volume_envelope: Annotated[float | None, typer.Option(metavar="X", help="0 follows the input's loudness.")] = None,
    speaker: Annotated[str | None, typer.Option(metavar="NAME", help="For a model with several.")] = None,
    device: options.InferenceDevice = "",
    assignments: options.Sets = None,
    as_json: options.Json = False,
) -> None:
    """Turn recordings into the voice of a voice conversion model.

    A recording that cannot be read is reported, and the others are still done.
    """
    from voxtune.audio_files import FILE_FORMATS, format_for, write_audio
    from voxtune.cli.results import report_audio
    from voxtune.collecting import AUDIO_SUFFIXES
    from voxtune.fields import conversion_field, set_field
    from voxtune.v1.models_pb2 import ConvertRequest

    to_file = not out.is_dir() and out.suffix.lower() in AUDIO_SUFFIXES
    if to_file and (len(inputs) > 1 or inputs[0].is_dir()):
        raise InvalidInput(f"--out {out} is one file, and there may be many recordings. Name a folder.")
    format_for(out if to_file else out / f"each.{form or FILE_FORMATS[0]}", form or "")
    targets = {inputs[0]: out} if to_file else _targets(inputs, out, form or FILE_FORMATS[0])
    if clash := next(iter({each.resolve() for each in targets} & {each.resolve() for each in targets.values()}), None):
        raise InvalidInput(
            f"--out would overwrite the recording {clash}. Name another {'file' if to_file else 'folder'}."
        )
    flags = {"index_rate": index_rate, "protect": protect, "volume_envelope": volume_envelope, "speaker": speaker}
    flags |= _pitch(pitch)
    values = options.setting_values(None, assignments)
    with options.session(as_json) as session:
        model = session.model(model)
        how = getattr(ConvertRequest(), conversion_field(lambda: session.client.trainer_of(model)))
        for field, value in flags.items():
            if value is not None and not hasattr(how, field):
                raise InvalidInput(f"This model's trainer has no setting named {field!r}. Leave that flag out.")
            if value is not None:
                setattr(how, field, value)
        for field, value in values.items():
            set_field([how], field, value, "Converting")
        fields: dict[str, Any] = {field.name: value for field, value in how.ListFields()} | {
            "device": device,
            "song": song,
        }
        if to_file:
            report_audio(session, out, write_audio(session.client.convert(model, inputs[0], **fields), out))
        elif not _convert_all(session, model, targets, fields):
            raise typer.Exit(1)


def _pitch(typed: str | None) -> dict[str, Any]:
    if typed is None or typed.strip().lower() == AUTOMATIC:
        return {"auto_pitch": typed is not None or None}
    try:
        return {"pitch_shift": float(typed)}
    except ValueError:
        raise typer.BadParameter(
            f"{typed!r} is neither a number of semitones nor auto.", param_hint="--pitch"
        ) from None


def _targets(inputs: Sequence[Path], out: Path, form: str) -> dict[Path, Path]:
    """A folder's layout is kept. Recordings that differ only in their suffix keep that too."""
    from voxtune.cli.following import check_writable
    from voxtune.collecting import collect_audio

    check_writable(out)
    found = collect_audio(inputs, without=out)
    short = {name: Path(name).with_suffix("").as_posix() for name in found}
    taken = Counter(each.casefold() for name, stem in short.items() for each in {name, stem})
    return {
        path: out / f"{short[name] if taken[short[name].casefold()] == 1 else name}.{form}"
        for name, path in found.items()
    }


def _convert_all(session: Session, model: str, targets: dict[Path, Path], fields: dict[str, Any]) -> bool:
    from voxtune.audio_files import encode, format_for
    from voxtune.cli.results import audio_facts, audio_line
    from voxtune.outputs import new_output

    done, failed = [], []
    for recording, target in targets.items():
        try:
            with new_output(target, session.display.notice) as staged, staged.open("xb") as file:
                written = encode(session.client.convert(model, recording, **fields), format_for(target), file)
        except InvalidInput as error:
            session.display.say(f"Error: {recording}: {error}")
            failed.append({"input": str(recording), "error": str(error)})
        else:
            done.append({"input": str(recording), **audio_facts(target, written)})
            if not session.as_json:
                session.result({}, [audio_line(target, written)])
    session.result({"files": done, "failed": failed}, [f"{len(failed):,} of {len(targets):,} failed."] * bool(failed))
    return not failed
