from voxtune.internal.v1 import manifest_pb2 as _manifest_pb2
from voxtune.internal.v1 import samples_pb2 as _samples_pb2
from voxtune.v1 import models_pb2 as _models_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class TimeSpan(_message.Message):
    __slots__ = ("start", "end")
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    start: float
    end: float
    def __init__(self, start: _Optional[float] = ..., end: _Optional[float] = ...) -> None: ...

class SurveyedPiece(_message.Message):
    __slots__ = ("seconds", "snr_db", "music", "separated", "denoised", "spared", "restored", "phrases", "other_sounds", "parts", "voices")
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    SNR_DB_FIELD_NUMBER: _ClassVar[int]
    MUSIC_FIELD_NUMBER: _ClassVar[int]
    SEPARATED_FIELD_NUMBER: _ClassVar[int]
    DENOISED_FIELD_NUMBER: _ClassVar[int]
    SPARED_FIELD_NUMBER: _ClassVar[int]
    RESTORED_FIELD_NUMBER: _ClassVar[int]
    PHRASES_FIELD_NUMBER: _ClassVar[int]
    OTHER_SOUNDS_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    VOICES_FIELD_NUMBER: _ClassVar[int]
    seconds: float
    snr_db: float
    music: _containers.RepeatedCompositeFieldContainer[TimeSpan]
    separated: bool
    denoised: bool
    spared: bool
    restored: _containers.RepeatedCompositeFieldContainer[_manifest_pb2.StoredClip]
    phrases: _containers.RepeatedCompositeFieldContainer[TimeSpan]
    other_sounds: _containers.RepeatedCompositeFieldContainer[TimeSpan]
    parts: _containers.RepeatedCompositeFieldContainer[TimeSpan]
    voices: bytes
    def __init__(self, seconds: _Optional[float] = ..., snr_db: _Optional[float] = ..., music: _Optional[_Iterable[_Union[TimeSpan, _Mapping]]] = ..., separated: bool = ..., denoised: bool = ..., spared: bool = ..., restored: _Optional[_Iterable[_Union[_manifest_pb2.StoredClip, _Mapping]]] = ..., phrases: _Optional[_Iterable[_Union[TimeSpan, _Mapping]]] = ..., other_sounds: _Optional[_Iterable[_Union[TimeSpan, _Mapping]]] = ..., parts: _Optional[_Iterable[_Union[TimeSpan, _Mapping]]] = ..., voices: _Optional[bytes] = ...) -> None: ...

class SurveyedBatch(_message.Message):
    __slots__ = ("pieces", "shards")
    PIECES_FIELD_NUMBER: _ClassVar[int]
    SHARDS_FIELD_NUMBER: _ClassVar[int]
    pieces: _containers.RepeatedCompositeFieldContainer[SurveyedPiece]
    shards: _containers.RepeatedCompositeFieldContainer[_manifest_pb2.Part]
    def __init__(self, pieces: _Optional[_Iterable[_Union[SurveyedPiece, _Mapping]]] = ..., shards: _Optional[_Iterable[_Union[_manifest_pb2.Part, _Mapping]]] = ...) -> None: ...

class ClipBatch(_message.Message):
    __slots__ = ("clips", "shards")
    CLIPS_FIELD_NUMBER: _ClassVar[int]
    SHARDS_FIELD_NUMBER: _ClassVar[int]
    clips: _containers.RepeatedCompositeFieldContainer[_manifest_pb2.StoredClip]
    shards: _containers.RepeatedCompositeFieldContainer[_manifest_pb2.Part]
    def __init__(self, clips: _Optional[_Iterable[_Union[_manifest_pb2.StoredClip, _Mapping]]] = ..., shards: _Optional[_Iterable[_Union[_manifest_pb2.Part, _Mapping]]] = ...) -> None: ...

class Hearing(_message.Message):
    __slots__ = ("clip_id", "text", "language", "words", "reading", "confirmed")
    CLIP_ID_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    READING_FIELD_NUMBER: _ClassVar[int]
    CONFIRMED_FIELD_NUMBER: _ClassVar[int]
    clip_id: str
    text: str
    language: str
    words: _containers.RepeatedCompositeFieldContainer[_models_pb2.Word]
    reading: _containers.RepeatedCompositeFieldContainer[_samples_pb2.Stretch]
    confirmed: bool
    def __init__(self, clip_id: _Optional[str] = ..., text: _Optional[str] = ..., language: _Optional[str] = ..., words: _Optional[_Iterable[_Union[_models_pb2.Word, _Mapping]]] = ..., reading: _Optional[_Iterable[_Union[_samples_pb2.Stretch, _Mapping]]] = ..., confirmed: bool = ...) -> None: ...

class HearingBatch(_message.Message):
    __slots__ = ("hearings",)
    HEARINGS_FIELD_NUMBER: _ClassVar[int]
    hearings: _containers.RepeatedCompositeFieldContainer[Hearing]
    def __init__(self, hearings: _Optional[_Iterable[_Union[Hearing, _Mapping]]] = ...) -> None: ...
