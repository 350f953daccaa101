from voxtune.internal.v1 import stored_pb2 as _stored_pb2
from voxtune.v1 import common_pb2 as _common_pb2
from voxtune.v1 import models_pb2 as _models_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class PullRequest(_message.Message):
    __slots__ = ("source", "call", "project")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    CALL_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    source: _stored_pb2.ModelSource
    call: _models_pb2.PullModelRequest
    project: str
    def __init__(self, source: _Optional[_Union[_stored_pb2.ModelSource, _Mapping]] = ..., call: _Optional[_Union[_models_pb2.PullModelRequest, _Mapping]] = ..., project: _Optional[str] = ...) -> None: ...

class PullResponse(_message.Message):
    __slots__ = ("progress", "notice", "files", "failure")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    progress: _common_pb2.Progress
    notice: str
    files: _models_pb2.PulledFiles
    failure: _common_pb2.Failure
    def __init__(self, progress: _Optional[_Union[_common_pb2.Progress, _Mapping]] = ..., notice: _Optional[str] = ..., files: _Optional[_Union[_models_pb2.PulledFiles, _Mapping]] = ..., failure: _Optional[_Union[_common_pb2.Failure, _Mapping]] = ...) -> None: ...
