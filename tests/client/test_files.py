from voxtune.files import MESSAGE_BYTES, bytes_chunks, describe_bytes, describe_file
from voxtune.v1.common_pb2 import File

# The first example of FIPS 180-2.
SHA256_OF_ABC = "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"


def test_bytes_and_a_file_of_them_are_described_alike(tmp_path):
    (tmp_path / "source").write_bytes(b"abc")
    expected = File(path="texts/a.txt", sha256=SHA256_OF_ABC, size_bytes=3)

    assert describe_bytes("texts/a.txt", b"abc") == expected
    assert describe_file("texts/a.txt", tmp_path / "source") == expected


def test_files_of_no_chunk_one_and_several_are_sent_whole():
    contents = {"empty": b"", "full": b"a" * MESSAGE_BYTES, "longer": b"b" * MESSAGE_BYTES + b"c"}
    chunks = [chunk for path, content in contents.items() for chunk in bytes_chunks(path, content)]

    assert [(chunk.file.path, len(chunk.data)) for chunk in chunks] == [
        ("empty", 0),
        ("full", MESSAGE_BYTES),
        ("longer", MESSAGE_BYTES),
        ("", 1),
    ]
