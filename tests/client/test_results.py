import pytest

from voxtune.audio_files import write_audio
from voxtune.cli.results import joined
from voxtune.cli.text import printable
from voxtune.errors import Unavailable
from voxtune.v1.models_pb2 import AudioChunk, TranscriptSegment


def test_segments_are_joined_without_spaces_where_the_language_has_none():
    assert joined([TranscriptSegment(text=text, language="zh") for text in ("你好", "世界")]) == "你好世界"
    assert joined([TranscriptSegment(text=text) for text in ("good", "day")]) == "good day"


def test_a_stream_that_breaks_leaves_the_earlier_file(tmp_path):
    def breaking():
        yield AudioChunk(pcm=bytes(100), sample_rate=8000)
        raise Unavailable("cut")

    (target := tmp_path / "out.wav").write_bytes(b"earlier")
    with pytest.raises(Unavailable):
        write_audio(breaking(), target)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


def test_text_cannot_steer_the_terminal():
    assert printable("a\x1b[2Jb\rc 声\n") == "a\ufffd[2Jb\ufffdc 声 "
    assert printable("gpj.\u202eexe\nerror: forged") == "gpj.\ufffdexe error: forged"
