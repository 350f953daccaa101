from voxtune.v1 import limits_pb2 as _limits_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class RvcSettings(_message.Message):
    __slots__ = ("version", "sample_rate", "pitch_guidance", "pitch_method", "content_model", "multi_speaker", "vocoder", "slice_seconds", "high_pass", "normalize", "silent_slices", "multiscale_mel", "learning_rate_decay", "voice_name", "export_pair")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_RATE_FIELD_NUMBER: _ClassVar[int]
    PITCH_GUIDANCE_FIELD_NUMBER: _ClassVar[int]
    PITCH_METHOD_FIELD_NUMBER: _ClassVar[int]
    CONTENT_MODEL_FIELD_NUMBER: _ClassVar[int]
    MULTI_SPEAKER_FIELD_NUMBER: _ClassVar[int]
    VOCODER_FIELD_NUMBER: _ClassVar[int]
    SLICE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    HIGH_PASS_FIELD_NUMBER: _ClassVar[int]
    NORMALIZE_FIELD_NUMBER: _ClassVar[int]
    SILENT_SLICES_FIELD_NUMBER: _ClassVar[int]
    MULTISCALE_MEL_FIELD_NUMBER: _ClassVar[int]
    LEARNING_RATE_DECAY_FIELD_NUMBER: _ClassVar[int]
    VOICE_NAME_FIELD_NUMBER: _ClassVar[int]
    EXPORT_PAIR_FIELD_NUMBER: _ClassVar[int]
    version: str
    sample_rate: int
    pitch_guidance: bool
    pitch_method: str
    content_model: str
    multi_speaker: bool
    vocoder: str
    slice_seconds: float
    high_pass: bool
    normalize: bool
    silent_slices: int
    multiscale_mel: bool
    learning_rate_decay: float
    voice_name: str
    export_pair: bool
    def __init__(self, version: _Optional[str] = ..., sample_rate: _Optional[int] = ..., pitch_guidance: bool = ..., pitch_method: _Optional[str] = ..., content_model: _Optional[str] = ..., multi_speaker: bool = ..., vocoder: _Optional[str] = ..., slice_seconds: _Optional[float] = ..., high_pass: bool = ..., normalize: bool = ..., silent_slices: _Optional[int] = ..., multiscale_mel: bool = ..., learning_rate_decay: _Optional[float] = ..., voice_name: _Optional[str] = ..., export_pair: bool = ...) -> None: ...

class RvcConversionOptions(_message.Message):
    __slots__ = ("pitch_shift", "index_rate", "protect", "volume_envelope", "speaker", "pitch_method", "content_model", "auto_pitch", "voice_pitch_hz", "whole_octaves")
    PITCH_SHIFT_FIELD_NUMBER: _ClassVar[int]
    INDEX_RATE_FIELD_NUMBER: _ClassVar[int]
    PROTECT_FIELD_NUMBER: _ClassVar[int]
    VOLUME_ENVELOPE_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    PITCH_METHOD_FIELD_NUMBER: _ClassVar[int]
    CONTENT_MODEL_FIELD_NUMBER: _ClassVar[int]
    AUTO_PITCH_FIELD_NUMBER: _ClassVar[int]
    VOICE_PITCH_HZ_FIELD_NUMBER: _ClassVar[int]
    WHOLE_OCTAVES_FIELD_NUMBER: _ClassVar[int]
    pitch_shift: float
    index_rate: float
    protect: float
    volume_envelope: float
    speaker: str
    pitch_method: str
    content_model: str
    auto_pitch: bool
    voice_pitch_hz: float
    whole_octaves: bool
    def __init__(self, pitch_shift: _Optional[float] = ..., index_rate: _Optional[float] = ..., protect: _Optional[float] = ..., volume_envelope: _Optional[float] = ..., speaker: _Optional[str] = ..., pitch_method: _Optional[str] = ..., content_model: _Optional[str] = ..., auto_pitch: bool = ..., voice_pitch_hz: _Optional[float] = ..., whole_octaves: bool = ...) -> None: ...
