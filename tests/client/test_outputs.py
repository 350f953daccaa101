"""What becomes of the files that are already where a command writes."""

import hashlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from voxtune.files import files_under
from voxtune.outputs import move_in, write_output


def texts(folder):
    return {name: path.read_text() for name, path in files_under(folder).items()}


def deliver(folder, model_id, files):
    staging, notices = folder.with_name("staging"), []
    staging.mkdir(exist_ok=True)
    staged = {path: staging / str(number) for number, path in enumerate(files)}
    for path, text in files.items():
        staged[path].write_text(text)
    hashes = {path: hashlib.sha256(text.encode()).hexdigest() for path, text in files.items()}
    move_in(folder, staged, hashes, notices.append, model_id=model_id)
    return notices


def test_writing_to_one_place_again_and_again_leaves_one_file(tmp_path):
    notices = []
    for text in (b"one", b"two", b"three"):
        write_output(tmp_path / "a.txt", text, notices.append)
    assert (texts(tmp_path), notices) == ({"a.txt": "three"}, [])


def test_a_users_file_and_each_later_correction_are_kept(tmp_path):
    target, notices = tmp_path / "a.txt", []
    for by_hand in ("typed", "corrected", "corrected"):
        target.write_text(by_hand)
        write_output(target, b"heard", notices.append)
    assert texts(tmp_path) == {"a.txt": "heard", "a.txt.bak": "typed", "a.txt.2.bak": "corrected"}
    assert notices[0] == f"{target} was not written by Voxtune, or was changed since. It is kept as a.txt.bak."


def test_a_link_is_set_aside_and_what_it_leads_to_stays(tmp_path):
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "a.txt").symlink_to("notes")
    write_output(tmp_path / "a.txt", b"heard", print)
    assert texts(tmp_path) == {"a.txt": "heard", "a.txt.bak": "mine", "notes": "mine"}


@pytest.mark.parametrize(("own", "written"), [("config", "config/a.json"), ("config/a.json", "config")])
def test_a_file_and_a_folder_make_way_for_each_other(tmp_path, own, written):
    (path := tmp_path / "out" / own).parent.mkdir(parents=True)
    path.write_text("mine")
    deliver(tmp_path / "out", "model-1", {written: "new"})
    assert texts(tmp_path / "out") == {written: "new", own.replace("config", "config.bak"): "mine"}


def test_a_model_sets_aside_one_that_it_would_be_mixed_with_and_replaces_one_like_itself(tmp_path):
    folder = tmp_path / "out"
    deliver(folder, "model-1", {"config.json": "1", "model.bin": "1"})
    deliver(folder, "model-2", {"voice.pth": "2"})
    notices = deliver(folder, "model-3", {"config.json": "3", "model.safetensors": "3"})
    assert f"{folder / 'model.bin'} belongs to an earlier model. It is kept as model.bin.bak." in notices

    assert deliver(folder, "model-4", {"config.json": "4", "model.safetensors": "4"}) == []
    kept = {"voice.pth": "2", "config.json.bak": "1", "model.bin.bak": "1"}
    assert texts(folder) == kept | {"config.json": "4", "model.safetensors": "4"}


def test_a_users_originals_stay_theirs_when_the_same_files_are_downloaded_over_them(tmp_path):
    (folder := tmp_path / "out").mkdir()
    for name, text in (originals := {"config.json": "mine", "alice.bin": "mine"}).items():
        (folder / name).write_text(text)
    deliver(folder, "model-1", originals)

    notices = deliver(folder, "model-2", {"config.json": "2", "bob.bin": "2"})
    assert texts(folder) == {"config.json": "2", "bob.bin": "2", "config.json.bak": "mine", "alice.bin": "mine"}
    assert f"{folder} also has alice.bin. Move out whatever belongs to another model." in notices


@given(st.lists(st.tuples(st.booleans(), st.sets(st.sampled_from("abc"), min_size=1)), max_size=6))
def test_no_order_of_edits_and_downloads_loses_an_edit(tmp_path_factory, turns):
    (folder := tmp_path_factory.mktemp("turns") / "out").mkdir()
    for number, (by_hand, names) in enumerate(turns):
        edits = {text for text in texts(folder).values() if text.startswith("mine")}
        if by_hand:
            for name in names:
                (folder / name).write_text(f"mine {name} {number}")
        else:
            deliver(folder, f"model-{number}", dict.fromkeys(names, f"model {number}"))
            assert edits <= set(texts(folder).values())
