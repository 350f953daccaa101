"""Small uploads that expand to very much are refused before it is held, and dense but real ones are read."""

import json
import tracemalloc

import pytest

from harness.bombs import BOMBS, pax_tar
from tests.datasets.reading import Reading
from tests.datasets.test_archives import tarred, zipped
from voxtune_datasets.problems import MOST_ALIKE


@pytest.mark.parametrize("name", BOMBS)
def test_an_upload_that_expands_too_far_is_refused(name):
    reading = Reading(["a.wav"], {name: BOMBS[name](scale=0.1)})
    assert {(kind, file.startswith(name)) for kind, file, _ in reading.brief} == {("OVER_LIMIT", True)}


@pytest.mark.parametrize("name", ["large-headers.tgz", "long-rows.zip"])
def test_it_is_refused_before_it_is_held_in_memory(name):
    bomb = BOMBS[name](scale=0.1)
    tracemalloc.start()
    try:
        Reading(["a.wav"], {name: bomb})
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("records", [b"1" * 500_000, b"2 " * 30_000 + b"=\n", b"500009 a=" + b"1" * 499_999 + b"\n"])
def test_extended_headers_that_would_take_quadratic_time_are_damage(records):
    assert Reading(["a.wav"], {"a.tgz": pax_tar(records, 1)}).brief == [("UNREADABLE", "a.tgz", 0)]


def test_an_odd_member_with_a_large_attribute_is_read():
    archive = pax_tar(b"900000 SCHILY.xattr.icon=".ljust(899_999, b"x") + b"\n", 2)
    reading = Reading([], {"a.tgz": archive})
    assert (list(reading.texts), reading.brief) == (["a.tgz/0.wav", "a.tgz/1.wav"], [])


@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_the_most_regular_real_lists_are_read_from_an_archive(name):
    names = [f"{number:06}.wav" for number in range(3000)]
    lists = {
        "metadata.csv": "".join(f"{each}|yes\n" for each in names).encode(),
        "list.json": json.dumps([{"audio": each, "text": "yes"} for each in names], indent=1).encode(),
    }
    reading = Reading(names, {name: zipped(lists) if name == "a.zip" else tarred(lists, "gz")})
    assert (reading.texts, reading.brief) == (dict.fromkeys(names, "yes"), [])


def test_a_list_of_a_whole_corpus_beside_a_sample_of_it_lists_only_so_many_problems():
    rows = "".join(f"{number}.wav|yes\n" for number in range(MOST_ALIKE + 6))
    reading = Reading(["0.wav"], {"metadata.csv": rows})
    assert (reading.texts, len(reading.problems)) == ({"0.wav": "yes"}, MOST_ALIKE + 1)
    assert reading.problems[0].message.startswith("Of 10,005 problems")
