"""`voxtune models`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from voxtune.cli import naming, options, text

Paths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", help="One model's files, their folder, or a zip file of them.")
]
OfTrainer = Annotated[str, typer.Option(metavar="NAME", help="Whose model it is. Without it, every trainer is asked.")]
WithReport = Annotated[
    bool, typer.Option("--with-report", help="Share report.html too, with the training recordings that it holds.")
]


def bases(
    trainer: Annotated[str, typer.Argument(help="Only this trainer's.")] = "", as_json: options.Json = False
) -> None:
    """List the bases that a job can start from."""
    from voxtune.v1.models_pb2 import ListBasesResponse

    with options.session(as_json) as session:
        found = session.client.list_bases(trainer)
        rows = [(b.name, b.trainer, b.license, "Default. " * b.is_default + b.description) for b in found]
        headers = ("NAME", "TRAINER", "LICENCE", "DESCRIPTION")
        session.table(ListBasesResponse(bases=found), headers, rows, "There are no bases.")


def list_models(
    trainer: Annotated[str, typer.Option(metavar="NAME", help="Only this trainer's.")] = "",
    name: naming.NameFilter = "",
    labels: options.Labels = None,
    as_json: options.Json = False,
) -> None:
    """List trained and imported models, newest first."""
    from voxtune.fields import check_trainer, pairs
    from voxtune.v1.models_pb2 import ListModelsResponse, ModelFilter

    if trainer:
        check_trainer(trainer)
    wanted = ModelFilter(trainer=trainer, name=name, labels=pairs(labels or []))
    with options.session(as_json) as session:
        models = list(session.client.list_models(wanted))
        rows = [
            (
                m.id,
                text.when(m.create_time),
                m.trainer,
                m.version,
                text.size(sum(f.size_bytes for f in m.files)),
                m.name,
            )
            for m in models
        ]
        headers = ("ID", "CREATED", "TRAINER", "VERSION", "SIZE", "NAME")
        session.table(
            ListModelsResponse(models=models),
            headers,
            rows,
            "No model matches." if wanted.ByteSize() else "There are no models. Train or import one.",
        )


def show(model_id: options.Id, as_json: options.Json = False) -> None:
    """Show a model and its files."""
    from voxtune.cli import describe

    with options.session(as_json) as session:
        model = session.client.get_model(model_id)
        session.result(model, describe.model(model))


def inspect(paths: Paths, trainer: OfTrainer = "", as_json: options.Json = False) -> None:
    """Tell what a model file is, without running anything in it."""
    from voxtune.cli import describe

    with options.session(as_json) as session:
        model = session.client.inspect_model(paths, trainer=trainer)
        session.result(model, describe.model(model))


def import_model(
    paths: Paths,
    trainer: OfTrainer = "",
    name: options.Name = "",
    labels: options.Labels = None,
    as_json: options.Json = False,
) -> None:
    """Keep a model from one of the original tools, to run it or to train it further."""
    from voxtune.cli import describe
    from voxtune.collecting import name_of
    from voxtune.fields import pairs

    with options.session(as_json) as session:
        name = name or name_of(Path(paths[0].absolute().stem))
        model = session.client.import_model(paths, trainer=trainer, name=name, labels=pairs(labels or []))
        session.result(model, describe.model(model))


def download(
    model_id: options.Id,
    target: Annotated[str, typer.Argument(metavar="DIR|FILE.zip")],
    with_report: WithReport = False,
    as_json: options.Json = False,
) -> None:
    """Write a model's files to a folder, or to a zip file to share."""
    with options.session(as_json) as session:
        model = session.client.get_model(model_id)
        if target.lower().endswith(".zip") and not Path(target).is_dir():
            files = [session.client.download_model_zip(model.id, target, with_report=with_report)]
        else:
            files = session.client.download_model(model.id, target)
        session.result(model, map(str, files))


def push(
    model_id: options.Id,
    repository: Annotated[str, typer.Argument(metavar="OWNER/NAME")],
    public: Annotated[bool, typer.Option("--public", help="Let anyone see it. Default: private.")] = False,
    with_report: WithReport = False,
    as_json: options.Json = False,
) -> None:
    """Upload a model to the Hugging Face hub, with the token of `hf auth login` or HF_TOKEN."""
    with options.session(as_json) as session:
        url = session.client.push_model(model_id, repository, public=public, with_report=with_report)
        session.result({"url": url}, [url])


def blend(
    first: Annotated[str, typer.Argument(metavar="A", help="A model's id or name, or its file or folder.")],
    second: Annotated[str, typer.Argument(metavar="B")],
    ratio: Annotated[float, typer.Option(min=0, max=1, metavar="X", help="A's share.")] = 0.5,
    name: options.Name = "",
    labels: options.Labels = None,
    out: options.OutFolder = None,
    as_json: options.Json = False,
) -> None:
    """Make a voice that lies between two voice conversion models."""
    from voxtune.cli.following import check_writable, delivered
    from voxtune.fields import pairs

    check_writable(out)
    label_values = pairs(labels or [])
    with options.session(as_json) as session:
        both = session.model(first), session.model(second)
        model = session.client.blend_models(*both, ratio=ratio, name=name, labels=label_values)
        session.result(model, delivered(session, model.id, out))


def pull(
    base: Annotated[str, typer.Argument(metavar="BASE", help="A base's name, or a model's id, file or folder.")],
    check: Annotated[bool, typer.Option("--check", help="Download nothing: say what is missing or damaged.")] = False,
    update: Annotated[bool, typer.Option("--update", help="Take the newest revisions, for later jobs.")] = False,
    sets: options.Sets = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Fetch and check all the published weights that a base needs, on the workers that would run it."""
    from voxtune.v1.models_pb2 import PullModelResponse

    with options.session(as_json) as session:
        settings = options.setting_values(config, sets)
        pulled = session.client.pull_model(session.model(base), settings=settings, check_only=check, update=update)
        rows = [
            (
                each.host,
                each.repository,
                each.paths[0] if len(each.paths) == 1 else f"{len(each.paths)} files",
                text.size(each.size_bytes),
                "downloaded" if each.downloaded else "present",
                f"revision {each.revision[:12]}" if each.revision else each.folder,
            )
            for each in pulled
        ]
        headers = ("HOST", "REPOSITORY", "FILES", "SIZE", "STATE", "FROM")
        session.table(PullModelResponse(files=pulled), headers, rows, f"{base} needs no published weights.")


def delete(model_id: options.Id, as_json: options.Json = False) -> None:
    """Delete a model."""
    with options.session(as_json) as session:
        session.client.delete_model(model_id)
        session.result({}, [f"Deleted {model_id}."])


COMMANDS: dict[str, Callable[..., None]] = {
    "list": list_models,
    "import": import_model,
    **{command.__name__: command for command in (bases, show, inspect, pull, download, push, blend, delete)},
    **naming.commands("model"),
}
