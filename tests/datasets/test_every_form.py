"""A dataset gives the same clips, texts, times and speakers, whatever form it is written in."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.datasets import forms
from tests.datasets.forms import TIMED_FORMS, WITH_SPEAKERS, Said
from tests.datasets.reading import Reading
from tests.datasets.rig import prepared, wav
from voxtune.v1.clips_pb2 import PROBLEM_SEVERITY_NOTE

WORDS = ["the", "kettle", "it's", "1984", "naïve,", '"so"', "Привет", "3.5", "a;b", "10:30", "и", "rain.", "R&D", "好"]
sentences = st.builds(
    lambda first, rest: " ".join([first, *rest]),
    st.sampled_from(["Well,", "We", "Où", "2"]),
    st.lists(st.sampled_from(WORDS), min_size=2, max_size=6),
)
speakers = st.sampled_from(["ann", "Bo Li", "Zoë", "12"])


@st.composite
def segments(draw):
    said, hundredths = [], draw(st.sampled_from([0, 7, 350_000]))
    for _ in range(draw(st.integers(1, 5))):
        start = hundredths + draw(st.integers(0, 300))
        hundredths = start + draw(st.integers(20, 900))
        said.append(
            Said(start / 100, hundredths / 100, draw(st.sampled_from(["ann", "Bo Li", "Zoë"])), draw(sentences))
        )
    return said


@pytest.mark.parametrize("form", TIMED_FORMS)
@settings(max_examples=25)
@given(segments().filter(lambda said: said[-1].end < 3600))
def test_every_timed_form_gives_the_same_segments(form, said):
    reading = Reading(["talk.wav"], TIMED_FORMS[form](said))

    read = sorted(Said(e.span.start, e.span.end, e.speaker, e.text) for e in reading.entries)
    assert read == [each if form in WITH_SPEAKERS else each._replace(speaker="") for each in said]
    assert [each.message for each in reading.problems if each.severity != PROBLEM_SEVERITY_NOTE] == []


def test_every_timed_form_gives_the_same_clips(tmp_path):
    said = [Said(0.5, 2.25, "ann", "The kettle is on."), Said(3.0, 5.0, "bob", "We walked home, and it rained.")]
    clips = {}
    for form, write in TIMED_FORMS.items():
        made = prepared(tmp_path, {"talk.wav": wav("talk", 6)} | write(said)).clips
        clips[form] = [(clip.id, clip.start_seconds, clip.seconds, clip.text) for clip in made]

    assert [each[1:] for each in clips["csv"]] == [(0.5, 1.75, said[0].text), (3.0, 2.0, said[1].text)]
    assert clips == dict.fromkeys(TIMED_FORMS, clips["csv"])


def clip_forms(rows):
    """rows: (file, speaker, text)."""
    records = [{"file_name": file, "speaker": speaker, "text": text} for file, speaker, text in rows]
    headed = [["audio", "speaker", "text"], *map(list, rows)]
    return [
        {"metadata.csv": forms.table(headed)},
        {"metadata.csv.gz": forms.gzipped(forms.table(headed, "|"))},
        {"voice.list": "\n".join(f"D:\\voice\\{file}|{speaker}|auto|{text}" for file, speaker, text in rows)},
        {"metadata.jsonl": forms.json_lines(records)},
        {"metadata.parquet": forms.parquet_of(records)},
        {"metadata.xlsx": forms.xlsx(clips=[["My recordings"], [], *headed], notes=[])},
        {"metadata.xls": forms.xls(headed)},
    ]


@settings(max_examples=25)
@given(st.lists(st.tuples(speakers, sentences), min_size=1, max_size=5))
def test_every_form_of_list_gives_the_same_texts_and_speakers(said):
    rows = [(f"{number}.wav", *each) for number, each in enumerate(said)]
    for files in clip_forms(rows):
        assert Reading([file for file, *_ in rows], files).column("speaker", "text") == said, files


def test_audio_within_parquet_gives_the_clips_that_the_files_do(tmp_path):
    rows = [(f"{word}.wav", "ann", f"This is clip {word}.") for word in ("one", "two", "three")]
    sounds = {file: wav(file) for file, *_ in rows}
    embedded = [
        {"id": file, "audio": {"bytes": sounds[file], "path": "audio.wav"}, "speaker": speaker, "sentence": text}
        for file, speaker, text in rows
    ]
    shards = {f"data/train-{n}.parquet": forms.parquet_of(part) for n, part in enumerate((embedded[:2], embedded[2:]))}

    loose, packed = (prepared(tmp_path, files).clips for files in (sounds | clip_forms(rows)[0], shards))
    assert len(packed) == 3
    assert {(c.id, c.speaker, c.text) for c in packed} == {(c.id, c.speaker, c.text) for c in loose}
