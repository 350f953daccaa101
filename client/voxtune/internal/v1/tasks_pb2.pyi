from voxtune.internal.v1 import fleet_pb2 as _fleet_pb2
from voxtune.internal.v1 import stored_pb2 as _stored_pb2
from voxtune.internal.v1 import work_pb2 as _work_pb2
from voxtune.v1 import settings_pb2 as _settings_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class TaskRecord(_message.Message):
    __slots__ = ("stage", "prepare", "demand", "training", "evaluation", "transcriber", "transcribed_ids", "model_id", "exported", "setbacks", "out_of_memory", "overflowed", "made_model_ids", "audition", "source_job_id", "checkpoints", "source_stages", "clean", "language")
    class TranscribedIdsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    STAGE_FIELD_NUMBER: _ClassVar[int]
    PREPARE_FIELD_NUMBER: _ClassVar[int]
    DEMAND_FIELD_NUMBER: _ClassVar[int]
    TRAINING_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIBER_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIBED_IDS_FIELD_NUMBER: _ClassVar[int]
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    EXPORTED_FIELD_NUMBER: _ClassVar[int]
    SETBACKS_FIELD_NUMBER: _ClassVar[int]
    OUT_OF_MEMORY_FIELD_NUMBER: _ClassVar[int]
    OVERFLOWED_FIELD_NUMBER: _ClassVar[int]
    MADE_MODEL_IDS_FIELD_NUMBER: _ClassVar[int]
    AUDITION_FIELD_NUMBER: _ClassVar[int]
    SOURCE_JOB_ID_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINTS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_STAGES_FIELD_NUMBER: _ClassVar[int]
    CLEAN_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    stage: int
    prepare: _work_pb2.PrepareWork
    demand: _fleet_pb2.Demand
    training: _containers.RepeatedCompositeFieldContainer[_work_pb2.DatasetUse]
    evaluation: _containers.RepeatedCompositeFieldContainer[_work_pb2.DatasetUse]
    transcriber: _stored_pb2.ModelSource
    transcribed_ids: _containers.ScalarMap[str, str]
    model_id: str
    exported: _containers.RepeatedCompositeFieldContainer[_stored_pb2.StoredFile]
    setbacks: int
    out_of_memory: bool
    overflowed: bool
    made_model_ids: _containers.RepeatedScalarFieldContainer[str]
    audition: _stored_pb2.StoredFile
    source_job_id: str
    checkpoints: _containers.RepeatedCompositeFieldContainer[_stored_pb2.StoredCheckpoint]
    source_stages: _containers.RepeatedCompositeFieldContainer[_settings_pb2.StagePlan]
    clean: _work_pb2.CleanWork
    language: str
    def __init__(self, stage: _Optional[int] = ..., prepare: _Optional[_Union[_work_pb2.PrepareWork, _Mapping]] = ..., demand: _Optional[_Union[_fleet_pb2.Demand, _Mapping]] = ..., training: _Optional[_Iterable[_Union[_work_pb2.DatasetUse, _Mapping]]] = ..., evaluation: _Optional[_Iterable[_Union[_work_pb2.DatasetUse, _Mapping]]] = ..., transcriber: _Optional[_Union[_stored_pb2.ModelSource, _Mapping]] = ..., transcribed_ids: _Optional[_Mapping[str, str]] = ..., model_id: _Optional[str] = ..., exported: _Optional[_Iterable[_Union[_stored_pb2.StoredFile, _Mapping]]] = ..., setbacks: _Optional[int] = ..., out_of_memory: bool = ..., overflowed: bool = ..., made_model_ids: _Optional[_Iterable[str]] = ..., audition: _Optional[_Union[_stored_pb2.StoredFile, _Mapping]] = ..., source_job_id: _Optional[str] = ..., checkpoints: _Optional[_Iterable[_Union[_stored_pb2.StoredCheckpoint, _Mapping]]] = ..., source_stages: _Optional[_Iterable[_Union[_settings_pb2.StagePlan, _Mapping]]] = ..., clean: _Optional[_Union[_work_pb2.CleanWork, _Mapping]] = ..., language: _Optional[str] = ...) -> None: ...
