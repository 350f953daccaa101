"""`voxtune train` and `voxtune plan`."""

from typing import TYPE_CHECKING, Annotated

import typer

from voxtune.cli import cleaning, options
from voxtune.errors import InvalidInput

if TYPE_CHECKING:
    from voxtune.cli.session import Session

DATA_HELP = "A folder, file or archive of recordings, or a dataset's id or name."
PROBLEMS_SHOWN = 5
CLEAN = "clean."


def train(
    trainer: options.Trainer,
    data: Annotated[list[str], typer.Argument(metavar="DATA...", help=DATA_HELP)],
    base: options.Base = "",
    steps: options.Steps = None,
    epochs: options.Epochs = None,
    evaluation: Annotated[
        list[str] | None, typer.Option("--eval", metavar="DATA", help="Score on this, not on held-out clips.")
    ] = None,
    weights: Annotated[
        list[float] | None, typer.Option("--weight", metavar="W", help="How often an epoch reads each DATA, in order.")
    ] = None,
    clean: Annotated[
        bool, typer.Option("--clean", help="First clean DATA as this trainer needs. Its options are --set clean.NAME=…")
    ] = False,
    voice: cleaning.Voice = None,
    seed: options.Seed = None,
    device: options.Device = "",
    gpus: options.Gpus = 0,
    workers: options.Workers = 0,
    priority: Annotated[int, typer.Option(min=-1000000, max=1000000, metavar="P", help="Higher goes first.")] = 0,
    assignments: options.Sets = None,
    config: options.Config = None,
    sweeps: Annotated[
        list[str] | None,
        typer.Option(
            "--sweep", metavar="NAME=A,B,C", help="A job for each value of a setting or base. May be repeated."
        ),
    ] = None,
    formats: options.Formats = None,
    name: options.Name = "",
    labels: options.Labels = None,
    out: options.OutFolder = None,
    detach: options.Detach = False,
    as_json: options.Json = False,
) -> None:
    """Fine-tune a model on recordings.

    Ctrl-C saves a checkpoint and prints the command that resumes.
    """
    from voxtune.cli import describe
    from voxtune.cli.following import Follower, check_writable, detached
    from voxtune.cli.sweeps import run_sweep, variants
    from voxtune.collecting import name_of
    from voxtune.fields import pairs, settings_from
    from voxtune.v1.jobs_pb2 import JobSpec
    from voxtune.v1.settings_pb2 import Placement, Settings

    def settings_with(variant: dict[str, str]) -> Settings:
        flags = {"steps": steps, "epochs": epochs, "seed": seed, "export_formats": formats or None}
        swept = {setting: value for setting, value in variant.items() if setting != "base"}
        values = options.setting_values(config, assignments, **(flags | swept))
        return settings_from(trainer, {name: value for name, value in values.items() if not name.startswith(CLEAN)})

    given = options.setting_values(config, assignments)
    for_cleaning = {name.removeprefix(CLEAN): value for name, value in given.items() if name.startswith(CLEAN)}
    if (for_cleaning or voice) and not clean:
        raise InvalidInput(f"--voice and the settings that begin with {CLEAN} need --clean.")
    if any(sweep.strip().startswith(CLEAN) for sweep in sweeps or []):
        raise InvalidInput(
            "A sweep's jobs share their data. To compare cleanings, run `voxtune datasets clean` for each."
        )
    cleaning_options = cleaning.cleaning_options(for_cleaning)

    tried = [(variant, JobSpec(settings=settings_with(variant))) for variant in variants(sweeps or [])]
    spec = JobSpec(trainer=trainer, priority=priority)
    spec.placement.CopyFrom(Placement(device=device, device_count=gpus, worker_count=workers))
    if weights and len(weights) != len(data):
        raise InvalidInput(
            f"There are {len(data)} DATA and {len(weights)} --weight. Give one weight for each, or none."
        )
    label_values = pairs(labels or [])
    check_writable(out)

    with options.session(as_json) as session:
        _check_data(session, [*data, *(evaluation or [])])
        session.require_trainer(trainer)
        for variant, own in tried:
            own.base = session.model(variant.get("base", base), trainer)

        if clean:
            session.require_trainer("cleaner")
            cleaning_options.transcriber = session.recogniser(cleaning_options.transcriber)

        def prepared(each: str, cleaned: bool = False) -> str:
            dataset = session.client.dataset_for(each)
            if cleaned:
                suited = session.client.cleaning_for(trainer, cleaning_options)
                dataset = session.client.clean_dataset(
                    dataset.id, options=suited, voice=voice, device=device.partition(",")[0], reuse=True
                )
            session.display.say(*describe.dataset(dataset, dataset.problems[:PROBLEMS_SHOWN]))
            return dataset.id

        for each, weight in zip(data, weights or [1.0] * len(data), strict=True):
            spec.training_sets.add(dataset_id=prepared(each, clean), weight=weight)
        for each in evaluation or []:
            spec.evaluation_sets.add(dataset_id=prepared(each), name=each[-200:])
        for _, own in tried:
            own.MergeFrom(spec)
        name = name or (name_of(out) if out else "")
        if sweeps:
            run_sweep(session, tried, name, label_values, out, detach)
            return
        job = session.client.create_job(tried[0][1], name=name, labels=label_values)
        session.display.clear()
        session.display.say(*describe.plan(job.plan), f"Job {job.id}")
        if detach:
            detached(session, job, out)
        else:
            Follower(session, job, out).follow(cancel_on_interrupt=True)


def plan(
    trainer: options.Trainer,
    data: Annotated[list[str] | None, typer.Argument(metavar="[DATA...]", help=DATA_HELP)] = None,
    base: options.Base = "",
    gpu: Annotated[str, typer.Option(metavar="NAME", help='Plan for a card that need not be here: "Tesla T4".')] = "",
    vram: Annotated[float, typer.Option(metavar="GIB", help="That card's memory.", show_default=False)] = 0,
    capability: Annotated[str, typer.Option(metavar="X.Y", help="That card's compute capability.")] = "",
    steps: options.Steps = None,
    epochs: options.Epochs = None,
    device: options.Device = "",
    gpus: options.Gpus = 0,
    workers: options.Workers = 0,
    assignments: options.Sets = None,
    config: options.Config = None,
    as_json: options.Json = False,
) -> None:
    """Show the settings that a job would get, and why."""
    from voxtune.cli import describe
    from voxtune.fields import settings_from
    from voxtune.v1.hardware_pb2 import DescribedGpu, RecommendSettingsRequest
    from voxtune.v1.settings_pb2 import Placement

    request = RecommendSettingsRequest(
        trainer=trainer,
        settings=settings_from(trainer, options.setting_values(config, assignments, steps=steps, epochs=epochs)),
        placement=Placement(device=device, device_count=gpus, worker_count=workers),
        gpu=DescribedGpu(name=gpu, vram_gib=vram, capability=capability) if gpu or vram or capability else None,
    )
    with options.session(as_json) as session:
        _check_data(session, data or [])
        request.base = session.model(base, trainer)
        request.dataset_ids.extend(session.client.dataset_for(each).id for each in data or [])
        made = session.client.recommend_settings(request)
        session.result(made, describe.plan(made))


def _check_data(session: "Session", data: list[str]) -> None:
    """A mistyped path should not cost the upload of those before it."""
    for each in data:
        session.client.dataset_named(each)
