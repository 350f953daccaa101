"""What cleaning keeps, removes and finds, and what it costs, through a local stack.

    python -m benchmarks.cleaning SPEECH [speakers] [denoising] [alignment] [texts] [tuning] [speed] [memory]

SPEECH holds the public clips: digits, ljspeech and other.
"""

import io
import shutil
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.stacks import new_home, peaks_mib
from harness import mixtures
from harness.mixtures import Conversation, conversation, counting, lj, lj_texts, noisy, written
from voxtune import Client
from voxtune.v1.cleaning_pb2 import CleaningOptions
from voxtune.v1.clips_pb2 import PROBLEM_KIND_UNSPOKEN_TEXT, PROBLEM_KIND_UNWRITTEN_SPEECH
from voxtune.v1.datasets_pb2 import DATASET_STATE_PREPARING
from voxtune_common.audio import Samples, decode

RATE = 48_000
SOUND_ONLY = CleaningOptions(transcribe=False, check_text=False, score_quality=False)
DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
UNSPOKEN = "The editors wish to thank the many libraries that lent their volumes for this edition."


def speakers(client: Client, speech: Path, folder: Path) -> None:
    def counts(name: str) -> list[Samples]:
        return [counting(speech, name, take, RATE) for take in range(5, 15)]

    reading, woman = [lj(speech, number, RATE) for number in range(1, 11)], mixtures.stranger(speech, RATE)
    pairs = {
        "a woman and a man": (reading, counts("george")),
        "two women": (reading, np.array_split(woman, 3)),
        "two men": (counts("nicolas"), counts("yweweler")[:5]),
    }
    for pair, (host, guest) in pairs.items():
        talk = _interview(host, guest)
        for kind, snr in (("pink", 10), ("white", 5), ("hum", 5), ("music", 10)):
            path = written(folder / "talk.wav", noisy(talk.samples, RATE, kind, snr), RATE)
            clips = client.list_clips(client.clean_dataset(path, options=SOUND_ONLY).id)
            kept = talk.shares([(clip.start_seconds, clip.seconds) for clip in clips])
            print(f"{pair}, {kind} at {snr} dB: host {kept['host']:.1%}, guest {kept['guest']:.1%}", flush=True)


def denoising(client: Client, speech: Path, folder: Path) -> None:
    clean = np.concatenate([np.pad(lj(speech, number, RATE), (0, int(0.3 * RATE))) for number in (2, 4, 6, 8)])
    given = {"clean": clean} | {kind: noisy(clean, RATE, kind, 0) for kind in mixtures.NOISES}
    for name, samples in given.items():
        written(folder / f"sounds/{name}.wav", samples, RATE).with_suffix(".txt").write_text("It keeps the clip whole.")
    options = CleaningOptions(find_speakers=False)
    options.MergeFrom(SOUND_ONLY)
    dataset = client.clean_dataset(folder / "sounds", options=options)
    for clip in client.list_clips(dataset.id):
        after, before = (
            decode(io.BytesIO(client.clip_audio(dataset.id, clip.id))),
            decode(folder / "sounds" / clip.source),
        )
        if np.array_equal(after.samples, before.samples):
            print(f"{clip.source}: unchanged")
        else:
            gain = mixtures.si_sdr(after.samples, clean) - mixtures.si_sdr(before.samples, clean)
            print(f"{clip.source} at 0 dB: gains {gain:.1f} dB")


def alignment(client: Client, speech: Path, folder: Path) -> None:
    """A stranger speaks first, the 16th sentence is missing from the text, and a sentence is never spoken."""
    texts = lj_texts(speech)
    turns = [("extra", mixtures.stranger(speech, 16_000))]
    turns += [("extra" if number == 16 else f"line {number}", lj(speech, number, 16_000)) for number in range(1, 25)]
    book = conversation(turns, 16_000, (0.5, 0.5, 0))
    path = written(folder / "book/book.wav", book.samples, 16_000)
    path.with_suffix(".txt").write_text("\n".join([*texts[:8], UNSPOKEN, *texts[8:15], *texts[16:]]), encoding="utf-8")
    dataset = client.clean_dataset(path.parent, options=CleaningOptions(score_quality=False))
    clips = list(client.list_clips(dataset.id))
    cuts = [moment for clip in clips for moment in (clip.start_seconds, clip.start_seconds + clip.seconds)]
    words, wanted = " ".join(clip.text for clip in clips).split(), " ".join([*texts[:15], *texts[16:]]).split()
    kept = book.shares([(clip.start_seconds, clip.seconds) for clip in clips])
    print(f"{sum(map(book.is_pause, cuts))} of {len(cuts)} clip edges lie in pauses.")
    print(f"The clips have {len(words)} words, and the spoken text {len(wanted)}. The same: {words == wanted}.")
    print(f"Kept: {kept.pop('extra'):.1%} of the unwritten speech, and at least {min(kept.values()):.1%} of each line.")
    for problem in client.list_problems(dataset.id):
        if problem.kind in (PROBLEM_KIND_UNSPOKEN_TEXT, PROBLEM_KIND_UNWRITTEN_SPEECH):
            print(f"  {problem.message}")


def texts(client: Client, speech: Path, folder: Path) -> None:
    for name, (data, planted) in (
        ("digits", _wrong_digits(speech, folder)),
        ("sentences", _wrong_lines(speech, folder)),
    ):
        options = CleaningOptions(find_speakers=False, score_quality=False)
        dataset = client.clean_dataset(data, options=options)
        flagged = {Path(clip.source).stem for clip in client.list_clips(dataset.id, dropped=True)}
        right = dataset.clip_count + dataset.summary.dropped_count - len(planted)
        print(
            f"{name}: {len(flagged & planted)} of {len(planted)} found; {len(flagged - planted)} of {right} false flags"
        )


def tuning(client: Client, speech: Path, folder: Path) -> None:
    data, _ = _wrong_digits(speech, folder)
    for clean in (False, CleaningOptions(transcriber="whisper-tiny")):
        job = client.train("funasr", data, base="whisper-tiny", evaluation=speech / "digits/test", clean=clean)
        print(
            f"{'With' if clean else 'Without'} cleaning:", {name: round(job.best[name], 3) for name in sorted(job.best)}
        )


def speed(client: Client, speech: Path, folder: Path, lengths: Sequence[int] = (20,), noisy_every: int = 1) -> None:
    guest = [counting(speech, "george", take, RATE) for take in range(5, 15)]
    talk = _interview([lj(speech, number, RATE) for number in range(1, 25)], guest).samples
    for minutes in lengths:
        with soundfile.SoundFile(folder / "long.flac", "w", RATE, 1) as file:
            for turn in range(-(-minutes * 60 * RATE // len(talk))):
                # Even the clean turns differ, or they would be left out as duplicates.
                samples = noisy(talk, RATE, "pink", 60 if turn % noisy_every else 10, seed=turn)
                file.write(samples[: minutes * 60 * RATE - turn * len(talk)])
        parent, started, peak = client.dataset_for(folder / "long.flac"), time.monotonic(), 0.0
        dataset = client.clean_dataset(parent.id, options=CleaningOptions(transcribe=False), wait=False)
        while (dataset := client.get_dataset(dataset.id)).state == DATASET_STATE_PREPARING:
            peak = max(peak, *peaks_mib(folder))
            time.sleep(0.5)
        seconds = time.monotonic() - started
        print(
            f"{minutes} minutes in {seconds:.0f} s: {minutes * 60 / seconds:.1f} times real time; peak {peak:.0f} MiB"
        )
        print(*(f"  {step.message}" for step in dataset.steps if step.message), dataset.failure, sep="\n", flush=True)


def memory(client: Client, speech: Path, folder: Path) -> None:
    speed(client, speech, folder, (20, 180), noisy_every=6)


def _interview(host: Sequence[Samples], guest: Sequence[Samples]) -> Conversation:
    turns = []
    for number, samples in enumerate(host):
        turns += [("host", samples), *(("guest", each) for each in guest[number : number + 1])]
    return conversation(turns, RATE)


def _wrong_digits(speech: Path, folder: Path) -> tuple[Path, set[str]]:
    data, random = Path(shutil.copytree(speech / "digits/train", folder / "digits")), np.random.default_rng(1)
    rows = dict(row.split("|") for row in (data / "metadata.csv").read_text(encoding="utf-8").splitlines())
    planted = random.choice(sorted(rows), len(rows) // 10, replace=False).tolist()
    rows |= {name: DIGITS[(DIGITS.index(rows[name]) + random.integers(1, 10)) % 10] for name in planted}
    return _with_table(data, rows), {Path(name).stem for name in planted}


def _wrong_lines(speech: Path, folder: Path) -> tuple[Path, set[str]]:
    """Another clip's text, half a text, and a text with words that are not spoken."""
    data, lines = Path(shutil.copytree(speech / "ljspeech/wavs", folder / "lines")), lj_texts(speech)
    wrong = {3: lines[20], 11: lines[10][: len(lines[10]) // 2], 18: f"{lines[17]} and that was quite another matter"}
    rows = {f"LJ001-{number:04}.wav": wrong.get(number, text) for number, text in enumerate(lines, 1)}
    return _with_table(data, rows), {f"LJ001-{number:04}" for number in wrong}


def _with_table(data: Path, rows: dict[str, str]) -> Path:
    (data / "metadata.csv").write_text("\n".join(map("|".join, rows.items())), encoding="utf-8")
    return data


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    cases = {each.__name__: each for each in (speakers, denoising, alignment, texts, tuning, speed, memory)}
    for name in sys.argv[2:] or cases:
        with new_home() as folder, Client() as client:
            cases[name](client, Path(sys.argv[1]), folder)


if __name__ == "__main__":
    main()
