"""What the orchestrator tells Prometheus about the queue. Every replica's gauges are of the whole queue."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from prometheus_client import Gauge, Histogram

from voxtune.fields import TRAINERS
from voxtune_orchestrator.scheduler.queue import Queued

DEPTH = Gauge("voxtune_queue_depth", "Work that waits to start.", ["trainer"])
LONGEST_WAIT = Gauge("voxtune_queue_longest_wait_seconds", "Of the work that still waits.", ["trainer"])
WAIT_SECONDS = Histogram(
    "voxtune_queue_wait_seconds",
    "How long the attempts that this replica started had waited.",
    ["trainer"],
    buckets=(1, 5, 15, 60, 300, 900, 3600, 4 * 3600, 24 * 3600),
)
WORKERS_WANTED = Gauge("voxtune_pool_workers_wanted", "Busy workers, and those that queued work waits for.", ["pool"])
PROJECT_DEPTH = Gauge("voxtune_project_queue_depth", "A project's work that waits to start.", ["project"])
PROJECT_DEVICES = Gauge("voxtune_project_devices", "Devices that a project's work holds.", ["project"])

_projects_seen: set[str] = set()
_services_seen = {*TRAINERS, "datasets"}


def note_queue(queue: Iterable[Queued], now: float) -> None:
    since = defaultdict(list)
    for queued in queue:
        since[queued.service].append(queued.task.due_at)
    _services_seen.update(since)
    for service in _services_seen:
        DEPTH.labels(service).set(len(since[service]))
        LONGEST_WAIT.labels(service).set(now - min(since[service], default=now))


def note_projects(queue: Iterable[Queued], held: Mapping[str, int]) -> None:
    waiting = Counter(queued.task.project for queued in queue)
    _projects_seen.update(waiting, held)
    for project in _projects_seen:
        PROJECT_DEPTH.labels(project).set(waiting[project])
        PROJECT_DEVICES.labels(project).set(held.get(project, 0))


def note_pools(wanted: Mapping[str, int]) -> None:
    for pool, workers in wanted.items():
        WORKERS_WANTED.labels(pool).set(workers)
