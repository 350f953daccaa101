import pytest

from tests.datasets.reading import Reading
from voxtune_datasets.matching import AudioIndex
from voxtune_datasets.problems import UnusableInput


@pytest.mark.parametrize(
    "reference",
    [
        "set/wavs/Café 1.5.wav",
        "/home/ann/old/wavs/Café 1.5.wav",
        "C:\\Users\\Ann\\WAVS\\CAFÉ 1.5.WAV",
        "Cafe\u0301 1.5",
        "./wavs/Café 1.5.mp3",
        "../../wavs/Café 1.5.wav",
    ],
)
def test_a_path_from_another_machine_is_matched_by_its_ending(reference):
    assert (
        AudioIndex(["set/wavs/Café 1.5.wav", "set/wavs/Café 1.wav"]).find(reference, "").path == "set/wavs/Café 1.5.wav"
    )


@pytest.mark.parametrize(
    ("reference", "folder", "expected"),
    [
        ("/x/bob/wavs/1.wav", "", "bob/wavs/1.wav"),
        ("1", "bob", "bob/wavs/1.wav"),
        ("wavs/1", "ann/lists", "ann/wavs/1.wav"),
        ("/x/2.flac", "", "2.flac"),
        ("/x/A.wav", "", "A.wav"),
    ],
)
def test_the_longest_ending_and_then_the_nearest_file_wins(reference, folder, expected):
    index = AudioIndex(["ann/wavs/1.wav", "bob/wavs/1.wav", "2.wav", "2.flac", "a.wav", "A.wav"])
    assert index.find(reference, folder).path == expected


def test_two_candidates_give_a_message_that_names_both():
    with pytest.raises(UnusableInput, match=r"could be ann/1\.wav or bob/1\.wav"):
        AudioIndex(["ann/1.wav", "bob/1.wav"]).find("/data/1.wav", "")


def test_an_ending_is_made_of_whole_names():
    with pytest.raises(UnusableInput, match="not among"):
        AudioIndex(["11.wav"]).find("1.wav", "")


def test_another_speakers_file_does_not_stand_in_for_a_missing_one():
    reading = Reading(["ann/2.wav", "bob/1.wav"], {"m.csv": "ann/1.wav|Ann's\nann/2.wav|Hers too\n"})
    assert reading.texts["bob/1.wav"] is None
    assert reading.brief[0] == ("MISSING", "m.csv", 1)


def test_a_file_belongs_to_the_list_that_is_closest_to_it():
    reading = Reading(["bob/1.wav"], {"ann/m.csv": "1|Ann's", "bob/m.csv": "1|Bob's"})
    assert (reading.texts, reading.brief) == ({"bob/1.wav": "Bob's"}, [("MISSING", "ann/m.csv", 1)])


def test_two_texts_for_one_file_give_a_message_and_no_clip():
    reading = Reading(["1.wav"], {"m.csv": "1|one\n1|won\n"})
    assert (reading.texts, reading.brief) == ({}, [("AMBIGUOUS", "m.csv", 2)])
