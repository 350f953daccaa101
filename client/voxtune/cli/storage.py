"""`voxtune storage`, and `voxtune doctor --store`."""

from typing import Annotated, Any

import typer

from voxtune.cli import options, text


def usage(
    context: typer.Context,
    largest: Annotated[int, typer.Option(min=0, max=1000, metavar="N", help="How many of the largest to list.")] = 10,
    as_json: options.Json = False,
) -> None:
    """Show what takes the space, and free some."""
    if context.invoked_subcommand:
        return
    with options.session(as_json) as session:
        found = session.client.storage_usage(largest=largest)
        lines = [*map(_line, found.totals)] or ["Nothing is stored."]
        lines += ["", "The largest:", *map(_line, found.largest)] * bool(found.largest)
        lines += ["", f"{text.size(found.free_bytes)} is free on the disk."] * found.HasField("free_bytes")
        session.result(found, lines)
        for notice in found.notices:
            session.display.notice(notice)


def free(
    caches: Annotated[
        bool, typer.Option("--caches", help="Features and copies of models, which are made again.")
    ] = False,
    uploads: Annotated[bool, typer.Option("--uploads", help="The server's copies of the files that you sent.")] = False,
    old_checkpoints: Annotated[
        bool, typer.Option("--old-checkpoints", help="Of ended jobs, all but the best and the last to resume from.")
    ] = False,
    job: Annotated[str, typer.Option(metavar="ID", help="Only this job's old checkpoints.")] = "",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would go, and free nothing.")] = False,
    as_json: options.Json = False,
) -> None:
    """Free space, also on a full disk. With no option it frees the caches and the uploads, which costs only time."""
    if not (caches or uploads or old_checkpoints or job):
        caches = uploads = True
    with options.session(as_json) as session:
        result = session.client.free_storage(
            caches=caches, uploads=uploads, old_checkpoints=old_checkpoints or bool(job), job_id=job, dry_run=dry_run
        )
        lines = [f"{_line(each.item)}  {each.detail}" for each in result.freed]
        lines += [f"{_line(each.item)}  Kept. {each.detail}" for each in result.kept]
        session.result(result, [*lines, f"{'Would free' if dry_run else 'Freed'} {text.size(result.freed_bytes)}."])
        for notice in result.notices:
            session.display.notice(notice)


def check(as_json: bool) -> None:
    """Exits with 1 if something is lost."""
    with options.session(as_json) as session:
        found, lines = session.client.check_storage(), []
        for each in found.damage:
            subject = " ".join(filter(None, (text.word(each, "kind"), each.id, each.checkpoint_id)))
            lines.append(f"{'problem' if each.costly else 'warning':<8} {subject}: {each.finding}")
            lines += [f"{'':<8} {each.cost}", f"{'':<8} {each.remedy}"]
        summary = found.summary
        verdict = (
            f"Damaged: {summary.damage_count:,}, of which {summary.costly_count:,} cannot be made again by itself."
        )
        read = f"Checked {text.count(summary.file_count, 'file')}, {text.size(summary.size_bytes)}."
        session.result(found, [*lines, *found.notices, f"{read} {verdict if lines else 'Nothing is damaged.'}"])
    if summary.costly_count:
        raise typer.Exit(1)


def _line(item: Any) -> str:
    name = f"({item.name})" if item.name else ""
    return f"{text.size(item.size_bytes):>11}  " + " ".join(filter(None, (text.word(item, "kind"), item.id, name)))
