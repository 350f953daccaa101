"""Times dataset preparation: `python benchmarks/preparation.py [CASE...]`. It needs 3 GB of temporary space.

Each case runs in a fresh process, from a folder of files to a stored dataset. The sound is synthetic: voiced
phrases over faint noise. Start-up of the first process is not counted; that of the processes it starts is.
"""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

from voxtune.internal.v1.work_pb2 import Assignment, PrepareWork
from voxtune.v1.clips_pb2 import CUTTER_ENERGY, CUTTER_VOICE_ACTIVITY, Cutter, DatasetSummary, PreparationOptions
from voxtune_common.audio import Samples, decode, encode_wav, resample
from voxtune_common.storage.store import Store
from voxtune_common.worker.attempt import Attempt
from voxtune_datasets.prepare import prepare

RATE = 48_000
# The unit of ru_maxrss.
RSS_BYTES = 1 if sys.platform == "darwin" else 1024


def phrase(seconds: float, rate: int, random: np.random.Generator) -> Samples:
    """Harmonics that swell four times a second, and stop for the last tenth."""
    times = np.arange(round(seconds * rate), dtype=np.float32) / rate
    phase = 2 * np.pi * random.uniform(100, 220) * (times + 0.01 * np.sin(5 * times))
    voice = sum(np.sin(harmonic * phase) / harmonic for harmonic in (1, 2, 5))
    swell = np.abs(np.sin(4 * np.pi * times)) * (times < 0.9 * seconds)
    noise = random.standard_normal(len(times), dtype=np.float32)
    return (0.15 * voice + 0.01 * noise) * swell + 0.0005 * noise


def write_clips(folder: Path, count: int, seconds: float, rate: int) -> None:
    random = np.random.default_rng(0)
    with (folder / "metadata.csv").open("w", encoding="utf-8") as table:
        for number in range(count):
            (folder / f"{number:06}.wav").write_bytes(encode_wav(phrase(seconds, rate, random), rate))
            print(f"/home/ann/wavs/{number:06}.wav|{'word ' * max(1, int(2 * seconds))}", file=table)


def write_long(folder: Path, hours: float) -> None:
    random = np.random.default_rng(0)
    with soundfile.SoundFile(folder / "long.wav", "w", RATE, 1, "PCM_16") as file:
        for _ in range(round(hours * 600)):
            file.write(phrase(6, RATE, random))


def write_repeated(folder: Path, recording: Path, hours: float) -> None:
    """A voice activity model takes no synthetic sound for speech. Noise keeps the repeats from being duplicates."""
    audio, random = decode(recording), np.random.default_rng(0)
    samples = np.pad(resample(audio.samples, audio.rate, RATE), (0, RATE))
    with soundfile.SoundFile(folder / "long.wav", "w", RATE, 1, "PCM_16") as file:
        while file.frames < hours * 3600 * RATE:
            file.write(0.9 * samples + 0.0005 * random.standard_normal(len(samples), dtype=np.float32))


@dataclass(frozen=True)
class Case:
    write: Callable[[Path], None]
    # None is all cores.
    processes: tuple[int | None, ...] = (1,)
    cutter: Cutter = CUTTER_ENERGY


CASES = {
    "transcribed": Case(partial(write_clips, count=1800, seconds=6, rate=RATE), processes=(1, None)),
    "cut": Case(partial(write_long, hours=3)),
    "10k-clips": Case(partial(write_clips, count=10_000, seconds=0.5, rate=8000), processes=(None,)),
    "100k-clips": Case(partial(write_clips, count=100_000, seconds=0.5, rate=8000), processes=(None,)),
}


def cpu_seconds() -> float:
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_BYTES / 1e6


def prepare_folder(
    folder: Path, processes: int | None, cutter: Cutter = CUTTER_ENERGY
) -> tuple[DatasetSummary, float, float]:
    """Also gives the wall and CPU seconds."""
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        work = PrepareWork(source_url=folder.as_uri(), prefix="dataset", options=PreparationOptions(cutter=cutter))
        attempt = Attempt(Assignment(prepare=work), Store((home / "store").as_uri()), home, home, lambda _: None)
        wall, cpu = time.perf_counter(), cpu_seconds()
        summary = prepare(attempt, processes=processes).datasets[0].summary
        return summary, time.perf_counter() - wall, cpu_seconds() - cpu


def measure(folder: Path, processes: int | None, cutter: Cutter) -> str:
    summary, wall, cpu = prepare_folder(folder, processes, cutter)
    seconds = summary.seconds + summary.discarded_seconds
    return (
        f"{processes or 'all'} | {summary.clip_count:,} | {seconds / 3600:.1f} | {wall:.1f} | {cpu:.1f} | "
        f"{seconds / cpu:,.0f} | {peak_megabytes():.0f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}, voice-activity")
    parser.add_argument("--speech", type=Path, help="a recording of speech, for the case voice-activity")
    arguments = parser.parse_args()
    cases = dict(CASES)
    if arguments.speech:
        write = partial(write_repeated, recording=arguments.speech, hours=3)
        cases["voice-activity"] = Case(write, cutter=CUTTER_VOICE_ACTIVITY)
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"unknown case, or one that needs --speech: {', '.join(sorted(unknown))}")

    print("| Case | Processes | Clips | Hours | Wall s | CPU s | Times real time per core | Main process, peak MB |")
    print("|---" * 8 + "|")
    for name in arguments.cases or cases:
        with tempfile.TemporaryDirectory() as folder:
            cases[name].write(Path(folder))
            for processes in cases[name].processes:
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                    figures = fresh.submit(measure, Path(folder), processes, cases[name].cutter).result()
                print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
