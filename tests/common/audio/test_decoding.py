import csv
import io

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tests.common.audio.media import encoded, tone
from voxtune.errors import InvalidInput
from voxtune_common.audio import decode, encode_flac, encode_wav, open_mono, resample


def pitch(audio):
    return np.abs(np.fft.rfft(audio.samples)).argmax() / audio.seconds


def test_public_format_samples_decode_to_their_stated_lengths(speech):
    with (speech / "formats" / "expected.csv").open() as table:
        rows = list(csv.DictReader(table, delimiter="|"))
    assert len(rows) == 13
    for row in rows:
        with open_mono(speech / "formats" / row["file"]) as stream:
            found = (stream.rate, stream.channels, sum(map(len, stream.blocks)))
        assert found == (int(row["rate"]), int(row["channels"]), int(row["frames"])), row["file"]


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW"])
def test_wav_of_every_depth_gives_the_same_sound(subtype):
    file = io.BytesIO()
    soundfile.write(file, tone(1, 8000), 8000, subtype, format="WAV")
    np.testing.assert_allclose(decode(file).samples, tone(1, 8000), atol=0.02)


@pytest.mark.parametrize(
    ("container", "codec", "video"),
    [
        ("mp3", "mp3", False),
        ("ipod", "aac", False),
        ("ipod", "alac", False),
        ("adts", "aac", False),
        ("ogg", "libopus", False),
        ("webm", "libopus", False),
        ("mp4", "aac", True),
        ("matroska", "flac", True),
    ],
)
def test_compressed_audio_and_the_sound_of_a_video_keep_length_and_pitch(container, codec, video):
    audio = decode(io.BytesIO(encoded(tone(2, 48000), 48000, container, codec, video=video)))
    assert audio.rate == 48000
    assert audio.seconds == pytest.approx(2, abs=0.05)
    assert pitch(audio) == pytest.approx(440, abs=1)


def test_vorbis_keeps_its_length():
    file = io.BytesIO()
    soundfile.write(file, tone(2, 22050), 22050, format="OGG")
    assert decode(file).seconds == pytest.approx(2, abs=0.02)


def test_joined_streams_of_two_rates_are_read_to_the_end():
    joined = encoded(tone(2, 48000), 48000, "adts", "aac") + encoded(tone(2, 32000), 32000, "adts", "aac")
    audio = decode(io.BytesIO(joined))
    assert audio.seconds == pytest.approx(4, abs=0.15)
    assert pitch(audio) == pytest.approx(440, abs=1)


def test_joined_mp3_files_are_read_to_the_end():
    assert decode(io.BytesIO(encoded(tone(2, 44100), 44100, "mp3", "mp3") * 2)).seconds == pytest.approx(4, abs=0.15)


@pytest.mark.parametrize("size", [b"\0\0\0\0", b"\xff\xff\xff\xff"])
def test_wav_whose_recorder_never_wrote_the_length_is_read_whole(size):
    data = bytearray(encode_wav(tone(1, 16000), 16000))
    data[4:8] = data[40:44] = size
    assert decode(io.BytesIO(data)).seconds == 1


def test_channels_are_averaged():
    file = io.BytesIO()
    soundfile.write(file, np.tile([0.5, 0.25, 0.0], (100, 1)), 8000, format="WAV")
    assert decode(file).samples.tolist() == [0.25] * 100


def test_the_name_of_a_file_plays_no_part(tmp_path):
    (tmp_path / "录音 é.raw").write_bytes(encode_flac(tone(1, 16000), 16000))
    assert decode(tmp_path / "录音 é.raw").seconds == 1


@pytest.mark.parametrize(
    "playlist",
    [
        "ffconcat version 1.0\nfile other.mp3\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{folder}/other.mp3\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_does_not_lead_the_decoder_to_another_file(tmp_path, playlist):
    (tmp_path / "other.mp3").write_bytes(encoded(tone(1, 16000), 16000, "mp3", "mp3"))
    (tmp_path / "list.wav").write_text(playlist.format(folder=tmp_path))
    with pytest.raises(InvalidInput, match="not audio in a known format"):
        decode(tmp_path / "list.wav")


def test_each_kind_of_bad_file_names_its_cause(tmp_path):
    not_finite = io.BytesIO()
    soundfile.write(not_finite, np.full(100, np.nan), 8000, "FLOAT", format="WAV")
    flac = encode_flac(tone(3, 16000), 16000)
    for data, cause in [
        (b"", "empty"),
        (b"<html>Not found</html>", "known format"),
        (encode_wav(tone(0, 8000), 8000), "no samples"),
        (not_finite.getvalue(), "not finite"),
        (flac[: len(flac) // 2], "cut off"),
        (encode_wav(tone(1, 100), 100), "100 Hz"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            decode(io.BytesIO(data))
    with pytest.raises(InvalidInput, match=r"absent\.wav"):
        decode(tmp_path / "absent.wav")


def test_the_message_is_the_cause_and_then_the_remedy():
    with pytest.raises(InvalidInput) as refused:
        decode(io.BytesIO(b""))
    assert (refused.value.cause, refused.value.remedy) == ("The audio file is empty.", "Copy or record it again.")
    assert str(refused.value) == "The audio file is empty. Copy or record it again."


def test_audio_past_the_limit_is_refused_before_it_is_decoded():
    with pytest.raises(InvalidInput, match="limit of 2 s"), open_mono(io.BytesIO(encode_wav(tone(3, 8000), 8000)), 2):
        pass


@given(st.sampled_from([encode_flac, encode_wav]), st.sampled_from([16, 24]), st.data())
def test_encoding_at_the_source_depth_loses_nothing(encode, bits, data):
    top = 2 ** (bits - 1)
    samples = np.array(data.draw(st.lists(st.integers(-top, top - 1), min_size=1)), dtype=np.float32) / top
    assert decode(io.BytesIO(encode(samples, 22050, bits))).samples.tolist() == samples.tolist()


def test_samples_beyond_full_scale_are_clipped_not_wrapped():
    back = decode(io.BytesIO(encode_wav(np.array([1.5, -1.5], dtype=np.float32), 8000)))
    assert back.samples.tolist() == [32767 / 32768, -1]


def test_resampling_gives_the_same_tone_at_the_new_rate():
    np.testing.assert_allclose(resample(tone(1, 48000), 48000, 16000)[200:-200], tone(1, 16000)[200:-200], atol=1e-4)


@pytest.mark.parametrize("rate", [4000, 11127, 88201, 384000])
def test_flac_takes_any_rate_that_can_be_decoded(rate):
    source = decode(io.BytesIO(encode_wav(tone(1, rate), rate)))
    audio = decode(io.BytesIO(encode_flac(source.samples, source.rate)))
    assert (audio.rate, len(audio.samples)) == (pytest.approx(rate, rel=1e-4), rate)


def test_chained_ogg_streams_are_read_to_the_end():
    chained = b"".join(encoded(tone(2, 48000), 48000, "ogg", "libopus") for _ in range(2))
    assert decode(io.BytesIO(chained)).seconds == pytest.approx(4, abs=0.05)
