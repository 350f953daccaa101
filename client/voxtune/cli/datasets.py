"""`voxtune datasets`."""

from collections.abc import Callable
from typing import Annotated, Any

import typer

from voxtune.cli import cleaning, naming, options, text


def add(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Folders, files or archives, or one source:NAME/FOLDER.")
    ],
    name: options.Name = "",
    labels: options.Labels = None,
    language: Annotated[str, typer.Option(metavar="CODE", help="Of the clips that state none.")] = "",
    speaker: Annotated[str, typer.Option(metavar="NAME", help="Of the clips that state none.")] = "",
    cutter: Annotated[
        str | None,
        typer.Option(metavar="KIND", help="How to find pauses: energy (the default), voice-activity or none."),
    ] = None,
    assignments: options.Sets = None,
    detach: options.Detach = False,
    as_json: options.Json = False,
) -> None:
    """Upload recordings, prepare a dataset of them, and report its problems."""
    from pathlib import Path

    from voxtune.cli import describe
    from voxtune.collecting import name_of
    from voxtune.fields import pairs, set_field
    from voxtune.v1.clips_pb2 import PreparationOptions

    preparation = PreparationOptions(language=language, speaker=speaker)
    for field, value in options.setting_values(None, assignments, cutter=cutter).items():
        set_field([preparation], field, value, "A dataset")
    with options.session(as_json) as session:
        name = name or name_of(Path(paths[0]))
        dataset = session.client.add_dataset(
            paths, name=name, labels=pairs(labels or []), options=preparation, wait=not detach
        )
        session.result(dataset, describe.dataset(dataset))


def list_datasets(
    states: Annotated[
        list[str] | None, typer.Option("--state", metavar="STATE", help="preparing, ready or failed. May be repeated.")
    ] = None,
    name: naming.NameFilter = "",
    labels: options.Labels = None,
    as_json: options.Json = False,
) -> None:
    """List datasets, newest first."""
    from voxtune.fields import pairs, set_field
    from voxtune.v1.datasets_pb2 import DatasetFilter, ListDatasetsResponse

    wanted = DatasetFilter(name=name, labels=pairs(labels or []))
    set_field([wanted], "states", states or [], "A filter")
    with options.session(as_json) as session:
        datasets = list(session.client.list_datasets(wanted))
        rows = [
            (
                d.id,
                text.when(d.create_time),
                text.word(d, "state"),
                f"{d.clip_count:,}",
                text.duration(d.seconds),
                d.name,
            )
            for d in datasets
        ]
        empty = (
            "No dataset matches."
            if wanted.ByteSize()
            else "There are no datasets. Add one with `voxtune datasets add PATH`."
        )
        session.table(
            ListDatasetsResponse(datasets=datasets), ("ID", "CREATED", "STATE", "CLIPS", "AUDIO", "NAME"), rows, empty
        )


def show(dataset_id: options.Id, as_json: options.Json = False) -> None:
    """Show a dataset with all its problems."""
    from voxtune.cli import describe

    with options.session(as_json) as session:
        dataset = session.client.get_dataset(dataset_id)
        if dataset.summary.problem_count > len(dataset.problems):
            del dataset.problems[:]
            dataset.problems.extend(session.client.list_problems(dataset_id))
        session.result(dataset, describe.dataset(dataset))


def clips(
    dataset_id: options.Id,
    dropped: Annotated[bool, typer.Option("--dropped", help="List the dropped clips instead.")] = False,
    flagged: Annotated[bool, typer.Option("--flagged", help="List the clips with flags, kept or dropped.")] = False,
    search: Annotated[str, typer.Option(metavar="TEXT", help="Only those with this in their text or path.")] = "",
    as_json: options.Json = False,
) -> None:
    """List a dataset's clips."""
    from voxtune.v1.clips_pb2 import ClipFilter
    from voxtune.v1.datasets_pb2 import ListClipsResponse

    with options.session(as_json) as session:
        sides = (False, True) if flagged and not dropped else (dropped,)
        listed = (
            clip
            for side in sides
            for clip in session.client.list_clips(dataset_id, dropped=side, wanted=ClipFilter(search=search))
        )
        found = [clip for clip in listed if clip.flags or not flagged]
        rows = [_row(clip) for clip in ([] if as_json else found)]
        headers = [header for header in (rows[0] if rows else ()) if any(row[header] for row in rows)]
        table = [[row[header] for header in headers] for row in rows]
        session.table(ListClipsResponse(clips=found), headers, table, "The dataset has no such clips.")


def _row(clip: Any) -> dict[str, str]:
    flags = (text.word(flag, "kind") + f" (heard: {flag.heard})" * bool(flag.heard) for flag in clip.flags)
    return {
        "ID": clip.id[:8],
        "SOURCE": clip.source,
        "START": f"{clip.start_seconds:.2f}",
        "SECONDS": f"{clip.seconds:.2f}",
        "PART": "held out" * clip.held_out + "dropped" * clip.dropped,
        "SPEAKER": clip.speaker,
        "LANGUAGE": clip.language,
        "QUALITY": f"{clip.quality:.1f}" if clip.HasField("quality") else "",
        "TEXT": clip.text,
        "FLAGS": ", ".join(flags),
    }


def export(dataset_id: options.Id, folder: options.Folder, as_json: options.Json = False) -> None:
    """Write the clips and a table of their texts, to correct and add again."""
    with options.session(as_json) as session:
        files = session.client.export_dataset(dataset_id, folder)
        session.result(session.client.get_dataset(dataset_id), [f"Wrote {text.count(len(files), 'file')} to {folder}."])


def delete(dataset_id: options.Id, as_json: options.Json = False) -> None:
    """Delete a dataset."""
    with options.session(as_json) as session:
        session.client.delete_dataset(dataset_id)
        session.result({}, [f"Deleted {dataset_id}."])


COMMANDS: dict[str, Callable[..., None]] = {
    "add": add,
    "list": list_datasets,
    **{each.__name__: each for each in (show, clips, cleaning.audio, cleaning.clean, cleaning.transcribe)},
    **{each.__name__: each for each in (cleaning.edit, export, delete)},
    **naming.commands("dataset"),
}
