"""Makes a dataset of another and some edits."""

from collections import Counter, defaultdict

from voxtune.errors import InvalidInput, NotFound
from voxtune.internal.v1.corpus_pb2 import EditCorpusRequest
from voxtune.internal.v1.manifest_pb2 import StoredClip
from voxtune.internal.v1.stored_pb2 import StoredDataset
from voxtune.v1 import clips_pb2
from voxtune.v1.cleaning_pb2 import CLEANING_STEP_EDIT, ClipEdit, ClipSplit
from voxtune.v1.clips_pb2 import Clip
from voxtune_common.corpus.draft import Draft, clear_flags, has_flag, recut
from voxtune_common.corpus.languages import is_known_language, language_code
from voxtune_common.corpus.layout import CorpusFolder
from voxtune_common.corpus.reader import clip_named
from voxtune_common.corpus.shards import Timeline
from voxtune_common.corpus.text import clean_text, joined
from voxtune_common.corpus.tracks import end_of, track_of
from voxtune_common.corpus.writer import ShardWriter
from voxtune_common.storage.store import Store
from voxtune_datasets.checks import SHORTEST_SECONDS
from voxtune_datasets.clip_search import ABOUT_TEXT
from voxtune_datasets.limits import LIMITS

LONGEST_MERGED_GAP = 2.0
# Times are typed to two decimals.
ROUNDING_SECONDS = 0.011
# Each edit of a speaker's or a flag's clips looks at every clip.
MOST_WIDE_EDITS = 100
ABOUT_SPEAKER = (clips_pb2.CLIP_FLAG_KIND_OTHER_SPEAKER, clips_pb2.CLIP_FLAG_KIND_UNCERTAIN_SPEAKER)
# These only advise, so no clip was dropped for them.
ADVICE = (clips_pb2.CLIP_FLAG_KIND_LOW_QUALITY, clips_pb2.CLIP_FLAG_KIND_MUSIC)


def edited(store: Store, request: EditCorpusRequest) -> StoredDataset:
    if sum(not edit.HasField("clip_id") for edit in request.edits) > MOST_WIDE_EDITS:
        raise InvalidInput(f"At most {MOST_WIDE_EDITS} edits may name a speaker or a flag. Make them in several calls.")
    editor = Editor(Draft.of(request.dataset, CorpusFolder(store, request.prefix)))
    for number, edit in enumerate(request.edits, 1):
        try:
            editor.apply(edit)
        except (InvalidInput, NotFound) as error:
            raise type(error)(f"Edit {number}: {error}") from error
    return editor.finish()


class Editor:
    """Audio is cut last, so a clip can be edited under its old id throughout."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._clips = {stored.clip.id: stored for stored in draft.clips}
        # For each clip whose span has changed, the clips as they were that hold its sound.
        self._sounds: dict[str, list[StoredClip]] = {}
        # For each merged clip, the times between its parts, which a trim may have left sound in.
        self._gaps: dict[str, list[tuple[float, float]]] = defaultdict(list)
        # As they were, since one edit may clear the flag that the next one names.
        self._flags = {name: {flag.kind for flag in stored.clip.flags} for name, stored in self._clips.items()}
        self._done: Counter[str] = Counter()

    def apply(self, edit: ClipEdit) -> None:
        change = edit.WhichOneof("change")
        if change is None:
            raise InvalidInput("It changes nothing. Give a text, speaker, language, dropped, split, merge or trim.")
        if change not in ("speaker", "language", "dropped") and not edit.HasField("clip_id"):
            raise InvalidInput(f"A {change} is for one clip. Give its clip_id.")
        for stored in self._chosen(edit):
            self._done[self._change(stored, change, edit)] += 1

    def finish(self) -> StoredDataset:
        draft, shards = self._draft, ShardWriter(self._draft.folder)
        reader, before = draft.reader(), self._seconds_before()
        for name, sounds in self._sounds.items():
            clip = self._clips[name].clip
            audio = Timeline(reader, sounds).read(clip.start_seconds, end_of(clip))
            for gap in self._gaps[name]:
                start, end = (max(0, round((at - clip.start_seconds) * audio.rate)) for at in gap)
                audio.samples[start:end] = 0
            self._clips[name] = recut(self._clips[name], clip.start_seconds, audio, shards)
        shards.flush()
        draft.shards += shards.shards
        draft.clips = list(self._clips.values())
        draft.discarded_seconds += before - sum(self._clips[name].clip.seconds for name in self._sounds)
        draft.discarded_seconds = max(0, draft.discarded_seconds)
        if self._sounds:
            draft.sort()
        counts = ", ".join(f"{count:,} {what}" for what, count in self._done.items())
        draft.note(CLEANING_STEP_EDIT, f"Of the clips, {counts}.")
        return draft.write()

    def _seconds_before(self) -> float:
        return sum({old.sha256: old.clip.seconds for sounds in self._sounds.values() for old in sounds}.values())

    def _chosen(self, edit: ClipEdit) -> list[StoredClip]:
        clips = self._clips.values()
        match edit.WhichOneof("clips"):
            case "clip_id":
                return [clip_named(self._clips, edit.clip_id)]
            case "of_speaker":
                if chosen := [stored for stored in clips if stored.clip.speaker == clean_text(edit.of_speaker)]:
                    return chosen
                raise NotFound(f"No clip has the speaker {edit.of_speaker!r}. See `voxtune datasets show`.")
            case "with_flag":
                if chosen := [stored for stored in clips if edit.with_flag in self._flags[stored.clip.id]]:
                    return chosen
                raise NotFound("No clip has that flag. See `voxtune datasets show`.")
        raise InvalidInput("It names no clip. Give clip_id, of_speaker or with_flag.")

    def _change(self, stored: StoredClip, change: str, edit: ClipEdit) -> str:
        """Returns the words for what became of the clip."""
        clip = stored.clip
        match change:
            case "text":
                reasons = {flag.kind for flag in clip.flags}.difference(ADVICE)
                clip.dropped &= not (reasons and reasons.issubset(ABOUT_TEXT))
                _set_text(clip, edit.text)
                return "got a new text"
            case "speaker":
                clip.speaker = clean_text(edit.speaker)
                clear_flags(clip, [] if clip.dropped else [clips_pb2.CLIP_FLAG_KIND_UNCERTAIN_SPEAKER])
                return "got a new speaker"
            case "language":
                clip.language = language_code(edit.language)
                if not is_known_language(clip.language):
                    raise InvalidInput(f"{edit.language!r} is not a language of ISO 639. Give a code such as en.")
                return "got a new language"
            case "dropped":
                if not edit.dropped and edit.HasField("of_speaker") and any(f.kind in ABOUT_TEXT for f in clip.flags):
                    clear_flags(clip, ABOUT_SPEAKER)
                    return "still flagged for the text"
                if not edit.dropped:
                    clear_flags(clip, (*ABOUT_TEXT, *ABOUT_SPEAKER, clips_pb2.CLIP_FLAG_KIND_NO_SPEECH))
                clip.dropped = edit.dropped
                return "dropped" if edit.dropped else "restored"
            case "split":
                self._split(stored, edit.split)
                return "split"
            case "merge":
                self._merge(stored, clip_named(self._clips, edit.merge.clip_id))
                return "merged"
        end = edit.trim.end_seconds if edit.trim.HasField("end_seconds") else clip.seconds
        self._narrow(stored, edit.trim.start_seconds, end)
        return "trimmed"

    def _split(self, stored: StoredClip, split: ClipSplit) -> None:
        clip, second = stored.clip, StoredClip()
        if clip.text and not (split.first_text or split.second_text):
            raise InvalidInput(f"The clip {clip.id} has text. Give the text of each part.")
        second.CopyFrom(stored)
        second.clip.id = f"after-{self._done['split']}"
        self._sounds[second.clip.id], self._clips[second.clip.id] = self._sounds_of(stored), second
        self._gaps[second.clip.id], self._flags[second.clip.id] = [*self._gaps[clip.id]], {*self._flags[clip.id]}
        whole, machine, length = clip.text, clip.machine_transcribed, clip.seconds
        self._narrow(stored, 0, split.at_seconds)
        self._narrow(second, split.at_seconds, length, clip.id)
        for part, text in ((clip, split.first_text), (second.clip, split.second_text)):
            _set_text(part, text)
            part.machine_transcribed = machine and bool(part.text) and part.text in whole

    def _narrow(self, stored: StoredClip, start: float, end: float, name: str = "") -> None:
        clip = stored.clip
        if not (end <= clip.seconds + ROUNDING_SECONDS and min(end, clip.seconds) - start >= SHORTEST_SECONDS):
            raise InvalidInput(
                f"The clip {name or clip.id} lasts {clip.seconds:.2f} s, so it has no part from {start:g} to {end:g} s "
                f"of at least {SHORTEST_SECONDS} s. Count from the clip's own start."
            )
        self._sounds_of(stored)
        clip.start_seconds, clip.seconds = clip.start_seconds + start, min(end, clip.seconds) - start

    def _merge(self, stored: StoredClip, other: StoredClip) -> None:
        first, second = sorted((stored.clip, other.clip), key=lambda clip: clip.start_seconds)
        start, end, both = first.start_seconds, max(map(end_of, (first, second))), f"{first.id} and {second.id}"
        if stored is other or track_of(first) != track_of(second):
            raise InvalidInput(f"{both} are not two clips of one recording, so they cannot be merged.")
        if (gap := second.start_seconds - end_of(first)) > LONGEST_MERGED_GAP:
            raise InvalidInput(f"{both} lie {gap:.1f} s apart. Merge clips within {LONGEST_MERGED_GAP:g} s.")
        for each in (each.clip for each in self._clips.values() if not each.clip.dropped):
            if first.start_seconds < each.start_seconds < second.start_seconds and track_of(each) == track_of(first):
                raise InvalidInput(f"The clip {each.id} lies between {both}. Merge it too, or drop it first.")
        if end - start > LIMITS.clip_seconds:
            raise InvalidInput(f"Merged, {both} would pass the limit of {LIMITS.clip_seconds:g} s for a clip.")
        if bool(first.text) != bool(second.text):
            raise InvalidInput(f"Only one of {both} has text. Give the other its text first.")
        self._sounds[stored.clip.id] = [*self._sounds_of(stored), *self._sounds_of(other)]
        self._gaps[stored.clip.id] += [*self._gaps[other.clip.id], (end_of(first), second.start_seconds)]
        self._flags[stored.clip.id] |= self._flags[other.clip.id]
        del self._clips[other.clip.id], self._sounds[other.clip.id]
        clip = stored.clip
        clip.text, clip.start_seconds, clip.seconds = joined([first.text, second.text]), start, end - start
        clip.machine_transcribed |= other.clip.machine_transcribed
        clip.held_out &= other.clip.held_out
        clip.dropped &= other.clip.dropped
        clip.flags.extend(flag for flag in other.clip.flags if not has_flag(clip, flag.kind))

    def _sounds_of(self, stored: StoredClip) -> list[StoredClip]:
        if stored.clip.id not in self._sounds:
            self._sounds[stored.clip.id] = [StoredClip.FromString(stored.SerializeToString())]
        return self._sounds[stored.clip.id]


def _set_text(clip: Clip, text: str) -> None:
    clip.text, clip.machine_transcribed = clean_text(text), False
    clear_flags(clip, ABOUT_TEXT)
