import os

import pytest

from voxtune.collecting import collect_recordings


@pytest.fixture
def tree(tmp_path):
    for name in ("a/x.wav", "a/x.txt", "a/y.wav", "a/train.jsonl", "a/.git/HEAD", "a/__MACOSX/x.wav", "b/a/声 é.wav"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def test_a_folder_comes_without_its_hidden_files(tree):
    assert sorted(collect_recordings([tree / "a"]).files) == ["train.jsonl", "x.txt", "x.wav", "y.wav"]


def test_a_recording_brings_its_transcript(tree):
    assert sorted(collect_recordings([tree / "a/x.wav"]).files) == ["x.txt", "x.wav"]


def test_a_manifest_brings_its_folder_and_is_marked(tree):
    collection = collect_recordings([tree / "a/train.jsonl"])
    assert (len(collection.files), collection.manifests) == (4, ["train.jsonl"])


@pytest.mark.parametrize("name", ["y.TextGrid", "y.textgrid", "y.ass", "y.SBV", "y.json", "y.wav.json", "y.xlsx"])
def test_a_recording_brings_its_timings(tree, name):
    (tree / "a" / name).touch()
    assert set(collect_recordings([tree / "a/y.wav"]).files) == {name, "y.wav"}


@pytest.mark.parametrize("name", ["clips.xlsx", "clips.XLS", "cuts.jsonl.gz", "metadata.parquet"])
def test_workbooks_and_compressed_manifests_bring_their_folder(tree, name):
    (tree / "a" / name).touch()
    collection = collect_recordings([tree / "a" / name])
    assert (len(collection.files), collection.manifests) == (5, [name])


def test_a_parquet_file_of_recordings_comes_alone(tree):
    (tree / "a/train-0.parquet").touch()
    assert list(collect_recordings([tree / "a/train-0.parquet"]).files) == ["train-0.parquet"]


def test_folders_with_one_name_are_kept_apart(tree):
    assert {"a-1/x.wav", "a-2/声 é.wav"} < collect_recordings([tree / "a", tree / "b/a"]).files.keys()


def test_links_are_followed_but_not_in_circles(tree):
    (tree / "b/more").symlink_to(tree / "a")
    (tree / "b/a/again").symlink_to(tree / "b")
    assert len(collect_recordings([tree / "b"]).files) == 5


def test_a_name_that_is_not_utf8_still_travels(tmp_path):
    (tmp_path / os.fsdecode(b"caf\xe9.wav")).touch()
    assert list(collect_recordings([tmp_path]).files) == ["caf%e9.wav"]
