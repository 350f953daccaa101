"""The cleaner's stages. The first restores and cuts; the last, after any recogniser has listened, does the rest."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch

from voxtune.cli.text import count, duration
from voxtune.errors import InvalidInput
from voxtune.internal.v1.cleaning_pb2 import ClipBatch, HearingBatch, SurveyedBatch, SurveyedPiece
from voxtune.internal.v1.manifest_pb2 import StoredClip
from voxtune.internal.v1.stored_pb2 import StoredDataset
from voxtune.v1 import cleaning_pb2 as pb
from voxtune.v1 import clips_pb2
from voxtune_cleaner.batches import Batches, grouped, seconds_of
from voxtune_cleaner.casting import Casting
from voxtune_cleaner.cutting import Cut, Cutter
from voxtune_cleaner.models.lazy import Lazy
from voxtune_cleaner.models.quality import QualityModel
from voxtune_cleaner.models.separator import Separator
from voxtune_cleaner.models.voice_encoder import VoiceEncoder
from voxtune_cleaner.ranking import score_quality
from voxtune_cleaner.recordings import Recording, pieces_of, recordings_of
from voxtune_cleaner.restoration_notes import note_restoration
from voxtune_cleaner.spans import span_of
from voxtune_cleaner.survey import Surveyor
from voxtune_cleaner.texts import alignment
from voxtune_cleaner.texts.checking import check_texts
from voxtune_common.audio import Audio, BadAudio, from_first_sound, open_mono
from voxtune_common.corpus.cleaning import Switch, is_on
from voxtune_common.corpus.draft import Draft, clear_flags, recut
from voxtune_common.corpus.layout import WORK, CorpusFolder
from voxtune_common.corpus.shards import Timeline
from voxtune_common.corpus.tracks import Track, track_of
from voxtune_common.corpus.transcribed import add_transcripts
from voxtune_common.corpus.writer import ShardWriter
from voxtune_common.worker.attempt import Attempt

SURVEY_BATCH_SECONDS, CUT_BATCH_SECONDS = 30, 120
SAMPLE_SECONDS = 60
TEXT_STEPS: dict[Switch, pb.CleaningStep] = {
    "align": pb.CLEANING_STEP_ALIGN,
    "transcribe": pb.CLEANING_STEP_TRANSCRIBE,
    "check_text": pb.CLEANING_STEP_CHECK_TEXT,
}


def clean(attempt: Attempt, device: torch.device) -> StoredDataset:
    work, cleaning = attempt.assignment.clean, Cleaning(attempt, device)
    draft = Draft.of(work.draft if work.HasField("draft") else work.parent, CorpusFolder(attempt.store, work.prefix))
    if work.HasField("draft"):
        draft.steps += work.draft.steps
    else:
        cleaning.restore_and_cut(draft)
        if work.HasField("transcriber"):
            return draft.moved(WORK).write()
    cleaning.finish(draft)
    return draft.write(split_anew=True)


class Cleaning:
    def __init__(self, attempt: Attempt, device: torch.device) -> None:
        self._attempt, self._device, self._batches = attempt, device, Batches(attempt)
        self._work, self._options = attempt.assignment.clean, attempt.assignment.clean.options

    def restore_and_cut(self, draft: Draft) -> None:
        options, before = self._options, len(draft.kept)
        draft.sort()
        casting = Casting(options, draft, self._work.HasField("voice"))
        # What an earlier cleaning found stands, unless it is looked for again.
        standing = {
            clips_pb2.CLIP_FLAG_KIND_UNCERTAIN_SPEAKER: not casting.finds,
            clips_pb2.CLIP_FLAG_KIND_WRONG_TEXT: not (
                is_on(options, "check_text") and self._work.HasField("transcriber")
            ),
        }
        for clip in (stored.clip for stored in draft.kept):
            clip.language = clip.language or options.language
            clip.ClearField("quality")
            clip.ClearField("quality_rank")
            clear_flags(clip, [flag.kind for flag in clip.flags if not standing.get(flag.kind)])
        if self._work.HasField("transcriber") and is_on(options, "align"):
            alignment.set_texts_aside(draft, options)

        separator = Lazy(lambda: Separator(self._device))
        encoder = Lazy(lambda: VoiceEncoder(self._attempt.cached, self._device))
        surveyor = Surveyor(options, separator, encoder.get() if casting.needs_voices else None)
        # A bad sample should not cost the wait for all the rest.
        sample = self._sample(surveyor) if self._work.HasField("voice") and encoder.get() else None
        recordings = self._surveyed(draft, surveyor, bool(casting.needs_voices and encoder.get()))
        note_restoration(draft, recordings, options, separator.fault)

        cutter = Cutter(
            draft.reader(), casting.find(recordings, encoder.fault), casting.similarity, options.max_clip_seconds
        )
        cuts = [cut for recording in recordings for cut in cutter.cuts(recording)]
        self._cut(draft, recordings, cuts)
        if new := sum(cut.span is not None for cut in cuts):
            message = f"{count(before - len(cuts) + new, 'clip')} became {new:,}, at pauses and changes of speaker."
            draft.note(pb.CLEANING_STEP_CUT, message)
        else:
            draft.note(pb.CLEANING_STEP_CUT, "The clips stay as they were cut.", pb.STEP_OUTCOME_NOT_NEEDED)
        casting.keep(sample)
        _require_some(draft)

    def finish(self, draft: Draft) -> None:
        self._settle_texts(draft)
        _require_some(draft)
        if is_on(self._options, "score_quality"):
            score_quality(draft, self._batches, Lazy(lambda: QualityModel(self._device)))
        else:
            draft.note(pb.CLEANING_STEP_SCORE_QUALITY, "", pb.STEP_OUTCOME_TURNED_OFF)

    def _sample(self, surveyor: Surveyor) -> np.ndarray:
        path, blocks = self._attempt.scratch / "voice", []
        self._attempt.store.download(self._work.voice, path)
        try:
            with open_mono(path) as stream:
                for block in from_first_sound(stream):
                    blocks.append(block)
                    if sum(map(len, blocks)) >= SAMPLE_SECONDS * stream.rate:
                        break
        except BadAudio as error:
            raise InvalidInput(f"The sample of the voice cannot be read. {error}") from error
        with torch.no_grad():
            voice = surveyor.voice_of(Audio(np.concatenate(blocks)[: SAMPLE_SECONDS * stream.rate], stream.rate))
        if voice is None:
            raise InvalidInput(
                "No speech was found in the sample of the voice. Give ten seconds of that speaker alone."
            )
        return voice

    def _surveyed(self, draft: Draft, surveyor: Surveyor, with_voices: bool) -> list[Recording]:
        pieces, reader, scratch = list(pieces_of(draft.kept)), draft.reader(), draft.folder.beside(WORK)
        results = self._batches.results(
            "listening to the recordings",
            grouped(pieces, seconds_of, SURVEY_BATCH_SECONDS),
            lambda batch: surveyor.batch(batch, reader, scratch),
            SurveyedBatch,
            lambda batch: (with_voices, [stored.sha256 for piece in batch for stored in piece]),
        )
        surveyed: list[SurveyedPiece] = []
        for batch in results:
            draft.shards += [draft.folder.shared(shard, scratch) for shard in batch.shards]
            surveyed += batch.pieces
        return list(recordings_of(zip(pieces, surveyed, strict=True)))

    def _cut(self, draft: Draft, recordings: Sequence[Recording], cuts: Sequence[Cut]) -> None:
        """Clips that are as they were keep their audio. All others go to the dataset's own shards."""
        reader, restored = draft.reader(), {shard.sha256 for shard in draft.shards if shard.home == WORK}
        tracks = {track_of(recording.clips[0].clip): recording.clips for recording in recordings}

        def written(batch: Sequence[Cut]) -> ClipBatch:
            shards, made = ShardWriter(draft.folder), []
            timelines: dict[Track, Timeline] = {}
            for like, span in ((cut.like, cut.span) for cut in batch):
                if span:
                    if (track := track_of(like.clip)) not in timelines:
                        timelines = {track: Timeline(reader, tracks[track])}
                    made.append(recut(like, span.start, timelines[track].read(*span), shards))
                else:
                    made.append(StoredClip.FromString(like.SerializeToString()))
                    shards.add(made[-1], next(reader.flac_files([like])))
            shards.flush()
            return ClipBatch(clips=made, shards=shards.shards)

        changed = [cut for cut in cuts if cut.span or cut.like.shard in restored]
        batches = grouped(changed, lambda cut: (cut.span or span_of(cut.like)).seconds, CUT_BATCH_SECONDS)
        results = list(self._batches.results("cutting", batches, written, ClipBatch, _names))
        before = seconds_of(draft.clips)
        draft.clips = [stored for stored in draft.clips if stored.clip.dropped]
        draft.clips += [cut.like for cut in cuts if not (cut.span or cut.like.shard in restored)]
        draft.clips += chain.from_iterable(batch.clips for batch in results)
        draft.shards = [shard for shard in draft.shards if shard.home != WORK]
        draft.shards += chain.from_iterable(batch.shards for batch in results)
        draft.discarded_seconds += max(0, before - seconds_of(draft.clips))
        draft.sort()

    def _settle_texts(self, draft: Draft) -> None:
        work, options, clips = self._work, self._options, [stored.clip for stored in draft.kept]
        needed = {
            "align": bool(draft.scripts),
            "transcribe": not all(clip.text for clip in clips),
            "check_text": any(clip.text and not clip.machine_transcribed for clip in clips),
        }
        heard = HearingBatch.FromString(self._attempt.store.read(work.hearings) if work.HasField("hearings") else b"")
        hearings = {hearing.clip_id: hearing for hearing in heard.hearings}
        for name, step in TEXT_STEPS.items():
            if not is_on(options, name):
                draft.note(step, "", pb.STEP_OUTCOME_TURNED_OFF)
            elif not needed[name]:
                draft.note(step, "", pb.STEP_OUTCOME_NOT_NEEDED)
            elif work.unheard:
                draft.note(step, work.unheard, pb.STEP_OUTCOME_NOT_POSSIBLE)
                if name == "align":
                    alignment.note_unaligned(draft, "No recogniser could listen to it.")
            elif name == "align":
                alignment.align(draft, hearings)
            elif name == "transcribe":
                add_transcripts(draft, {each.clip_id: (each.text, each.language) for each in heard.hearings})
            else:
                check_texts(draft, hearings, options.keep_wrong_text)


def _names(cuts: Sequence[Cut]) -> object:
    return [(cut.like.SerializeToString(deterministic=True), cut.span) for cut in cuts]


def _require_some(draft: Draft) -> None:
    if not draft.kept:
        reasons = " ".join(dict.fromkeys(flag.reason for stored in draft.clips[:50] for flag in stored.clip.flags[:1]))
        raise InvalidInput(
            f"Cleaning would drop all {duration(seconds_of(draft.clips))} of the recordings. {reasons} "
            "Turn that step off, or set keep=all."
        )
