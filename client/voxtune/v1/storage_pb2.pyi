from voxtune.v1 import common_pb2 as _common_pb2
from voxtune.v1 import limits_pb2 as _limits_pb2
from voxtune.v1 import scopes_pb2 as _scopes_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class StorageKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STORAGE_KIND_UNSPECIFIED: _ClassVar[StorageKind]
    STORAGE_KIND_UPLOADS: _ClassVar[StorageKind]
    STORAGE_KIND_DATASETS: _ClassVar[StorageKind]
    STORAGE_KIND_CHECKPOINTS: _ClassVar[StorageKind]
    STORAGE_KIND_ARTIFACTS: _ClassVar[StorageKind]
    STORAGE_KIND_MODELS: _ClassVar[StorageKind]
    STORAGE_KIND_UNKNOWN: _ClassVar[StorageKind]
    STORAGE_KIND_CACHES: _ClassVar[StorageKind]
    STORAGE_KIND_DATABASE: _ClassVar[StorageKind]
    STORAGE_KIND_LOGS: _ClassVar[StorageKind]
    STORAGE_KIND_SCRATCH: _ClassVar[StorageKind]
STORAGE_KIND_UNSPECIFIED: StorageKind
STORAGE_KIND_UPLOADS: StorageKind
STORAGE_KIND_DATASETS: StorageKind
STORAGE_KIND_CHECKPOINTS: StorageKind
STORAGE_KIND_ARTIFACTS: StorageKind
STORAGE_KIND_MODELS: StorageKind
STORAGE_KIND_UNKNOWN: StorageKind
STORAGE_KIND_CACHES: StorageKind
STORAGE_KIND_DATABASE: StorageKind
STORAGE_KIND_LOGS: StorageKind
STORAGE_KIND_SCRATCH: StorageKind

class StorageItem(_message.Message):
    __slots__ = ("kind", "id", "name", "size_bytes", "file_count")
    KIND_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    FILE_COUNT_FIELD_NUMBER: _ClassVar[int]
    kind: StorageKind
    id: str
    name: str
    size_bytes: int
    file_count: int
    def __init__(self, kind: _Optional[_Union[StorageKind, str]] = ..., id: _Optional[str] = ..., name: _Optional[str] = ..., size_bytes: _Optional[int] = ..., file_count: _Optional[int] = ...) -> None: ...

class GetStorageUsageRequest(_message.Message):
    __slots__ = ("largest",)
    LARGEST_FIELD_NUMBER: _ClassVar[int]
    largest: int
    def __init__(self, largest: _Optional[int] = ...) -> None: ...

class StorageUsage(_message.Message):
    __slots__ = ("totals", "largest", "free_bytes", "notices")
    TOTALS_FIELD_NUMBER: _ClassVar[int]
    LARGEST_FIELD_NUMBER: _ClassVar[int]
    FREE_BYTES_FIELD_NUMBER: _ClassVar[int]
    NOTICES_FIELD_NUMBER: _ClassVar[int]
    totals: _containers.RepeatedCompositeFieldContainer[StorageItem]
    largest: _containers.RepeatedCompositeFieldContainer[StorageItem]
    free_bytes: int
    notices: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, totals: _Optional[_Iterable[_Union[StorageItem, _Mapping]]] = ..., largest: _Optional[_Iterable[_Union[StorageItem, _Mapping]]] = ..., free_bytes: _Optional[int] = ..., notices: _Optional[_Iterable[str]] = ...) -> None: ...

class FreeStorageRequest(_message.Message):
    __slots__ = ("caches", "uploads", "old_checkpoints", "job_id", "dry_run")
    CACHES_FIELD_NUMBER: _ClassVar[int]
    UPLOADS_FIELD_NUMBER: _ClassVar[int]
    OLD_CHECKPOINTS_FIELD_NUMBER: _ClassVar[int]
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    caches: bool
    uploads: bool
    old_checkpoints: bool
    job_id: str
    dry_run: bool
    def __init__(self, caches: bool = ..., uploads: bool = ..., old_checkpoints: bool = ..., job_id: _Optional[str] = ..., dry_run: bool = ...) -> None: ...

class FreedItem(_message.Message):
    __slots__ = ("item", "detail")
    ITEM_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    item: StorageItem
    detail: str
    def __init__(self, item: _Optional[_Union[StorageItem, _Mapping]] = ..., detail: _Optional[str] = ...) -> None: ...

class FreeStorageResponse(_message.Message):
    __slots__ = ("freed", "kept", "freed_bytes", "dry_run", "notices")
    FREED_FIELD_NUMBER: _ClassVar[int]
    KEPT_FIELD_NUMBER: _ClassVar[int]
    FREED_BYTES_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    NOTICES_FIELD_NUMBER: _ClassVar[int]
    freed: _containers.RepeatedCompositeFieldContainer[FreedItem]
    kept: _containers.RepeatedCompositeFieldContainer[FreedItem]
    freed_bytes: int
    dry_run: bool
    notices: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, freed: _Optional[_Iterable[_Union[FreedItem, _Mapping]]] = ..., kept: _Optional[_Iterable[_Union[FreedItem, _Mapping]]] = ..., freed_bytes: _Optional[int] = ..., dry_run: bool = ..., notices: _Optional[_Iterable[str]] = ...) -> None: ...

class CheckStorageRequest(_message.Message):
    __slots__ = ("dataset_id",)
    DATASET_ID_FIELD_NUMBER: _ClassVar[int]
    dataset_id: str
    def __init__(self, dataset_id: _Optional[str] = ...) -> None: ...

class Damage(_message.Message):
    __slots__ = ("kind", "id", "checkpoint_id", "missing_keys", "changed_keys", "costly", "finding", "cost", "remedy")
    KIND_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_ID_FIELD_NUMBER: _ClassVar[int]
    MISSING_KEYS_FIELD_NUMBER: _ClassVar[int]
    CHANGED_KEYS_FIELD_NUMBER: _ClassVar[int]
    COSTLY_FIELD_NUMBER: _ClassVar[int]
    FINDING_FIELD_NUMBER: _ClassVar[int]
    COST_FIELD_NUMBER: _ClassVar[int]
    REMEDY_FIELD_NUMBER: _ClassVar[int]
    kind: StorageKind
    id: str
    checkpoint_id: str
    missing_keys: _containers.RepeatedScalarFieldContainer[str]
    changed_keys: _containers.RepeatedScalarFieldContainer[str]
    costly: bool
    finding: str
    cost: str
    remedy: str
    def __init__(self, kind: _Optional[_Union[StorageKind, str]] = ..., id: _Optional[str] = ..., checkpoint_id: _Optional[str] = ..., missing_keys: _Optional[_Iterable[str]] = ..., changed_keys: _Optional[_Iterable[str]] = ..., costly: bool = ..., finding: _Optional[str] = ..., cost: _Optional[str] = ..., remedy: _Optional[str] = ...) -> None: ...

class CheckSummary(_message.Message):
    __slots__ = ("file_count", "size_bytes", "damage_count", "costly_count")
    FILE_COUNT_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    DAMAGE_COUNT_FIELD_NUMBER: _ClassVar[int]
    COSTLY_COUNT_FIELD_NUMBER: _ClassVar[int]
    file_count: int
    size_bytes: int
    damage_count: int
    costly_count: int
    def __init__(self, file_count: _Optional[int] = ..., size_bytes: _Optional[int] = ..., damage_count: _Optional[int] = ..., costly_count: _Optional[int] = ...) -> None: ...

class CheckStorageResponse(_message.Message):
    __slots__ = ("progress", "damage", "notices", "summary")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    DAMAGE_FIELD_NUMBER: _ClassVar[int]
    NOTICES_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    progress: _common_pb2.Progress
    damage: _containers.RepeatedCompositeFieldContainer[Damage]
    notices: _containers.RepeatedScalarFieldContainer[str]
    summary: CheckSummary
    def __init__(self, progress: _Optional[_Union[_common_pb2.Progress, _Mapping]] = ..., damage: _Optional[_Iterable[_Union[Damage, _Mapping]]] = ..., notices: _Optional[_Iterable[str]] = ..., summary: _Optional[_Union[CheckSummary, _Mapping]] = ...) -> None: ...

class ListDependentJobsRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ListDependentJobsResponse(_message.Message):
    __slots__ = ("job_ids",)
    JOB_IDS_FIELD_NUMBER: _ClassVar[int]
    job_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, job_ids: _Optional[_Iterable[str]] = ...) -> None: ...
