"""Measures what a long text and a long song cost in memory, and how well `say --check` tells a slip.

python -m benchmarks.voices SPEECH_FOLDER [book] [song] [slips]

Memory is measured on the smoke bases and a small random separator, since only its growth is in question.
"""

import contextlib
import os
import random
import subprocess
import time
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.stacks import peak_bytes, peaks_mib, run_cases
from harness import recordings
from harness.programs import VOXTUNE
from harness.separator import small_separator
from voxtune import Client
from voxtune_orchestrator.api.narration.checking import slips as slips_among

MINUTES = (6, 60)
SENTENCE = "This is one more sentence of a very long book, which goes on and on for hours without end. "
RECOGNISER = "whisper-small"


def book(speech: Path, folder: Path) -> None:
    with Client() as client:
        options = {"steps": 1, "guidance": 0}
        each = client.narrate("f5/smoke", SENTENCE, folder / "one.wav", f5=options).seconds
        for minutes in MINUTES:
            (folder / "book.txt").write_text(SENTENCE * round(60 * minutes / (each + 0.25)))
            flags = ["--file", folder / "book.txt", "--steps", 1, "--guidance", 0, "--subtitles", folder / "book.srt"]
            _measure(folder, "say", "f5/smoke", *flags)


def song(speech: Path, folder: Path) -> None:
    small_separator(folder / "published")
    os.environ["VOXTUNE_MODELS_DIR"] = str(folder / "published")
    minute = np.resize(recordings.reading(speech, 1, 8).samples, 60 * recordings.RATE)
    with Client():
        for minutes in MINUTES:
            with soundfile.SoundFile(folder / "song.flac", "w", recordings.RATE, 2) as file:
                for _ in range(minutes):
                    file.write(np.stack([minute, minute[::-1] / 4], axis=1))
            _measure(folder, "convert", "rvc/smoke", folder / "song.flac", "--song")


def slips(speech: Path, folder: Path) -> None:
    """Real sentences as they are, and with one or three words cut out or said twice."""
    draws, found = random.Random(0), {}
    with Client() as client:
        for number in range(1, len((speech / "ljspeech/metadata.csv").read_text().splitlines()) + 1):
            whole = recordings.reading(speech, number, number)
            heard = client.transcribe(RECOGNISER, whole.written(folder / "a.wav"), word_times=True)
            words, takes = [word for segment in heard for word in segment.words], {"as it is": whole.samples}
            for count in (1, 3) if len(words) > 6 else ():
                first = draws.randrange(1, len(words) - count)
                start, end = (int(words[at].start_seconds * recordings.RATE) for at in (first, first + count))
                takes[f"{count} dropped"] = np.delete(whole.samples, slice(start, end))
                takes[f"{count} repeated"] = np.insert(whole.samples, end, whole.samples[start:end])
            for name, samples in takes.items():
                fields = {"expected_text": whole.text, "voice_activity": False}
                path = recordings.Recording(samples, "").written(folder / "a.wav")
                differences = (
                    each for segment in client.transcribe(RECOGNISER, path, **fields) for each in segment.differences
                )
                found.setdefault(name, []).append(bool(slips_among(differences)))
    for name, flags in found.items():
        print(f"{name}: {sum(flags)} of {len(flags)} would be made again")


def _measure(folder: Path, *arguments: object) -> None:
    command = [*VOXTUNE, *map(str, arguments), "--out", str(folder / "out.flac")]
    # The peak that the system reports at a child's end begins at its parent's.
    process, own_peak = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL), 0
    while process.poll() is None:
        with contextlib.suppress(OSError, IndexError):
            own_peak = peak_bytes(process.pid)
        time.sleep(0.05)
    assert process.returncode == 0, command
    peaks = peaks_mib(folder)
    print(
        f"{arguments[0]}, {soundfile.info(folder / 'out.flac').duration / 60:.0f} minutes: the command peaked at "
        f"{own_peak / 2**20:.0f} MiB, the largest process at {max(peaks):.0f} MiB, all at {sum(peaks):.0f} MiB."
    )


if __name__ == "__main__":
    run_cases(__doc__, book, song, slips)
