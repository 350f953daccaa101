from voxtune.v1 import cleaning_pb2 as _cleaning_pb2
from voxtune.v1 import clips_pb2 as _clips_pb2
from voxtune.v1 import common_pb2 as _common_pb2
from voxtune.v1 import jobs_pb2 as _jobs_pb2
from voxtune.v1 import models_pb2 as _models_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class StoredFile(_message.Message):
    __slots__ = ("file", "key")
    FILE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    file: _common_pb2.File
    key: str
    def __init__(self, file: _Optional[_Union[_common_pb2.File, _Mapping]] = ..., key: _Optional[str] = ...) -> None: ...

class StoredDataset(_message.Message):
    __slots__ = ("manifest", "summary", "problems", "lender_ids", "steps")
    MANIFEST_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    PROBLEMS_FIELD_NUMBER: _ClassVar[int]
    LENDER_IDS_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    manifest: StoredFile
    summary: _clips_pb2.DatasetSummary
    problems: _containers.RepeatedCompositeFieldContainer[_clips_pb2.Problem]
    lender_ids: _containers.RepeatedScalarFieldContainer[str]
    steps: _containers.RepeatedCompositeFieldContainer[_cleaning_pb2.StepSummary]
    def __init__(self, manifest: _Optional[_Union[StoredFile, _Mapping]] = ..., summary: _Optional[_Union[_clips_pb2.DatasetSummary, _Mapping]] = ..., problems: _Optional[_Iterable[_Union[_clips_pb2.Problem, _Mapping]]] = ..., lender_ids: _Optional[_Iterable[str]] = ..., steps: _Optional[_Iterable[_Union[_cleaning_pb2.StepSummary, _Mapping]]] = ...) -> None: ...

class StoredCheckpoint(_message.Message):
    __slots__ = ("checkpoint", "manifest")
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    MANIFEST_FIELD_NUMBER: _ClassVar[int]
    checkpoint: _jobs_pb2.Checkpoint
    manifest: StoredFile
    def __init__(self, checkpoint: _Optional[_Union[_jobs_pb2.Checkpoint, _Mapping]] = ..., manifest: _Optional[_Union[StoredFile, _Mapping]] = ...) -> None: ...

class Provenance(_message.Message):
    __slots__ = ("instruction", "command", "versions")
    class VersionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    INSTRUCTION_FIELD_NUMBER: _ClassVar[int]
    COMMAND_FIELD_NUMBER: _ClassVar[int]
    VERSIONS_FIELD_NUMBER: _ClassVar[int]
    instruction: str
    command: str
    versions: _containers.ScalarMap[str, str]
    def __init__(self, instruction: _Optional[str] = ..., command: _Optional[str] = ..., versions: _Optional[_Mapping[str, str]] = ...) -> None: ...

class ModelSource(_message.Message):
    __slots__ = ("trainer", "base", "model", "files", "provenance", "documents", "styles")
    TRAINER_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    PROVENANCE_FIELD_NUMBER: _ClassVar[int]
    DOCUMENTS_FIELD_NUMBER: _ClassVar[int]
    STYLES_FIELD_NUMBER: _ClassVar[int]
    trainer: str
    base: str
    model: _models_pb2.Model
    files: _containers.RepeatedCompositeFieldContainer[StoredFile]
    provenance: Provenance
    documents: _containers.RepeatedCompositeFieldContainer[StoredFile]
    styles: _containers.RepeatedCompositeFieldContainer[StoredFile]
    def __init__(self, trainer: _Optional[str] = ..., base: _Optional[str] = ..., model: _Optional[_Union[_models_pb2.Model, _Mapping]] = ..., files: _Optional[_Iterable[_Union[StoredFile, _Mapping]]] = ..., provenance: _Optional[_Union[Provenance, _Mapping]] = ..., documents: _Optional[_Iterable[_Union[StoredFile, _Mapping]]] = ..., styles: _Optional[_Iterable[_Union[StoredFile, _Mapping]]] = ...) -> None: ...
