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
    __slots__ = ("dataset", "offset", "count", "dropped")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    dataset: _stored_pb2.StoredDataset
    offset: int
    count: int
    dropped: bool
    def __init__(self, dataset: _Optional[_Union[_stored_pb2.StoredDataset, _Mapping]] = ..., offset: _Optional[int] = ..., count: _Optional[int] = ..., dropped: bool = ...) -> None: ...

class ReadClipsResponse(_message.Message):
    __slots__ = ("clips",)
    CLIPS_FIELD_NUMBER: _ClassVar[int]
    clips: _containers.RepeatedCompositeFieldContainer[_clips_pb2.Clip]
    def __init__(self, clips: _Optional[_Iterable[_Union[_clips_pb2.Clip, _Mapping]]] = ...) -> None: ...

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
