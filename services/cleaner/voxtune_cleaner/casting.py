"""Names the speakers of a dataset, and decides whose clips it keeps."""

import random
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from voxtune.cli.text import count, duration
from voxtune.errors import InvalidInput
from voxtune.v1 import cleaning_pb2, clips_pb2
from voxtune.v1.cleaning_pb2 import CLEANING_STEP_FIND_SPEAKERS, CleaningOptions
from voxtune_cleaner import speakers
from voxtune_cleaner.models.voice_encoder import Voices
from voxtune_cleaner.recordings import Recording
from voxtune_cleaner.spans import span_of
from voxtune_common.corpus.cleaning import is_on
from voxtune_common.corpus.draft import Draft, has_flag

DEFAULT_SIMILARITY = 0.87
# Of the speech, this share must be in utterances that are long enough to tell a voice by.
LEAST_TELLING_SHARE = 0.3
LEAST_MAIN_SHARE = 0.2
# A sample may come from another room and another day, and so is less alike than a recording's own parts.
SAMPLE_ALLOWANCE = 0.12
SPEAKERS_NAMED = 8


@dataclass(frozen=True)
class Cast:
    """Each speaker's mean voice and name."""

    voices: Voices
    names: Sequence[str]


class Casting:
    def __init__(self, options: CleaningOptions, draft: Draft, has_sample: bool) -> None:
        self._options, self._draft, self._has_sample = options, draft, has_sample
        self.similarity = options.speaker_similarity or DEFAULT_SIMILARITY
        self._given = {stored.clip.speaker for stored in draft.kept} - {""}
        self.finds = bool(options.find_speakers or (is_on(options, "find_speakers") and len(self._given) < 2))
        self._cast: Cast | None = None
        self._fault = ""

    @property
    def needs_voices(self) -> bool:
        return self.finds or self._has_sample

    def find(self, recordings: Sequence[Recording], fault: str) -> Cast | None:
        """None if the clips keep the speakers that they have. `fault` says why there are no embeddings."""
        self._fault = fault
        if self.needs_voices and not fault:
            spoken = [recording for recording in recordings if recording.is_speech]
            self._cast = self._found(spoken) if self.finds else _as_named(spoken)
        if self._has_sample and not self._cast:
            raise InvalidInput(f"The voice cannot be looked for. {self._fault}".strip())
        return self._cast if self.finds else None

    def keep(self, sample: Voices | None) -> None:
        """Once the clips have their speakers."""
        draft, options, seconds = self._draft, self._options, Counter[str]()
        for clip in (stored.clip for stored in draft.kept if stored.clip.speaker):
            seconds[clip.speaker] += clip.seconds  # type: ignore[assignment]
        found, kept = self.finds and self._cast is not None, ""
        if sample is not None:
            kept, why = self._nearest(sample)
        elif not seconds or options.keep == cleaning_pb2.KEPT_SPEAKERS_ALL or not (found or options.keep):
            why = "All were kept."
        elif options.keep or seconds.most_common(1)[0][1] >= LEAST_MAIN_SHARE * seconds.total():
            kept = seconds.most_common(1)[0][0]
            why = f"Only {kept}, who speaks most, was kept." if len(seconds) > 1 else ""
        else:
            why = "All were kept, since none has a fifth of the speech."
        for clip in (stored.clip for stored in draft.kept if kept):
            if has_flag(clip, clips_pb2.CLIP_FLAG_KIND_UNCERTAIN_SPEAKER):
                clip.dropped = True
            elif not clip.speaker:
                # Such as a song. Without a name, it would count as a second speaker.
                clip.speaker = kept if found else ""
            elif clip.speaker != kept:
                clip.dropped = True
                clip.flags.add(kind=clips_pb2.CLIP_FLAG_KIND_OTHER_SPEAKER, reason=f"{kept} is the speaker to keep.")
        self._note(seconds, found, bool(kept), why)

    def _found(self, recordings: Sequence[Recording]) -> Cast | None:
        sample, telling, draw = list[speakers.Utterance](), 0.0, random.Random(0)
        found = (each for recording in recordings for each in speakers.utterances(recording.parts, recording.voices))
        for number, utterance in enumerate(found):
            telling += utterance.seconds
            if number < speakers.MOST_UTTERANCES:
                sample.append(utterance)
            elif (place := draw.randrange(number + 1)) < len(sample):
                sample[place] = utterance
        spoken = sum(part.seconds for recording in recordings for part in recording.parts)
        if not sample or telling < LEAST_TELLING_SHARE * spoken:
            self._fault = "Its utterances are too short to tell voices by." if spoken else "No speech was found."
            return None
        voices = speakers.find_speakers(sample, self.similarity)
        nearest = (np.stack([each.voice for each in sample]) @ voices.T).argmax(axis=1)
        order = np.argsort(-np.bincount(nearest, [each.seconds for each in sample], len(voices)), kind="stable")
        taken = self._given | {stored.clip.speaker for stored in self._draft.clips if stored.clip.dropped}
        names = [name for n in range(len(voices) + len(taken)) if (name := f"speaker-{n + 1}") not in taken]
        voices = voices[order]
        if len(self._given) == 1 and all(stored.clip.speaker for stored in self._draft.kept):
            # One name for a whole dataset is that of its main speaker.
            names.insert(0, *self._given)
        elif len(self._given) == 1 and (named := _as_named(recordings)):
            names.insert(int((voices @ named.voices[0]).argmax()), *self._given)
        return Cast(voices, names[: len(voices)])

    def _nearest(self, sample: Voices) -> tuple[str, str]:
        assert self._cast
        alike = self._cast.voices @ speakers.unit(sample)
        name, least = self._cast.names[int(alike.argmax())], self.similarity - SAMPLE_ALLOWANCE
        if alike.max() < least:
            raise InvalidInput(
                f"Nobody in the recordings sounds like the given voice: the nearest has a similarity of "
                f"{alike.max():.2f}, and {least:.2f} is needed. Give a sample from the recordings, or lower "
                "speaker_similarity."
            )
        return name, f"Only {name}, who sounds like the given voice (similarity {alike.max():.2f}), was kept."

    def _note(self, seconds: Counter[str], found: bool, chose: bool, why: str) -> None:
        listed = ", ".join(f"{name} ({duration(each)})" for name, each in seconds.most_common(SPEAKERS_NAMED))
        listed = f"{count(len(seconds), 'speaker')}: {listed}{', …' * (len(seconds) > SPEAKERS_NAMED)}."
        outcome, message = cleaning_pb2.STEP_OUTCOME_DONE, f"{'Found' if found else 'The dataset names'} {listed} {why}"
        if self.finds and not found:
            outcome, message = cleaning_pb2.STEP_OUTCOME_NOT_POSSIBLE, self._fault
        elif not (found or chose) and is_on(self._options, "find_speakers"):
            outcome = cleaning_pb2.STEP_OUTCOME_NOT_NEEDED
        elif not (found or chose):
            outcome, message = cleaning_pb2.STEP_OUTCOME_TURNED_OFF, ""
        self._draft.note(CLEANING_STEP_FIND_SPEAKERS, message.strip(), outcome)


def _as_named(recordings: Sequence[Recording]) -> Cast | None:
    sums: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(1))
    for recording in recordings:
        middles, voices = np.array([part.middle for part in recording.parts]), recording.voices
        for stored in (stored for stored in recording.clips if stored.clip.speaker):
            span = span_of(stored)
            within = (span.start <= middles) & (middles < span.end)
            sums[stored.clip.speaker] = sums[stored.clip.speaker] + voices[within].sum(axis=0)
    return Cast(speakers.unit(np.stack(list(sums.values()))), list(sums)) if sums else None
