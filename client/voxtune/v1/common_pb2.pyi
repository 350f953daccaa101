from voxtune.v1 import limits_pb2 as _limits_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ErrorReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ERROR_REASON_UNSPECIFIED: _ClassVar[ErrorReason]
    ERROR_REASON_INVALID_INPUT: _ClassVar[ErrorReason]
    ERROR_REASON_NOT_FOUND: _ClassVar[ErrorReason]
    ERROR_REASON_WRONG_STATE: _ClassVar[ErrorReason]
    ERROR_REASON_DOES_NOT_FIT: _ClassVar[ErrorReason]
    ERROR_REASON_UNAVAILABLE: _ClassVar[ErrorReason]
    ERROR_REASON_UNAUTHENTICATED: _ClassVar[ErrorReason]
    ERROR_REASON_DAMAGED: _ClassVar[ErrorReason]
    ERROR_REASON_DIVERGED: _ClassVar[ErrorReason]
    ERROR_REASON_INTERNAL: _ClassVar[ErrorReason]
    ERROR_REASON_PERMISSION_DENIED: _ClassVar[ErrorReason]
    ERROR_REASON_OVER_QUOTA: _ClassVar[ErrorReason]

class WaitReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    WAIT_REASON_UNSPECIFIED: _ClassVar[WaitReason]
    WAIT_REASON_NO_WORKER: _ClassVar[WaitReason]
    WAIT_REASON_NO_SUITABLE_DEVICE: _ClassVar[WaitReason]
    WAIT_REASON_TOO_FEW_WORKERS: _ClassVar[WaitReason]
    WAIT_REASON_POOL_STARTING: _ClassVar[WaitReason]
    WAIT_REASON_DEVICES_BUSY: _ClassVar[WaitReason]
    WAIT_REASON_DEVICES_RESERVED: _ClassVar[WaitReason]
    WAIT_REASON_MEMORY_IN_USE: _ClassVar[WaitReason]
    WAIT_REASON_OVER_QUOTA: _ClassVar[WaitReason]
ERROR_REASON_UNSPECIFIED: ErrorReason
ERROR_REASON_INVALID_INPUT: ErrorReason
ERROR_REASON_NOT_FOUND: ErrorReason
ERROR_REASON_WRONG_STATE: ErrorReason
ERROR_REASON_DOES_NOT_FIT: ErrorReason
ERROR_REASON_UNAVAILABLE: ErrorReason
ERROR_REASON_UNAUTHENTICATED: ErrorReason
ERROR_REASON_DAMAGED: ErrorReason
ERROR_REASON_DIVERGED: ErrorReason
ERROR_REASON_INTERNAL: ErrorReason
ERROR_REASON_PERMISSION_DENIED: ErrorReason
ERROR_REASON_OVER_QUOTA: ErrorReason
WAIT_REASON_UNSPECIFIED: WaitReason
WAIT_REASON_NO_WORKER: WaitReason
WAIT_REASON_NO_SUITABLE_DEVICE: WaitReason
WAIT_REASON_TOO_FEW_WORKERS: WaitReason
WAIT_REASON_POOL_STARTING: WaitReason
WAIT_REASON_DEVICES_BUSY: WaitReason
WAIT_REASON_DEVICES_RESERVED: WaitReason
WAIT_REASON_MEMORY_IN_USE: WaitReason
WAIT_REASON_OVER_QUOTA: WaitReason

class Failure(_message.Message):
    __slots__ = ("reason", "message")
    REASON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    reason: ErrorReason
    message: str
    def __init__(self, reason: _Optional[_Union[ErrorReason, str]] = ..., message: _Optional[str] = ...) -> None: ...

class File(_message.Message):
    __slots__ = ("path", "sha256", "size_bytes")
    PATH_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    path: str
    sha256: str
    size_bytes: int
    def __init__(self, path: _Optional[str] = ..., sha256: _Optional[str] = ..., size_bytes: _Optional[int] = ...) -> None: ...

class FileChunk(_message.Message):
    __slots__ = ("file", "data", "offset", "notice")
    FILE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    file: File
    data: bytes
    offset: int
    notice: str
    def __init__(self, file: _Optional[_Union[File, _Mapping]] = ..., data: _Optional[bytes] = ..., offset: _Optional[int] = ..., notice: _Optional[str] = ...) -> None: ...

class DownloadPosition(_message.Message):
    __slots__ = ("file", "offset")
    FILE_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    file: File
    offset: int
    def __init__(self, file: _Optional[_Union[File, _Mapping]] = ..., offset: _Optional[int] = ...) -> None: ...

class Progress(_message.Message):
    __slots__ = ("activity", "done", "total")
    ACTIVITY_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    activity: str
    done: int
    total: int
    def __init__(self, activity: _Optional[str] = ..., done: _Optional[int] = ..., total: _Optional[int] = ...) -> None: ...

class Wait(_message.Message):
    __slots__ = ("reason", "service", "devices", "worker_count", "pool", "memory_bytes", "refusal", "quota", "quota_limit")
    REASON_FIELD_NUMBER: _ClassVar[int]
    SERVICE_FIELD_NUMBER: _ClassVar[int]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    WORKER_COUNT_FIELD_NUMBER: _ClassVar[int]
    POOL_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    REFUSAL_FIELD_NUMBER: _ClassVar[int]
    QUOTA_FIELD_NUMBER: _ClassVar[int]
    QUOTA_LIMIT_FIELD_NUMBER: _ClassVar[int]
    reason: WaitReason
    service: str
    devices: _containers.RepeatedScalarFieldContainer[str]
    worker_count: int
    pool: str
    memory_bytes: int
    refusal: str
    quota: str
    quota_limit: int
    def __init__(self, reason: _Optional[_Union[WaitReason, str]] = ..., service: _Optional[str] = ..., devices: _Optional[_Iterable[str]] = ..., worker_count: _Optional[int] = ..., pool: _Optional[str] = ..., memory_bytes: _Optional[int] = ..., refusal: _Optional[str] = ..., quota: _Optional[str] = ..., quota_limit: _Optional[int] = ...) -> None: ...

class Scores(_message.Message):
    __slots__ = ("values",)
    class ValuesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.ScalarMap[str, float]
    def __init__(self, values: _Optional[_Mapping[str, float]] = ...) -> None: ...
