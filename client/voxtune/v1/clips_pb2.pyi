from voxtune.v1 import limits_pb2 as _limits_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ClipFlagKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CLIP_FLAG_KIND_UNSPECIFIED: _ClassVar[ClipFlagKind]
    CLIP_FLAG_KIND_OTHER_SPEAKER: _ClassVar[ClipFlagKind]
    CLIP_FLAG_KIND_UNCERTAIN_SPEAKER: _ClassVar[ClipFlagKind]
    CLIP_FLAG_KIND_NO_SPEECH: _ClassVar[ClipFlagKind]
    CLIP_FLAG_KIND_MUSIC: _ClassVar[ClipFlagKind]
    CLIP_FLAG_KIND_LOW_QUALITY: _ClassVar[ClipFlagKind]
    CLIP_FLAG_KIND_WRONG_TEXT: _ClassVar[ClipFlagKind]
    CLIP_FLAG_KIND_NOT_IN_TEXT: _ClassVar[ClipFlagKind]

class ProblemKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PROBLEM_KIND_UNSPECIFIED: _ClassVar[ProblemKind]
    PROBLEM_KIND_UNREADABLE: _ClassVar[ProblemKind]
    PROBLEM_KIND_OVER_LIMIT: _ClassVar[ProblemKind]
    PROBLEM_KIND_REFUSED: _ClassVar[ProblemKind]
    PROBLEM_KIND_MALFORMED: _ClassVar[ProblemKind]
    PROBLEM_KIND_AMBIGUOUS: _ClassVar[ProblemKind]
    PROBLEM_KIND_MISSING: _ClassVar[ProblemKind]
    PROBLEM_KIND_OUTSIDE_AUDIO: _ClassVar[ProblemKind]
    PROBLEM_KIND_TOO_LITTLE_DATA: _ClassVar[ProblemKind]
    PROBLEM_KIND_SILENT: _ClassVar[ProblemKind]
    PROBLEM_KIND_DUPLICATE: _ClassVar[ProblemKind]
    PROBLEM_KIND_EMPTY_TEXT: _ClassVar[ProblemKind]
    PROBLEM_KIND_TEXT_LENGTH: _ClassVar[ProblemKind]
    PROBLEM_KIND_CLIP_LENGTH: _ClassVar[ProblemKind]
    PROBLEM_KIND_CLIPPED: _ClassVar[ProblemKind]
    PROBLEM_KIND_OUT_OF_PHASE: _ClassVar[ProblemKind]
    PROBLEM_KIND_UNLISTED: _ClassVar[ProblemKind]
    PROBLEM_KIND_UNUSED: _ClassVar[ProblemKind]
    PROBLEM_KIND_MARKUP: _ClassVar[ProblemKind]
    PROBLEM_KIND_REPAIRED: _ClassVar[ProblemKind]
    PROBLEM_KIND_UNKNOWN_LANGUAGE: _ClassVar[ProblemKind]
    PROBLEM_KIND_UNALIGNED_TEXT: _ClassVar[ProblemKind]
    PROBLEM_KIND_WRONG_TEXT: _ClassVar[ProblemKind]
    PROBLEM_KIND_UNSPOKEN_TEXT: _ClassVar[ProblemKind]
    PROBLEM_KIND_UNWRITTEN_SPEECH: _ClassVar[ProblemKind]
    PROBLEM_KIND_CLEANED: _ClassVar[ProblemKind]

class ProblemSeverity(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PROBLEM_SEVERITY_UNSPECIFIED: _ClassVar[ProblemSeverity]
    PROBLEM_SEVERITY_ERROR: _ClassVar[ProblemSeverity]
    PROBLEM_SEVERITY_WARNING: _ClassVar[ProblemSeverity]
    PROBLEM_SEVERITY_NOTE: _ClassVar[ProblemSeverity]

class Cutter(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CUTTER_UNSPECIFIED: _ClassVar[Cutter]
    CUTTER_ENERGY: _ClassVar[Cutter]
    CUTTER_VOICE_ACTIVITY: _ClassVar[Cutter]
    CUTTER_NONE: _ClassVar[Cutter]
CLIP_FLAG_KIND_UNSPECIFIED: ClipFlagKind
CLIP_FLAG_KIND_OTHER_SPEAKER: ClipFlagKind
CLIP_FLAG_KIND_UNCERTAIN_SPEAKER: ClipFlagKind
CLIP_FLAG_KIND_NO_SPEECH: ClipFlagKind
CLIP_FLAG_KIND_MUSIC: ClipFlagKind
CLIP_FLAG_KIND_LOW_QUALITY: ClipFlagKind
CLIP_FLAG_KIND_WRONG_TEXT: ClipFlagKind
CLIP_FLAG_KIND_NOT_IN_TEXT: ClipFlagKind
PROBLEM_KIND_UNSPECIFIED: ProblemKind
PROBLEM_KIND_UNREADABLE: ProblemKind
PROBLEM_KIND_OVER_LIMIT: ProblemKind
PROBLEM_KIND_REFUSED: ProblemKind
PROBLEM_KIND_MALFORMED: ProblemKind
PROBLEM_KIND_AMBIGUOUS: ProblemKind
PROBLEM_KIND_MISSING: ProblemKind
PROBLEM_KIND_OUTSIDE_AUDIO: ProblemKind
PROBLEM_KIND_TOO_LITTLE_DATA: ProblemKind
PROBLEM_KIND_SILENT: ProblemKind
PROBLEM_KIND_DUPLICATE: ProblemKind
PROBLEM_KIND_EMPTY_TEXT: ProblemKind
PROBLEM_KIND_TEXT_LENGTH: ProblemKind
PROBLEM_KIND_CLIP_LENGTH: ProblemKind
PROBLEM_KIND_CLIPPED: ProblemKind
PROBLEM_KIND_OUT_OF_PHASE: ProblemKind
PROBLEM_KIND_UNLISTED: ProblemKind
PROBLEM_KIND_UNUSED: ProblemKind
PROBLEM_KIND_MARKUP: ProblemKind
PROBLEM_KIND_REPAIRED: ProblemKind
PROBLEM_KIND_UNKNOWN_LANGUAGE: ProblemKind
PROBLEM_KIND_UNALIGNED_TEXT: ProblemKind
PROBLEM_KIND_WRONG_TEXT: ProblemKind
PROBLEM_KIND_UNSPOKEN_TEXT: ProblemKind
PROBLEM_KIND_UNWRITTEN_SPEECH: ProblemKind
PROBLEM_KIND_CLEANED: ProblemKind
PROBLEM_SEVERITY_UNSPECIFIED: ProblemSeverity
PROBLEM_SEVERITY_ERROR: ProblemSeverity
PROBLEM_SEVERITY_WARNING: ProblemSeverity
PROBLEM_SEVERITY_NOTE: ProblemSeverity
CUTTER_UNSPECIFIED: Cutter
CUTTER_ENERGY: Cutter
CUTTER_VOICE_ACTIVITY: Cutter
CUTTER_NONE: Cutter

class Clip(_message.Message):
    __slots__ = ("id", "source", "channel", "start_seconds", "seconds", "sample_rate", "speaker", "language", "tags", "text", "machine_transcribed", "held_out", "quality", "quality_rank", "flags", "dropped")
    class TagsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    CHANNEL_FIELD_NUMBER: _ClassVar[int]
    START_SECONDS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_RATE_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    TAGS_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    MACHINE_TRANSCRIBED_FIELD_NUMBER: _ClassVar[int]
    HELD_OUT_FIELD_NUMBER: _ClassVar[int]
    QUALITY_FIELD_NUMBER: _ClassVar[int]
    QUALITY_RANK_FIELD_NUMBER: _ClassVar[int]
    FLAGS_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    id: str
    source: str
    channel: int
    start_seconds: float
    seconds: float
    sample_rate: int
    speaker: str
    language: str
    tags: _containers.ScalarMap[str, str]
    text: str
    machine_transcribed: bool
    held_out: bool
    quality: float
    quality_rank: float
    flags: _containers.RepeatedCompositeFieldContainer[ClipFlag]
    dropped: bool
    def __init__(self, id: _Optional[str] = ..., source: _Optional[str] = ..., channel: _Optional[int] = ..., start_seconds: _Optional[float] = ..., seconds: _Optional[float] = ..., sample_rate: _Optional[int] = ..., speaker: _Optional[str] = ..., language: _Optional[str] = ..., tags: _Optional[_Mapping[str, str]] = ..., text: _Optional[str] = ..., machine_transcribed: bool = ..., held_out: bool = ..., quality: _Optional[float] = ..., quality_rank: _Optional[float] = ..., flags: _Optional[_Iterable[_Union[ClipFlag, _Mapping]]] = ..., dropped: bool = ...) -> None: ...

class ClipFlag(_message.Message):
    __slots__ = ("kind", "reason", "heard")
    KIND_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    HEARD_FIELD_NUMBER: _ClassVar[int]
    kind: ClipFlagKind
    reason: str
    heard: str
    def __init__(self, kind: _Optional[_Union[ClipFlagKind, str]] = ..., reason: _Optional[str] = ..., heard: _Optional[str] = ...) -> None: ...

class Problem(_message.Message):
    __slots__ = ("kind", "file", "line", "message", "remedy", "severity")
    KIND_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    REMEDY_FIELD_NUMBER: _ClassVar[int]
    SEVERITY_FIELD_NUMBER: _ClassVar[int]
    kind: ProblemKind
    file: str
    line: int
    message: str
    remedy: str
    severity: ProblemSeverity
    def __init__(self, kind: _Optional[_Union[ProblemKind, str]] = ..., file: _Optional[str] = ..., line: _Optional[int] = ..., message: _Optional[str] = ..., remedy: _Optional[str] = ..., severity: _Optional[_Union[ProblemSeverity, str]] = ...) -> None: ...

class PreparationOptions(_message.Message):
    __slots__ = ("language", "speaker", "cutter", "max_clip_seconds", "speakers_from_folders", "transcript_files", "keep_markup")
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    CUTTER_FIELD_NUMBER: _ClassVar[int]
    MAX_CLIP_SECONDS_FIELD_NUMBER: _ClassVar[int]
    SPEAKERS_FROM_FOLDERS_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIPT_FILES_FIELD_NUMBER: _ClassVar[int]
    KEEP_MARKUP_FIELD_NUMBER: _ClassVar[int]
    language: str
    speaker: str
    cutter: Cutter
    max_clip_seconds: float
    speakers_from_folders: bool
    transcript_files: _containers.RepeatedScalarFieldContainer[str]
    keep_markup: bool
    def __init__(self, language: _Optional[str] = ..., speaker: _Optional[str] = ..., cutter: _Optional[_Union[Cutter, str]] = ..., max_clip_seconds: _Optional[float] = ..., speakers_from_folders: bool = ..., transcript_files: _Optional[_Iterable[str]] = ..., keep_markup: bool = ...) -> None: ...

class DatasetSummary(_message.Message):
    __slots__ = ("clip_count", "seconds", "longest_seconds", "transcribed_count", "machine_transcribed_count", "held_out_count", "held_out_seconds", "speaker_count", "seconds_by_rate", "seconds_by_language", "bandwidth_hz", "discarded_seconds", "problem_count", "seconds_by_speaker", "dropped_count", "dropped_seconds", "dropped_seconds_by_speaker", "flag_counts", "unaligned_text_count")
    class SecondsByRateEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: float
        def __init__(self, key: _Optional[int] = ..., value: _Optional[float] = ...) -> None: ...
    class SecondsByLanguageEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class SecondsBySpeakerEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    class DroppedSecondsBySpeakerEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    CLIP_COUNT_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    LONGEST_SECONDS_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIBED_COUNT_FIELD_NUMBER: _ClassVar[int]
    MACHINE_TRANSCRIBED_COUNT_FIELD_NUMBER: _ClassVar[int]
    HELD_OUT_COUNT_FIELD_NUMBER: _ClassVar[int]
    HELD_OUT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_COUNT_FIELD_NUMBER: _ClassVar[int]
    SECONDS_BY_RATE_FIELD_NUMBER: _ClassVar[int]
    SECONDS_BY_LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    BANDWIDTH_HZ_FIELD_NUMBER: _ClassVar[int]
    DISCARDED_SECONDS_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_COUNT_FIELD_NUMBER: _ClassVar[int]
    SECONDS_BY_SPEAKER_FIELD_NUMBER: _ClassVar[int]
    DROPPED_COUNT_FIELD_NUMBER: _ClassVar[int]
    DROPPED_SECONDS_FIELD_NUMBER: _ClassVar[int]
    DROPPED_SECONDS_BY_SPEAKER_FIELD_NUMBER: _ClassVar[int]
    FLAG_COUNTS_FIELD_NUMBER: _ClassVar[int]
    UNALIGNED_TEXT_COUNT_FIELD_NUMBER: _ClassVar[int]
    clip_count: int
    seconds: float
    longest_seconds: float
    transcribed_count: int
    machine_transcribed_count: int
    held_out_count: int
    held_out_seconds: float
    speaker_count: int
    seconds_by_rate: _containers.ScalarMap[int, float]
    seconds_by_language: _containers.ScalarMap[str, float]
    bandwidth_hz: float
    discarded_seconds: float
    problem_count: int
    seconds_by_speaker: _containers.ScalarMap[str, float]
    dropped_count: int
    dropped_seconds: float
    dropped_seconds_by_speaker: _containers.ScalarMap[str, float]
    flag_counts: _containers.RepeatedCompositeFieldContainer[FlagCount]
    unaligned_text_count: int
    def __init__(self, clip_count: _Optional[int] = ..., seconds: _Optional[float] = ..., longest_seconds: _Optional[float] = ..., transcribed_count: _Optional[int] = ..., machine_transcribed_count: _Optional[int] = ..., held_out_count: _Optional[int] = ..., held_out_seconds: _Optional[float] = ..., speaker_count: _Optional[int] = ..., seconds_by_rate: _Optional[_Mapping[int, float]] = ..., seconds_by_language: _Optional[_Mapping[str, float]] = ..., bandwidth_hz: _Optional[float] = ..., discarded_seconds: _Optional[float] = ..., problem_count: _Optional[int] = ..., seconds_by_speaker: _Optional[_Mapping[str, float]] = ..., dropped_count: _Optional[int] = ..., dropped_seconds: _Optional[float] = ..., dropped_seconds_by_speaker: _Optional[_Mapping[str, float]] = ..., flag_counts: _Optional[_Iterable[_Union[FlagCount, _Mapping]]] = ..., unaligned_text_count: _Optional[int] = ...) -> None: ...

class FlagCount(_message.Message):
    __slots__ = ("kind", "kept", "dropped")
    KIND_FIELD_NUMBER: _ClassVar[int]
    KEPT_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    kind: ClipFlagKind
    kept: int
    dropped: int
    def __init__(self, kind: _Optional[_Union[ClipFlagKind, str]] = ..., kept: _Optional[int] = ..., dropped: _Optional[int] = ...) -> None: ...

class ClipFilter(_message.Message):
    __slots__ = ("search", "speaker", "flag", "flagged", "without_text", "machine_transcribed", "after_clip_id", "with_dropped", "doubtful_first")
    SEARCH_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    FLAG_FIELD_NUMBER: _ClassVar[int]
    FLAGGED_FIELD_NUMBER: _ClassVar[int]
    WITHOUT_TEXT_FIELD_NUMBER: _ClassVar[int]
    MACHINE_TRANSCRIBED_FIELD_NUMBER: _ClassVar[int]
    AFTER_CLIP_ID_FIELD_NUMBER: _ClassVar[int]
    WITH_DROPPED_FIELD_NUMBER: _ClassVar[int]
    DOUBTFUL_FIRST_FIELD_NUMBER: _ClassVar[int]
    search: str
    speaker: str
    flag: ClipFlagKind
    flagged: bool
    without_text: bool
    machine_transcribed: bool
    after_clip_id: str
    with_dropped: bool
    doubtful_first: bool
    def __init__(self, search: _Optional[str] = ..., speaker: _Optional[str] = ..., flag: _Optional[_Union[ClipFlagKind, str]] = ..., flagged: bool = ..., without_text: bool = ..., machine_transcribed: bool = ..., after_clip_id: _Optional[str] = ..., with_dropped: bool = ..., doubtful_first: bool = ...) -> None: ...
