from voxtune.v1 import storage_pb2 as _storage_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CacheScope(_message.Message):
    __slots__ = ("project", "machine")
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    MACHINE_FIELD_NUMBER: _ClassVar[int]
    project: str
    machine: bool
    def __init__(self, project: _Optional[str] = ..., machine: bool = ...) -> None: ...

class MeasureCachesRequest(_message.Message):
    __slots__ = ("scope",)
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    scope: CacheScope
    def __init__(self, scope: _Optional[_Union[CacheScope, _Mapping]] = ...) -> None: ...

class MeasureCachesResponse(_message.Message):
    __slots__ = ("cache_id", "items")
    CACHE_ID_FIELD_NUMBER: _ClassVar[int]
    ITEMS_FIELD_NUMBER: _ClassVar[int]
    cache_id: str
    items: _containers.RepeatedCompositeFieldContainer[_storage_pb2.StorageItem]
    def __init__(self, cache_id: _Optional[str] = ..., items: _Optional[_Iterable[_Union[_storage_pb2.StorageItem, _Mapping]]] = ...) -> None: ...

class CheckCachesRequest(_message.Message):
    __slots__ = ("scope",)
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    scope: CacheScope
    def __init__(self, scope: _Optional[_Union[CacheScope, _Mapping]] = ...) -> None: ...

class FreeCachesRequest(_message.Message):
    __slots__ = ("scope", "dry_run")
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    scope: CacheScope
    dry_run: bool
    def __init__(self, scope: _Optional[_Union[CacheScope, _Mapping]] = ..., dry_run: bool = ...) -> None: ...
