"""Turns recordings into checked clips in shards."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from voxtune.internal.v1.manifest_pb2 import Part, PreparedBatch, Script, StoredClip
from voxtune.v1.clips_pb2 import (
    CUTTER_NONE,
    CUTTER_VOICE_ACTIVITY,
    PROBLEM_KIND_AMBIGUOUS,
    PROBLEM_KIND_OUTSIDE_AUDIO,
    PROBLEM_KIND_OVER_LIMIT,
    PROBLEM_KIND_SILENT,
    PROBLEM_KIND_UNALIGNED_TEXT,
    PROBLEM_KIND_UNREADABLE,
    PreparationOptions,
)
from voxtune_common.audio import AudioStream, BadAudio, NoSuchChannel, Repair, Samples, TooLong, encode_flac, open_mono
from voxtune_common.audio.voice_activity import VoiceDetector
from voxtune_common.corpus.layout import CorpusFolder
from voxtune_common.corpus.measures import FRAME_SECONDS, SILENT_DB, frame_decibels
from voxtune_common.corpus.writer import ShardWriter
from voxtune_datasets.checks import check_clip, report_repairs
from voxtune_datasets.cutting import Detector, EnergyDetector, cut_at_pauses
from voxtune_datasets.limits import Limits
from voxtune_datasets.pairing import Recording
from voxtune_datasets.problems import Location, Problems, UnusableInput
from voxtune_datasets.track import Track
from voxtune_datasets.transcripts.entry import Entry, Span

# Timings are rounded, and subtitles linger.
OVERSHOOT_SECONDS = 0.5
ROUNDING_SECONDS = 0.05
# What a tool may have kept around a span when it cut it out.
PADDING_SECONDS = 1
# Sound this near a recording's loudest, for this long, may be a word.
SPEECH_RANGE_DB, SYLLABLE_SECONDS = 15, 0.1
WHOLE = Span(0, None)


@dataclass(frozen=True)
class Segment:
    entry: Entry
    start: int
    samples: Samples


class Extractor:
    def __init__(self, folder: CorpusFolder, options: PreparationOptions, limits: Limits) -> None:
        self._folder, self._options, self._limits = folder, options, limits
        self._scripts: list[Part] = []
        self._shards, self._problems = ShardWriter(folder), Problems()
        self._clips: list[StoredClip] = []
        self._discarded = 0.0
        # Of the recording in hand, once each, however many of its channels are read.
        self._repairs: dict[Repair, None] = {}

    def add(self, recording: Recording) -> None:
        by_channel: dict[int | None, list[Entry]] = defaultdict(list)
        for entry in recording.entries:
            by_channel[entry.channel].append(entry)
        path, first = recording.file.path, len(self._clips)
        try:
            file = recording.file.open()
        except UnusableInput as reason:
            self._problems.reject(Location(path), reason)
            return
        try:
            with file:
                for channel, entries in by_channel.items():
                    try:
                        with open_mono(file, self._limits.recording_seconds, channel) as stream:
                            self._add_channel(path, stream, entries)
                    except NoSuchChannel as error:
                        for entry in entries:
                            message = f"{path}: {error.cause}"
                            self._problems.error(entry.location, PROBLEM_KIND_OUTSIDE_AUDIO, message, error.remedy)
        except BadAudio as error:
            kind = PROBLEM_KIND_OVER_LIMIT if isinstance(error, TooLong) else PROBLEM_KIND_UNREADABLE
            self._problems.error(Location(path), kind, error.cause, error.remedy)
        report_repairs(self._repairs, Location(path), self._problems)
        self._repairs.clear()
        for stored in self._clips[first:]:
            stored.recording = stored.recording or f"rec-{self._clips[first].clip.id}"

    def finish(self) -> PreparedBatch:
        self._shards.flush()
        return PreparedBatch(
            shards=self._shards.shards,
            clips=self._clips,
            problems=self._problems,
            discarded_seconds=self._discarded,
            scripts=self._scripts,
        )

    def _add_channel(self, path: str, stream: AudioStream, entries: list[Entry]) -> None:
        track = Track(stream)
        kept = kept_until = 0
        try:
            for segment in self._segments(path, stream, track, entries):
                if self._keep(path, stream, segment):
                    end = segment.start + len(segment.samples)
                    kept += max(end - max(segment.start, kept_until), 0)
                    kept_until = max(kept_until, end)
            track.finish()
        finally:
            self._discarded += max(track.length - kept - _first_sound(stream), 0) / track.rate
            self._repairs.update(dict.fromkeys(stream.repairs))
        if stream.truncated:
            message = f"The file ends after {track.length / track.rate:.1f} s, sooner than its header says."
            self._problems.warning(
                Location(path), PROBLEM_KIND_UNREADABLE, message, "If sound is missing, copy it again."
            )

    def _segments(self, path: str, stream: AudioStream, track: Track, entries: list[Entry]) -> Iterator[Segment]:
        first, longest = entries[0], self._options.max_clip_seconds
        alone = len(entries) == 1
        may_cut = alone and not first.text and not first.span and self._options.cutter != CUTTER_NONE
        track.decode_until(1)
        # A recording that is kept whole has no use for the silence before a late start.
        whole = Span(_first_sound(stream) / track.rate, None)
        untimed = alone and first.text and not first.span and self._options.cutter != CUTTER_NONE
        if untimed and self._cannot_be_one_clip(track, whole.start, first):
            yield from self._cut(path, track, replace(first, text=None))
            self._keep_script(path, first, track.length / track.rate)
            return
        if may_cut:
            track.discard_before(_first_sound(stream))
        if may_cut and track.decode_until((whole.start + longest) * track.rate + 1):
            yield from self._cut(path, track, first)
            return
        for entry in sorted(entries, key=lambda entry: (entry.span or WHOLE).start):
            try:
                span = (entry.span or WHOLE).in_seconds(stream.rate, stream.stated_seconds)
                is_whole = span == WHOLE or (alone and _is_already_cut(span, stream))
                if alone and not is_whole and self._limits.clip_seconds > (span.end or np.inf):
                    self._check_edges(path, stream, track, entry, span)
                yield self._segment(path, track, entry, whole if is_whole else span, alone)
            except UnusableInput as reason:
                self._problems.reject(entry.location, reason)

    def _cannot_be_one_clip(self, track: Track, start: float, entry: Entry) -> bool:
        track.discard_before(round(start * track.rate))
        too_long = track.decode_until(round(start * track.rate) + int(self._limits.clip_seconds * track.rate) + 1)
        return too_long or len(entry.text or "") > self._limits.line_characters

    def _keep_script(self, path: str, entry: Entry, seconds: float) -> None:
        script = Script(source=path, channel=entry.channel, end_seconds=seconds, text=entry.text)
        self._scripts.append(self._folder.put("scripts", script.SerializeToString()))
        message = f"{path} is too long to be one clip, so it was cut at pauses. Its text is not yet in its clips."
        remedy = "`voxtune datasets clean` divides the text among them."
        self._problems.warning(Location(path), PROBLEM_KIND_UNALIGNED_TEXT, message, remedy)

    def _check_edges(self, path: str, stream: AudioStream, track: Track, entry: Entry, span: Span) -> None:
        """Timings that nearly fill a file either trim its silence, or tell where it lay in a longer recording."""
        if span.end is None or not entry.text or not 0 < (_padding(span, stream) or 0) <= PADDING_SECONDS:
            return
        track.decode_until((span.end + PADDING_SECONDS) * track.rate)
        hop = round(FRAME_SECONDS * track.rate)
        levels = frame_decibels(track.read(0, track.length), hop)
        is_loud = levels > levels.max(initial=SILENT_DB) - SPEECH_RANGE_DB
        is_loud[int(span.start * track.rate) // hop : int(span.end * track.rate) // hop + 1] = False
        if (lost := np.count_nonzero(is_loud) * FRAME_SECONDS) >= SYLLABLE_SECONDS:
            message = f"The timings leave out {lost:.1f} s of sound at the edges of {path}, which is hardly longer."
            remedy = "If the file is already cut to its text, remove the timings."
            self._problems.warning(entry.location, PROBLEM_KIND_AMBIGUOUS, message, remedy)

    def _cut(self, path: str, track: Track, entry: Entry) -> Iterator[Segment]:
        by_voice = self._options.cutter == CUTTER_VOICE_ACTIVITY
        detector: Detector = VoiceDetector(track.rate) if by_voice else EnergyDetector(track.rate)
        found = False
        for start, end in cut_at_pauses(track, detector, self._options.max_clip_seconds):
            found = True
            yield Segment(entry, start, track.read(start, end))
        if not found:
            message = f"No {'speech' if by_voice else 'sound'} was found in {path}."
            remedy = "Cut singing and unusual voices by energy." if by_voice else "Record or export it again."
            self._problems.error(entry.location, PROBLEM_KIND_SILENT, message, remedy)

    def _segment(self, path: str, track: Track, entry: Entry, span: Span, alone: bool) -> Segment:
        start = round(span.start * track.rate)
        past_limit = start + int(self._limits.clip_seconds * track.rate) + 1
        end = past_limit if span.end is None else min(round(span.end * track.rate), past_limit)
        track.discard_before(start)
        if track.decode_until(end) and end == past_limit:
            message = f"A clip of {path} would be longer than the limit of {self._limits.clip_seconds:g} s."
            remedy = "Use a cutter, or give shorter timings."
            raise UnusableInput(PROBLEM_KIND_OVER_LIMIT, message, remedy)
        seconds = track.length / track.rate
        overshoots = span.end and track.ended and span.end > seconds + OVERSHOOT_SECONDS
        # For a recording's only entry, from the very start, that is just a wrong statement of its length.
        if start >= track.length or (overshoots and (start or not alone)):
            message = f"{path} ends at {seconds:.2f} s, before the segment from {span.start:.2f} s does."
            raise UnusableInput(PROBLEM_KIND_OUTSIDE_AUDIO, message, "Check that the timings belong to this recording.")
        return Segment(entry, start, track.read(start, end))

    def _keep(self, path: str, stream: AudioStream, segment: Segment) -> bool:
        entry, samples = segment.entry, segment.samples
        stored = StoredClip(recording=entry.recording)
        clip = stored.clip
        clip.source, clip.sample_rate = path, stream.rate
        clip.start_seconds, clip.seconds = segment.start / stream.rate, len(samples) / stream.rate
        clip.text, clip.machine_transcribed = entry.text or "", entry.machine_transcribed
        clip.speaker, clip.language = entry.speaker, entry.language
        clip.tags.update(entry.tags)
        if entry.channel is not None:
            clip.channel = entry.channel
        measures = check_clip(clip, samples, entry.location, self._problems)
        if measures is None:
            return False
        stored.contour, stored.bandwidth_hz = measures.contour, measures.bandwidth_hz
        # Lossy audio may pass full scale, where integers would clip.
        if measures.peak > 1:
            samples /= measures.peak
        needs_24_bits = stream.high_bit_depth and bool(np.any(np.rint(samples * 32768) != samples * 32768))
        self._shards.add(stored, encode_flac(samples, stream.rate, 24 if needs_24_bits else 16))
        self._clips.append(stored)
        return True


def _first_sound(stream: AudioStream) -> int:
    return round(stream.repairs.late_seconds * stream.rate)


def _padding(span: Span, stream: AudioStream) -> float | None:
    """How much longer the file is than the span."""
    return None if span.end is None or stream.stated_seconds is None else stream.stated_seconds - span.end + span.start


def _is_already_cut(span: Span, stream: AudioStream) -> bool:
    """Whether the file is just as long as the span, which then tells where in some other recording it came from."""
    if (padding := _padding(span, stream)) is None:
        return False
    cannot_lie_within = span.start > padding + OVERSHOOT_SECONDS
    return -ROUNDING_SECONDS <= padding <= (PADDING_SECONDS if cannot_lie_within else ROUNDING_SECONDS)
