import subprocess
import sys

import numpy as np
import pytest

from voxtune.errors import InvalidInput
from voxtune_rvc.retrieval import IndexSummary, blend, build_index, read_index, summarize_index


def rows(count, width=16, seed=0):
    return np.random.default_rng(seed).standard_normal((count, width)).astype(np.float32)


@pytest.fixture
def faiss():
    return pytest.importorskip("faiss", reason="faiss is not installed on macOS, where it crashes beside torch")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "голос.index"


@pytest.mark.parametrize(("count", "lists"), [(1, 1), (38, 1), (400, 10)])
def test_index_holds_every_row_as_the_original_tools_read_it(faiss, path, count, lists):
    bank = rows(count)
    path.write_bytes(build_index(np.array_split(bank, 3)))
    index = faiss.read_index(str(path))
    assert (index.nlist, index.nprobe) == (lists, 1)
    assert sorted(index.reconstruct_n(0, index.ntotal).tolist()) == sorted(bank.tolist())
    assert summarize_index(path) == IndexSummary(16, count)
    assert faiss.serialize_index(index).tobytes() == path.read_bytes()
    distances, ids = index.search(bank, 1)
    assert not distances.any()
    np.testing.assert_array_equal(index.reconstruct_n(0, count)[ids[:, 0]], bank)


@pytest.mark.parametrize(
    ("count", "probes", "direct_map"),
    [(3000, 1, False), (3000, 3, True), (3000, 500, False), (9, 1, False), (0, 1, False)],
)
def test_an_index_that_faiss_wrote_gives_the_neighbours_that_faiss_finds(faiss, path, count, probes, direct_map):
    index = faiss.index_factory(16, "IVF40,Flat")
    index.train(rows(2000))
    index.add(rows(count, seed=1))
    index.nprobe = probes
    index.make_direct_map(direct_map)
    faiss.write_index(index, str(path))
    queries = rows(2100, seed=2)
    distances, ids, neighbours = index.search_and_reconstruct(queries, 8)

    found, found_distances = read_index(path).search(queries, 8)

    np.testing.assert_allclose(np.sort(found_distances), np.where(ids >= 0, distances, np.inf), rtol=1e-5)
    np.testing.assert_allclose(found.sum(axis=1), np.where(ids[..., None] >= 0, neighbours, 0).sum(axis=1), atol=1e-5)


def test_the_lists_are_as_tight_as_those_that_faiss_makes(faiss, path):
    bank = rows(4000)
    path.write_bytes(build_index([bank]))
    ours = faiss.read_index(str(path))
    theirs = faiss.index_factory(16, f"IVF{ours.nlist},Flat")
    theirs.train(bank)
    spread = [index.quantizer.search(bank, 1)[0].mean() for index in (ours, theirs)]
    assert spread[0] == pytest.approx(spread[1], rel=0.02)


def test_repeated_rows_leave_no_list_empty(path):
    path.write_bytes(build_index([np.tile(rows(3), (200, 1))]))
    assert read_index(path).sizes.tolist() == [200] * 3


def test_features_that_are_not_finite_make_no_index():
    with pytest.raises(InvalidInput, match="not finite"):
        build_index([rows(50), np.full((1, 16), np.nan)])


def test_any_changed_byte_is_refused_by_name_or_leaves_an_index_that_can_be_searched(path):
    whole, refused = build_index([rows(80, width=2)]), 0
    for place in range(len(whole) - 80 * 16):
        for value in (0, 0x7F, 0xFF):
            path.write_bytes(whole[:place] + bytes([value]) + whole[place + 1 :])
            try:
                with np.errstate(all="ignore"):
                    assert np.isfinite(blend(rows(3, width=2), read_index(path), 0.5)).all()
            except InvalidInput as error:
                assert path.name in str(error)
                refused += 1
    assert refused > 200


def test_the_index_brings_no_second_openmp_runtime_into_a_process(path):
    script = """
import sys, numpy, pathlib, threadpoolctl
from voxtune_rvc.retrieval import blend, build_index, read_index
path, bank = pathlib.Path(sys.argv[1]), numpy.eye(100, dtype="f4")
path.write_bytes(build_index([bank], max_rows=80, centres=50))
blend(bank, read_index(path), 1)
print([pool["filepath"] for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "openmp"])
"""
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "[]\n"


def test_many_rows_are_replaced_by_centres(path):
    path.write_bytes(build_index([rows(500) + 10, rows(500) - 10], max_rows=400, centres=50))
    centres = read_index(path).rows
    assert summarize_index(path).rows == 50
    assert {round(mean, -1) for mean in centres.mean(axis=1)} == {-10, 10}


def test_a_row_of_the_training_data_blends_to_itself(path):
    bank = rows(5)
    path.write_bytes(build_index([bank]))
    np.testing.assert_allclose(blend(bank, read_index(path), 1.0), bank, atol=1e-6)


def test_a_feature_whose_list_is_empty_stays_as_it_is(faiss, path):
    index = faiss.index_factory(16, "IVF2,Flat")
    index.train(np.concatenate([rows(50) + 10, rows(50) - 10]))
    index.add(rows(50) + 10)
    faiss.write_index(index, str(path))
    features = rows(3, seed=1) - 10
    np.testing.assert_allclose(blend(features, read_index(path), 0.75), features, rtol=1e-6)


@pytest.mark.parametrize("kept", [0, 3, 40, 100, 700, 20_000, -10])
def test_a_cut_index_is_refused_by_name(path, kept):
    path.write_bytes(build_index([rows(400)])[:kept])
    with pytest.raises(InvalidInput, match=path.name):
        read_index(path)


def test_an_index_whose_lists_are_in_another_file_is_refused(faiss, path, tmp_path):
    index = faiss.index_factory(16, "IVF2,Flat")
    index.train(rows(100))
    lists = faiss.OnDiskInvertedLists(2, index.code_size, str(tmp_path / "lists"))
    index.replace_invlists(lists)
    index.add(rows(10))
    faiss.write_index(index, str(path))
    with pytest.raises(InvalidInput, match="not an RVC index"):
        read_index(path)
