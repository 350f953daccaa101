from voxtune.v1 import f5_pb2 as _f5_pb2
from voxtune.v1 import funasr_pb2 as _funasr_pb2
from voxtune.v1 import limits_pb2 as _limits_pb2
from voxtune.v1 import rvc_pb2 as _rvc_pb2
from voxtune.v1 import sovits_pb2 as _sovits_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Precision(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PRECISION_UNSPECIFIED: _ClassVar[Precision]
    PRECISION_FP32: _ClassVar[Precision]
    PRECISION_FP16: _ClassVar[Precision]
    PRECISION_BF16: _ClassVar[Precision]

class Optimizer(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OPTIMIZER_UNSPECIFIED: _ClassVar[Optimizer]
    OPTIMIZER_ADAMW: _ClassVar[Optimizer]
    OPTIMIZER_ADAMW_8BIT: _ClassVar[Optimizer]
    OPTIMIZER_SCALED_ADAM: _ClassVar[Optimizer]

class Parallelism(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PARALLELISM_UNSPECIFIED: _ClassVar[Parallelism]
    PARALLELISM_NONE: _ClassVar[Parallelism]
    PARALLELISM_DDP: _ClassVar[Parallelism]
    PARALLELISM_FSDP: _ClassVar[Parallelism]

class StageKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STAGE_KIND_UNSPECIFIED: _ClassVar[StageKind]
    STAGE_KIND_PREPARE: _ClassVar[StageKind]
    STAGE_KIND_TRANSCRIBE: _ClassVar[StageKind]
    STAGE_KIND_TRAIN: _ClassVar[StageKind]
    STAGE_KIND_SCORE: _ClassVar[StageKind]
    STAGE_KIND_LISTEN: _ClassVar[StageKind]
    STAGE_KIND_EXPORT: _ClassVar[StageKind]
    STAGE_KIND_CLEAN: _ClassVar[StageKind]
    STAGE_KIND_HEAR: _ClassVar[StageKind]
    STAGE_KIND_TRANSCRIBE_DATASET: _ClassVar[StageKind]
PRECISION_UNSPECIFIED: Precision
PRECISION_FP32: Precision
PRECISION_FP16: Precision
PRECISION_BF16: Precision
OPTIMIZER_UNSPECIFIED: Optimizer
OPTIMIZER_ADAMW: Optimizer
OPTIMIZER_ADAMW_8BIT: Optimizer
OPTIMIZER_SCALED_ADAM: Optimizer
PARALLELISM_UNSPECIFIED: Parallelism
PARALLELISM_NONE: Parallelism
PARALLELISM_DDP: Parallelism
PARALLELISM_FSDP: Parallelism
STAGE_KIND_UNSPECIFIED: StageKind
STAGE_KIND_PREPARE: StageKind
STAGE_KIND_TRANSCRIBE: StageKind
STAGE_KIND_TRAIN: StageKind
STAGE_KIND_SCORE: StageKind
STAGE_KIND_LISTEN: StageKind
STAGE_KIND_EXPORT: StageKind
STAGE_KIND_CLEAN: StageKind
STAGE_KIND_HEAR: StageKind
STAGE_KIND_TRANSCRIBE_DATASET: StageKind

class Settings(_message.Message):
    __slots__ = ("common", "f5", "rvc", "funasr", "sovits")
    COMMON_FIELD_NUMBER: _ClassVar[int]
    F5_FIELD_NUMBER: _ClassVar[int]
    RVC_FIELD_NUMBER: _ClassVar[int]
    FUNASR_FIELD_NUMBER: _ClassVar[int]
    SOVITS_FIELD_NUMBER: _ClassVar[int]
    common: CommonSettings
    f5: _f5_pb2.F5Settings
    rvc: _rvc_pb2.RvcSettings
    funasr: _funasr_pb2.FunasrSettings
    sovits: _sovits_pb2.SovitsSettings
    def __init__(self, common: _Optional[_Union[CommonSettings, _Mapping]] = ..., f5: _Optional[_Union[_f5_pb2.F5Settings, _Mapping]] = ..., rvc: _Optional[_Union[_rvc_pb2.RvcSettings, _Mapping]] = ..., funasr: _Optional[_Union[_funasr_pb2.FunasrSettings, _Mapping]] = ..., sovits: _Optional[_Union[_sovits_pb2.SovitsSettings, _Mapping]] = ...) -> None: ...

class CommonSettings(_message.Message):
    __slots__ = ("steps", "epochs", "seed", "batch_size", "batch_seconds", "micro_batch_size", "learning_rate", "warmup_steps", "weight_decay", "max_grad_norm", "ema_decay", "precision", "optimizer", "activation_checkpointing", "parallelism", "loader_workers", "data_splits", "evaluate_every_steps", "patience", "average_best", "checkpoint_every_steps", "keep_checkpoints", "keep_spaced", "transcriber", "speech_score_clips", "profile_steps", "profile_after_steps", "memory_snapshot", "cuda_graphs", "compile_blocks", "data_on_device", "pinned_memory", "export_formats")
    STEPS_FIELD_NUMBER: _ClassVar[int]
    EPOCHS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    BATCH_SECONDS_FIELD_NUMBER: _ClassVar[int]
    MICRO_BATCH_SIZE_FIELD_NUMBER: _ClassVar[int]
    LEARNING_RATE_FIELD_NUMBER: _ClassVar[int]
    WARMUP_STEPS_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_DECAY_FIELD_NUMBER: _ClassVar[int]
    MAX_GRAD_NORM_FIELD_NUMBER: _ClassVar[int]
    EMA_DECAY_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    OPTIMIZER_FIELD_NUMBER: _ClassVar[int]
    ACTIVATION_CHECKPOINTING_FIELD_NUMBER: _ClassVar[int]
    PARALLELISM_FIELD_NUMBER: _ClassVar[int]
    LOADER_WORKERS_FIELD_NUMBER: _ClassVar[int]
    DATA_SPLITS_FIELD_NUMBER: _ClassVar[int]
    EVALUATE_EVERY_STEPS_FIELD_NUMBER: _ClassVar[int]
    PATIENCE_FIELD_NUMBER: _ClassVar[int]
    AVERAGE_BEST_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_EVERY_STEPS_FIELD_NUMBER: _ClassVar[int]
    KEEP_CHECKPOINTS_FIELD_NUMBER: _ClassVar[int]
    KEEP_SPACED_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIBER_FIELD_NUMBER: _ClassVar[int]
    SPEECH_SCORE_CLIPS_FIELD_NUMBER: _ClassVar[int]
    PROFILE_STEPS_FIELD_NUMBER: _ClassVar[int]
    PROFILE_AFTER_STEPS_FIELD_NUMBER: _ClassVar[int]
    MEMORY_SNAPSHOT_FIELD_NUMBER: _ClassVar[int]
    CUDA_GRAPHS_FIELD_NUMBER: _ClassVar[int]
    COMPILE_BLOCKS_FIELD_NUMBER: _ClassVar[int]
    DATA_ON_DEVICE_FIELD_NUMBER: _ClassVar[int]
    PINNED_MEMORY_FIELD_NUMBER: _ClassVar[int]
    EXPORT_FORMATS_FIELD_NUMBER: _ClassVar[int]
    steps: int
    epochs: int
    seed: int
    batch_size: int
    batch_seconds: float
    micro_batch_size: int
    learning_rate: float
    warmup_steps: int
    weight_decay: float
    max_grad_norm: float
    ema_decay: float
    precision: Precision
    optimizer: Optimizer
    activation_checkpointing: bool
    parallelism: Parallelism
    loader_workers: int
    data_splits: int
    evaluate_every_steps: int
    patience: int
    average_best: int
    checkpoint_every_steps: int
    keep_checkpoints: int
    keep_spaced: int
    transcriber: str
    speech_score_clips: int
    profile_steps: int
    profile_after_steps: int
    memory_snapshot: bool
    cuda_graphs: bool
    compile_blocks: bool
    data_on_device: bool
    pinned_memory: bool
    export_formats: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, steps: _Optional[int] = ..., epochs: _Optional[int] = ..., seed: _Optional[int] = ..., batch_size: _Optional[int] = ..., batch_seconds: _Optional[float] = ..., micro_batch_size: _Optional[int] = ..., learning_rate: _Optional[float] = ..., warmup_steps: _Optional[int] = ..., weight_decay: _Optional[float] = ..., max_grad_norm: _Optional[float] = ..., ema_decay: _Optional[float] = ..., precision: _Optional[_Union[Precision, str]] = ..., optimizer: _Optional[_Union[Optimizer, str]] = ..., activation_checkpointing: bool = ..., parallelism: _Optional[_Union[Parallelism, str]] = ..., loader_workers: _Optional[int] = ..., data_splits: _Optional[int] = ..., evaluate_every_steps: _Optional[int] = ..., patience: _Optional[int] = ..., average_best: _Optional[int] = ..., checkpoint_every_steps: _Optional[int] = ..., keep_checkpoints: _Optional[int] = ..., keep_spaced: _Optional[int] = ..., transcriber: _Optional[str] = ..., speech_score_clips: _Optional[int] = ..., profile_steps: _Optional[int] = ..., profile_after_steps: _Optional[int] = ..., memory_snapshot: bool = ..., cuda_graphs: bool = ..., compile_blocks: bool = ..., data_on_device: bool = ..., pinned_memory: bool = ..., export_formats: _Optional[_Iterable[str]] = ...) -> None: ...

class Placement(_message.Message):
    __slots__ = ("device", "device_count", "worker_count")
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    DEVICE_COUNT_FIELD_NUMBER: _ClassVar[int]
    WORKER_COUNT_FIELD_NUMBER: _ClassVar[int]
    device: str
    device_count: int
    worker_count: int
    def __init__(self, device: _Optional[str] = ..., device_count: _Optional[int] = ..., worker_count: _Optional[int] = ...) -> None: ...

class StagePlan(_message.Message):
    __slots__ = ("name", "kind", "service", "settings", "device_name", "on_gpu", "device_count", "estimated_peak_bytes", "memory_limit_bytes", "fixed")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SERVICE_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    DEVICE_NAME_FIELD_NUMBER: _ClassVar[int]
    ON_GPU_FIELD_NUMBER: _ClassVar[int]
    DEVICE_COUNT_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_PEAK_BYTES_FIELD_NUMBER: _ClassVar[int]
    MEMORY_LIMIT_BYTES_FIELD_NUMBER: _ClassVar[int]
    FIXED_FIELD_NUMBER: _ClassVar[int]
    name: str
    kind: StageKind
    service: str
    settings: Settings
    device_name: str
    on_gpu: bool
    device_count: int
    estimated_peak_bytes: int
    memory_limit_bytes: int
    fixed: bool
    def __init__(self, name: _Optional[str] = ..., kind: _Optional[_Union[StageKind, str]] = ..., service: _Optional[str] = ..., settings: _Optional[_Union[Settings, _Mapping]] = ..., device_name: _Optional[str] = ..., on_gpu: bool = ..., device_count: _Optional[int] = ..., estimated_peak_bytes: _Optional[int] = ..., memory_limit_bytes: _Optional[int] = ..., fixed: bool = ...) -> None: ...

class PlanNote(_message.Message):
    __slots__ = ("stage", "setting", "value", "reason")
    STAGE_FIELD_NUMBER: _ClassVar[int]
    SETTING_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    stage: str
    setting: str
    value: str
    reason: str
    def __init__(self, stage: _Optional[str] = ..., setting: _Optional[str] = ..., value: _Optional[str] = ..., reason: _Optional[str] = ...) -> None: ...

class Plan(_message.Message):
    __slots__ = ("trainer", "base", "base_license", "stages", "listening_stages", "notes", "typed_notes", "precision", "optimizer", "loader_workers", "estimated_peak_bytes", "x_pad", "x_query", "x_center", "x_max")
    TRAINER_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    BASE_LICENSE_FIELD_NUMBER: _ClassVar[int]
    STAGES_FIELD_NUMBER: _ClassVar[int]
    LISTENING_STAGES_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    TYPED_NOTES_FIELD_NUMBER: _ClassVar[int]
    PRECISION_FIELD_NUMBER: _ClassVar[int]
    OPTIMIZER_FIELD_NUMBER: _ClassVar[int]
    LOADER_WORKERS_FIELD_NUMBER: _ClassVar[int]
    ESTIMATED_PEAK_BYTES_FIELD_NUMBER: _ClassVar[int]
    X_PAD_FIELD_NUMBER: _ClassVar[int]
    X_QUERY_FIELD_NUMBER: _ClassVar[int]
    X_CENTER_FIELD_NUMBER: _ClassVar[int]
    X_MAX_FIELD_NUMBER: _ClassVar[int]
    trainer: str
    base: str
    base_license: str
    stages: _containers.RepeatedCompositeFieldContainer[StagePlan]
    listening_stages: _containers.RepeatedCompositeFieldContainer[StagePlan]
    notes: _containers.RepeatedScalarFieldContainer[str]
    typed_notes: _containers.RepeatedCompositeFieldContainer[PlanNote]
    precision: Precision
    optimizer: Optimizer
    loader_workers: int
    estimated_peak_bytes: int
    x_pad: int
    x_query: int
    x_center: int
    x_max: int
    def __init__(self, trainer: _Optional[str] = ..., base: _Optional[str] = ..., base_license: _Optional[str] = ..., stages: _Optional[_Iterable[_Union[StagePlan, _Mapping]]] = ..., listening_stages: _Optional[_Iterable[_Union[StagePlan, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ..., typed_notes: _Optional[_Iterable[_Union[PlanNote, _Mapping]]] = ..., precision: _Optional[_Union[Precision, str]] = ..., optimizer: _Optional[_Union[Optimizer, str]] = ..., loader_workers: _Optional[int] = ..., estimated_peak_bytes: _Optional[int] = ..., x_pad: _Optional[int] = ..., x_query: _Optional[int] = ..., x_center: _Optional[int] = ..., x_max: _Optional[int] = ...) -> None: ...
