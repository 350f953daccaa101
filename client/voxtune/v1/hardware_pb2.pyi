from voxtune.v1 import limits_pb2 as _limits_pb2
from voxtune.v1 import scopes_pb2 as _scopes_pb2
from voxtune.v1 import settings_pb2 as _settings_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class DeviceKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DEVICE_KIND_UNSPECIFIED: _ClassVar[DeviceKind]
    DEVICE_KIND_CPU: _ClassVar[DeviceKind]
    DEVICE_KIND_CUDA: _ClassVar[DeviceKind]
    DEVICE_KIND_MPS: _ClassVar[DeviceKind]

class Verdict(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    VERDICT_UNSPECIFIED: _ClassVar[Verdict]
    VERDICT_OK: _ClassVar[Verdict]
    VERDICT_WARNING: _ClassVar[Verdict]
    VERDICT_PROBLEM: _ClassVar[Verdict]
DEVICE_KIND_UNSPECIFIED: DeviceKind
DEVICE_KIND_CPU: DeviceKind
DEVICE_KIND_CUDA: DeviceKind
DEVICE_KIND_MPS: DeviceKind
VERDICT_UNSPECIFIED: Verdict
VERDICT_OK: Verdict
VERDICT_WARNING: Verdict
VERDICT_PROBLEM: Verdict

class GpuFault(_message.Message):
    __slots__ = ("cause", "remedy")
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    REMEDY_FIELD_NUMBER: _ClassVar[int]
    cause: str
    remedy: str
    def __init__(self, cause: _Optional[str] = ..., remedy: _Optional[str] = ...) -> None: ...

class Device(_message.Message):
    __slots__ = ("id", "kind", "name", "total_bytes", "free_bytes", "holder", "capability", "index", "utilization", "mig_slice", "unified_memory", "unusable", "fault")
    ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    TOTAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    FREE_BYTES_FIELD_NUMBER: _ClassVar[int]
    HOLDER_FIELD_NUMBER: _ClassVar[int]
    CAPABILITY_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    UTILIZATION_FIELD_NUMBER: _ClassVar[int]
    MIG_SLICE_FIELD_NUMBER: _ClassVar[int]
    UNIFIED_MEMORY_FIELD_NUMBER: _ClassVar[int]
    UNUSABLE_FIELD_NUMBER: _ClassVar[int]
    FAULT_FIELD_NUMBER: _ClassVar[int]
    id: str
    kind: DeviceKind
    name: str
    total_bytes: int
    free_bytes: int
    holder: str
    capability: str
    index: int
    utilization: float
    mig_slice: bool
    unified_memory: bool
    unusable: str
    fault: GpuFault
    def __init__(self, id: _Optional[str] = ..., kind: _Optional[_Union[DeviceKind, str]] = ..., name: _Optional[str] = ..., total_bytes: _Optional[int] = ..., free_bytes: _Optional[int] = ..., holder: _Optional[str] = ..., capability: _Optional[str] = ..., index: _Optional[int] = ..., utilization: _Optional[float] = ..., mig_slice: bool = ..., unified_memory: bool = ..., unusable: _Optional[str] = ..., fault: _Optional[_Union[GpuFault, _Mapping]] = ...) -> None: ...

class Host(_message.Message):
    __slots__ = ("name", "system", "cpus", "memory_bytes", "free_memory_bytes", "shared_memory_bytes", "free_disk_bytes")
    NAME_FIELD_NUMBER: _ClassVar[int]
    SYSTEM_FIELD_NUMBER: _ClassVar[int]
    CPUS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    FREE_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    SHARED_MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    FREE_DISK_BYTES_FIELD_NUMBER: _ClassVar[int]
    name: str
    system: str
    cpus: int
    memory_bytes: int
    free_memory_bytes: int
    shared_memory_bytes: int
    free_disk_bytes: int
    def __init__(self, name: _Optional[str] = ..., system: _Optional[str] = ..., cpus: _Optional[int] = ..., memory_bytes: _Optional[int] = ..., free_memory_bytes: _Optional[int] = ..., shared_memory_bytes: _Optional[int] = ..., free_disk_bytes: _Optional[int] = ...) -> None: ...

class Worker(_message.Message):
    __slots__ = ("id", "service", "devices", "host", "torch_version", "driver_version", "driver_cuda_version", "notes", "faults", "variables")
    class VariablesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    SERVICE_FIELD_NUMBER: _ClassVar[int]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    TORCH_VERSION_FIELD_NUMBER: _ClassVar[int]
    DRIVER_VERSION_FIELD_NUMBER: _ClassVar[int]
    DRIVER_CUDA_VERSION_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    id: str
    service: str
    devices: _containers.RepeatedCompositeFieldContainer[Device]
    host: Host
    torch_version: str
    driver_version: str
    driver_cuda_version: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    faults: _containers.RepeatedCompositeFieldContainer[GpuFault]
    variables: _containers.ScalarMap[str, str]
    def __init__(self, id: _Optional[str] = ..., service: _Optional[str] = ..., devices: _Optional[_Iterable[_Union[Device, _Mapping]]] = ..., host: _Optional[_Union[Host, _Mapping]] = ..., torch_version: _Optional[str] = ..., driver_version: _Optional[str] = ..., driver_cuda_version: _Optional[str] = ..., notes: _Optional[_Iterable[str]] = ..., faults: _Optional[_Iterable[_Union[GpuFault, _Mapping]]] = ..., variables: _Optional[_Mapping[str, str]] = ...) -> None: ...

class ListDevicesRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListDevicesResponse(_message.Message):
    __slots__ = ("devices", "workers")
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    WORKERS_FIELD_NUMBER: _ClassVar[int]
    devices: _containers.RepeatedCompositeFieldContainer[Device]
    workers: _containers.RepeatedCompositeFieldContainer[Worker]
    def __init__(self, devices: _Optional[_Iterable[_Union[Device, _Mapping]]] = ..., workers: _Optional[_Iterable[_Union[Worker, _Mapping]]] = ...) -> None: ...

class DescribedGpu(_message.Message):
    __slots__ = ("name", "vram_gib", "capability")
    NAME_FIELD_NUMBER: _ClassVar[int]
    VRAM_GIB_FIELD_NUMBER: _ClassVar[int]
    CAPABILITY_FIELD_NUMBER: _ClassVar[int]
    name: str
    vram_gib: float
    capability: str
    def __init__(self, name: _Optional[str] = ..., vram_gib: _Optional[float] = ..., capability: _Optional[str] = ...) -> None: ...

class RecommendSettingsRequest(_message.Message):
    __slots__ = ("trainer", "base", "settings", "dataset_ids", "placement", "gpu")
    TRAINER_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    DATASET_IDS_FIELD_NUMBER: _ClassVar[int]
    PLACEMENT_FIELD_NUMBER: _ClassVar[int]
    GPU_FIELD_NUMBER: _ClassVar[int]
    trainer: str
    base: str
    settings: _settings_pb2.Settings
    dataset_ids: _containers.RepeatedScalarFieldContainer[str]
    placement: _settings_pb2.Placement
    gpu: DescribedGpu
    def __init__(self, trainer: _Optional[str] = ..., base: _Optional[str] = ..., settings: _Optional[_Union[_settings_pb2.Settings, _Mapping]] = ..., dataset_ids: _Optional[_Iterable[str]] = ..., placement: _Optional[_Union[_settings_pb2.Placement, _Mapping]] = ..., gpu: _Optional[_Union[DescribedGpu, _Mapping]] = ...) -> None: ...

class DiagnoseRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Check(_message.Message):
    __slots__ = ("subject", "host", "verdict", "finding", "remedy")
    SUBJECT_FIELD_NUMBER: _ClassVar[int]
    HOST_FIELD_NUMBER: _ClassVar[int]
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    FINDING_FIELD_NUMBER: _ClassVar[int]
    REMEDY_FIELD_NUMBER: _ClassVar[int]
    subject: str
    host: str
    verdict: Verdict
    finding: str
    remedy: str
    def __init__(self, subject: _Optional[str] = ..., host: _Optional[str] = ..., verdict: _Optional[_Union[Verdict, str]] = ..., finding: _Optional[str] = ..., remedy: _Optional[str] = ...) -> None: ...

class DiagnoseResponse(_message.Message):
    __slots__ = ("checks",)
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    checks: _containers.RepeatedCompositeFieldContainer[Check]
    def __init__(self, checks: _Optional[_Iterable[_Union[Check, _Mapping]]] = ...) -> None: ...
