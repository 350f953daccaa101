"""Who has held which devices, and for how long."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, case, func, insert, select, update

from voxtune.v1 import usage_pb2 as pb
from voxtune_orchestrator.state import tables
from voxtune_orchestrator.state.database import now
from voxtune_orchestrator.state.resources import timestamp
from voxtune_orchestrator.state.tables import usage


def open_record(connection: Connection, project: str, task_id: str, **facts: str | int) -> None:
    connection.execute(insert(usage).values(project=project, task_id=task_id, started_at=now(connection), **facts))


def close_record(connection: Connection, task_id: str, lease_end: float = math.inf) -> float:
    """Returns its device-seconds. The time for which a machine was off, after the lease had ended, is not counted."""
    ended_at = min(now(connection), lease_end)
    closing = update(usage).where(usage.c.ended_at.is_(None), usage.c.task_id == task_id).values(ended_at=ended_at)
    rows = connection.execute(closing.returning(usage.c.started_at, usage.c.device_count))
    return sum((ended_at - row.started_at) * row.device_count for row in rows)


def close_abandoned(connection: Connection) -> None:
    """A replica of an earlier release ends attempts without closing their records."""
    holding = select(tables.reservations.c.task_id).where(tables.reservations.c.task_id.is_not(None))
    abandoned = usage.c.ended_at.is_(None) & usage.c.task_id.not_in(holding)
    connection.execute(update(usage).where(abandoned).values(ended_at=now(connection)))


def devices_held(connection: Connection) -> Counter[str]:
    """By project."""
    held, tasks = tables.reservations.c, tables.tasks.c
    # A slot has its worker's id, and is no device.
    counts = select(tasks.project, func.count()).join(tables.reservations).where(held.device_id != held.worker_id)
    return Counter(dict(connection.execute(counts.group_by(tasks.project)).tuples().all()))


def recent_seconds(connection: Connection, seconds: float) -> dict[str, float]:
    """Each project's device-seconds within so long."""
    start = now(connection) - seconds
    began = case((usage.c.started_at < start, start), else_=usage.c.started_at)
    held = func.sum((func.coalesce(usage.c.ended_at, now(connection)) - began) * usage.c.device_count)
    query = select(usage.c.project, held).where(_after(start)).group_by(usage.c.project)
    return dict(connection.execute(query).tuples().all())


def usage_by_period(connection: Connection, project: str, request: pb.GetUsageRequest) -> pb.Usage:
    start, end = _bounds(connection, request)
    seconds: dict[datetime, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    tasks: dict[datetime, set[str]] = defaultdict(set)
    for row in connection.execute(select(usage).where(_within(project, start, end))):
        for period, length in _periods(max(start, row.started_at), min(end, row.ended_at or end), request.period):
            seconds[period][row.device_name] += length * row.device_count
            tasks[period].add(row.task_id)
    periods = [
        pb.PeriodUsage(
            start_time=period, device_seconds=sum(each.values()), seconds_by_device=each, task_count=len(tasks[period])
        )
        for period, each in sorted(seconds.items())
    ]
    return pb.Usage(periods=periods, device_seconds=sum(each.device_seconds for each in periods))


def usage_records(
    connection: Connection, project: str, request: pb.ListUsageRecordsRequest, count: int, before: int | None
) -> list[tuple[int, pb.UsageRecord]]:
    """Newest first, each with its number."""
    query = select(usage).where(_within(project, *_bounds(connection, request))).order_by(usage.c.number.desc())
    rows = connection.execute((query if before is None else query.where(usage.c.number < before)).limit(count))
    return [(row.number, _record(row, now(connection))) for row in rows]


def _record(row: Row[Any], time: float) -> pb.UsageRecord:
    return pb.UsageRecord(
        id=row.task_id,
        name=row.name,
        service=row.service,
        device_name=row.device_name,
        device_count=row.device_count,
        start_time=timestamp(row.started_at),
        end_time=timestamp(row.ended_at) if row.ended_at else None,
        device_seconds=((row.ended_at or time) - row.started_at) * row.device_count,
    )


def _bounds(connection: Connection, request: pb.GetUsageRequest | pb.ListUsageRecordsRequest) -> tuple[float, float]:
    start, end = (each.seconds + each.nanos / 1e9 for each in (request.start_time, request.end_time))
    return start, min(end, now(connection)) if request.HasField("end_time") else now(connection)


def _after(start: float) -> ColumnElement[bool]:
    return usage.c.ended_at.is_(None) | (usage.c.ended_at > start)


def _within(project: str, start: float, end: float) -> ColumnElement[bool]:
    return (usage.c.project == project) & (usage.c.started_at <= end) & _after(start)


def _periods(start: float, end: float, kind: pb.UsagePeriod) -> Iterator[tuple[datetime, float]]:
    """Each one's beginning, and the seconds of the stretch that lie in it."""
    while start < end:
        first = datetime.fromtimestamp(int(start), UTC).replace(hour=0, minute=0, second=0)
        if kind == pb.USAGE_PERIOD_MONTH:
            following = ((first := first.replace(day=1)) + timedelta(32)).replace(day=1)
        elif kind == pb.USAGE_PERIOD_WEEK:
            following = (first := first - timedelta(first.weekday())) + timedelta(7)
        else:
            following = first + timedelta(1)
        yield first, min(end, following.timestamp()) - start
        start = following.timestamp()
