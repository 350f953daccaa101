from voxtune.v1 import hardware_pb2 as _hardware_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CheckVerdict(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CHECK_VERDICT_UNSPECIFIED: _ClassVar[CheckVerdict]
    CHECK_VERDICT_OK: _ClassVar[CheckVerdict]
    CHECK_VERDICT_WARNING: _ClassVar[CheckVerdict]
    CHECK_VERDICT_FAILED: _ClassVar[CheckVerdict]
    CHECK_VERDICT_NOT_RUN: _ClassVar[CheckVerdict]
CHECK_VERDICT_UNSPECIFIED: CheckVerdict
CHECK_VERDICT_OK: CheckVerdict
CHECK_VERDICT_WARNING: CheckVerdict
CHECK_VERDICT_FAILED: CheckVerdict
CHECK_VERDICT_NOT_RUN: CheckVerdict

class MeasuredPeak(_message.Message):
    __slots__ = ("trainer", "key", "figures_digest", "card", "torch_version", "half", "counted_bytes", "taken_bytes", "counted_graph_bytes", "taken_graph_bytes")
    TRAINER_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    FIGURES_DIGEST_FIELD_NUMBER: _ClassVar[int]
    CARD_FIELD_NUMBER: _ClassVar[int]
    TORCH_VERSION_FIELD_NUMBER: _ClassVar[int]
    HALF_FIELD_NUMBER: _ClassVar[int]
    COUNTED_BYTES_FIELD_NUMBER: _ClassVar[int]
    TAKEN_BYTES_FIELD_NUMBER: _ClassVar[int]
    COUNTED_GRAPH_BYTES_FIELD_NUMBER: _ClassVar[int]
    TAKEN_GRAPH_BYTES_FIELD_NUMBER: _ClassVar[int]
    trainer: str
    key: str
    figures_digest: str
    card: str
    torch_version: str
    half: bool
    counted_bytes: int
    taken_bytes: int
    counted_graph_bytes: int
    taken_graph_bytes: int
    def __init__(self, trainer: _Optional[str] = ..., key: _Optional[str] = ..., figures_digest: _Optional[str] = ..., card: _Optional[str] = ..., torch_version: _Optional[str] = ..., half: bool = ..., counted_bytes: _Optional[int] = ..., taken_bytes: _Optional[int] = ..., counted_graph_bytes: _Optional[int] = ..., taken_graph_bytes: _Optional[int] = ...) -> None: ...

class MeasuredPeaks(_message.Message):
    __slots__ = ("peaks", "damaged")
    PEAKS_FIELD_NUMBER: _ClassVar[int]
    DAMAGED_FIELD_NUMBER: _ClassVar[int]
    peaks: _containers.RepeatedCompositeFieldContainer[MeasuredPeak]
    damaged: bool
    def __init__(self, peaks: _Optional[_Iterable[_Union[MeasuredPeak, _Mapping]]] = ..., damaged: bool = ...) -> None: ...

class CheckOrder(_message.Message):
    __slots__ = ("name", "kind", "trainer", "base", "stage", "devices")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    TRAINER_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: str
    trainer: str
    base: str
    stage: str
    devices: _containers.RepeatedCompositeFieldContainer[_hardware_pb2.Device]
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[str] = ..., trainer: _Optional[str] = ..., base: _Optional[str] = ..., stage: _Optional[str] = ..., devices: _Optional[_Iterable[_Union[_hardware_pb2.Device, _Mapping]]] = ...) -> None: ...

class CheckResult(_message.Message):
    __slots__ = ("name", "verdict", "finding", "seconds", "figures", "log", "peak")
    class FiguresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    FINDING_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    FIGURES_FIELD_NUMBER: _ClassVar[int]
    LOG_FIELD_NUMBER: _ClassVar[int]
    PEAK_FIELD_NUMBER: _ClassVar[int]
    name: str
    verdict: CheckVerdict
    finding: str
    seconds: float
    figures: _containers.ScalarMap[str, float]
    log: _containers.RepeatedScalarFieldContainer[str]
    peak: MeasuredPeak
    def __init__(self, name: _Optional[str] = ..., verdict: _Optional[_Union[CheckVerdict, str]] = ..., finding: _Optional[str] = ..., seconds: _Optional[float] = ..., figures: _Optional[_Mapping[str, float]] = ..., log: _Optional[_Iterable[str]] = ..., peak: _Optional[_Union[MeasuredPeak, _Mapping]] = ...) -> None: ...

class SelfCheckReport(_message.Message):
    __slots__ = ("machine", "began", "seconds", "checks", "peaks")
    MACHINE_FIELD_NUMBER: _ClassVar[int]
    BEGAN_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    PEAKS_FIELD_NUMBER: _ClassVar[int]
    machine: _hardware_pb2.Worker
    began: str
    seconds: float
    checks: _containers.RepeatedCompositeFieldContainer[CheckResult]
    peaks: _containers.RepeatedCompositeFieldContainer[MeasuredPeak]
    def __init__(self, machine: _Optional[_Union[_hardware_pb2.Worker, _Mapping]] = ..., began: _Optional[str] = ..., seconds: _Optional[float] = ..., checks: _Optional[_Iterable[_Union[CheckResult, _Mapping]]] = ..., peaks: _Optional[_Iterable[_Union[MeasuredPeak, _Mapping]]] = ...) -> None: ...
