"""Whisper on whole recordings, through a local stack, beside transformers and faster-whisper.

    python -m benchmarks.recognition SPEECH [tuning] [speed] [memory]

SPEECH holds the public clips: digits/train, digits/test and ljspeech, each with a metadata.csv.
"""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from faster_whisper import BatchedInferencePipeline, WhisperModel

from benchmarks.stacks import peaks_mib, run_cases
from harness import recordings
from harness.recordings import Recording
from voxtune import Client
from voxtune.subtitles import cues
from voxtune_common.training.recipe import Source
from voxtune_funasr.whisper.export import write_ctranslate2
from voxtune_funasr.whisper.sources import open_source

BASE = "whisper-tiny"
VOXTUNE = [sys.executable, "-m", "voxtune"]
ROUNDS = 3
GREEDY = {"beam_size": 1, "temperature": 0, "without_timestamps": True}
SCRIPT = """\
import sys, faster_whisper
model = faster_whisper.WhisperModel(sys.argv[1], compute_type="int8", cpu_threads={})
print(*(each.text for each in model.transcribe(sys.argv[2], **{})[0]))"""

Side = Callable[[Path], str]


def tuning(speech: Path, folder: Path) -> None:
    from transformers import pipeline

    model, started = folder / "model", time.monotonic()
    data = [speech / "digits/train", "--eval", speech / "digits/test"]
    print(_output(*VOXTUNE, "train", "funasr", *data, "--base", BASE, "--format", "ctranslate2", "--out", model))
    print(f"The command took {time.monotonic() - started:.0f} s.")

    joined = [recordings.digits(speech, seed) for seed in range(10, 16)]
    read = recordings.reading(speech, 13, 22)
    with Client() as client:
        tuned = next(client.list_models()).id
        for name, model_id, stock, converted in (
            ("base", BASE, f"openai/{BASE}", _converted_base(folder)),
            ("tuned", tuned, str(model), model / "ctranslate2"),
        ):
            piped = pipeline("automatic-speech-recognition", model=stock, device="cpu")
            sides = {
                "voxtune": _ours(client, model_id),
                "transformers": lambda path, piped=piped: piped(_samples(path), return_timestamps=True)["text"],
                "faster-whisper": _theirs(_faster_whisper(converted)),
            }
            for side, transcribe in sides.items():
                # In transformers the base loops on digits, for a minute each.
                tried = (*joined, read) if name == "tuned" else (read,)
                rates = [each.wer(transcribe(each.written(folder / "a.wav"))) for each in tried]
                shown = ", ".join(f"{rate:.1%}" for rate in rates[:-1]) or "not tried"
                print(f"{name} in {side}: joined digits {shown}; reading {rates[-1]:.1%}", flush=True)
        _other_checks(client, tuned, speech, folder)


def _other_checks(client: Client, model_id: str, speech: Path, folder: Path) -> None:
    for name, samples in recordings.without_speech(40).items():
        print(f"  {name}: {_ours(client, model_id)(Recording(samples, '').written(folder / 'a.wav'))!r}")
    for each in (recordings.digits(speech, 7, 20, (1.2, 3)), recordings.reading(speech, 13, 24, 1.5)):
        shown = cues(client.transcribe(model_id, each.written(folder / "a.wav"), word_times=True))
        offsets = [min((cue.start_seconds - start for cue in shown), key=abs) for start in each.starts]
        print(f"  cues begin {min(offsets):+.2f} to {max(offsets):+.2f} s from {len(offsets)} onsets")


def speed(speech: Path, folder: Path) -> None:
    read, converted = recordings.reading(speech, 1, 24), _converted_base(folder)
    path, loaded = read.written(folder / "reading.wav"), _faster_whisper(converted)

    def command(path: Path) -> str:
        return _output(*VOXTUNE, "transcribe", BASE, path)

    def script(**options: object) -> Side:
        return lambda path: _output(sys.executable, "-c", SCRIPT.format(os.cpu_count(), options), converted, path)

    started = time.monotonic()
    command(path)
    print(
        f"{len(read.samples) / recordings.RATE:.0f} s of speech. With no stack up: {time.monotonic() - started:.1f} s"
    )
    with Client() as client:
        sides = {
            "Client.transcribe": _ours(client, BASE),
            "Client.transcribe, 5 beams": _ours(client, BASE, beam_size=5),
            "faster-whisper loaded, defaults": _theirs(loaded),
            "faster-whisper loaded, greedy": _theirs(loaded, **GREEDY),
            "faster-whisper loaded, batched greedy": _theirs(BatchedInferencePipeline(loaded), **GREEDY),
            "voxtune transcribe": command,
            "faster-whisper script, defaults": script(),
            "faster-whisper script, greedy": script(**GREEDY),
        }
        seconds, rates = {name: [] for name in sides}, {}
        # In turns, so that a slow minute of the machine falls on all alike.
        for name in list(sides) * ROUNDS:
            started, text = time.monotonic(), sides[name](path)
            seconds[name].append(time.monotonic() - started)
            rates[name] = read.wer(text)
    for name, each in seconds.items():
        print(f"| {name} | {statistics.median(each):.1f} ({min(each):.1f} to {max(each):.1f}) | {rates[name]:.1%} |")


def memory(speech: Path, folder: Path) -> None:
    samples = recordings.reading(speech, 1, 24).samples
    with Client() as client:
        for minutes in (6, 60):
            path = Recording(np.resize(samples, minutes * 60 * recordings.RATE), "").written(folder / "long.wav")
            started, words = time.monotonic(), len(_ours(client, BASE)(path).split())
            peaks = peaks_mib(folder)
            print(
                f"{minutes} minutes: {words} words in {time.monotonic() - started:.0f} s. The largest process has "
                f"peaked at {max(peaks):.0f} MiB, and all at {sum(peaks):.0f} MiB."
            )


def _ours(client: Client, model: str, **fields: object) -> Side:
    return lambda path: " ".join(each.text for each in client.transcribe(model, path, **fields))


def _theirs(model: WhisperModel | BatchedInferencePipeline, **options: object) -> Side:
    return lambda path: "".join(each.text for each in model.transcribe(str(path), **options)[0])


def _faster_whisper(folder: Path) -> WhisperModel:
    return WhisperModel(str(folder), compute_type="int8", cpu_threads=os.cpu_count())


def _converted_base(folder: Path) -> Path:
    base = open_source(Source(BASE))
    with torch.no_grad():
        write_ctranslate2(folder / "base", base, base.read_weights())
    return folder / "base"


def _samples(path: Path) -> np.ndarray:
    return recordings.joined([(path, "")], [0]).samples


def _output(*command: object) -> str:
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True).stdout


if __name__ == "__main__":
    run_cases(__doc__, tuning, speed, memory)
