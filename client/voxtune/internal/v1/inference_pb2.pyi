from voxtune.internal.v1 import stored_pb2 as _stored_pb2
from voxtune.v1 import common_pb2 as _common_pb2
from voxtune.v1 import hardware_pb2 as _hardware_pb2
from voxtune.v1 import models_pb2 as _models_pb2
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class InferRequest(_message.Message):
    __slots__ = ("source", "device", "audio", "transcribe", "synthesize", "convert", "inspect", "blend", "separate_into", "backing", "project", "device_is_named", "reserved_at", "resume_from")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIBE_FIELD_NUMBER: _ClassVar[int]
    SYNTHESIZE_FIELD_NUMBER: _ClassVar[int]
    CONVERT_FIELD_NUMBER: _ClassVar[int]
    INSPECT_FIELD_NUMBER: _ClassVar[int]
    BLEND_FIELD_NUMBER: _ClassVar[int]
    SEPARATE_INTO_FIELD_NUMBER: _ClassVar[int]
    BACKING_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    DEVICE_IS_NAMED_FIELD_NUMBER: _ClassVar[int]
    RESERVED_AT_FIELD_NUMBER: _ClassVar[int]
    RESUME_FROM_FIELD_NUMBER: _ClassVar[int]
    source: _stored_pb2.ModelSource
    device: _hardware_pb2.Device
    audio: _stored_pb2.StoredFile
    transcribe: _models_pb2.TranscribeRequest
    synthesize: _models_pb2.SynthesizeRequest
    convert: _models_pb2.ConvertRequest
    inspect: bool
    blend: Blend
    separate_into: str
    backing: _stored_pb2.StoredFile
    project: str
    device_is_named: bool
    reserved_at: float
    resume_from: int
    def __init__(self, source: _Optional[_Union[_stored_pb2.ModelSource, _Mapping]] = ..., device: _Optional[_Union[_hardware_pb2.Device, _Mapping]] = ..., audio: _Optional[_Union[_stored_pb2.StoredFile, _Mapping]] = ..., transcribe: _Optional[_Union[_models_pb2.TranscribeRequest, _Mapping]] = ..., synthesize: _Optional[_Union[_models_pb2.SynthesizeRequest, _Mapping]] = ..., convert: _Optional[_Union[_models_pb2.ConvertRequest, _Mapping]] = ..., inspect: bool = ..., blend: _Optional[_Union[Blend, _Mapping]] = ..., separate_into: _Optional[str] = ..., backing: _Optional[_Union[_stored_pb2.StoredFile, _Mapping]] = ..., project: _Optional[str] = ..., device_is_named: bool = ..., reserved_at: _Optional[float] = ..., resume_from: _Optional[int] = ...) -> None: ...

class Blend(_message.Message):
    __slots__ = ("second", "ratio", "prefix")
    SECOND_FIELD_NUMBER: _ClassVar[int]
    RATIO_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    second: _stored_pb2.ModelSource
    ratio: float
    prefix: str
    def __init__(self, second: _Optional[_Union[_stored_pb2.ModelSource, _Mapping]] = ..., ratio: _Optional[float] = ..., prefix: _Optional[str] = ...) -> None: ...

class Stems(_message.Message):
    __slots__ = ("vocals", "backing")
    VOCALS_FIELD_NUMBER: _ClassVar[int]
    BACKING_FIELD_NUMBER: _ClassVar[int]
    vocals: _stored_pb2.StoredFile
    backing: _stored_pb2.StoredFile
    def __init__(self, vocals: _Optional[_Union[_stored_pb2.StoredFile, _Mapping]] = ..., backing: _Optional[_Union[_stored_pb2.StoredFile, _Mapping]] = ...) -> None: ...

class InferResponse(_message.Message):
    __slots__ = ("segment", "audio", "model", "failure", "done", "notice", "blended", "stems", "position", "while_loading")
    SEGMENT_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    BLENDED_FIELD_NUMBER: _ClassVar[int]
    STEMS_FIELD_NUMBER: _ClassVar[int]
    POSITION_FIELD_NUMBER: _ClassVar[int]
    WHILE_LOADING_FIELD_NUMBER: _ClassVar[int]
    segment: _models_pb2.TranscriptSegment
    audio: _models_pb2.AudioChunk
    model: _models_pb2.Model
    failure: _common_pb2.Failure
    done: bool
    notice: str
    blended: _stored_pb2.ModelSource
    stems: Stems
    position: int
    while_loading: bool
    def __init__(self, segment: _Optional[_Union[_models_pb2.TranscriptSegment, _Mapping]] = ..., audio: _Optional[_Union[_models_pb2.AudioChunk, _Mapping]] = ..., model: _Optional[_Union[_models_pb2.Model, _Mapping]] = ..., failure: _Optional[_Union[_common_pb2.Failure, _Mapping]] = ..., done: bool = ..., notice: _Optional[str] = ..., blended: _Optional[_Union[_stored_pb2.ModelSource, _Mapping]] = ..., stems: _Optional[_Union[Stems, _Mapping]] = ..., position: _Optional[int] = ..., while_loading: bool = ...) -> None: ...

class ReleaseDeviceRequest(_message.Message):
    __slots__ = ("device_id", "reserved_until")
    DEVICE_ID_FIELD_NUMBER: _ClassVar[int]
    RESERVED_UNTIL_FIELD_NUMBER: _ClassVar[int]
    device_id: str
    reserved_until: float
    def __init__(self, device_id: _Optional[str] = ..., reserved_until: _Optional[float] = ...) -> None: ...

class ReleaseDeviceResponse(_message.Message):
    __slots__ = ("in_use",)
    IN_USE_FIELD_NUMBER: _ClassVar[int]
    in_use: bool
    def __init__(self, in_use: bool = ...) -> None: ...
