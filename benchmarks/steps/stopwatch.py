"""Times either side from within its own loop: warm-up, then the timed updates, then on a GPU a profiled stretch."""

import resource
import time

import psutil
import torch
from torch import Tensor
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile

from benchmarks.steps.cases import Job
from benchmarks.turns import EndTurn


class Enough(Exception):
    """Ends a loop that knows no other way to end early."""


class Stopwatch:
    def __init__(self, job: Job, end_turn: EndTurn) -> None:
        self._on_gpu, self._turn, self._end_turn = job.on_gpu, job.turn, end_turn
        self.seconds = self._cpu_seconds = 0.0
        # Two epochs on a GPU, so that each side has met all its shapes.
        self.warm_after = job.epoch * (2 if job.on_gpu else 1)
        self._timed_after = self.warm_after + job.updates
        self._last = self._timed_after + (job.updates if job.on_gpu else 0)
        self._born = psutil.Process().create_time()
        self._laps, self._audio = 0, list[float | Tensor]()
        self.figures: dict[str, float | None] = {"waiting_share": None}

    @property
    def timing(self) -> bool:
        """Whether the next update is a timed one."""
        return self.warm_after <= self._laps < self._timed_after

    def lap(self, audio_seconds: float | Tensor) -> None:
        """Call it after each update, with the audio that was not padding. It waits for a GPU only between stretches."""
        if self.timing:
            self._audio.append(audio_seconds)
        self._laps += 1
        if self._laps == 1:
            self.figures["start_up_seconds"] = self._age()
        if self._laps == self.warm_after:
            self.figures["warm_after_seconds"] = self._age()
            self._pass_turn({})
        elif self.warm_after < self._laps <= self._timed_after and len(self._audio) % self._turn == 0:
            self._settle()
            seconds = time.perf_counter() - self._began[0]
            self.seconds += seconds
            self._cpu_seconds += time.process_time() - self._began[1]
            self._pass_turn({"speed": float(sum(self._audio[-self._turn :])) / seconds})
        if self._laps == self._timed_after:
            self._end_timing()
        if self._laps == self._last:
            if self._on_gpu:
                self._end_profile()
            raise Enough

    def _pass_turn(self, figures: dict[str, float]) -> None:
        self._end_turn(figures)
        self._began = time.perf_counter(), time.process_time()

    def _age(self) -> float:
        self._settle()
        return time.time() - self._born

    def _settle(self) -> None:
        if self._on_gpu:
            torch.cuda.synchronize()

    def _end_timing(self) -> None:
        resident = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        self.figures |= {
            "audio_seconds_per_second": float(sum(self._audio)) / self.seconds,
            "audio_seconds_per_cpu_second": float(sum(self._audio)) / self._cpu_seconds,
            "seconds_per_update": self.seconds / len(self._audio),
            "peak_bytes": torch.cuda.max_memory_reserved() if self._on_gpu else resident,
        }
        if self._on_gpu:
            self._profile = profile(activities=[ProfilerActivity.CUDA], acc_events=True)
            self._profile.start()

    def _end_profile(self) -> None:
        """Profiling slows the host but not the kernels, so their time is set against that of the timed updates."""
        self._settle()
        self._profile.stop()
        events = self._profile.profiler.kineto_results.events()
        busy, reached = 0, 0
        for start, end in sorted((e.start_ns(), e.end_ns()) for e in events if e.device_type() == DeviceType.CUDA):
            busy, reached = busy + max(0, end - max(start, reached)), max(reached, end)
        self.figures["waiting_share"] = max(0.0, 1 - busy / 1e9 / self.seconds)
