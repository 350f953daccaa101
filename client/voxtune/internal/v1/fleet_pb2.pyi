from voxtune.internal.v1 import selfcheck_pb2 as _selfcheck_pb2
from voxtune.internal.v1 import stored_pb2 as _stored_pb2
from voxtune.v1 import clips_pb2 as _clips_pb2
from voxtune.v1 import common_pb2 as _common_pb2
from voxtune.v1 import hardware_pb2 as _hardware_pb2
from voxtune.v1 import models_pb2 as _models_pb2
from voxtune.v1 import settings_pb2 as _settings_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class WorkerReport(_message.Message):
    __slots__ = ("worker", "address", "busy_device_ids", "pool", "kind", "measured")
    WORKER_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    BUSY_DEVICE_IDS_FIELD_NUMBER: _ClassVar[int]
    POOL_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    MEASURED_FIELD_NUMBER: _ClassVar[int]
    worker: _hardware_pb2.Worker
    address: str
    busy_device_ids: _containers.RepeatedScalarFieldContainer[str]
    pool: str
    kind: str
    measured: _selfcheck_pb2.MeasuredPeaks
    def __init__(self, worker: _Optional[_Union[_hardware_pb2.Worker, _Mapping]] = ..., address: _Optional[str] = ..., busy_device_ids: _Optional[_Iterable[str]] = ..., pool: _Optional[str] = ..., kind: _Optional[str] = ..., measured: _Optional[_Union[_selfcheck_pb2.MeasuredPeaks, _Mapping]] = ...) -> None: ...

class DeclaredPool(_message.Message):
    __slots__ = ("name", "device_count", "most_workers", "service", "cpu_only")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DEVICE_COUNT_FIELD_NUMBER: _ClassVar[int]
    MOST_WORKERS_FIELD_NUMBER: _ClassVar[int]
    SERVICE_FIELD_NUMBER: _ClassVar[int]
    CPU_ONLY_FIELD_NUMBER: _ClassVar[int]
    name: str
    device_count: int
    most_workers: int
    service: str
    cpu_only: bool
    def __init__(self, name: _Optional[str] = ..., device_count: _Optional[int] = ..., most_workers: _Optional[int] = ..., service: _Optional[str] = ..., cpu_only: bool = ...) -> None: ...

class ReportWorkerRequest(_message.Message):
    __slots__ = ("report", "leaving")
    REPORT_FIELD_NUMBER: _ClassVar[int]
    LEAVING_FIELD_NUMBER: _ClassVar[int]
    report: WorkerReport
    leaving: bool
    def __init__(self, report: _Optional[_Union[WorkerReport, _Mapping]] = ..., leaving: bool = ...) -> None: ...

class ReportWorkerResponse(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListWorkersRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListWorkersResponse(_message.Message):
    __slots__ = ("reports", "pools")
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    POOLS_FIELD_NUMBER: _ClassVar[int]
    reports: _containers.RepeatedCompositeFieldContainer[WorkerReport]
    pools: _containers.RepeatedCompositeFieldContainer[DeclaredPool]
    def __init__(self, reports: _Optional[_Iterable[_Union[WorkerReport, _Mapping]]] = ..., pools: _Optional[_Iterable[_Union[DeclaredPool, _Mapping]]] = ...) -> None: ...

class Demand(_message.Message):
    __slots__ = ("base", "settings", "placement", "training", "weights", "evaluation", "score_only", "transcriber", "dataset_stages")
    BASE_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    PLACEMENT_FIELD_NUMBER: _ClassVar[int]
    TRAINING_FIELD_NUMBER: _ClassVar[int]
    WEIGHTS_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    SCORE_ONLY_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIBER_FIELD_NUMBER: _ClassVar[int]
    DATASET_STAGES_FIELD_NUMBER: _ClassVar[int]
    base: _stored_pb2.ModelSource
    settings: _settings_pb2.Settings
    placement: _settings_pb2.Placement
    training: _containers.RepeatedCompositeFieldContainer[_clips_pb2.DatasetSummary]
    weights: _containers.RepeatedScalarFieldContainer[float]
    evaluation: _containers.RepeatedCompositeFieldContainer[_clips_pb2.DatasetSummary]
    score_only: bool
    transcriber: _models_pb2.Model
    dataset_stages: _containers.RepeatedScalarFieldContainer[_settings_pb2.StageKind]
    def __init__(self, base: _Optional[_Union[_stored_pb2.ModelSource, _Mapping]] = ..., settings: _Optional[_Union[_settings_pb2.Settings, _Mapping]] = ..., placement: _Optional[_Union[_settings_pb2.Placement, _Mapping]] = ..., training: _Optional[_Iterable[_Union[_clips_pb2.DatasetSummary, _Mapping]]] = ..., weights: _Optional[_Iterable[float]] = ..., evaluation: _Optional[_Iterable[_Union[_clips_pb2.DatasetSummary, _Mapping]]] = ..., score_only: bool = ..., transcriber: _Optional[_Union[_models_pb2.Model, _Mapping]] = ..., dataset_stages: _Optional[_Iterable[_Union[_settings_pb2.StageKind, str]]] = ...) -> None: ...

class PlanWorkRequest(_message.Message):
    __slots__ = ("demand", "gpu")
    DEMAND_FIELD_NUMBER: _ClassVar[int]
    GPU_FIELD_NUMBER: _ClassVar[int]
    demand: Demand
    gpu: _hardware_pb2.DescribedGpu
    def __init__(self, demand: _Optional[_Union[Demand, _Mapping]] = ..., gpu: _Optional[_Union[_hardware_pb2.DescribedGpu, _Mapping]] = ...) -> None: ...

class PlannedStage(_message.Message):
    __slots__ = ("demand", "plan", "stage")
    DEMAND_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    demand: Demand
    plan: _settings_pb2.Plan
    stage: int
    def __init__(self, demand: _Optional[_Union[Demand, _Mapping]] = ..., plan: _Optional[_Union[_settings_pb2.Plan, _Mapping]] = ..., stage: _Optional[int] = ...) -> None: ...

class FindCandidatesRequest(_message.Message):
    __slots__ = ("stage",)
    STAGE_FIELD_NUMBER: _ClassVar[int]
    stage: PlannedStage
    def __init__(self, stage: _Optional[_Union[PlannedStage, _Mapping]] = ...) -> None: ...

class Candidate(_message.Message):
    __slots__ = ("worker_id", "device_ids", "ready_device_ids", "device_count", "device_name", "total_bytes", "squeezed", "passes", "least_free_bytes", "worker_kind", "device_places", "ready_places", "pool")
    WORKER_ID_FIELD_NUMBER: _ClassVar[int]
    DEVICE_IDS_FIELD_NUMBER: _ClassVar[int]
    READY_DEVICE_IDS_FIELD_NUMBER: _ClassVar[int]
    DEVICE_COUNT_FIELD_NUMBER: _ClassVar[int]
    DEVICE_NAME_FIELD_NUMBER: _ClassVar[int]
    TOTAL_BYTES_FIELD_NUMBER: _ClassVar[int]
    SQUEEZED_FIELD_NUMBER: _ClassVar[int]
    PASSES_FIELD_NUMBER: _ClassVar[int]
    LEAST_FREE_BYTES_FIELD_NUMBER: _ClassVar[int]
    WORKER_KIND_FIELD_NUMBER: _ClassVar[int]
    DEVICE_PLACES_FIELD_NUMBER: _ClassVar[int]
    READY_PLACES_FIELD_NUMBER: _ClassVar[int]
    POOL_FIELD_NUMBER: _ClassVar[int]
    worker_id: str
    device_ids: _containers.RepeatedScalarFieldContainer[str]
    ready_device_ids: _containers.RepeatedScalarFieldContainer[str]
    device_count: int
    device_name: str
    total_bytes: int
    squeezed: bool
    passes: int
    least_free_bytes: int
    worker_kind: str
    device_places: _containers.RepeatedScalarFieldContainer[int]
    ready_places: _containers.RepeatedScalarFieldContainer[int]
    pool: str
    def __init__(self, worker_id: _Optional[str] = ..., device_ids: _Optional[_Iterable[str]] = ..., ready_device_ids: _Optional[_Iterable[str]] = ..., device_count: _Optional[int] = ..., device_name: _Optional[str] = ..., total_bytes: _Optional[int] = ..., squeezed: bool = ..., passes: _Optional[int] = ..., least_free_bytes: _Optional[int] = ..., worker_kind: _Optional[str] = ..., device_places: _Optional[_Iterable[int]] = ..., ready_places: _Optional[_Iterable[int]] = ..., pool: _Optional[str] = ...) -> None: ...

class FindCandidatesResponse(_message.Message):
    __slots__ = ("candidates", "waiting_for", "wait")
    CANDIDATES_FIELD_NUMBER: _ClassVar[int]
    WAITING_FOR_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    candidates: _containers.RepeatedCompositeFieldContainer[Candidate]
    waiting_for: str
    wait: _common_pb2.Wait
    def __init__(self, candidates: _Optional[_Iterable[_Union[Candidate, _Mapping]]] = ..., waiting_for: _Optional[str] = ..., wait: _Optional[_Union[_common_pb2.Wait, _Mapping]] = ...) -> None: ...

class Seat(_message.Message):
    __slots__ = ("worker_id", "device_ids")
    WORKER_ID_FIELD_NUMBER: _ClassVar[int]
    DEVICE_IDS_FIELD_NUMBER: _ClassVar[int]
    worker_id: str
    device_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, worker_id: _Optional[str] = ..., device_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class FixStageRequest(_message.Message):
    __slots__ = ("stage", "seats")
    STAGE_FIELD_NUMBER: _ClassVar[int]
    SEATS_FIELD_NUMBER: _ClassVar[int]
    stage: PlannedStage
    seats: _containers.RepeatedCompositeFieldContainer[Seat]
    def __init__(self, stage: _Optional[_Union[PlannedStage, _Mapping]] = ..., seats: _Optional[_Iterable[_Union[Seat, _Mapping]]] = ...) -> None: ...

class BackOffRequest(_message.Message):
    __slots__ = ("stage",)
    STAGE_FIELD_NUMBER: _ClassVar[int]
    stage: PlannedStage
    def __init__(self, stage: _Optional[_Union[PlannedStage, _Mapping]] = ...) -> None: ...

class ReplanRequest(_message.Message):
    __slots__ = ("demand", "plan", "steps", "epochs")
    DEMAND_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    EPOCHS_FIELD_NUMBER: _ClassVar[int]
    demand: Demand
    plan: _settings_pb2.Plan
    steps: int
    epochs: int
    def __init__(self, demand: _Optional[_Union[Demand, _Mapping]] = ..., plan: _Optional[_Union[_settings_pb2.Plan, _Mapping]] = ..., steps: _Optional[int] = ..., epochs: _Optional[int] = ...) -> None: ...

class FindOwnersRequest(_message.Message):
    __slots__ = ("paths",)
    PATHS_FIELD_NUMBER: _ClassVar[int]
    paths: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, paths: _Optional[_Iterable[str]] = ...) -> None: ...

class FindOwnersResponse(_message.Message):
    __slots__ = ("trainers",)
    TRAINERS_FIELD_NUMBER: _ClassVar[int]
    trainers: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, trainers: _Optional[_Iterable[str]] = ...) -> None: ...
