"""How many examples a batch holds. The sampler batches by this rule, and the planner counts memory by it."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class BatchRule:
    """At most `size` examples and at most `seconds` of audio. 0 means no limit of that sort."""

    size: int = 0
    seconds: float = 0.0

    def room(self, length: float) -> float:
        """For examples of this many seconds, before rounding. There is always room for one."""
        limits = (self.size or math.inf, self.seconds / length if self.seconds else math.inf)
        return max(1, min(limits)) if self.size or self.seconds else 1

    def rows(self, length: float) -> int:
        # A budget of three times the length must hold three, however the division rounds.
        return int(self.room(length) + 1e-9)

    def micro_rows(self, micro_batch_size: int, length: float, longest: float) -> int:
        """`micro_batch_size` counts the longest examples. A batch that is measured in seconds is also split by them."""
        return int(micro_batch_size * longest / length) if self.seconds else micro_batch_size
