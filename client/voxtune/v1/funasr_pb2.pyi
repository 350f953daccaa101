from voxtune.v1 import limits_pb2 as _limits_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional

DESCRIPTOR: _descriptor.FileDescriptor

class FunasrSettings(_message.Message):
    __slots__ = ("language", "train_encoder", "window_seconds", "rehearsal_clips", "joined_windows", "joined_score_seconds", "terms", "scheduler", "scheduler_args", "adam_beta1", "adam_beta2", "adam_epsilon", "freeze", "lora_rank", "lora_alpha", "lora_targets", "spec_augment", "dropout")
    class SchedulerArgsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    TRAIN_ENCODER_FIELD_NUMBER: _ClassVar[int]
    WINDOW_SECONDS_FIELD_NUMBER: _ClassVar[int]
    REHEARSAL_CLIPS_FIELD_NUMBER: _ClassVar[int]
    JOINED_WINDOWS_FIELD_NUMBER: _ClassVar[int]
    JOINED_SCORE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    TERMS_FIELD_NUMBER: _ClassVar[int]
    SCHEDULER_FIELD_NUMBER: _ClassVar[int]
    SCHEDULER_ARGS_FIELD_NUMBER: _ClassVar[int]
    ADAM_BETA1_FIELD_NUMBER: _ClassVar[int]
    ADAM_BETA2_FIELD_NUMBER: _ClassVar[int]
    ADAM_EPSILON_FIELD_NUMBER: _ClassVar[int]
    FREEZE_FIELD_NUMBER: _ClassVar[int]
    LORA_RANK_FIELD_NUMBER: _ClassVar[int]
    LORA_ALPHA_FIELD_NUMBER: _ClassVar[int]
    LORA_TARGETS_FIELD_NUMBER: _ClassVar[int]
    SPEC_AUGMENT_FIELD_NUMBER: _ClassVar[int]
    DROPOUT_FIELD_NUMBER: _ClassVar[int]
    language: str
    train_encoder: bool
    window_seconds: int
    rehearsal_clips: int
    joined_windows: int
    joined_score_seconds: int
    terms: _containers.RepeatedScalarFieldContainer[str]
    scheduler: str
    scheduler_args: _containers.ScalarMap[str, str]
    adam_beta1: float
    adam_beta2: float
    adam_epsilon: float
    freeze: _containers.RepeatedScalarFieldContainer[str]
    lora_rank: int
    lora_alpha: float
    lora_targets: _containers.RepeatedScalarFieldContainer[str]
    spec_augment: bool
    dropout: float
    def __init__(self, language: _Optional[str] = ..., train_encoder: bool = ..., window_seconds: _Optional[int] = ..., rehearsal_clips: _Optional[int] = ..., joined_windows: _Optional[int] = ..., joined_score_seconds: _Optional[int] = ..., terms: _Optional[_Iterable[str]] = ..., scheduler: _Optional[str] = ..., scheduler_args: _Optional[_Mapping[str, str]] = ..., adam_beta1: _Optional[float] = ..., adam_beta2: _Optional[float] = ..., adam_epsilon: _Optional[float] = ..., freeze: _Optional[_Iterable[str]] = ..., lora_rank: _Optional[int] = ..., lora_alpha: _Optional[float] = ..., lora_targets: _Optional[_Iterable[str]] = ..., spec_augment: bool = ..., dropout: _Optional[float] = ...) -> None: ...
