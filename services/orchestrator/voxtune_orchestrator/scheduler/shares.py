"""Whose turn it is, and how many more devices each project may have, in one round over the queue."""

import heapq
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping

from voxtune.v1.common_pb2 import WAIT_REASON_OVER_QUOTA, Wait
from voxtune_common.config import Config
from voxtune_orchestrator.scheduler.placement import Candidates
from voxtune_orchestrator.scheduler.queue import Queued

# Between projects that hold equal parts of their shares, the one that has had less in so long goes first.
RECENT_SECONDS = 6 * 3600


class Shares:
    def __init__(self, config: Config, held: Mapping[str, int], recent_seconds: Mapping[str, float]) -> None:
        self._config, self._held, self._recent = config, Counter(held), recent_seconds

    def in_turn(self, queue: Iterable[Queued]) -> Iterator[Queued]:
        """`queue` is in order of priority and arrival. Call `give` before asking for the next."""
        if not self._config.has_shares:
            yield from queue
            return
        waiting: dict[str, deque[Queued]] = defaultdict(deque)
        for queued in queue:
            waiting[queued.task.project].append(queued)
        turns = sorted(self._turn(project, own[0]) for project, own in waiting.items())
        while turns:
            own = waiting[project := heapq.heappop(turns)[-1]]
            yield own.popleft()
            if own:
                heapq.heappush(turns, self._turn(project, own[0]))

    def give(self, project: str, devices: int) -> None:
        self._held[project] += devices

    def within_quota(self, queued: Queued, found: Candidates) -> Candidates | Wait:
        """Work that its quota holds back keeps no device idle, and starts no worker."""
        most = self._config.limits_of(project := queued.task.project).max_devices
        if most is None or queued.in_slot:
            return found
        allowed = [
            each for each in found.candidates if each.device_count * found.gang_size <= most - self._held[project]
        ]
        if len(allowed) == len(found.candidates):
            return found
        if allowed:
            return Candidates(allowed, found.wait, found.gang_size)
        return Wait(reason=WAIT_REASON_OVER_QUOTA, quota="max_devices", quota_limit=most)

    def _turn(self, project: str, first: Queued) -> tuple[float, float, float, str]:
        share = self._config.limits_of(project).share or 1
        return self._held[project] / share, self._recent.get(project, 0) / share, first.task.due_at, project
