"""Has a family read a recording's windows in batches, and guards against what recognisers get wrong in them."""

import abc
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, islice
from pathlib import Path

from voxtune.v1.models_pb2 import TranscribeRequest, TranscriptSegment, Word
from voxtune_common.audio import Samples, open_mono
from voxtune_common.corpus.text import joined
from voxtune_funasr.scores.alignment import runs_of
from voxtune_funasr.scores.details import confusions
from voxtune_funasr.scores.loops import kept_length, loops_in
from voxtune_funasr.transcription.reading import Reader, Reading
from voxtune_funasr.transcription.seams import mended, stopped_early, timed_if_unsure
from voxtune_funasr.transcription.windows import Limits, Window, resampled, windows

BATCH_WINDOWS = 8
# A window that was read badly is read again in halves, and those in halves, unless it is this short.
SPLITS, SHORTEST_SPLIT_SECONDS = 2, 4.0
# Slow speech in Chinese has twice as many. With fewer, the model stopped early.
FEWEST_CHARACTERS_PER_SECOND = 1.2
# Less may be a cough or a drum that the detector took for speech.
SURE_SPEECH_SECONDS = 2.0
NO_SPEECH = "No speech was found. If it is singing or a whisper, turn voice activity off (--no-voice-activity)."


class Transcriber(abc.ABC):
    """Gives one segment for each window, so that their number does not depend on the device."""

    def __init__(self, smoke: bool) -> None:
        # A smoke model is tried on made-up sounds.
        self._detects_voice = not smoke

    @abc.abstractmethod
    def limits(self, request: TranscribeRequest) -> Limits: ...

    @abc.abstractmethod
    def reader(self, request: TranscribeRequest) -> Reader:
        """Raises InvalidInput for what the model cannot do."""

    def ignored(self, request: TranscribeRequest) -> Sequence[str]:
        """Notices of what was asked for and has no effect on this model."""
        return ()

    def likelihoods(self, samples: Samples, texts: Sequence[str], language: str) -> list[float]:
        """For texts that are spoken one after another in a window: how likely each one's least likely token is.

        A family that cannot tell gives zeros.
        """
        return [0] * len(texts)

    def transcribe(self, recording: Path, request: TranscribeRequest) -> Iterator[TranscriptSegment]:
        texts, language = list[str](), request.language
        with open_mono(recording) as stream:
            for segment in self.segments(resampled(stream), request):
                if request.expected_text:
                    texts, language = [*texts, segment.text], language or segment.language
                parts: list[TranscriptSegment | Word] = [] if segment.notice else [segment, *segment.words]
                for timed in parts:
                    timed.start_seconds = round(timed.start_seconds + stream.repairs.late_seconds, 3)
                    timed.end_seconds = round(timed.end_seconds + stream.repairs.late_seconds, 3)
                yield segment
        yield from (TranscriptSegment(notice=notice) for notice in stream.repairs.notices())
        if request.expected_text:
            yield TranscriptSegment(differences=confusions(runs_of(request.expected_text, joined(texts), language)))

    def segments(self, blocks: Iterable[Samples], request: TranscribeRequest) -> Iterator[TranscriptSegment]:
        """Of 16 kHz samples."""
        reader = self.reader(request)
        yield from (TranscriptSegment(notice=notice) for notice in self.ignored(request))
        detecting = request.voice_activity if request.HasField("voice_activity") else self._detects_voice
        cut_short: list[float] = []
        sparse: list[float] = []
        read = _read_in_batches(reader, windows(blocks, self.limits(request), detecting), request.word_times, cut_short)
        held = next(read, None)
        if held is None and detecting:
            yield TranscriptSegment(notice=NO_SPEECH)
        while held:
            (window, reading), coming = held, next(read, None)
            following = coming[1] if coming else None
            if stopped_early(window, reading := timed_if_unsure(window, reading, following)):
                reading = _in_halves(reader, window, True, 0, cut_short)
            sparse += [window.start] * _is_too_little(window, reading)
            reading, following = mended(window, reading, following)
            yield _segment(window, reading, request.word_times)
            held = (coming[0], following) if coming and following else None
        for fault, starts in (("repeated itself", cut_short), ("wrote little for the speech", sparse)):
            if places := ", ".join(f"{int(start // 60)}:{int(start % 60):02}" for start in starts[:10]):
                yield TranscriptSegment(notice=f"The model {fault}, so words may be missing after {places}.")


def _read_in_batches(
    reader: Reader, coming: Iterator[Window], timed: bool, cut_short: list[float]
) -> Iterator[tuple[Window, Reading]]:
    while batch := list(islice(coming, BATCH_WINDOWS)):
        yield from zip(batch, _guarded(reader, batch, timed, SPLITS, cut_short), strict=True)


def _guarded(
    reader: Reader, batch: Sequence[Window], timed: bool, splits: int, cut_short: list[float]
) -> list[Reading]:
    """Splitting helps as sampling at a higher temperature does, and gives the same text every time."""
    readings = []
    for window, reading in zip(batch, reader.read(batch), strict=True):
        if splits and window.seconds > SHORTEST_SPLIT_SECONDS and _is_doubtful(window, reading):
            reading = _in_halves(reader, window, timed or window.looks_ahead, splits - 1, cut_short)
        elif (length := kept_length(reading.text, window.speech_seconds, reading.overran)) < len(reading.text):
            cut_short.append(window.start)
            reading = _shortened(reading.timed(), length)
        readings.append(reading.timed() if timed else reading)
    return readings


def _in_halves(reader: Reader, window: Window, timed: bool, splits: int, cut_short: list[float]) -> Reading:
    halves = window.halves()
    first, second = _guarded(reader, halves, timed, splits, cut_short)
    return _as_one(mended(halves[0], first, None)[0], second, halves[0].seconds)


def _is_doubtful(window: Window, reading: Reading) -> bool:
    return reading.overran or _is_too_little(window, reading) or bool(loops_in(reading.text))


def _is_too_little(window: Window, reading: Reading) -> bool:
    spoken = window.speech_seconds if window.detected else 0
    return spoken > SURE_SPEECH_SECONDS and len(reading.text) < FEWEST_CHARACTERS_PER_SECOND * spoken


def _shortened(reading: Reading, length: int) -> Reading:
    starts = accumulate((len(word.text) for word in reading.words), initial=0)
    words = [
        replace(word, text=word.text[: length - start].rstrip())
        for word, start in zip(reading.words, starts, strict=False)
        if word.text[: max(0, length - start)].strip()
    ]
    return replace(reading, text=reading.text[:length].rstrip(), words=words)


def _as_one(first: Reading, second: Reading, offset: float) -> Reading:
    text = joined([first.text, second.text])
    later = [replace(word, start=word.start + offset, end=word.end + offset) for word in second.words]
    if later and len(text) > len(first.text) + len(second.text):
        later[0] = replace(later[0], text=f" {later[0].text}")
    confidences = [each.confidence for each in (first, second) if each.text and each.confidence is not None]
    return Reading(
        text, first.language or second.language, min(confidences, default=None), words=[*first.words, *later]
    )


def _segment(window: Window, reading: Reading, with_words: bool) -> TranscriptSegment:
    start, end = window.start, window.start + window.seconds
    segment = TranscriptSegment(start_seconds=start, end_seconds=end, text=reading.text, language=reading.language)
    if reading.text and reading.confidence is not None:
        segment.confidence = reading.confidence
    for word in reading.words if with_words else ():
        begins = min(max(start, window.start + word.start), end)
        start = min(max(begins, window.start + word.end), end)
        segment.words.add(text=word.text, start_seconds=begins, end_seconds=start, confidence=word.confidence)
    return segment
