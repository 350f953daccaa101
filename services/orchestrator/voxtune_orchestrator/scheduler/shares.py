"""Whose turn it is, and how many more devices each project may have, in one round over the queue."""

import heapq
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence

from voxtune.v1.common_pb2 import WAIT_REASON_OVER_QUOTA, Wait
from voxtune_common.config import Config
from voxtune_orchestrator.scheduler.placement import Candidates, Seat
from voxtune_orchestrator.scheduler.queue import Queued

# Between projects that hold equal parts of their shares, the one that has had less in so long goes first.
RECENT_SECONDS = 6 * 3600


class Shares:
    def __init__(self, config: Config, held: Mapping[str, int], recent_seconds: Mapping[str, float]) -> None:
        self._config, self._held, self._recent = config, Counter(held), recent_seconds
        # The devices that pools are starting for each project.
        self._coming: Counter[str] = Counter()
        self._served: set[str] = set()
        self._at_quota: set[str] = set()

    def in_turn(self, queue: Iterable[Queued]) -> Iterator[Queued]:
        """`queue` is in order of priority and arrival. Call `note` before asking for the next."""
        if not self._config.has_shares:
            yield from queue
            return
        waiting: dict[str, deque[Queued]] = defaultdict(deque)
        in_slots: list[Queued] = []
        for queued in queue:
            (in_slots if queued.in_slot else waiting[queued.task.project]).append(queued)
        # A slot is no device, so using one would never cost a project its turn.
        yield from sorted(in_slots, key=lambda queued: queued.task.due_at)
        turns = sorted(self._turn(project, own[0]) for project, own in waiting.items())
        while turns:
            own = waiting[project := heapq.heappop(turns)[-1]]
            yield own.popleft()
            if own:
                heapq.heappush(turns, self._turn(project, own[0]))

    def note(self, queued: Queued, found: Candidates, decision: Sequence[Seat] | Wait) -> None:
        if queued.in_slot:
            return
        if isinstance(decision, Wait):
            counts = (each.device_count for each in found.declared if each.pool == decision.pool)
            self._coming[queued.task.project] += next(counts, 0) * found.gang_size
        else:
            self._held[queued.task.project] += sum(len(seat.device_ids) for seat in decision)
            self._served.add(queued.task.project)

    def may_hold_back(self, project: str) -> bool:
        """Not behind a project that has used less. That would win each free device, and those kept would stay idle."""
        return all(self._recent_use(other) >= self._recent_use(project) for other in self._served)

    def within_quota(self, queued: Queued, found: Candidates) -> Candidates | Wait:
        """Work that its quota holds back keeps no device idle, and starts no worker."""
        most = self._config.limits_of(project := queued.task.project).max_devices
        if most is None or queued.in_slot:
            return found
        room = 0 if project in self._at_quota else most - self._held[project]
        allowed = [
            each
            for each in found.candidates
            if each.device_count * found.gang_size <= room - (self._coming[project] if each.pool else 0)
        ]
        if len(allowed) == len(found.candidates):
            return found
        if allowed:
            return Candidates(allowed, found.wait, found.gang_size)
        # Its project's smaller jobs would otherwise take each device that the quota frees.
        if room < min(each.device_count * found.gang_size for each in found.candidates) <= most:
            self._at_quota.add(project)
        return Wait(reason=WAIT_REASON_OVER_QUOTA, quota="max_devices", quota_limit=most)

    def _turn(self, project: str, first: Queued) -> tuple[float, float, float, str]:
        held = (self._held[project] + self._coming[project]) / self._share(project)
        return held, self._recent_use(project), first.task.due_at, project

    def _recent_use(self, project: str) -> float:
        return self._recent.get(project, 0) / self._share(project)

    def _share(self, project: str) -> float:
        return self._config.limits_of(project).share or 1
