from voxtune.internal.v1 import stored_pb2 as _stored_pb2
from voxtune.v1 import cleaning_pb2 as _cleaning_pb2
from voxtune.v1 import clips_pb2 as _clips_pb2
from voxtune.v1 import common_pb2 as _common_pb2
from voxtune.v1 import hardware_pb2 as _hardware_pb2
from voxtune.v1 import jobs_pb2 as _jobs_pb2
from voxtune.v1 import models_pb2 as _models_pb2
from voxtune.v1 import settings_pb2 as _settings_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Fallback(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FALLBACK_UNSPECIFIED: _ClassVar[Fallback]
    FALLBACK_PLAIN: _ClassVar[Fallback]
    FALLBACK_FP32: _ClassVar[Fallback]

class Directive(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    DIRECTIVE_UNSPECIFIED: _ClassVar[Directive]
    DIRECTIVE_CONTINUE: _ClassVar[Directive]
    DIRECTIVE_STOP: _ClassVar[Directive]
    DIRECTIVE_ABANDON: _ClassVar[Directive]
FALLBACK_UNSPECIFIED: Fallback
FALLBACK_PLAIN: Fallback
FALLBACK_FP32: Fallback
DIRECTIVE_UNSPECIFIED: Directive
DIRECTIVE_CONTINUE: Directive
DIRECTIVE_STOP: Directive
DIRECTIVE_ABANDON: Directive

class PrepareWork(_message.Message):
    __slots__ = ("listing", "source_url", "options", "prefix")
    LISTING_FIELD_NUMBER: _ClassVar[int]
    SOURCE_URL_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    listing: _stored_pb2.StoredFile
    source_url: str
    options: _clips_pb2.PreparationOptions
    prefix: str
    def __init__(self, listing: _Optional[_Union[_stored_pb2.StoredFile, _Mapping]] = ..., source_url: _Optional[str] = ..., options: _Optional[_Union[_clips_pb2.PreparationOptions, _Mapping]] = ..., prefix: _Optional[str] = ...) -> None: ...

class Transcription(_message.Message):
    __slots__ = ("dataset", "prefix", "language", "share_audio")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    SHARE_AUDIO_FIELD_NUMBER: _ClassVar[int]
    dataset: _stored_pb2.StoredDataset
    prefix: str
    language: str
    share_audio: bool
    def __init__(self, dataset: _Optional[_Union[_stored_pb2.StoredDataset, _Mapping]] = ..., prefix: _Optional[str] = ..., language: _Optional[str] = ..., share_audio: bool = ...) -> None: ...

class TranscribeWork(_message.Message):
    __slots__ = ("transcriber", "transcriptions")
    TRANSCRIBER_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIPTIONS_FIELD_NUMBER: _ClassVar[int]
    transcriber: _stored_pb2.ModelSource
    transcriptions: _containers.RepeatedCompositeFieldContainer[Transcription]
    def __init__(self, transcriber: _Optional[_Union[_stored_pb2.ModelSource, _Mapping]] = ..., transcriptions: _Optional[_Iterable[_Union[Transcription, _Mapping]]] = ...) -> None: ...

class CleanWork(_message.Message):
    __slots__ = ("parent", "options", "voice", "prefix", "transcriber", "draft", "hearings", "unheard")
    PARENT_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    VOICE_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIBER_FIELD_NUMBER: _ClassVar[int]
    DRAFT_FIELD_NUMBER: _ClassVar[int]
    HEARINGS_FIELD_NUMBER: _ClassVar[int]
    UNHEARD_FIELD_NUMBER: _ClassVar[int]
    parent: _stored_pb2.StoredDataset
    options: _cleaning_pb2.CleaningOptions
    voice: _stored_pb2.StoredFile
    prefix: str
    transcriber: _stored_pb2.ModelSource
    draft: _stored_pb2.StoredDataset
    hearings: _stored_pb2.StoredFile
    unheard: str
    def __init__(self, parent: _Optional[_Union[_stored_pb2.StoredDataset, _Mapping]] = ..., options: _Optional[_Union[_cleaning_pb2.CleaningOptions, _Mapping]] = ..., voice: _Optional[_Union[_stored_pb2.StoredFile, _Mapping]] = ..., prefix: _Optional[str] = ..., transcriber: _Optional[_Union[_stored_pb2.ModelSource, _Mapping]] = ..., draft: _Optional[_Union[_stored_pb2.StoredDataset, _Mapping]] = ..., hearings: _Optional[_Union[_stored_pb2.StoredFile, _Mapping]] = ..., unheard: _Optional[str] = ...) -> None: ...

class DatasetUse(_message.Message):
    __slots__ = ("dataset", "name", "weight", "id")
    DATASET_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    dataset: _stored_pb2.StoredDataset
    name: str
    weight: float
    id: str
    def __init__(self, dataset: _Optional[_Union[_stored_pb2.StoredDataset, _Mapping]] = ..., name: _Optional[str] = ..., weight: _Optional[float] = ..., id: _Optional[str] = ...) -> None: ...

class TrainWork(_message.Message):
    __slots__ = ("base", "training", "evaluation", "checkpoints", "baseline", "exported", "last", "prefix", "model_prefix", "audition_clips", "source_stages")
    BASE_FIELD_NUMBER: _ClassVar[int]
    TRAINING_FIELD_NUMBER: _ClassVar[int]
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINTS_FIELD_NUMBER: _ClassVar[int]
    BASELINE_FIELD_NUMBER: _ClassVar[int]
    EXPORTED_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    PREFIX_FIELD_NUMBER: _ClassVar[int]
    MODEL_PREFIX_FIELD_NUMBER: _ClassVar[int]
    AUDITION_CLIPS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_STAGES_FIELD_NUMBER: _ClassVar[int]
    base: _stored_pb2.ModelSource
    training: _containers.RepeatedCompositeFieldContainer[DatasetUse]
    evaluation: _containers.RepeatedCompositeFieldContainer[DatasetUse]
    checkpoints: _containers.RepeatedCompositeFieldContainer[_stored_pb2.StoredCheckpoint]
    baseline: _jobs_pb2.Evaluation
    exported: _containers.RepeatedCompositeFieldContainer[_stored_pb2.StoredFile]
    last: bool
    prefix: str
    model_prefix: str
    audition_clips: int
    source_stages: _containers.RepeatedCompositeFieldContainer[_settings_pb2.StagePlan]
    def __init__(self, base: _Optional[_Union[_stored_pb2.ModelSource, _Mapping]] = ..., training: _Optional[_Iterable[_Union[DatasetUse, _Mapping]]] = ..., evaluation: _Optional[_Iterable[_Union[DatasetUse, _Mapping]]] = ..., checkpoints: _Optional[_Iterable[_Union[_stored_pb2.StoredCheckpoint, _Mapping]]] = ..., baseline: _Optional[_Union[_jobs_pb2.Evaluation, _Mapping]] = ..., exported: _Optional[_Iterable[_Union[_stored_pb2.StoredFile, _Mapping]]] = ..., last: bool = ..., prefix: _Optional[str] = ..., model_prefix: _Optional[str] = ..., audition_clips: _Optional[int] = ..., source_stages: _Optional[_Iterable[_Union[_settings_pb2.StagePlan, _Mapping]]] = ...) -> None: ...

class ListenWork(_message.Message):
    __slots__ = ("listener", "audition", "key")
    LISTENER_FIELD_NUMBER: _ClassVar[int]
    AUDITION_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    listener: _stored_pb2.ModelSource
    audition: _stored_pb2.StoredFile
    key: str
    def __init__(self, listener: _Optional[_Union[_stored_pb2.ModelSource, _Mapping]] = ..., audition: _Optional[_Union[_stored_pb2.StoredFile, _Mapping]] = ..., key: _Optional[str] = ...) -> None: ...

class Assignment(_message.Message):
    __slots__ = ("job_id", "attempt", "stage", "devices", "lease_seconds", "prepare", "transcribe", "train", "listen", "clean", "hear", "team", "project", "revisions_key")
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    DEVICES_FIELD_NUMBER: _ClassVar[int]
    LEASE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    PREPARE_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIBE_FIELD_NUMBER: _ClassVar[int]
    TRAIN_FIELD_NUMBER: _ClassVar[int]
    LISTEN_FIELD_NUMBER: _ClassVar[int]
    CLEAN_FIELD_NUMBER: _ClassVar[int]
    HEAR_FIELD_NUMBER: _ClassVar[int]
    TEAM_FIELD_NUMBER: _ClassVar[int]
    PROJECT_FIELD_NUMBER: _ClassVar[int]
    REVISIONS_KEY_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    attempt: int
    stage: _settings_pb2.StagePlan
    devices: _containers.RepeatedCompositeFieldContainer[_hardware_pb2.Device]
    lease_seconds: float
    prepare: PrepareWork
    transcribe: TranscribeWork
    train: TrainWork
    listen: ListenWork
    clean: CleanWork
    hear: CleanWork
    team: Team
    project: str
    revisions_key: str
    def __init__(self, job_id: _Optional[str] = ..., attempt: _Optional[int] = ..., stage: _Optional[_Union[_settings_pb2.StagePlan, _Mapping]] = ..., devices: _Optional[_Iterable[_Union[_hardware_pb2.Device, _Mapping]]] = ..., lease_seconds: _Optional[float] = ..., prepare: _Optional[_Union[PrepareWork, _Mapping]] = ..., transcribe: _Optional[_Union[TranscribeWork, _Mapping]] = ..., train: _Optional[_Union[TrainWork, _Mapping]] = ..., listen: _Optional[_Union[ListenWork, _Mapping]] = ..., clean: _Optional[_Union[CleanWork, _Mapping]] = ..., hear: _Optional[_Union[CleanWork, _Mapping]] = ..., team: _Optional[_Union[Team, _Mapping]] = ..., project: _Optional[str] = ..., revisions_key: _Optional[str] = ...) -> None: ...

class Team(_message.Message):
    __slots__ = ("size", "place", "rendezvous")
    SIZE_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    RENDEZVOUS_FIELD_NUMBER: _ClassVar[int]
    size: int
    place: int
    rendezvous: str
    def __init__(self, size: _Optional[int] = ..., place: _Optional[int] = ..., rendezvous: _Optional[str] = ...) -> None: ...

class StartAttemptRequest(_message.Message):
    __slots__ = ("assignment",)
    ASSIGNMENT_FIELD_NUMBER: _ClassVar[int]
    assignment: Assignment
    def __init__(self, assignment: _Optional[_Union[Assignment, _Mapping]] = ...) -> None: ...

class StartAttemptResponse(_message.Message):
    __slots__ = ("rendezvous",)
    RENDEZVOUS_FIELD_NUMBER: _ClassVar[int]
    rendezvous: str
    def __init__(self, rendezvous: _Optional[str] = ...) -> None: ...

class CheckpointSaved(_message.Message):
    __slots__ = ("saved", "superseded")
    SAVED_FIELD_NUMBER: _ClassVar[int]
    SUPERSEDED_FIELD_NUMBER: _ClassVar[int]
    saved: _stored_pb2.StoredCheckpoint
    superseded: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, saved: _Optional[_Union[_stored_pb2.StoredCheckpoint, _Mapping]] = ..., superseded: _Optional[_Iterable[str]] = ...) -> None: ...

class Scored(_message.Message):
    __slots__ = ("evaluation", "best", "deciding_set", "deciding_score", "higher_is_better")
    EVALUATION_FIELD_NUMBER: _ClassVar[int]
    BEST_FIELD_NUMBER: _ClassVar[int]
    DECIDING_SET_FIELD_NUMBER: _ClassVar[int]
    DECIDING_SCORE_FIELD_NUMBER: _ClassVar[int]
    HIGHER_IS_BETTER_FIELD_NUMBER: _ClassVar[int]
    evaluation: _jobs_pb2.Evaluation
    best: bool
    deciding_set: str
    deciding_score: str
    higher_is_better: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, evaluation: _Optional[_Union[_jobs_pb2.Evaluation, _Mapping]] = ..., best: bool = ..., deciding_set: _Optional[str] = ..., deciding_score: _Optional[str] = ..., higher_is_better: _Optional[_Iterable[str]] = ...) -> None: ...

class StageResult(_message.Message):
    __slots__ = ("datasets", "files", "model", "provenance", "audition", "scores", "deciding_score", "higher_is_better", "caveats")
    class ScoresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: _common_pb2.Scores
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[_common_pb2.Scores, _Mapping]] = ...) -> None: ...
    DATASETS_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    PROVENANCE_FIELD_NUMBER: _ClassVar[int]
    AUDITION_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    DECIDING_SCORE_FIELD_NUMBER: _ClassVar[int]
    HIGHER_IS_BETTER_FIELD_NUMBER: _ClassVar[int]
    CAVEATS_FIELD_NUMBER: _ClassVar[int]
    datasets: _containers.RepeatedCompositeFieldContainer[_stored_pb2.StoredDataset]
    files: _containers.RepeatedCompositeFieldContainer[_stored_pb2.StoredFile]
    model: _models_pb2.Model
    provenance: _stored_pb2.Provenance
    audition: _stored_pb2.StoredFile
    scores: _containers.MessageMap[str, _common_pb2.Scores]
    deciding_score: str
    higher_is_better: _containers.RepeatedScalarFieldContainer[str]
    caveats: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, datasets: _Optional[_Iterable[_Union[_stored_pb2.StoredDataset, _Mapping]]] = ..., files: _Optional[_Iterable[_Union[_stored_pb2.StoredFile, _Mapping]]] = ..., model: _Optional[_Union[_models_pb2.Model, _Mapping]] = ..., provenance: _Optional[_Union[_stored_pb2.Provenance, _Mapping]] = ..., audition: _Optional[_Union[_stored_pb2.StoredFile, _Mapping]] = ..., scores: _Optional[_Mapping[str, _common_pb2.Scores]] = ..., deciding_score: _Optional[str] = ..., higher_is_better: _Optional[_Iterable[str]] = ..., caveats: _Optional[_Iterable[str]] = ...) -> None: ...

class Outcome(_message.Message):
    __slots__ = ("finished", "failed", "stopped", "out_of_memory", "died", "hindered", "fallback")
    FINISHED_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    STOPPED_FIELD_NUMBER: _ClassVar[int]
    OUT_OF_MEMORY_FIELD_NUMBER: _ClassVar[int]
    DIED_FIELD_NUMBER: _ClassVar[int]
    HINDERED_FIELD_NUMBER: _ClassVar[int]
    FALLBACK_FIELD_NUMBER: _ClassVar[int]
    finished: StageResult
    failed: _common_pb2.Failure
    stopped: bool
    out_of_memory: bool
    died: str
    hindered: str
    fallback: Fallback
    def __init__(self, finished: _Optional[_Union[StageResult, _Mapping]] = ..., failed: _Optional[_Union[_common_pb2.Failure, _Mapping]] = ..., stopped: bool = ..., out_of_memory: bool = ..., died: _Optional[str] = ..., hindered: _Optional[str] = ..., fallback: _Optional[_Union[Fallback, str]] = ...) -> None: ...

class Update(_message.Message):
    __slots__ = ("progress", "step", "scored", "checkpoint", "artifact", "notice", "log", "outcome", "exported")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    STEP_FIELD_NUMBER: _ClassVar[int]
    SCORED_FIELD_NUMBER: _ClassVar[int]
    CHECKPOINT_FIELD_NUMBER: _ClassVar[int]
    ARTIFACT_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    LOG_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    EXPORTED_FIELD_NUMBER: _ClassVar[int]
    progress: _common_pb2.Progress
    step: _jobs_pb2.StepReport
    scored: Scored
    checkpoint: CheckpointSaved
    artifact: _stored_pb2.StoredFile
    notice: str
    log: str
    outcome: Outcome
    exported: StageResult
    def __init__(self, progress: _Optional[_Union[_common_pb2.Progress, _Mapping]] = ..., step: _Optional[_Union[_jobs_pb2.StepReport, _Mapping]] = ..., scored: _Optional[_Union[Scored, _Mapping]] = ..., checkpoint: _Optional[_Union[CheckpointSaved, _Mapping]] = ..., artifact: _Optional[_Union[_stored_pb2.StoredFile, _Mapping]] = ..., notice: _Optional[str] = ..., log: _Optional[str] = ..., outcome: _Optional[_Union[Outcome, _Mapping]] = ..., exported: _Optional[_Union[StageResult, _Mapping]] = ...) -> None: ...

class ReportAttemptRequest(_message.Message):
    __slots__ = ("job_id", "attempt", "offset", "updates", "follower")
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    ATTEMPT_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    UPDATES_FIELD_NUMBER: _ClassVar[int]
    FOLLOWER_FIELD_NUMBER: _ClassVar[int]
    job_id: str
    attempt: int
    offset: int
    updates: _containers.RepeatedCompositeFieldContainer[Update]
    follower: str
    def __init__(self, job_id: _Optional[str] = ..., attempt: _Optional[int] = ..., offset: _Optional[int] = ..., updates: _Optional[_Iterable[_Union[Update, _Mapping]]] = ..., follower: _Optional[str] = ...) -> None: ...

class ReportAttemptResponse(_message.Message):
    __slots__ = ("directive",)
    DIRECTIVE_FIELD_NUMBER: _ClassVar[int]
    directive: Directive
    def __init__(self, directive: _Optional[_Union[Directive, str]] = ...) -> None: ...

class StopIfIdleRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class StopIfIdleResponse(_message.Message):
    __slots__ = ("stopping",)
    STOPPING_FIELD_NUMBER: _ClassVar[int]
    stopping: bool
    def __init__(self, stopping: bool = ...) -> None: ...
