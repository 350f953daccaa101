import io

import numpy as np
import pytest

from tests.datasets.rig import Prepared, prepared, wav, wavs
from voxtune.errors import Damaged, WrongState
from voxtune.internal.v1.manifest_pb2 import Manifest, StoredClip
from voxtune.internal.v1.stored_pb2 import StoredDataset
from voxtune.v1.clips_pb2 import Clip, PreparationOptions, Problem
from voxtune_common.audio import decode
from voxtune_common.corpus.layout import CorpusFolder
from voxtune_common.corpus.reader import Corpus
from voxtune_common.corpus.transcribed import with_transcripts
from voxtune_common.corpus.writer import write_manifest
from voxtune_common.storage.store import Store


@pytest.fixture
def result(tmp_path):
    return prepared(tmp_path, wavs("a.wav", "b.wav", "c.wav", "d.wav") | {"a.txt": "Typed"})


def test_any_clips_are_read_in_the_order_asked(result):
    asked = [result.clips[index] for index in (3, 0, 2, 2)]
    found = list(result.corpus.audio(asked))
    assert [clip.source for clip, _ in found] == ["d.wav", "a.wav", "c.wav", "c.wav"]
    for clip, audio in found:
        np.testing.assert_array_equal(audio.samples, decode(io.BytesIO(wav(clip.source))).samples)


def test_a_changed_shard_is_noticed(result):
    (shard,) = result.store.entries("datasets/0/shards")
    result.store.put(shard.key, result.store.get(shard.key)[:-1] + b"?")
    with pytest.raises(Damaged, match="not what was written"):
        result.samples()


def test_a_manifest_of_a_later_version_is_refused(result):
    manifest = result.store.put("datasets/9/manifests/x", Manifest(version=3).SerializeToString())
    with pytest.raises(WrongState, match="newer"):
        Corpus(result.store, StoredDataset(manifest=manifest))


@pytest.mark.parametrize("offset", [0, 999, 1000, 2499, 2500, 9000])
def test_reading_starts_at_any_offset(tmp_path, offset):
    store = Store(tmp_path.as_uri())
    clips = [StoredClip(clip=Clip(id=str(number))) for number in range(2500)]
    problems = [Problem(line=number) for number in range(2500)]
    corpus = Corpus(store, write_manifest(CorpusFolder(store, "d"), PreparationOptions(), [], clips, problems, 0))
    assert [int(clip.id) for clip in corpus.clips(offset)] == list(range(offset, 2500))
    assert [problem.line for problem in corpus.problems(offset)] == list(range(offset, 2500))


def test_a_transcribed_copy_marks_its_text_and_has_its_own_audio_unless_it_is_to_share(result):
    a, b, c, d = (clip.id for clip in result.clips)
    texts = {a: ("ignored", "fr"), b: (" Heard\nthis ", "en"), c: ("", ""), d: ("那个", "zh")}
    sharing = with_transcripts(result.store, result.dataset, texts, "datasets/sharing", share=True)
    assert (sharing.lender_ids, list(result.store.entries("datasets/sharing/shards"))) == (["0"], [])
    copy = Prepared(result.store, with_transcripts(result.store, result.dataset, texts, "datasets/copy"))
    assert (copy.dataset.lender_ids, copy.corpus.manifest.version) == ([], 1)
    assert [(clip.text, clip.language, clip.machine_transcribed) for clip in copy.clips] == [
        ("Typed", "", False),
        ("Heard this", "en", True),
        ("", "", False),
        ("那个", "zh", True),
    ]
    assert (copy.summary.transcribed_count, copy.summary.machine_transcribed_count) == (3, 2)
    assert {clip.held_out for clip in copy.clips if clip.text} == {True, False}
    assert copy.brief == [("EMPTY_TEXT", "c.wav", 0)]
    assert len(copy.samples()) == 4
