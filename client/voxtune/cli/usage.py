"""`voxtune usage`."""

import enum
from datetime import UTC, datetime
from typing import Annotated

import typer

from voxtune.cli import options, text
from voxtune.errors import InvalidInput


class Period(enum.StrEnum):
    DAY = enum.auto()
    WEEK = enum.auto()
    MONTH = enum.auto()


def usage(
    since: Annotated[str, typer.Option(metavar="DATE", help="Such as 2027-01-01. Times are UTC unless they say.")] = "",
    until: Annotated[str, typer.Option(metavar="DATE", help="The first moment that is left out.")] = "",
    by: Annotated[Period, typer.Option(case_sensitive=False, help="The length of a period.")] = Period.DAY,
    records: Annotated[bool, typer.Option("--records", help="List each attempt instead.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show how long the project has held devices, and its quotas."""
    from voxtune.v1.usage_pb2 import ListUsageRecordsResponse

    start, end = _moment(since), _moment(until)
    if start and end and start >= end:
        raise InvalidInput("--since must come before --until.")
    with options.session(as_json) as session:
        if records:
            found = list(session.client.list_usage_records(start=start, end=end))
            rows = [
                (
                    *(each.id, each.service, _utc(each.start_time.seconds), _utc(each.end_time.seconds) or "running"),
                    *(f"{each.device_count} × {each.device_name}", f"{each.device_seconds:,.0f}", each.name),
                )
                for each in found
            ]
            headers = ("ID", "SERVICE", "START (UTC)", "END", "DEVICES", "DEVICE-SECONDS", "NAME")
            session.table(ListUsageRecordsResponse(records=found), headers, rows, "Nothing ran in that time.")
            return
        used = session.client.usage(start=start, end=end, period=by.value)
        periods = [
            (_utc(each.start_time.seconds)[:10], name, f"{seconds / 3600:,.2f}", f"{seconds:,.0f}")
            for each in used.periods
            for name, seconds in sorted(each.seconds_by_device.items())
        ]
        total = [("Total", "", f"{used.device_seconds / 3600:,.2f}", f"{used.device_seconds:,.0f}")] * bool(periods)
        session.table(used, (by.name, "DEVICE", "HOURS", "SECONDS"), [*periods, *total], "Nothing ran in that time.")
        if used.quotas and not as_json:
            print(
                "The project has " + ", ".join(f"{name} {value:g}" for name, value in sorted(used.quotas.items())) + "."
            )


def _moment(typed: str) -> datetime | None:
    if not typed:
        return None
    try:
        moment = datetime.fromisoformat(typed.strip())
    except ValueError:
        raise InvalidInput(f"{text.printable(typed)!r} is not a date such as 2027-01-31 or 2027-01-31T09:00.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _utc(seconds: int) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S") if seconds else ""
