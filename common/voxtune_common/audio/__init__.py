"""Decoding, resampling and encoding, without torch."""

from voxtune_common.audio.decoding import AudioStream, BadAudio, TooLong, decode, open_audio
from voxtune_common.audio.encoding import encode_flac, encode_wav
from voxtune_common.audio.signal import Audio, Samples, mix_down, resample

__all__ = [
    "Audio",
    "AudioStream",
    "BadAudio",
    "Samples",
    "TooLong",
    "decode",
    "encode_flac",
    "encode_wav",
    "mix_down",
    "open_audio",
    "resample",
]
