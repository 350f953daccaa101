from voxtune.internal.v1 import stored_pb2 as _stored_pb2
from voxtune.v1 import cleaning_pb2 as _cleaning_pb2
from voxtune.v1 import clips_pb2 as _clips_pb2
from voxtune.v1 import common_pb2 as _common_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ReadClipsRequest(_message.Message):
    __slots__ = ("dataset", "offset", "count", "dropped", "filter")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    dataset: _stored_pb2.StoredDataset
    offset: int
    count: int
    dropped: bool
    filter: _clips_pb2.ClipFilter
    def __init__(self, dataset: _Optional[_Union[_stored_pb2.StoredDataset, _Mapping]] = ..., offset: _Optional[int] = ..., count: _Optional[int] = ..., dropped: bool = ..., filter: _Optional[_Union[_clips_pb2.ClipFilter, _Mapping]] = ...) -> None: ...

class ReadClipsResponse(_message.Message):
    __slots__ = ("clips", "total")
    CLIPS_FIELD_NUMBER: _ClassVar[int]
    TOTAL_FIELD_NUMBER: _ClassVar[int]
    clips: _containers.RepeatedCompositeFieldContainer[_clips_pb2.Clip]
    total: int
    def __init__(self, clips: _Optional[_Iterable[_Union[_clips_pb2.Clip, _Mapping]]] = ..., total: _Optional[int] = ...) -> None: ...

class ReadProblemsRequest(_message.Message):
    __slots__ = ("dataset", "offset", "count")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    dataset: _stored_pb2.StoredDataset
    offset: int
    count: int
    def __init__(self, dataset: _Optional[_Union[_stored_pb2.StoredDataset, _Mapping]] = ..., offset: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class ReadProblemsResponse(_message.Message):
    __slots__ = ("problems",)
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    problems: _containers.RepeatedCompositeFieldContainer[_clips_pb2.Problem]
    def __init__(self, problems: _Optional[_Iterable[_Union[_clips_pb2.Problem, _Mapping]]] = ...) -> None: ...

class ExportCorpusRequest(_message.Message):
    __slots__ = ("dataset", "resume")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    dataset: _stored_pb2.StoredDataset
    resume: _common_pb2.DownloadPosition
    def __init__(self, dataset: _Optional[_Union[_stored_pb2.StoredDataset, _Mapping]] = ..., resume: _Optional[_Union[_common_pb2.DownloadPosition, _Mapping]] = ...) -> None: ...

class ReadClipAudioRequest(_message.Message):
    __slots__ = ("dataset", "clip_id", "ancestor")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    CLIP_ID_FIELD_NUMBER: _ClassVar[int]
    ANCESTOR_FIELD_NUMBER: _ClassVar[int]
    dataset: _stored_pb2.StoredDataset
    clip_id: str
    ancestor: _stored_pb2.StoredDataset
    def __init__(self, dataset: _Optional[_Union[_stored_pb2.StoredDataset, _Mapping]] = ..., clip_id: _Optional[str] = ..., ancestor: _Optional[_Union[_stored_pb2.StoredDataset, _Mapping]] = ...) -> None: ...

class EditCorpusRequest(_message.Message):
    __slots__ = ("dataset", "edits", "prefix")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    EDITS_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    dataset: _stored_pb2.StoredDataset
    edits: _containers.RepeatedCompositeFieldContainer[_cleaning_pb2.ClipEdit]
    prefix: str
    def __init__(self, dataset: _Optional[_Union[_stored_pb2.StoredDataset, _Mapping]] = ..., edits: _Optional[_Iterable[_Union[_cleaning_pb2.ClipEdit, _Mapping]]] = ..., prefix: _Optional[str] = ...) -> None: ...

class UnpackArchiveRequest(_message.Message):
    __slots__ = ("archive", "prefix")
    ARCHIVE_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    archive: _stored_pb2.StoredFile
    prefix: str
    def __init__(self, archive: _Optional[_Union[_stored_pb2.StoredFile, _Mapping]] = ..., prefix: _Optional[str] = ...) -> None: ...

class UnpackArchiveResponse(_message.Message):
    __slots__ = ("files",)
    FILES_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedCompositeFieldContainer[_stored_pb2.StoredFile]
    def __init__(self, files: _Optional[_Iterable[_Union[_stored_pb2.StoredFile, _Mapping]]] = ...) -> None: ...

class StoreStyleRequest(_message.Message):
    __slots__ = ("recording", "key")
    RECORDING_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    recording: _stored_pb2.StoredFile
    key: str
    def __init__(self, recording: _Optional[_Union[_stored_pb2.StoredFile, _Mapping]] = ..., key: _Optional[str] = ...) -> None: ...

class StoreStyleResponse(_message.Message):
    __slots__ = ("wav", "seconds")
    WAV_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    wav: _stored_pb2.StoredFile
    seconds: float
    def __init__(self, wav: _Optional[_Union[_stored_pb2.StoredFile, _Mapping]] = ..., seconds: _Optional[float] = ...) -> None: ...
