import datetime

from google.protobuf import empty_pb2 as _empty_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from voxtune.v1 import common_pb2 as _common_pb2
from voxtune.v1 import limits_pb2 as _limits_pb2
from voxtune.v1 import models_pb2 as _models_pb2
from voxtune.v1 import scopes_pb2 as _scopes_pb2
from voxtune.v1 import settings_pb2 as _settings_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class JobState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    JOB_STATE_UNSPECIFIED: _ClassVar[JobState]
    JOB_STATE_QUEUED: _ClassVar[JobState]
    JOB_STATE_RUNNING: _ClassVar[JobState]
    JOB_STATE_CANCELLING: _ClassVar[JobState]
    JOB_STATE_SUCCEEDED: _ClassVar[JobState]
    JOB_STATE_FAILED: _ClassVar[JobState]
    JOB_STATE_CANCELLED: _ClassVar[JobState]

class QueueReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    QUEUE_REASON_UNSPECIFIED: _ClassVar[QueueReason]
    QUEUE_REASON_CREATED: _ClassVar[QueueReason]
    QUEUE_REASON_WAITING: _ClassVar[QueueReason]
    QUEUE_REASON_NEXT_STAGE: _ClassVar[QueueReason]
    QUEUE_REASON_RESUMED: _ClassVar[QueueReason]
    QUEUE_REASON_RETRY: _ClassVar[QueueReason]
    QUEUE_REASON_WORKER_STOPPING: _ClassVar[QueueReason]
    QUEUE_REASON_OUT_OF_MEMORY: _ClassVar[QueueReason]

class CheckpointKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CHECKPOINT_KIND_UNSPECIFIED: _ClassVar[CheckpointKind]
    CHECKPOINT_KIND_RESUME: _ClassVar[CheckpointKind]
    CHECKPOINT_KIND_BEST: _ClassVar[CheckpointKind]
    CHECKPOINT_KIND_SPACED: _ClassVar[CheckpointKind]
JOB_STATE_UNSPECIFIED: JobState
JOB_STATE_QUEUED: JobState
JOB_STATE_RUNNING: JobState
JOB_STATE_CANCELLING: JobState
JOB_STATE_SUCCEEDED: JobState
JOB_STATE_FAILED: JobState
JOB_STATE_CANCELLED: JobState
QUEUE_REASON_UNSPECIFIED: QueueReason
QUEUE_REASON_CREATED: QueueReason
QUEUE_REASON_WAITING: QueueReason
QUEUE_REASON_NEXT_STAGE: QueueReason
QUEUE_REASON_RESUMED: QueueReason
QUEUE_REASON_RETRY: QueueReason
QUEUE_REASON_WORKER_STOPPING: QueueReason
QUEUE_REASON_OUT_OF_MEMORY: QueueReason
CHECKPOINT_KIND_UNSPECIFIED: CheckpointKind
CHECKPOINT_KIND_RESUME: CheckpointKind
CHECKPOINT_KIND_BEST: CheckpointKind
CHECKPOINT_KIND_SPACED: CheckpointKind

class TrainingSet(_message.Message):
    __slots__ = ("dataset_id", "weight")
    DATASET_ID_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    dataset_id: str
    weight: float
    def __init__(self, dataset_id: _Optional[str] = ..., weight: _Optional[float] = ...) -> None: ...

class EvaluationSet(_message.Message):
    __slots__ = ("dataset_id", "name")
    DATASET_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    dataset_id: str
    name: str
    def __init__(self, dataset_id: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class JobSpec(_message.Message):
    __slots__ = ("trainer", "base", "training_sets", "evaluation_sets", "settings", "placement", "priority")
    TRAINER_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    TRAINING_SETS_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_SETS_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    PLACEMENT_FIELD_NUMBER: _ClassVar[int]
    PRIORITY_FIELD_NUMBER: _ClassVar[int]
    trainer: str
    base: str
    training_sets: _containers.RepeatedCompositeFieldContainer[TrainingSet]
    evaluation_sets: _containers.RepeatedCompositeFieldContainer[EvaluationSet]
    settings: _settings_pb2.Settings
    placement: _settings_pb2.Placement
    priority: int
    def __init__(self, trainer: _Optional[str] = ..., base: _Optional[str] = ..., training_sets: _Optional[_Iterable[_Union[TrainingSet, _Mapping]]] = ..., evaluation_sets: _Optional[_Iterable[_Union[EvaluationSet, _Mapping]]] = ..., settings: _Optional[_Union[_settings_pb2.Settings, _Mapping]] = ..., placement: _Optional[_Union[_settings_pb2.Placement, _Mapping]] = ..., priority: _Optional[int] = ...) -> None: ...

class Evaluation(_message.Message):
    __slots__ = ("step", "sets")
    class SetsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _common_pb2.Scores
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_common_pb2.Scores, _Mapping]] = ...) -> None: ...
    STEP_FIELD_NUMBER: _ClassVar[int]
    SETS_FIELD_NUMBER: _ClassVar[int]
    step: int
    sets: _containers.MessageMap[str, _common_pb2.Scores]
    def __init__(self, step: _Optional[int] = ..., sets: _Optional[_Mapping[str, _common_pb2.Scores]] = ...) -> None: ...

class StageReport(_message.Message):
    __slots__ = ("name", "step", "total_steps", "baseline", "best", "deciding_set", "deciding_score", "higher_is_better", "recordings")
    NAME_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    TOTAL_STEPS_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    BEST_FIELD_NUMBER: _ClassVar[int]
    DECIDING_SET_FIELD_NUMBER: _ClassVar[int]
    DECIDING_SCORE_FIELD_NUMBER: _ClassVar[int]
    HIGHER_IS_BETTER_FIELD_NUMBER: _ClassVar[int]
    RECORDINGS_FIELD_NUMBER: _ClassVar[int]
    name: str
    step: int
    total_steps: int
    baseline: Evaluation
    best: Evaluation
    deciding_set: str
    deciding_score: str
    higher_is_better: _containers.RepeatedScalarFieldContainer[str]
    recordings: Evaluation
    def __init__(self, name: _Optional[str] = ..., step: _Optional[int] = ..., total_steps: _Optional[int] = ..., baseline: _Optional[_Union[Evaluation, _Mapping]] = ..., best: _Optional[_Union[Evaluation, _Mapping]] = ..., deciding_set: _Optional[str] = ..., deciding_score: _Optional[str] = ..., higher_is_better: _Optional[_Iterable[str]] = ..., recordings: _Optional[_Union[Evaluation, _Mapping]] = ...) -> None: ...

class Job(_message.Message):
    __slots__ = ("id", "name", "labels", "create_time", "update_time", "spec", "plan", "state", "waiting_for", "wait", "failure", "stage", "step", "attempt", "progress", "reports", "baseline", "best", "model_id", "last_sequence", "caveats", "dataset_names", "start_time", "end_time", "device_seconds")
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class BaselineEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class BestEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class DatasetNamesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    UPDATE_TIME_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    WAITING_FOR_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    REPORTS_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    BEST_FIELD_NUMBER: _ClassVar[int]
    MODEL_ID_FIELD_NUMBER: _ClassVar[int]
    LAST_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    CAVEATS_FIELD_NUMBER: _ClassVar[int]
    DATASET_NAMES_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    DEVICE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    labels: _containers.ScalarMap[str, str]
    create_time: _timestamp_pb2.Timestamp
    update_time: _timestamp_pb2.Timestamp
    spec: JobSpec
    plan: _settings_pb2.Plan
    state: JobState
    waiting_for: str
    wait: _common_pb2.Wait
    failure: _common_pb2.Failure
    stage: str
    step: int
    attempt: int
    progress: _common_pb2.Progress
    reports: _containers.RepeatedCompositeFieldContainer[StageReport]
    baseline: _containers.ScalarMap[str, float]
    best: _containers.ScalarMap[str, float]
    model_id: str
    last_sequence: int
    caveats: _containers.RepeatedScalarFieldContainer[str]
    dataset_names: _containers.ScalarMap[str, str]
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    device_seconds: float
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., labels: _Optional[_Mapping[str, str]] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., update_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., spec: _Optional[_Union[JobSpec, _Mapping]] = ..., plan: _Optional[_Union[_settings_pb2.Plan, _Mapping]] = ..., state: _Optional[_Union[JobState, str]] = ..., waiting_for: _Optional[str] = ..., wait: _Optional[_Union[_common_pb2.Wait, _Mapping]] = ..., failure: _Optional[_Union[_common_pb2.Failure, _Mapping]] = ..., stage: _Optional[str] = ..., step: _Optional[int] = ..., attempt: _Optional[int] = ..., progress: _Optional[_Union[_common_pb2.Progress, _Mapping]] = ..., reports: _Optional[_Iterable[_Union[StageReport, _Mapping]]] = ..., baseline: _Optional[_Mapping[str, float]] = ..., best: _Optional[_Mapping[str, float]] = ..., model_id: _Optional[str] = ..., last_sequence: _Optional[int] = ..., caveats: _Optional[_Iterable[str]] = ..., dataset_names: _Optional[_Mapping[str, str]] = ..., start_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., device_seconds: _Optional[float] = ...) -> None: ...

class StateChange(_message.Message):
    __slots__ = ("state", "detail", "queue_reason", "wait")
    STATE_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    QUEUE_REASON_FIELD_NUMBER: _ClassVar[int]
    WAIT_FIELD_NUMBER: _ClassVar[int]
    state: JobState
    detail: str
    queue_reason: QueueReason
    wait: _common_pb2.Wait
    def __init__(self, state: _Optional[_Union[JobState, str]] = ..., detail: _Optional[str] = ..., queue_reason: _Optional[_Union[QueueReason, str]] = ..., wait: _Optional[_Union[_common_pb2.Wait, _Mapping]] = ...) -> None: ...

class StepReport(_message.Message):
    __slots__ = ("step", "total_steps", "epoch", "split", "metrics")
    class MetricsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    STEP_FIELD_NUMBER: _ClassVar[int]
    TOTAL_STEPS_FIELD_NUMBER: _ClassVar[int]
    EPOCH_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FIELD_NUMBER: _ClassVar[int]
    METRICS_FIELD_NUMBER: _ClassVar[int]
    step: int
    total_steps: int
    epoch: int
    split: int
    metrics: _containers.ScalarMap[str, float]
    def __init__(self, step: _Optional[int] = ..., total_steps: _Optional[int] = ..., epoch: _Optional[int] = ..., split: _Optional[int] = ..., metrics: _Optional[_Mapping[str, float]] = ...) -> None: ...

class Checkpoint(_message.Message):
    __slots__ = ("id", "kind", "stage", "step", "size_bytes", "evaluation")
    ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    id: str
    kind: CheckpointKind
    stage: str
    step: int
    size_bytes: int
    evaluation: Evaluation
    def __init__(self, id: _Optional[str] = ..., kind: _Optional[_Union[CheckpointKind, str]] = ..., stage: _Optional[str] = ..., step: _Optional[int] = ..., size_bytes: _Optional[int] = ..., evaluation: _Optional[_Union[Evaluation, _Mapping]] = ...) -> None: ...

class JobEvent(_message.Message):
    __slots__ = ("sequence", "time", "attempt", "stage", "state", "progress", "step", "evaluation", "checkpoint", "notice")
    SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    sequence: int
    time: _timestamp_pb2.Timestamp
    attempt: int
    stage: str
    state: StateChange
    progress: _common_pb2.Progress
    step: StepReport
    evaluation: Evaluation
    checkpoint: Checkpoint
    notice: str
    def __init__(self, sequence: _Optional[int] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., attempt: _Optional[int] = ..., stage: _Optional[str] = ..., state: _Optional[_Union[StateChange, _Mapping]] = ..., progress: _Optional[_Union[_common_pb2.Progress, _Mapping]] = ..., step: _Optional[_Union[StepReport, _Mapping]] = ..., evaluation: _Optional[_Union[Evaluation, _Mapping]] = ..., checkpoint: _Optional[_Union[Checkpoint, _Mapping]] = ..., notice: _Optional[str] = ...) -> None: ...

class LogLine(_message.Message):
    __slots__ = ("attempt", "text")
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    attempt: int
    text: str
    def __init__(self, attempt: _Optional[int] = ..., text: _Optional[str] = ...) -> None: ...

class PlanJobRequest(_message.Message):
    __slots__ = ("spec",)
    SPEC_FIELD_NUMBER: _ClassVar[int]
    spec: JobSpec
    def __init__(self, spec: _Optional[_Union[JobSpec, _Mapping]] = ...) -> None: ...

class CreateJobRequest(_message.Message):
    __slots__ = ("request_id", "name", "labels", "spec")
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    SPEC_FIELD_NUMBER: _ClassVar[int]
    request_id: str
    name: str
    labels: _containers.ScalarMap[str, str]
    spec: JobSpec
    def __init__(self, request_id: _Optional[str] = ..., name: _Optional[str] = ..., labels: _Optional[_Mapping[str, str]] = ..., spec: _Optional[_Union[JobSpec, _Mapping]] = ...) -> None: ...

class GetJobRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ListJobsRequest(_message.Message):
    __slots__ = ("page_size", "page_token", "filter")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    filter: JobFilter
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., filter: _Optional[_Union[JobFilter, _Mapping]] = ...) -> None: ...

class JobFilter(_message.Message):
    __slots__ = ("trainer", "states", "base", "name", "labels", "dataset")
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TRAINER_FIELD_NUMBER: _ClassVar[int]
    STATES_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    DATASET_FIELD_NUMBER: _ClassVar[int]
    trainer: str
    states: _containers.RepeatedScalarFieldContainer[JobState]
    base: str
    name: str
    labels: _containers.ScalarMap[str, str]
    dataset: str
    def __init__(self, trainer: _Optional[str] = ..., states: _Optional[_Iterable[_Union[JobState, str]]] = ..., base: _Optional[str] = ..., name: _Optional[str] = ..., labels: _Optional[_Mapping[str, str]] = ..., dataset: _Optional[str] = ...) -> None: ...

class ListJobsResponse(_message.Message):
    __slots__ = ("jobs", "next_page_token")
    JOBS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    jobs: _containers.RepeatedCompositeFieldContainer[Job]
    next_page_token: str
    def __init__(self, jobs: _Optional[_Iterable[_Union[Job, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class WatchJobRequest(_message.Message):
    __slots__ = ("id", "after_sequence")
    ID_FIELD_NUMBER: _ClassVar[int]
    AFTER_SEQUENCE_FIELD_NUMBER: _ClassVar[int]
    id: str
    after_sequence: int
    def __init__(self, id: _Optional[str] = ..., after_sequence: _Optional[int] = ...) -> None: ...

class ReadJobLogsRequest(_message.Message):
    __slots__ = ("id", "follow", "last_lines")
    ID_FIELD_NUMBER: _ClassVar[int]
    FOLLOW_FIELD_NUMBER: _ClassVar[int]
    LAST_LINES_FIELD_NUMBER: _ClassVar[int]
    id: str
    follow: bool
    last_lines: int
    def __init__(self, id: _Optional[str] = ..., follow: bool = ..., last_lines: _Optional[int] = ...) -> None: ...

class GetJobHistoryRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class JobHistory(_message.Message):
    __slots__ = ("stages", "notices", "seconds_left")
    class StagesEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: StageCurves
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[StageCurves, _Mapping]] = ...) -> None: ...
    STAGES_FIELD_NUMBER: _ClassVar[int]
    NOTICES_FIELD_NUMBER: _ClassVar[int]
    SECONDS_LEFT_FIELD_NUMBER: _ClassVar[int]
    stages: _containers.MessageMap[str, StageCurves]
    notices: _containers.RepeatedScalarFieldContainer[str]
    seconds_left: float
    def __init__(self, stages: _Optional[_Mapping[str, StageCurves]] = ..., notices: _Optional[_Iterable[str]] = ..., seconds_left: _Optional[float] = ...) -> None: ...

class StageCurves(_message.Message):
    __slots__ = ("steps", "evaluations", "readings")
    STEPS_FIELD_NUMBER: _ClassVar[int]
    EVALUATIONS_FIELD_NUMBER: _ClassVar[int]
    READINGS_FIELD_NUMBER: _ClassVar[int]
    steps: _containers.RepeatedCompositeFieldContainer[StepReport]
    evaluations: _containers.RepeatedCompositeFieldContainer[Evaluation]
    readings: _containers.RepeatedCompositeFieldContainer[SampleReading]
    def __init__(self, steps: _Optional[_Iterable[_Union[StepReport, _Mapping]]] = ..., evaluations: _Optional[_Iterable[_Union[Evaluation, _Mapping]]] = ..., readings: _Optional[_Iterable[_Union[SampleReading, _Mapping]]] = ...) -> None: ...

class SampleReading(_message.Message):
    __slots__ = ("text", "base", "tuned")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    BASE_FIELD_NUMBER: _ClassVar[int]
    TUNED_FIELD_NUMBER: _ClassVar[int]
    text: str
    base: _containers.RepeatedCompositeFieldContainer[_models_pb2.Confusion]
    tuned: _containers.RepeatedCompositeFieldContainer[_models_pb2.Confusion]
    def __init__(self, text: _Optional[str] = ..., base: _Optional[_Iterable[_Union[_models_pb2.Confusion, _Mapping]]] = ..., tuned: _Optional[_Iterable[_Union[_models_pb2.Confusion, _Mapping]]] = ...) -> None: ...

class CancelJobRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ResumeJobRequest(_message.Message):
    __slots__ = ("id", "steps", "epochs")
    ID_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    EPOCHS_FIELD_NUMBER: _ClassVar[int]
    id: str
    steps: int
    epochs: int
    def __init__(self, id: _Optional[str] = ..., steps: _Optional[int] = ..., epochs: _Optional[int] = ...) -> None: ...

class DeleteJobRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ListCheckpointsRequest(_message.Message):
    __slots__ = ("job_id",)
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    def __init__(self, job_id: _Optional[str] = ...) -> None: ...

class ListCheckpointsResponse(_message.Message):
    __slots__ = ("checkpoints",)
    CHECKPOINTS_FIELD_NUMBER: _ClassVar[int]
    checkpoints: _containers.RepeatedCompositeFieldContainer[Checkpoint]
    def __init__(self, checkpoints: _Optional[_Iterable[_Union[Checkpoint, _Mapping]]] = ...) -> None: ...

class ExportCheckpointRequest(_message.Message):
    __slots__ = ("job_id", "checkpoint_ids", "name", "formats")
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_IDS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    FORMATS_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    checkpoint_ids: _containers.RepeatedScalarFieldContainer[str]
    name: str
    formats: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, job_id: _Optional[str] = ..., checkpoint_ids: _Optional[_Iterable[str]] = ..., name: _Optional[str] = ..., formats: _Optional[_Iterable[str]] = ...) -> None: ...

class ExportCheckpointResponse(_message.Message):
    __slots__ = ("progress", "notice", "model")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    progress: _common_pb2.Progress
    notice: str
    model: _models_pb2.Model
    def __init__(self, progress: _Optional[_Union[_common_pb2.Progress, _Mapping]] = ..., notice: _Optional[str] = ..., model: _Optional[_Union[_models_pb2.Model, _Mapping]] = ...) -> None: ...

class DownloadReportRequest(_message.Message):
    __slots__ = ("job_id",)
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    def __init__(self, job_id: _Optional[str] = ...) -> None: ...

class ListArtifactsRequest(_message.Message):
    __slots__ = ("job_id", "page_size", "page_token", "path_prefix")
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    PATH_PREFIX_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    page_size: int
    page_token: str
    path_prefix: str
    def __init__(self, job_id: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., path_prefix: _Optional[str] = ...) -> None: ...

class ListArtifactsResponse(_message.Message):
    __slots__ = ("artifacts", "next_page_token")
    ARTIFACTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    artifacts: _containers.RepeatedCompositeFieldContainer[_common_pb2.File]
    next_page_token: str
    def __init__(self, artifacts: _Optional[_Iterable[_Union[_common_pb2.File, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class DownloadArtifactsRequest(_message.Message):
    __slots__ = ("job_id", "path_prefix", "resume")
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    PATH_PREFIX_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    path_prefix: str
    resume: _common_pb2.DownloadPosition
    def __init__(self, job_id: _Optional[str] = ..., path_prefix: _Optional[str] = ..., resume: _Optional[_Union[_common_pb2.DownloadPosition, _Mapping]] = ...) -> None: ...

class UpdateJobRequest(_message.Message):
    __slots__ = ("id", "name", "labels", "remove_labels")
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    REMOVE_LABELS_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    labels: _containers.ScalarMap[str, str]
    remove_labels: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., labels: _Optional[_Mapping[str, str]] = ..., remove_labels: _Optional[_Iterable[str]] = ...) -> None: ...
