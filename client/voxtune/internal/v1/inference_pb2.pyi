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
    __slots__ = ("source", "device", "audio", "transcribe", "synthesize", "convert", "inspect", "project")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIBE_FIELD_NUMBER: _ClassVar[int]
    SYNTHESIZE_FIELD_NUMBER: _ClassVar[int]
    CONVERT_FIELD_NUMBER: _ClassVar[int]
    INSPECT_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    source: _stored_pb2.ModelSource
    device: _hardware_pb2.Device
    audio: _stored_pb2.StoredFile
    transcribe: _models_pb2.TranscribeRequest
    synthesize: _models_pb2.SynthesizeRequest
    convert: _models_pb2.ConvertRequest
    inspect: bool
    project: str
    def __init__(self, source: _Optional[_Union[_stored_pb2.ModelSource, _Mapping]] = ..., device: _Optional[_Union[_hardware_pb2.Device, _Mapping]] = ..., audio: _Optional[_Union[_stored_pb2.StoredFile, _Mapping]] = ..., transcribe: _Optional[_Union[_models_pb2.TranscribeRequest, _Mapping]] = ..., synthesize: _Optional[_Union[_models_pb2.SynthesizeRequest, _Mapping]] = ..., convert: _Optional[_Union[_models_pb2.ConvertRequest, _Mapping]] = ..., inspect: bool = ..., project: _Optional[str] = ...) -> None: ...

class InferResponse(_message.Message):
    __slots__ = ("segment", "audio", "model", "failure", "done", "notice")
    SEGMENT_FIELD_NUMBER: _ClassVar[int]
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    DONE_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    segment: _models_pb2.TranscriptSegment
    audio: _models_pb2.AudioChunk
    model: _models_pb2.Model
    failure: _common_pb2.Failure
    done: bool
    notice: str
    def __init__(self, segment: _Optional[_Union[_models_pb2.TranscriptSegment, _Mapping]] = ..., audio: _Optional[_Union[_models_pb2.AudioChunk, _Mapping]] = ..., model: _Optional[_Union[_models_pb2.Model, _Mapping]] = ..., failure: _Optional[_Union[_common_pb2.Failure, _Mapping]] = ..., done: bool = ..., notice: _Optional[str] = ...) -> None: ...

class ReleaseDeviceRequest(_message.Message):
    __slots__ = ("device_id",)
    DEVICE_ID_FIELD_NUMBER: _ClassVar[int]
    device_id: str
    def __init__(self, device_id: _Optional[str] = ...) -> None: ...

class ReleaseDeviceResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...
