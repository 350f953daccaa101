"""Decoding, resampling and encoding, without torch."""

from voxtune_common.audio.encoding import encode_flac, encode_wav
from voxtune_common.audio.mono import decode, decode_voice, from_first_sound, open_mono
from voxtune_common.audio.repairs import Fault, Repair
from voxtune_common.audio.signal import Audio, Samples, resample
from voxtune_common.audio.stream import AudioStream, BadAudio, NoSuchChannel, TooLong

__all__ = [
    "Audio",
    "AudioStream",
    "BadAudio",
    "Fault",
    "NoSuchChannel",
    "Repair",
    "Samples",
    "TooLong",
    "decode",
    "decode_voice",
    "encode_flac",
    "encode_wav",
    "from_first_sound",
    "open_mono",
    "resample",
]
