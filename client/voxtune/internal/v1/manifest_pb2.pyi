from voxtune.v1 import clips_pb2 as _clips_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Manifest(_message.Message):
    __slots__ = ("version", "options", "shards", "clip_pages", "problem_pages", "dropped_pages", "scripts")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    SHARDS_FIELD_NUMBER: _ClassVar[int]
    CLIP_PAGES_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_PAGES_FIELD_NUMBER: _ClassVar[int]
    DROPPED_PAGES_FIELD_NUMBER: _ClassVar[int]
    SCRIPTS_FIELD_NUMBER: _ClassVar[int]
    version: int
    options: _clips_pb2.PreparationOptions
    shards: _containers.RepeatedCompositeFieldContainer[Part]
    clip_pages: _containers.RepeatedCompositeFieldContainer[Part]
    problem_pages: _containers.RepeatedCompositeFieldContainer[Part]
    dropped_pages: _containers.RepeatedCompositeFieldContainer[Part]
    scripts: _containers.RepeatedCompositeFieldContainer[Part]
    def __init__(self, version: _Optional[int] = ..., options: _Optional[_Union[_clips_pb2.PreparationOptions, _Mapping]] = ..., shards: _Optional[_Iterable[_Union[Part, _Mapping]]] = ..., clip_pages: _Optional[_Iterable[_Union[Part, _Mapping]]] = ..., problem_pages: _Optional[_Iterable[_Union[Part, _Mapping]]] = ..., dropped_pages: _Optional[_Iterable[_Union[Part, _Mapping]]] = ..., scripts: _Optional[_Iterable[_Union[Part, _Mapping]]] = ...) -> None: ...

class Part(_message.Message):
    __slots__ = ("sha256", "size_bytes", "count", "home")
    SHA256_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    HOME_FIELD_NUMBER: _ClassVar[int]
    sha256: str
    size_bytes: int
    count: int
    home: str
    def __init__(self, sha256: _Optional[str] = ..., size_bytes: _Optional[int] = ..., count: _Optional[int] = ..., home: _Optional[str] = ...) -> None: ...

class Script(_message.Message):
    __slots__ = ("source", "channel", "start_seconds", "end_seconds", "text")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    START_SECONDS_FIELD_NUMBER: _ClassVar[int]
    END_SECONDS_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    source: str
    channel: int
    start_seconds: float
    end_seconds: float
    text: str
    def __init__(self, source: _Optional[str] = ..., channel: _Optional[int] = ..., start_seconds: _Optional[float] = ..., end_seconds: _Optional[float] = ..., text: _Optional[str] = ...) -> None: ...

class StoredClip(_message.Message):
    __slots__ = ("clip", "shard", "offset", "size_bytes", "sha256", "recording", "contour", "bandwidth_hz")
    CLIP_FIELD_NUMBER: _ClassVar[int]
    SHARD_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    CONTOUR_FIELD_NUMBER: _ClassVar[int]
    BANDWIDTH_HZ_FIELD_NUMBER: _ClassVar[int]
    clip: _clips_pb2.Clip
    shard: str
    offset: int
    size_bytes: int
    sha256: str
    recording: str
    contour: bytes
    bandwidth_hz: float
    def __init__(self, clip: _Optional[_Union[_clips_pb2.Clip, _Mapping]] = ..., shard: _Optional[str] = ..., offset: _Optional[int] = ..., size_bytes: _Optional[int] = ..., sha256: _Optional[str] = ..., recording: _Optional[str] = ..., contour: _Optional[bytes] = ..., bandwidth_hz: _Optional[float] = ...) -> None: ...

class ClipPage(_message.Message):
    __slots__ = ("clips",)
    CLIPS_FIELD_NUMBER: _ClassVar[int]
    clips: _containers.RepeatedCompositeFieldContainer[StoredClip]
    def __init__(self, clips: _Optional[_Iterable[_Union[StoredClip, _Mapping]]] = ...) -> None: ...

class ProblemPage(_message.Message):
    __slots__ = ("problems",)
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    problems: _containers.RepeatedCompositeFieldContainer[_clips_pb2.Problem]
    def __init__(self, problems: _Optional[_Iterable[_Union[_clips_pb2.Problem, _Mapping]]] = ...) -> None: ...

class PreparedBatch(_message.Message):
    __slots__ = ("shards", "clips", "problems", "discarded_seconds", "scripts")
    SHARDS_FIELD_NUMBER: _ClassVar[int]
    CLIPS_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    DISCARDED_SECONDS_FIELD_NUMBER: _ClassVar[int]
    SCRIPTS_FIELD_NUMBER: _ClassVar[int]
    shards: _containers.RepeatedCompositeFieldContainer[Part]
    clips: _containers.RepeatedCompositeFieldContainer[StoredClip]
    problems: _containers.RepeatedCompositeFieldContainer[_clips_pb2.Problem]
    discarded_seconds: float
    scripts: _containers.RepeatedCompositeFieldContainer[Part]
    def __init__(self, shards: _Optional[_Iterable[_Union[Part, _Mapping]]] = ..., clips: _Optional[_Iterable[_Union[StoredClip, _Mapping]]] = ..., problems: _Optional[_Iterable[_Union[_clips_pb2.Problem, _Mapping]]] = ..., discarded_seconds: _Optional[float] = ..., scripts: _Optional[_Iterable[_Union[Part, _Mapping]]] = ...) -> None: ...
