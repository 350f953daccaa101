import io
import tarfile
import zipfile

import pytest

from tests.datasets.rig import prepared, wav, wavs
from voxtune.errors import InvalidInput
from voxtune_datasets.limits import Limits

FILES = wavs("声音/wavs/é 1.wav", "声音/wavs/2.wav") | {"声音/metadata.csv": "é 1|one\n2|two\n".encode()}
JUNK = dict.fromkeys(
    ["__MACOSX/声音/._2.wav", "声音/.DS_Store", "声音/Thumbs.db", "声音/cover.jpg", "._x.wav"], b"\0\xff"
)


def zipped(files, method=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def tarred(files, compression="", links=()):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=f"w:{compression}") as archive:
        for name, target in links:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = tarfile.SYMTYPE, target
            archive.addfile(info)
        for name, data in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return file.getvalue()


@pytest.mark.parametrize(
    "upload",
    [
        FILES | JUNK,
        {"a.ZIP": zipped({"声音/": b""} | FILES | JUNK)},
        {"a.zip": zipped({name.replace("/", "\\"): data for name, data in FILES.items()})},
        {"a.tar": tarred(FILES | JUNK)},
        {"a.tgz": tarred({f"./{name}": data for name, data in FILES.items()}, "gz")},
        {"a.tar.xz": tarred(FILES, "xz")},
    ],
    ids=["folder", "zip", "backslashes", "tar", "gzip", "xz"],
)
def test_an_archive_gives_the_clips_of_its_folder_and_junk_is_skipped(tmp_path, upload):
    result = prepared(tmp_path, upload)
    assert [(clip.source.rpartition("声音/")[2], clip.text) for clip in result.clips] == [
        ("wavs/2.wav", "two"),
        ("wavs/é 1.wav", "one"),
    ]
    assert result.brief == []


@pytest.mark.parametrize(
    ("encoding", "source", "problems"),
    [("utf-8", "a.zip/中.wav", []), ("gbk", "a.zip/%D6%D0.wav", [("UNREADABLE", "a.zip", 0)])],
)
def test_zip_names_that_state_no_encoding_are_utf8_or_reported(tmp_path, encoding, source, problems):
    name = "中.wav".encode(encoding)
    placeholder = "x" * len(name)
    result = prepared(tmp_path, {"a.zip": zipped({placeholder: wav("1")}).replace(placeholder.encode(), name)})
    assert ([clip.source for clip in result.clips], result.brief) == ([source], problems)


def test_no_member_reaches_outside_its_dataset(tmp_path):
    (tmp_path / "private.wav").write_bytes(wav("private"))
    members = wavs("../escaped.wav", f"{tmp_path}/absolute.wav", "fine.wav")
    upload = {
        "a.tar": tarred(members, links=[("link.wav", str(tmp_path / "private.wav"))]),
        "b.zip": zipped(wavs("..\\escaped.wav", "C:/escaped.wav")),
        "m.csv": f"fine|ok\n{tmp_path}/private.wav|no\n../private.wav|no\n",
    }
    result = prepared(tmp_path, upload)
    assert [clip.source for clip in result.clips] == ["a.tar/fine.wav"]
    assert [kind for kind, _, _ in result.brief] == ["REFUSED"] * 5 + ["MISSING"] * 2
    assert [path.name for path in tmp_path.rglob("*.wav")] == ["private.wav"]


@pytest.mark.parametrize("name", ["bomb.zip", "bomb.tar.gz"])
def test_an_archive_that_expands_too_far_is_refused_before_it_is_written(tmp_path, name):
    zeros = {"zeros.wav": bytes(2_000_000)}
    bomb = zipped(zeros) if name.endswith("zip") else tarred(zeros, "gz")
    result = prepared(tmp_path, wavs("a.wav") | {name: bomb}, Limits(expansion_allowance=100_000))
    assert result.brief == [("OVER_LIMIT", name, 0)]
    assert list(tmp_path.rglob("member-*")) == []


def test_archives_share_one_limit_on_size_and_on_count(tmp_path):
    upload = {"a.zip": zipped(wavs("1.wav", "2.wav")), "b.zip": zipped(wavs("3.wav", "4.wav"))}
    assert prepared(tmp_path, upload, Limits(expanded_bytes=40_000)).brief == [("OVER_LIMIT", "b.zip", 0)]
    with pytest.raises(InvalidInput, match="more than 3 files"):
        prepared(tmp_path, upload, Limits(file_count=3))


@pytest.mark.parametrize("lost", [8000, 16384 + 100, 16384 + 512])
def test_a_tar_that_is_cut_off_keeps_its_whole_members_and_says_so(tmp_path, lost):
    whole = tarred(wavs("1.wav", "2.wav"))
    result = prepared(tmp_path, {"a.tar": whole[: 2 * (512 + 16384) - lost]})
    assert [clip.source for clip in result.clips] == ["a.tar/1.wav"]
    assert result.brief[0] == ("UNREADABLE", "a.tar", 0)


def test_a_damaged_member_costs_only_itself(tmp_path):
    archive = bytearray(zipped(wavs("1.wav", "2.wav"), zipfile.ZIP_STORED))
    archive[500] ^= 0xFF
    result = prepared(tmp_path, {"a.zip": bytes(archive), "b.zip": b"not a zip", "c.rar": b"Rar!"})
    assert [clip.source for clip in result.clips] == ["a.zip/2.wav"]
    assert result.brief == [("UNREADABLE", name, 0) for name in ("a.zip/1.wav", "b.zip", "c.rar")]


def test_a_member_with_an_overlong_path_is_refused_alone(tmp_path):
    result = prepared(tmp_path, {"a.tar": tarred(wavs("1.wav", "x" * 2000 + ".wav"))})
    assert (len(result.clips), result.brief) == (1, [("OVER_LIMIT", "a.tar", 0)])
