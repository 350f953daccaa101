import numpy as np
import pytest

from harness.mixtures import conversation, counting, lj, noise, noisy, stranger
from tests.cleaner.rig import CPU, attempt_for, cleaned, flags, work_for
from tests.datasets.rig import Prepared, prepared
from voxtune.errors import InvalidInput
from voxtune.files import sha256_of
from voxtune.v1.cleaning_pb2 import KEPT_SPEAKERS_ALL, KEPT_SPEAKERS_MAIN
from voxtune.v1.clips_pb2 import CLIP_FLAG_KIND_UNCERTAIN_SPEAKER
from voxtune_cleaner.models import voice_encoder
from voxtune_cleaner.stages import clean
from voxtune_common.audio import encode_wav
from voxtune_common.corpus.draft import Draft
from voxtune_common.corpus.layout import CorpusFolder
from voxtune_common.worker.attempt import Stopped

RATE = 16_000


@pytest.fixture(scope="module")
def talk(speech):
    host, guest = [lj(speech, n, RATE) for n in (4, 5, 6, 7)], [counting(speech, "george", n, RATE) for n in (5, 6, 7)]
    return conversation(
        [("host", host[0]), *(t for g, h in zip(guest, host[1:], strict=True) for t in (("guest", g), ("host", h)))],
        RATE,
    )


@pytest.fixture(scope="module")
def parent(talk, tmp_path_factory):
    return prepared(tmp_path_factory.mktemp("talk"), {"talk.wav": encode_wav(talk.samples, RATE)})


def shares(talk, clips, offset=0):
    return talk.shares([(clip.start_seconds - offset, clip.seconds) for clip in clips])


def test_a_noisy_talk_after_music_keeps_its_host(talk, tmp_path):
    jingle = noise("music", 8 * RATE, RATE)
    samples = np.concatenate([0.06 * jingle / jingle.std(), noisy(talk.samples, RATE, "pink", 10)])
    result = cleaned(prepared(tmp_path, {"talk.wav": encode_wav(samples, RATE)}))
    kept = shares(talk, result.clips, offset=8)
    assert kept["host"] > 0.9
    assert kept["guest"] < 0.02
    assert result.clips[0].start_seconds > 7
    assert {flag for clip in result.dropped for flag in flags(clip)} >= {"other_speaker"}
    assert max(clip.seconds for clip in result.clips) <= 15
    assert {clip.held_out for clip in result.clips} == {True, False}


def test_all_speakers_are_named_and_their_clean_sound_is_unchanged(talk, parent):
    result = cleaned(parent, keep=KEPT_SPEAKERS_ALL)
    assert (parent.summary.speaker_count, sorted(result.summary.seconds_by_speaker)) == (0, ["speaker-1", "speaker-2"])
    assert shares(talk, [clip for clip in result.clips if clip.speaker == "speaker-2"])["host"] < 0.02
    assert min(shares(talk, result.clips).values()) > 0.95
    for clip, samples in zip(result.clips, result.samples(), strict=True):
        np.testing.assert_allclose(samples, talk.samples[round(clip.start_seconds * RATE) :][: len(samples)], atol=2e-5)


def test_a_sample_picks_its_speaker_and_a_strangers_is_refused(speech, talk, parent):
    kept = shares(talk, cleaned(parent, voice=encode_wav(counting(speech, "george", 9, 8000), 8000)).clips)
    assert (kept["guest"] > 0.9, kept["host"] < 0.02) == (True, True)
    with pytest.raises(InvalidInput, match="Nobody in the recordings sounds like"):
        cleaned(parent, voice=encode_wav(stranger(speech, RATE), RATE))
    for sample, cause in ((b"no sound", "cannot be read"), (encode_wav(np.zeros(RATE), RATE), "No speech was found")):
        with pytest.raises(InvalidInput, match=cause):
            cleaned(parent, voice=sample)


def test_named_speakers_and_single_words_all_stay(speech, tmp_path):
    words = {path.name: path.read_bytes() for path in sorted(speech.glob("digits/test/*_0.flac"))}
    short = cleaned(prepared(tmp_path, words))
    assert (len(short.clips), short.outcome("find_speakers")) == (30, "not_possible")
    files = {f"{name}/1.wav": encode_wav(counting(speech, name, 5, 8000), 8000) for name in ("george", "nicolas")}
    named = cleaned(prepared(tmp_path, files, speakers_from_folders=True))
    assert ([clip.speaker for clip in named.clips], named.outcome("find_speakers")) == (
        ["george", "nicolas"],
        "not_needed",
    )


def test_an_attempt_that_was_stopped_leaves_its_batches_to_the_next(parent):
    store, work = parent.store, work_for(parent)
    first = attempt_for(store, work, lambda update: update.progress.done and first.request_stop())
    with pytest.raises(Stopped):
        clean(first, CPU)
    done = {entry.key: entry.modified for entry in store.entries(f"{work.prefix}/work/batches")}
    resumed = clean(attempt_for(store, work), CPU)
    assert done
    assert done.items() <= {entry.key: entry.modified for entry in store.entries(f"{work.prefix}/work/batches")}.items()
    assert resumed.summary == cleaned(parent).summary


@pytest.mark.slow
def test_the_weights_are_fetched_without_a_compiler_where_the_package_is_absent(tmp_path):
    voice_encoder.fetch_weights(tmp_path)
    assert list(map(sha256_of, tmp_path.iterdir())) == [voice_encoder.SHA256]


def test_a_speaker_stays_one_where_only_part_of_the_noise_is_removed(speech, tmp_path):
    halves = [np.concatenate([lj(speech, n, RATE) for n in numbers]) for numbers in ((1, 2, 3, 4), (5, 6, 7, 9))]
    files = {
        f"{snr}.wav": encode_wav(noisy(half, RATE, "white", snr), RATE)
        for half, snr in zip(halves, (14, 17), strict=True)
    }
    result = cleaned(prepared(tmp_path, files))
    assert (result.outcome("denoise"), list(result.summary.seconds_by_speaker)) == ("done", ["speaker-1"])
    assert not result.dropped


def test_the_only_name_stays_with_its_own_voice(speech, tmp_path):
    files = {f"{n}.wav": encode_wav(lj(speech, n, RATE), RATE) for n in (1, 3, 5)}
    files |= {f"george/{n}.wav": encode_wav(counting(speech, "george", n, RATE), RATE) for n in (5, 6)}
    draft = Draft.of((parent := prepared(tmp_path, files)).dataset, CorpusFolder(parent.store, "datasets/named"))
    for clip in (stored.clip for stored in draft.clips):
        clip.speaker = "george" * clip.source.startswith("george")
    result = cleaned(Prepared(parent.store, draft.write()), keep=KEPT_SPEAKERS_ALL)
    assert {(clip.source.startswith("george"), clip.speaker) for clip in result.clips} == {
        (True, "george"),
        (False, "speaker-1"),
    }


def test_a_clip_of_two_voices_is_dropped_by_a_later_cleaning_too(parent):
    draft = Draft.of(cleaned(parent, keep=KEPT_SPEAKERS_ALL).dataset, CorpusFolder(parent.store, "datasets/mixed"))
    mixed = draft.clips[0].clip
    mixed.speaker = ""
    mixed.flags.add(kind=CLIP_FLAG_KIND_UNCERTAIN_SPEAKER)
    result = cleaned(Prepared(parent.store, draft.write()), keep=KEPT_SPEAKERS_MAIN)
    assert (result.dropped[0].id, flags(result.dropped[0])) == (mixed.id, ["uncertain_speaker"])
