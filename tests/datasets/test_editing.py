import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.datasets.rig import Prepared, babble, prepared, wavs
from voxtune.errors import InvalidInput, NotFound
from voxtune.internal.v1.corpus_pb2 import EditCorpusRequest
from voxtune.v1.cleaning_pb2 import ClipEdit
from voxtune.v1.clips_pb2 import CLIP_FLAG_KIND_UNCERTAIN_SPEAKER, CLIP_FLAG_KIND_WRONG_TEXT
from voxtune_common.audio import encode_wav
from voxtune_common.corpus.draft import Draft
from voxtune_common.corpus.layout import CorpusFolder
from voxtune_datasets.editing import edited
from voxtune_datasets.limits import Limits

SUBTITLES = "".join(
    f"{n}\n00:00:{a},000 --> 00:00:{b},000\nLine number {n}.\n\n"
    for n, a, b in ((1, "00", "02"), (2, "03", "05"), (3, "08", "10"))
)


@pytest.fixture(scope="module")
def parent(tmp_path_factory):
    files = {"talk.wav": encode_wav(babble(11), 8000), "talk.srt": SUBTITLES} | wavs("z.wav")
    return prepared(tmp_path_factory.mktemp("edits"), files, speaker="ann")


def edit(dataset, *edits):
    prefix = f"datasets/{len(dataset.store.folders('datasets'))}"
    request = EditCorpusRequest(dataset=dataset.dataset, edits=[ClipEdit(**each) for each in edits], prefix=prefix)
    return Prepared(dataset.store, edited(dataset.store, request))


def test_labels_change_in_a_new_dataset_that_stores_no_audio(parent):
    first, _, _, last = (clip.id for clip in parent.clips)
    result = edit(
        parent,
        {"clip_id": first[:6], "text": " =New\ntext "},
        {"of_speaker": "ann", "speaker": "Anne"},
        {"clip_id": last, "language": "German"},
        {"clip_id": last, "text": "Ja."},
    )
    assert [(clip.text, clip.speaker, clip.language) for clip in result.clips[::3]] == [
        ("=New text", "Anne", ""),
        ("Ja.", "Anne", "de"),
    ]
    assert [(clip.id, clip.held_out) for clip in result.clips] == [(clip.id, clip.held_out) for clip in parent.clips]
    assert (result.brief, parent.brief) == ([], [("EMPTY_TEXT", "z.wav", 0)])
    assert not list(parent.store.entries(f"{result.corpus.folder.prefix}/shards"))
    np.testing.assert_array_equal(np.concatenate(result.samples()), np.concatenate(parent.samples()))


def test_a_dropped_clip_is_no_problem_and_comes_back_whole(parent):
    held = next(clip for clip in parent.clips if clip.held_out)
    without = edit(parent, {"clip_id": held.id, "dropped": True})
    assert (without.summary.clip_count, without.summary.dropped_count, without.problems) == (3, 1, parent.problems)
    assert without.summary.held_out_count == 1
    restored = edit(without, {"clip_id": held.id, "dropped": False})
    assert ([clip.id for clip in restored.clips], restored.dataset.lender_ids) == (
        [clip.id for clip in parent.clips],
        ["0"],
    )


def test_a_merge_keeps_the_recordings_times_and_a_trim_cuts_its_ends(parent):
    first, second, *_ = (clip.id for clip in parent.clips)
    result = edit(
        parent, {"clip_id": second, "merge": {"clip_id": first}}, {"clip_id": second, "trim": {"start_seconds": 0.5}}
    )
    assert (result.clips[0].text, result.clips[0].start_seconds, result.clips[0].seconds) == (
        "Line number 1. Line number 2.",
        0.5,
        4.5,
    )
    one, two, *_ = parent.samples()
    np.testing.assert_array_equal(result.samples()[0], np.concatenate([one[4000:], np.zeros(8000), two]))


@settings(max_examples=12)
@given(st.floats(0.11, 1.89))
def test_a_split_and_a_merge_give_the_same_clip_again(parent, at):
    split = {"at_seconds": at, "first_text": "Line", "second_text": "number 2."}
    parts = edit(parent, {"clip_id": parent.clips[1].id, "split": split})
    assert [clip.text for clip in parts.clips[1:3]] == ["Line", "number 2."]
    again = edit(parts, {"clip_id": parts.clips[1].id, "merge": {"clip_id": parts.clips[2].id}})
    assert [(clip.id, clip.text) for clip in again.clips] == [(clip.id, clip.text) for clip in parent.clips]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({}, "changes nothing"),
        ({"split": {"at_seconds": 1}}, "Give the text of each part"),
        ({"split": {"at_seconds": 4, "first_text": "a"}}, "lasts 2.00 s"),
        ({"trim": {"start_seconds": 1, "end_seconds": 0.5}}, "no part from 1 to 0.5 s"),
        ({"trim": {"start_seconds": float("nan")}}, "no part"),
        ({"merge": 2}, "3.0 s apart"),
        ({"merge": 3}, "not two clips of one recording"),
        ({"merge": {"clip_id": "0123456"}}, "no clip '0123456'"),
        ({"language": "Elvish!"}, "not a language"),
    ],
)
def test_an_edit_that_cannot_be_made_is_named(parent, change, cause):
    if isinstance(change.get("merge"), int):
        change = {"merge": {"clip_id": parent.clips[change["merge"]].id}}
    with pytest.raises((InvalidInput, NotFound), match=f"Edit 2: .*{cause}"):
        edit(parent, {"of_speaker": "ann", "speaker": "Anne"}, {"clip_id": parent.clips[1].id, **change})


def test_the_last_clip_cannot_be_dropped(parent):
    with pytest.raises(InvalidInput, match="every clip"):
        edit(parent, {"of_speaker": "ann", "dropped": True})


def test_a_recording_too_long_for_its_text_is_cut_and_the_text_awaits_cleaning(tmp_path):
    files = {"book.wav": encode_wav(babble(25), 8000), "book.txt": "Once upon\na time."}
    result = prepared(tmp_path, files, Limits(clip_seconds=20))
    assert (result.summary.seconds, result.summary.transcribed_count, result.brief) == (
        25,
        0,
        [("UNALIGNED_TEXT", "book.wav", 0)],
    )
    later = edit(result, {"clip_id": result.clips[0].id, "speaker": "ann"})
    assert [(script.text, script.end_seconds) for script in later.corpus.scripts()] == [("Once upon a time.", 25)]


def test_a_merge_keeps_trimmed_sound_out_and_passes_over_no_clip(parent):
    first, second = (clip.id for clip in parent.clips[:2])
    merge = {"clip_id": first, "merge": {"clip_id": second}}
    samples = edit(parent, {"clip_id": first, "trim": {"end_seconds": 1.5}}, merge).samples()[0]
    assert (samples[:12000].any(), samples[12000:24000].any(), samples[24000:].any()) == (True, False, True)
    halves = edit(parent, {"clip_id": first, "split": {"at_seconds": 1.5, "first_text": "a", "second_text": "b"}})
    with pytest.raises(InvalidInput, match=f"{halves.clips[1].id} lies between"):
        edit(halves, merge | {"clip_id": halves.clips[0].id})


def test_a_warning_of_length_stands_until_its_clip_is_shorter(tmp_path):
    long = prepared(tmp_path, {"long.wav": encode_wav(babble(35), 8000), "long.txt": "word " * 80} | wavs("z.wav"))
    clip = long.clips[0].id
    assert "CLIP_LENGTH" in str(edit(long, {"clip_id": clip, "speaker": "bo"}).brief)
    assert "CLIP_LENGTH" not in str(edit(long, {"clip_id": clip, "trim": {"end_seconds": 20}}).brief)


def test_a_speaker_comes_back_without_her_wrong_texts_and_a_flag_can_be_named_twice(parent):
    draft = Draft.of(parent.dataset, CorpusFolder(parent.store, "datasets/flagged"))
    kinds = (CLIP_FLAG_KIND_WRONG_TEXT, CLIP_FLAG_KIND_UNCERTAIN_SPEAKER)
    for stored, kind in zip(draft.clips, kinds, strict=False):
        stored.clip.dropped = True
        stored.clip.flags.add(kind=kind)
    flagged = Prepared(parent.store, draft.write())
    assert edit(flagged, {"of_speaker": "ann", "dropped": False}).summary.dropped_count == 1
    named = edit(flagged, {"with_flag": kinds[1], "dropped": False}, {"with_flag": kinds[1], "speaker": "bo"})
    assert [clip.speaker for clip in named.clips] == ["bo", "ann", "ann"]
