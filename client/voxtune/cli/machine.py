"""`voxtune devices`, `doctor`, `up`, `serve` and `migrate`."""

import sys
from typing import Annotated

import typer

from voxtune.cli import options, storage, text
from voxtune.errors import InvalidInput


def devices(as_json: options.Json = False) -> None:
    """List the devices, and who holds each."""
    with options.session(as_json) as session:
        inventory = session.client.list_devices()
        rows = [
            (
                device.id,
                f"{device.name} (cuda:{device.index})" if device.capability else device.name,
                device.capability,
                f"{text.size(device.free_bytes)} of {text.size(device.total_bytes)}",
                ", ".join(sorted({w.service for w in inventory.workers if any(d.id == device.id for d in w.devices)})),
                "unusable" if device.unusable else device.holder or "free",
            )
            for device in inventory.devices
        ]
        session.table(
            inventory, ("ID", "NAME", "CAPABILITY", "FREE MEMORY", "SERVICES", "HOLDER"), rows, "No worker is up."
        )
        reasons = [*(d.unusable for d in inventory.devices), *(note for w in inventory.workers for note in w.notes)]
        for reason in dict.fromkeys(filter(None, reasons)):
            session.display.notice(f"Note: {reason.rstrip('.')}.")


def doctor(
    store: Annotated[
        bool, typer.Option("--store", help="Instead, read back everything stored, and say what is damaged.")
    ] = False,
    gpu: Annotated[
        bool, typer.Option("--gpu", help="Instead, train on this machine's GPU, for under 10 minutes and offline.")
    ] = False,
    device: Annotated[str, typer.Option(metavar="D", help="With --gpu: the card's number or id.")] = "",
    trainer: Annotated[str, typer.Option(metavar="NAME", help="With --gpu: only this trainer.")] = "",
    base: Annotated[str, typer.Option(metavar="NAME", help="With --gpu and --trainer: the base to measure.")] = "",
    only: Annotated[
        list[str] | None, typer.Option(metavar="CHECK", help="With --gpu: only this check. May be repeated.")
    ] = None,
    time_limit: Annotated[
        int | None, typer.Option(min=1, max=options.INT32, metavar="SECONDS", help="With --gpu: for all the checks.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Check drivers, shared memory, disk and the model hub."""
    if gpu and store:
        raise InvalidInput("--gpu and --store are two checks. Run one at a time.")
    if gpu:
        from voxtune.local import services

        chosen = {"device": device, "trainer": trainer, "base": base, "only": only or (), "time_limit": time_limit}
        raise typer.Exit(0 if services.check_gpu(**chosen, as_json=as_json) else 1)
    if device or trainer or base or only or time_limit:
        raise InvalidInput("--device, --trainer, --base, --only and --time-limit go with --gpu.")
    if store:
        storage.check(as_json)
        return
    from voxtune.v1.hardware_pb2 import VERDICT_PROBLEM, DiagnoseResponse

    with options.session(as_json) as session:
        checks = session.client.diagnose()
        several_hosts = len({check.host for check in checks} - {""}) > 1
        lines = []
        for check in checks:
            where = f" on {check.host}" if several_hosts and check.host else ""
            lines.append(f"{text.word(check, 'verdict'):<8} {check.subject}{where}: {check.finding}")
            lines += [f"{'':<8} {check.remedy}"] if check.remedy else []
        session.result(DiagnoseResponse(checks=checks), lines)
    if any(check.verdict == VERDICT_PROBLEM for check in checks):
        raise typer.Exit(1)


def up(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The API's port. 0 takes a free one.")] = 0,
    http_port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, metavar="N", help="Also serve HTTP and OpenAI's routes on this port."),
    ] = None,
) -> None:
    """Run every service on this machine, until Ctrl-C."""
    from voxtune.home import default_home
    from voxtune.local.record import StackRecord
    from voxtune.local.stack import Stack

    def announce(record: StackRecord) -> None:
        where = default_home() / "run" / "stack.json"
        print(f'Voxtune is up at {record.address}. Its API key is the "token" in {where}.', file=sys.stderr, flush=True)
        if record.http_address:
            print(f"HTTP is at http://{record.http_address}, with the same key.", file=sys.stderr, flush=True)

    Stack(default_home(), automatic=False, port=port, http_port=http_port).run(announce)


def serve(
    service: Annotated[str, typer.Argument(help="orchestrator, hardware, datasets, cleaner, gateway, or a trainer.")],
) -> None:
    """Run one service, set up by VOXTUNE_* variables."""
    from voxtune.local import services

    services.run(service)


def migrate() -> None:
    """Upgrade the database of VOXTUNE_DATABASE_URL to this release."""
    from voxtune.local import services

    services.migrate()
    print("The database is up to date.")
