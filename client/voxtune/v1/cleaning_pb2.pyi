from voxtune.v1 import clips_pb2 as _clips_pb2
from voxtune.v1 import limits_pb2 as _limits_pb2
from voxtune.v1 import models_pb2 as _models_pb2
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class KeptSpeakers(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    KEPT_SPEAKERS_UNSPECIFIED: _ClassVar[KeptSpeakers]
    KEPT_SPEAKERS_MAIN: _ClassVar[KeptSpeakers]
    KEPT_SPEAKERS_ALL: _ClassVar[KeptSpeakers]

class CleaningStep(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CLEANING_STEP_UNSPECIFIED: _ClassVar[CleaningStep]
    CLEANING_STEP_SEPARATE: _ClassVar[CleaningStep]
    CLEANING_STEP_DENOISE: _ClassVar[CleaningStep]
    CLEANING_STEP_FIND_SPEAKERS: _ClassVar[CleaningStep]
    CLEANING_STEP_CUT: _ClassVar[CleaningStep]
    CLEANING_STEP_TRANSCRIBE: _ClassVar[CleaningStep]
    CLEANING_STEP_ALIGN: _ClassVar[CleaningStep]
    CLEANING_STEP_SCORE_QUALITY: _ClassVar[CleaningStep]
    CLEANING_STEP_CHECK_TEXT: _ClassVar[CleaningStep]
    CLEANING_STEP_EDIT: _ClassVar[CleaningStep]

class StepOutcome(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STEP_OUTCOME_UNSPECIFIED: _ClassVar[StepOutcome]
    STEP_OUTCOME_DONE: _ClassVar[StepOutcome]
    STEP_OUTCOME_NOT_NEEDED: _ClassVar[StepOutcome]
    STEP_OUTCOME_TURNED_OFF: _ClassVar[StepOutcome]
    STEP_OUTCOME_NOT_POSSIBLE: _ClassVar[StepOutcome]
KEPT_SPEAKERS_UNSPECIFIED: KeptSpeakers
KEPT_SPEAKERS_MAIN: KeptSpeakers
KEPT_SPEAKERS_ALL: KeptSpeakers
CLEANING_STEP_UNSPECIFIED: CleaningStep
CLEANING_STEP_SEPARATE: CleaningStep
CLEANING_STEP_DENOISE: CleaningStep
CLEANING_STEP_FIND_SPEAKERS: CleaningStep
CLEANING_STEP_CUT: CleaningStep
CLEANING_STEP_TRANSCRIBE: CleaningStep
CLEANING_STEP_ALIGN: CleaningStep
CLEANING_STEP_SCORE_QUALITY: CleaningStep
CLEANING_STEP_CHECK_TEXT: CleaningStep
CLEANING_STEP_EDIT: CleaningStep
STEP_OUTCOME_UNSPECIFIED: StepOutcome
STEP_OUTCOME_DONE: StepOutcome
STEP_OUTCOME_NOT_NEEDED: StepOutcome
STEP_OUTCOME_TURNED_OFF: StepOutcome
STEP_OUTCOME_NOT_POSSIBLE: StepOutcome

class CleaningOptions(_message.Message):
    __slots__ = ("separate", "denoise", "find_speakers", "keep", "speaker_similarity", "score_quality", "transcribe", "align", "check_text", "keep_wrong_text", "transcriber", "language", "max_clip_seconds", "use")
    SEPARATE_FIELD_NUMBER: _ClassVar[int]
    DENOISE_FIELD_NUMBER: _ClassVar[int]
    FIND_SPEAKERS_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_SIMILARITY_FIELD_NUMBER: _ClassVar[int]
    SCORE_QUALITY_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIBE_FIELD_NUMBER: _ClassVar[int]
    ALIGN_FIELD_NUMBER: _ClassVar[int]
    CHECK_TEXT_FIELD_NUMBER: _ClassVar[int]
    KEEP_WRONG_TEXT_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIBER_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    MAX_CLIP_SECONDS_FIELD_NUMBER: _ClassVar[int]
    USE_FIELD_NUMBER: _ClassVar[int]
    separate: bool
    denoise: bool
    find_speakers: bool
    keep: KeptSpeakers
    speaker_similarity: float
    score_quality: bool
    transcribe: bool
    align: bool
    check_text: bool
    keep_wrong_text: bool
    transcriber: str
    language: str
    max_clip_seconds: float
    use: _models_pb2.ModelUse
    def __init__(self, separate: bool = ..., denoise: bool = ..., find_speakers: bool = ..., keep: _Optional[_Union[KeptSpeakers, str]] = ..., speaker_similarity: _Optional[float] = ..., score_quality: bool = ..., transcribe: bool = ..., align: bool = ..., check_text: bool = ..., keep_wrong_text: bool = ..., transcriber: _Optional[str] = ..., language: _Optional[str] = ..., max_clip_seconds: _Optional[float] = ..., use: _Optional[_Union[_models_pb2.ModelUse, str]] = ...) -> None: ...

class StepSummary(_message.Message):
    __slots__ = ("step", "outcome", "message")
    STEP_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    step: CleaningStep
    outcome: StepOutcome
    message: str
    def __init__(self, step: _Optional[_Union[CleaningStep, str]] = ..., outcome: _Optional[_Union[StepOutcome, str]] = ..., message: _Optional[str] = ...) -> None: ...

class ClipEdit(_message.Message):
    __slots__ = ("clip_id", "of_speaker", "with_flag", "text", "speaker", "language", "dropped", "split", "merge", "trim")
    CLIP_ID_FIELD_NUMBER: _ClassVar[int]
    OF_SPEAKER_FIELD_NUMBER: _ClassVar[int]
    WITH_FLAG_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FIELD_NUMBER: _ClassVar[int]
    MERGE_FIELD_NUMBER: _ClassVar[int]
    TRIM_FIELD_NUMBER: _ClassVar[int]
    clip_id: str
    of_speaker: str
    with_flag: _clips_pb2.ClipFlagKind
    text: str
    speaker: str
    language: str
    dropped: bool
    split: ClipSplit
    merge: ClipMerge
    trim: ClipTrim
    def __init__(self, clip_id: _Optional[str] = ..., of_speaker: _Optional[str] = ..., with_flag: _Optional[_Union[_clips_pb2.ClipFlagKind, str]] = ..., text: _Optional[str] = ..., speaker: _Optional[str] = ..., language: _Optional[str] = ..., dropped: bool = ..., split: _Optional[_Union[ClipSplit, _Mapping]] = ..., merge: _Optional[_Union[ClipMerge, _Mapping]] = ..., trim: _Optional[_Union[ClipTrim, _Mapping]] = ...) -> None: ...

class ClipSplit(_message.Message):
    __slots__ = ("at_seconds", "first_text", "second_text")
    AT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    FIRST_TEXT_FIELD_NUMBER: _ClassVar[int]
    SECOND_TEXT_FIELD_NUMBER: _ClassVar[int]
    at_seconds: float
    first_text: str
    second_text: str
    def __init__(self, at_seconds: _Optional[float] = ..., first_text: _Optional[str] = ..., second_text: _Optional[str] = ...) -> None: ...

class ClipMerge(_message.Message):
    __slots__ = ("clip_id",)
    CLIP_ID_FIELD_NUMBER: _ClassVar[int]
    clip_id: str
    def __init__(self, clip_id: _Optional[str] = ...) -> None: ...

class ClipTrim(_message.Message):
    __slots__ = ("start_seconds", "end_seconds")
    START_SECONDS_FIELD_NUMBER: _ClassVar[int]
    END_SECONDS_FIELD_NUMBER: _ClassVar[int]
    start_seconds: float
    end_seconds: float
    def __init__(self, start_seconds: _Optional[float] = ..., end_seconds: _Optional[float] = ...) -> None: ...
