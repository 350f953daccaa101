"""`voxtune datasets clean`, `transcribe`, `edit` and `audio`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from voxtune.cli import options
from voxtune.errors import InvalidInput

if TYPE_CHECKING:
    from voxtune.v1.cleaning_pb2 import CleaningOptions, ClipEdit

Data = Annotated[
    str, typer.Argument(metavar="DATA", help="A folder, file or archive of recordings, or a dataset's id or name.")
]
Voice = Annotated[Path | None, typer.Option(metavar="WAV", help="Keep the speaker of this sample, not the main one.")]


def _repeated(name: str, metavar: str, about: str) -> Any:
    return typer.Option(name, metavar=metavar, help=about)


def cleaning_options(values: dict[str, Any]) -> CleaningOptions:
    from voxtune.fields import set_field
    from voxtune.v1.cleaning_pb2 import CleaningOptions

    made = CleaningOptions()
    for field, value in values.items():
        set_field([made], field, value, "Cleaning")
    return made


def clean(
    data: Data,
    voice: Voice = None,
    language: Annotated[str | None, typer.Option(metavar="CODE", help="Of the clips that state none.")] = None,
    keep: Annotated[str | None, typer.Option(metavar="main|all", help="Whose clips to keep.")] = None,
    assignments: options.Sets = None,
    config: options.Config = None,
    device: options.Device = "",
    name: options.Name = "",
    labels: options.Labels = None,
    detach: options.Detach = False,
    as_json: options.Json = False,
) -> None:
    """Make a dataset of one voice, without noise, with its texts written, aligned or checked.

    Each step is done only where it is needed. Force one on or off, as in --set denoise=true.
    """
    from voxtune.cli import describe
    from voxtune.fields import pairs

    chosen = cleaning_options(options.setting_values(config, assignments, language=language, keep=keep))
    label_values = pairs(labels or [])
    with options.session(as_json) as session:
        session.require_trainer("cleaner")
        chosen.transcriber = session.recogniser(chosen.transcriber)
        dataset = session.client.clean_dataset(
            data, options=chosen, voice=voice, device=device, name=name, labels=label_values, wait=not detach
        )
        session.result(dataset, describe.dataset(dataset))


def transcribe(
    data: Data,
    model: Annotated[str, typer.Option(metavar="NAME|PATH|ID", help="The recogniser. Default: whisper-small.")] = "",
    language: Annotated[str, typer.Option(metavar="CODE", help="Of the clips that state none.")] = "",
    device: options.Device = "",
    name: options.Name = "",
    labels: options.Labels = None,
    detach: options.Detach = False,
    as_json: options.Json = False,
) -> None:
    """Make a dataset in which a recogniser has written the missing texts, to correct before training."""
    from voxtune.cli import describe
    from voxtune.fields import pairs

    label_values = pairs(labels or [])
    with options.session(as_json) as session:
        session.require_trainer(session.transcribing_service)
        dataset = session.client.transcribe_dataset(
            data,
            transcriber=session.recogniser(model),
            language=language,
            device=device,
            name=name,
            labels=label_values,
            wait=not detach,
        )
        session.result(dataset, describe.dataset(dataset))


def edit(
    dataset_id: options.Id,
    texts: Annotated[list[str] | None, _repeated("--text", "CLIP=TEXT", "Correct a text.")] = None,
    trims: Annotated[list[str] | None, _repeated("--trim", "CLIP=START-END", "Keep these seconds of a clip.")] = None,
    merges: Annotated[list[str] | None, _repeated("--merge", "CLIP,CLIP", "Join neighbours.")] = None,
    splits: Annotated[
        list[str] | None, _repeated("--split", "CLIP=SECONDS[|TEXT|TEXT]", "Make two clips, each with its text.")
    ] = None,
    speakers: Annotated[list[str] | None, _repeated("--speaker", "CLIPS=NAME", "Name who speaks.")] = None,
    languages: Annotated[list[str] | None, _repeated("--language", "CLIPS=CODE", "State the language.")] = None,
    drops: Annotated[list[str] | None, _repeated("--drop", "CLIPS", "Leave clips out.")] = None,
    restores: Annotated[list[str] | None, _repeated("--restore", "CLIPS", "Take dropped clips back.")] = None,
    file: Annotated[
        Path | None, typer.Option("--edits", metavar="FILE", help="Edits as the Studio saves them. They come first.")
    ] = None,
    name: options.Name = "",
    labels: options.Labels = None,
    as_json: options.Json = False,
) -> None:
    """Make a new dataset with some clips changed. The old one stays.

    CLIP is a clip's id or its first six characters. CLIPS may also be speaker:NAME or flag:KIND. Each option may be
    repeated. Clips are restored and dropped first, then changed in the order of the options below.
    """
    from voxtune.cli import describe
    from voxtune.fields import pairs

    given = {"restore": restores, "drop": drops, "text": texts, "trim": trims, "merge": merges, "split": splits}
    given |= {"speaker": speakers, "language": languages}
    edits = [made for option, values in given.items() for value in values or [] for made in _edits(option, value)]
    edits[:0] = _saved_edits(file) if file else []
    if not edits:
        raise InvalidInput("There is nothing to change. See `voxtune datasets edit --help`.")
    label_values = pairs(labels or [])
    with options.session(as_json) as session:
        dataset = session.client.edit_dataset(dataset_id, edits, name=name, labels=label_values)
        session.result(dataset, describe.dataset(dataset))


def audio(
    dataset_id: options.Id,
    clip: Annotated[str, typer.Argument(metavar="CLIP", help="A clip's id, or its first six characters.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Where to write. Default: CLIP.flac.")] = None,
    before: Annotated[bool, typer.Option("--before-cleaning", help="The same stretch as it was added.")] = False,
    as_json: options.Json = False,
) -> None:
    """Write one clip as a FLAC file, to listen to."""
    from voxtune.outputs import write_output

    if out and out.suffix.lower() != ".flac":
        raise InvalidInput(f"A clip is a FLAC file. Name it {out.stem or clip}.flac.")
    with options.session(as_json) as session:
        flac = session.client.clip_audio(dataset_id, clip, before_cleaning=before)
        write_output(
            target := (out or Path(f"{clip}{'-before' * before}.flac")).expanduser(), flac, session.display.notice
        )
        session.result({"path": str(target)}, [f"Wrote {target}."])


def _saved_edits(path: Path) -> list[ClipEdit]:
    from google.protobuf import json_format

    from voxtune.v1.datasets_pb2 import EditDatasetRequest

    try:
        return list(json_format.Parse(options.text_in(path), EditDatasetRequest()).edits)
    except json_format.ParseError as error:
        raise InvalidInput(f'{path} must be JSON like {{"edits": […]}}. {str(error)[:300]}') from None


def _edits(option: str, typed: str) -> Iterator[ClipEdit]:
    from voxtune.v1.cleaning_pb2 import ClipEdit

    clips, equals, value = typed.partition("=")
    if option in ("drop", "restore"):
        named = [typed] if typed.startswith("speaker:") else filter(None, map(str.strip, typed.split(",")))
        yield from (_for_clips(each, dropped=option == "drop") for each in named)
    elif option == "merge":
        first, *others = (each.strip() for each in typed.split(","))
        if not others:
            raise InvalidInput(f"--merge {typed} names one clip. Write it as CLIP,CLIP.")
        yield from (ClipEdit(clip_id=first, merge={"clip_id": other}) for other in others)
    elif not equals:
        raise InvalidInput(f"--{option} {typed} has no value. Write it as CLIP=VALUE.")
    elif option == "split":
        at, *parts = value.split("|")
        if len(parts) not in (0, 2):
            raise InvalidInput("--split takes a text for both parts or for neither, as in CLIP=2.5|first|second.")
        yield _for_clips(
            clips, split={"at_seconds": _seconds(at), **dict(zip(("first_text", "second_text"), parts, strict=False))}
        )
    elif option == "trim":
        start, _, end = value.partition("-")
        yield _for_clips(
            clips, trim={"start_seconds": _seconds(start or "0"), "end_seconds": _seconds(end) if end else None}
        )
    else:
        yield _for_clips(clips, **{option: value})


def _for_clips(clips: str, **change: Any) -> ClipEdit:
    from voxtune.fields import set_field
    from voxtune.v1.cleaning_pb2 import ClipEdit

    made, (kind, colon, name) = ClipEdit(**change), clips.strip().partition(":")
    field = {"speaker": "of_speaker", "flag": "with_flag"}.get(kind) if colon else None
    if field == "with_flag":
        set_field([made], field, name, "An edit")
    else:
        setattr(made, field or "clip_id", name if field else clips.strip())
    return made


def _seconds(typed: str) -> float:
    try:
        return float(typed.strip().removesuffix("s").replace(",", "."))
    except ValueError:
        raise InvalidInput(f"{typed!r} is not a number of seconds, such as 2.5.") from None
