import datetime

from google.protobuf import empty_pb2 as _empty_pb2
from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from voxtune.v1 import common_pb2 as _common_pb2
from voxtune.v1 import f5_pb2 as _f5_pb2
from voxtune.v1 import limits_pb2 as _limits_pb2
from voxtune.v1 import rvc_pb2 as _rvc_pb2
from voxtune.v1 import scopes_pb2 as _scopes_pb2
from voxtune.v1 import settings_pb2 as _settings_pb2
from voxtune.v1 import sovits_pb2 as _sovits_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ModelUse(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    MODEL_USE_UNSPECIFIED: _ClassVar[ModelUse]
    MODEL_USE_SYNTHESIZE: _ClassVar[ModelUse]
    MODEL_USE_CONVERT: _ClassVar[ModelUse]
    MODEL_USE_TRANSCRIBE: _ClassVar[ModelUse]
MODEL_USE_UNSPECIFIED: ModelUse
MODEL_USE_SYNTHESIZE: ModelUse
MODEL_USE_CONVERT: ModelUse
MODEL_USE_TRANSCRIBE: ModelUse

class Base(_message.Message):
    __slots__ = ("trainer", "name", "description", "license", "is_default", "use", "is_default_transcriber", "repository")
    TRAINER_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    LICENSE_FIELD_NUMBER: _ClassVar[int]
    IS_DEFAULT_FIELD_NUMBER: _ClassVar[int]
    USE_FIELD_NUMBER: _ClassVar[int]
    IS_DEFAULT_TRANSCRIBER_FIELD_NUMBER: _ClassVar[int]
    REPOSITORY_FIELD_NUMBER: _ClassVar[int]
    trainer: str
    name: str
    description: str
    license: str
    is_default: bool
    use: ModelUse
    is_default_transcriber: bool
    repository: str
    def __init__(self, trainer: _Optional[str] = ..., name: _Optional[str] = ..., description: _Optional[str] = ..., license: _Optional[str] = ..., is_default: bool = ..., use: _Optional[_Union[ModelUse, str]] = ..., is_default_transcriber: bool = ..., repository: _Optional[str] = ...) -> None: ...

class Model(_message.Message):
    __slots__ = ("id", "name", "labels", "create_time", "trainer", "version", "sample_rate", "details", "traits", "license", "files", "job_id", "steps", "styles")
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class DetailsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    class StepsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    TRAINER_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_RATE_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    TRAITS_FIELD_NUMBER: _ClassVar[int]
    LICENSE_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    JOB_ID_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    STYLES_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    labels: _containers.ScalarMap[str, str]
    create_time: _timestamp_pb2.Timestamp
    trainer: str
    version: str
    sample_rate: int
    details: _containers.ScalarMap[str, str]
    traits: _struct_pb2.Struct
    license: str
    files: _containers.RepeatedCompositeFieldContainer[_common_pb2.File]
    job_id: str
    steps: _containers.ScalarMap[str, int]
    styles: _containers.RepeatedCompositeFieldContainer[Style]
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., labels: _Optional[_Mapping[str, str]] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., trainer: _Optional[str] = ..., version: _Optional[str] = ..., sample_rate: _Optional[int] = ..., details: _Optional[_Mapping[str, str]] = ..., traits: _Optional[_Union[_struct_pb2.Struct, _Mapping]] = ..., license: _Optional[str] = ..., files: _Optional[_Iterable[_Union[_common_pb2.File, _Mapping]]] = ..., job_id: _Optional[str] = ..., steps: _Optional[_Mapping[str, int]] = ..., styles: _Optional[_Iterable[_Union[Style, _Mapping]]] = ...) -> None: ...

class Style(_message.Message):
    __slots__ = ("name", "text", "seconds")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    name: str
    text: str
    seconds: float
    def __init__(self, name: _Optional[str] = ..., text: _Optional[str] = ..., seconds: _Optional[float] = ...) -> None: ...

class SetStyleRequest(_message.Message):
    __slots__ = ("model", "name", "audio_sha256", "text")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    AUDIO_SHA256_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    model: str
    name: str
    audio_sha256: str
    text: str
    def __init__(self, model: _Optional[str] = ..., name: _Optional[str] = ..., audio_sha256: _Optional[str] = ..., text: _Optional[str] = ...) -> None: ...

class DeleteStyleRequest(_message.Message):
    __slots__ = ("model", "name")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    model: str
    name: str
    def __init__(self, model: _Optional[str] = ..., name: _Optional[str] = ...) -> None: ...

class BlendModelsRequest(_message.Message):
    __slots__ = ("request_id", "name", "labels", "first_model", "second_model", "ratio")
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
    FIRST_MODEL_FIELD_NUMBER: _ClassVar[int]
    SECOND_MODEL_FIELD_NUMBER: _ClassVar[int]
    RATIO_FIELD_NUMBER: _ClassVar[int]
    request_id: str
    name: str
    labels: _containers.ScalarMap[str, str]
    first_model: str
    second_model: str
    ratio: float
    def __init__(self, request_id: _Optional[str] = ..., name: _Optional[str] = ..., labels: _Optional[_Mapping[str, str]] = ..., first_model: _Optional[str] = ..., second_model: _Optional[str] = ..., ratio: _Optional[float] = ...) -> None: ...

class BlendModelsResponse(_message.Message):
    __slots__ = ("model", "notices")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    NOTICES_FIELD_NUMBER: _ClassVar[int]
    model: Model
    notices: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, model: _Optional[_Union[Model, _Mapping]] = ..., notices: _Optional[_Iterable[str]] = ...) -> None: ...

class ListBasesRequest(_message.Message):
    __slots__ = ("trainer",)
    TRAINER_FIELD_NUMBER: _ClassVar[int]
    trainer: str
    def __init__(self, trainer: _Optional[str] = ...) -> None: ...

class ListBasesResponse(_message.Message):
    __slots__ = ("bases",)
    BASES_FIELD_NUMBER: _ClassVar[int]
    bases: _containers.RepeatedCompositeFieldContainer[Base]
    def __init__(self, bases: _Optional[_Iterable[_Union[Base, _Mapping]]] = ...) -> None: ...

class GetModelRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ListModelsRequest(_message.Message):
    __slots__ = ("page_size", "page_token", "filter")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    filter: ModelFilter
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., filter: _Optional[_Union[ModelFilter, _Mapping]] = ...) -> None: ...

class ModelFilter(_message.Message):
    __slots__ = ("trainer", "name", "labels")
    class LabelsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    TRAINER_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    LABELS_FIELD_NUMBER: _ClassVar[int]
    trainer: str
    name: str
    labels: _containers.ScalarMap[str, str]
    def __init__(self, trainer: _Optional[str] = ..., name: _Optional[str] = ..., labels: _Optional[_Mapping[str, str]] = ...) -> None: ...

class ListModelsResponse(_message.Message):
    __slots__ = ("models", "next_page_token")
    MODELS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    models: _containers.RepeatedCompositeFieldContainer[Model]
    next_page_token: str
    def __init__(self, models: _Optional[_Iterable[_Union[Model, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class InspectModelRequest(_message.Message):
    __slots__ = ("files", "trainer")
    FILES_FIELD_NUMBER: _ClassVar[int]
    TRAINER_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedCompositeFieldContainer[_common_pb2.File]
    trainer: str
    def __init__(self, files: _Optional[_Iterable[_Union[_common_pb2.File, _Mapping]]] = ..., trainer: _Optional[str] = ...) -> None: ...

class ImportModelRequest(_message.Message):
    __slots__ = ("request_id", "name", "labels", "files", "trainer")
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
    FILES_FIELD_NUMBER: _ClassVar[int]
    TRAINER_FIELD_NUMBER: _ClassVar[int]
    request_id: str
    name: str
    labels: _containers.ScalarMap[str, str]
    files: _containers.RepeatedCompositeFieldContainer[_common_pb2.File]
    trainer: str
    def __init__(self, request_id: _Optional[str] = ..., name: _Optional[str] = ..., labels: _Optional[_Mapping[str, str]] = ..., files: _Optional[_Iterable[_Union[_common_pb2.File, _Mapping]]] = ..., trainer: _Optional[str] = ...) -> None: ...

class DownloadModelRequest(_message.Message):
    __slots__ = ("id", "resume", "without_report")
    ID_FIELD_NUMBER: _ClassVar[int]
    RESUME_FIELD_NUMBER: _ClassVar[int]
    WITHOUT_REPORT_FIELD_NUMBER: _ClassVar[int]
    id: str
    resume: _common_pb2.DownloadPosition
    without_report: bool
    def __init__(self, id: _Optional[str] = ..., resume: _Optional[_Union[_common_pb2.DownloadPosition, _Mapping]] = ..., without_report: bool = ...) -> None: ...

class DeleteModelRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class PullModelRequest(_message.Message):
    __slots__ = ("model", "settings", "check_only", "update")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    CHECK_ONLY_FIELD_NUMBER: _ClassVar[int]
    UPDATE_FIELD_NUMBER: _ClassVar[int]
    model: str
    settings: _settings_pb2.Settings
    check_only: bool
    update: bool
    def __init__(self, model: _Optional[str] = ..., settings: _Optional[_Union[_settings_pb2.Settings, _Mapping]] = ..., check_only: bool = ..., update: bool = ...) -> None: ...

class PulledFiles(_message.Message):
    __slots__ = ("host", "repository", "paths", "size_bytes", "folder", "revision", "downloaded")
    HOST_FIELD_NUMBER: _ClassVar[int]
    REPOSITORY_FIELD_NUMBER: _ClassVar[int]
    PATHS_FIELD_NUMBER: _ClassVar[int]
    SIZE_BYTES_FIELD_NUMBER: _ClassVar[int]
    FOLDER_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    DOWNLOADED_FIELD_NUMBER: _ClassVar[int]
    host: str
    repository: str
    paths: _containers.RepeatedScalarFieldContainer[str]
    size_bytes: int
    folder: str
    revision: str
    downloaded: bool
    def __init__(self, host: _Optional[str] = ..., repository: _Optional[str] = ..., paths: _Optional[_Iterable[str]] = ..., size_bytes: _Optional[int] = ..., folder: _Optional[str] = ..., revision: _Optional[str] = ..., downloaded: bool = ...) -> None: ...

class PullModelResponse(_message.Message):
    __slots__ = ("progress", "notice", "files")
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    FILES_FIELD_NUMBER: _ClassVar[int]
    progress: _common_pb2.Progress
    notice: str
    files: _containers.RepeatedCompositeFieldContainer[PulledFiles]
    def __init__(self, progress: _Optional[_Union[_common_pb2.Progress, _Mapping]] = ..., notice: _Optional[str] = ..., files: _Optional[_Iterable[_Union[PulledFiles, _Mapping]]] = ...) -> None: ...

class EvaluateModelRequest(_message.Message):
    __slots__ = ("model", "dataset_id", "settings", "placement", "details")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    DATASET_ID_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    PLACEMENT_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    model: str
    dataset_id: str
    settings: _settings_pb2.Settings
    placement: _settings_pb2.Placement
    details: bool
    def __init__(self, model: _Optional[str] = ..., dataset_id: _Optional[str] = ..., settings: _Optional[_Union[_settings_pb2.Settings, _Mapping]] = ..., placement: _Optional[_Union[_settings_pb2.Placement, _Mapping]] = ..., details: bool = ...) -> None: ...

class Confusion(_message.Message):
    __slots__ = ("said", "heard", "count")
    SAID_FIELD_NUMBER: _ClassVar[int]
    HEARD_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    said: str
    heard: str
    count: int
    def __init__(self, said: _Optional[str] = ..., heard: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class ClipResult(_message.Message):
    __slots__ = ("clip_id", "source", "start_seconds", "reference", "hypothesis", "word_count", "substitutions", "deletions", "insertions", "errors")
    CLIP_ID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    START_SECONDS_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    HYPOTHESIS_FIELD_NUMBER: _ClassVar[int]
    WORD_COUNT_FIELD_NUMBER: _ClassVar[int]
    SUBSTITUTIONS_FIELD_NUMBER: _ClassVar[int]
    DELETIONS_FIELD_NUMBER: _ClassVar[int]
    INSERTIONS_FIELD_NUMBER: _ClassVar[int]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    clip_id: str
    source: str
    start_seconds: float
    reference: str
    hypothesis: str
    word_count: int
    substitutions: int
    deletions: int
    insertions: int
    errors: _containers.RepeatedCompositeFieldContainer[Confusion]
    def __init__(self, clip_id: _Optional[str] = ..., source: _Optional[str] = ..., start_seconds: _Optional[float] = ..., reference: _Optional[str] = ..., hypothesis: _Optional[str] = ..., word_count: _Optional[int] = ..., substitutions: _Optional[int] = ..., deletions: _Optional[int] = ..., insertions: _Optional[int] = ..., errors: _Optional[_Iterable[_Union[Confusion, _Mapping]]] = ...) -> None: ...

class TermRecall(_message.Message):
    __slots__ = ("term", "said", "recognised")
    TERM_FIELD_NUMBER: _ClassVar[int]
    SAID_FIELD_NUMBER: _ClassVar[int]
    RECOGNISED_FIELD_NUMBER: _ClassVar[int]
    term: str
    said: int
    recognised: int
    def __init__(self, term: _Optional[str] = ..., said: _Optional[int] = ..., recognised: _Optional[int] = ...) -> None: ...

class EvaluateModelResponse(_message.Message):
    __slots__ = ("progress", "notice", "scores", "clips", "confusions", "terms")
    class ScoresEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: float
        def __init__(self, key: _Optional[str] = ..., value: _Optional[float] = ...) -> None: ...
    PROGRESS_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    SCORES_FIELD_NUMBER: _ClassVar[int]
    CLIPS_FIELD_NUMBER: _ClassVar[int]
    CONFUSIONS_FIELD_NUMBER: _ClassVar[int]
    TERMS_FIELD_NUMBER: _ClassVar[int]
    progress: _common_pb2.Progress
    notice: str
    scores: _containers.ScalarMap[str, float]
    clips: _containers.RepeatedCompositeFieldContainer[ClipResult]
    confusions: _containers.RepeatedCompositeFieldContainer[Confusion]
    terms: _containers.RepeatedCompositeFieldContainer[TermRecall]
    def __init__(self, progress: _Optional[_Union[_common_pb2.Progress, _Mapping]] = ..., notice: _Optional[str] = ..., scores: _Optional[_Mapping[str, float]] = ..., clips: _Optional[_Iterable[_Union[ClipResult, _Mapping]]] = ..., confusions: _Optional[_Iterable[_Union[Confusion, _Mapping]]] = ..., terms: _Optional[_Iterable[_Union[TermRecall, _Mapping]]] = ...) -> None: ...

class SynthesizeRequest(_message.Message):
    __slots__ = ("model", "text", "voice_sha256", "voice_text", "language", "speed", "seed", "f5", "sovits", "device", "style", "sample_rate")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    VOICE_SHA256_FIELD_NUMBER: _ClassVar[int]
    VOICE_TEXT_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    SPEED_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    F5_FIELD_NUMBER: _ClassVar[int]
    SOVITS_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    STYLE_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_RATE_FIELD_NUMBER: _ClassVar[int]
    model: str
    text: str
    voice_sha256: str
    voice_text: str
    language: str
    speed: float
    seed: int
    f5: _f5_pb2.F5SynthesisOptions
    sovits: _sovits_pb2.SovitsSynthesisOptions
    device: str
    style: str
    sample_rate: int
    def __init__(self, model: _Optional[str] = ..., text: _Optional[str] = ..., voice_sha256: _Optional[str] = ..., voice_text: _Optional[str] = ..., language: _Optional[str] = ..., speed: _Optional[float] = ..., seed: _Optional[int] = ..., f5: _Optional[_Union[_f5_pb2.F5SynthesisOptions, _Mapping]] = ..., sovits: _Optional[_Union[_sovits_pb2.SovitsSynthesisOptions, _Mapping]] = ..., device: _Optional[str] = ..., style: _Optional[str] = ..., sample_rate: _Optional[int] = ...) -> None: ...

class NarrateRequest(_message.Message):
    __slots__ = ("script", "speech", "plain", "check", "transcriber", "known_digests")
    SCRIPT_FIELD_NUMBER: _ClassVar[int]
    SPEECH_FIELD_NUMBER: _ClassVar[int]
    PLAIN_FIELD_NUMBER: _ClassVar[int]
    CHECK_FIELD_NUMBER: _ClassVar[int]
    TRANSCRIBER_FIELD_NUMBER: _ClassVar[int]
    KNOWN_DIGESTS_FIELD_NUMBER: _ClassVar[int]
    script: str
    speech: SynthesizeRequest
    plain: bool
    check: bool
    transcriber: str
    known_digests: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, script: _Optional[str] = ..., speech: _Optional[_Union[SynthesizeRequest, _Mapping]] = ..., plain: bool = ..., check: bool = ..., transcriber: _Optional[str] = ..., known_digests: _Optional[_Iterable[str]] = ...) -> None: ...

class NarratedPiece(_message.Message):
    __slots__ = ("number", "piece_count", "text", "line", "pause_seconds", "seconds", "takes", "digest")
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    PIECE_COUNT_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    PAUSE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    TAKES_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    number: int
    piece_count: int
    text: str
    line: int
    pause_seconds: float
    seconds: float
    takes: int
    digest: str
    def __init__(self, number: _Optional[int] = ..., piece_count: _Optional[int] = ..., text: _Optional[str] = ..., line: _Optional[int] = ..., pause_seconds: _Optional[float] = ..., seconds: _Optional[float] = ..., takes: _Optional[int] = ..., digest: _Optional[str] = ...) -> None: ...

class NarrateResponse(_message.Message):
    __slots__ = ("audio", "piece", "notice")
    AUDIO_FIELD_NUMBER: _ClassVar[int]
    PIECE_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    audio: AudioChunk
    piece: NarratedPiece
    notice: str
    def __init__(self, audio: _Optional[_Union[AudioChunk, _Mapping]] = ..., piece: _Optional[_Union[NarratedPiece, _Mapping]] = ..., notice: _Optional[str] = ...) -> None: ...

class ConvertRequest(_message.Message):
    __slots__ = ("model", "audio_sha256", "rvc", "device", "song")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    AUDIO_SHA256_FIELD_NUMBER: _ClassVar[int]
    RVC_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    SONG_FIELD_NUMBER: _ClassVar[int]
    model: str
    audio_sha256: str
    rvc: _rvc_pb2.RvcConversionOptions
    device: str
    song: bool
    def __init__(self, model: _Optional[str] = ..., audio_sha256: _Optional[str] = ..., rvc: _Optional[_Union[_rvc_pb2.RvcConversionOptions, _Mapping]] = ..., device: _Optional[str] = ..., song: bool = ...) -> None: ...

class AudioChunk(_message.Message):
    __slots__ = ("pcm", "sample_rate", "notice", "stereo")
    PCM_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_RATE_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    STEREO_FIELD_NUMBER: _ClassVar[int]
    pcm: bytes
    sample_rate: int
    notice: str
    stereo: bool
    def __init__(self, pcm: _Optional[bytes] = ..., sample_rate: _Optional[int] = ..., notice: _Optional[str] = ..., stereo: bool = ...) -> None: ...

class TranscribeRequest(_message.Message):
    __slots__ = ("model", "audio_sha256", "language", "max_segment_seconds", "device", "beam_size", "prompt", "hot_words", "word_times", "voice_activity", "expected_text")
    MODEL_FIELD_NUMBER: _ClassVar[int]
    AUDIO_SHA256_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    MAX_SEGMENT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    DEVICE_FIELD_NUMBER: _ClassVar[int]
    BEAM_SIZE_FIELD_NUMBER: _ClassVar[int]
    PROMPT_FIELD_NUMBER: _ClassVar[int]
    HOT_WORDS_FIELD_NUMBER: _ClassVar[int]
    WORD_TIMES_FIELD_NUMBER: _ClassVar[int]
    VOICE_ACTIVITY_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_TEXT_FIELD_NUMBER: _ClassVar[int]
    model: str
    audio_sha256: str
    language: str
    max_segment_seconds: float
    device: str
    beam_size: int
    prompt: str
    hot_words: _containers.RepeatedScalarFieldContainer[str]
    word_times: bool
    voice_activity: bool
    expected_text: str
    def __init__(self, model: _Optional[str] = ..., audio_sha256: _Optional[str] = ..., language: _Optional[str] = ..., max_segment_seconds: _Optional[float] = ..., device: _Optional[str] = ..., beam_size: _Optional[int] = ..., prompt: _Optional[str] = ..., hot_words: _Optional[_Iterable[str]] = ..., word_times: bool = ..., voice_activity: bool = ..., expected_text: _Optional[str] = ...) -> None: ...

class Word(_message.Message):
    __slots__ = ("text", "start_seconds", "end_seconds", "confidence")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    START_SECONDS_FIELD_NUMBER: _ClassVar[int]
    END_SECONDS_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    text: str
    start_seconds: float
    end_seconds: float
    confidence: float
    def __init__(self, text: _Optional[str] = ..., start_seconds: _Optional[float] = ..., end_seconds: _Optional[float] = ..., confidence: _Optional[float] = ...) -> None: ...

class TranscriptSegment(_message.Message):
    __slots__ = ("start_seconds", "end_seconds", "text", "language", "notice", "confidence", "words", "differences")
    START_SECONDS_FIELD_NUMBER: _ClassVar[int]
    END_SECONDS_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    LANGUAGE_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    CONFIDENCE_FIELD_NUMBER: _ClassVar[int]
    WORDS_FIELD_NUMBER: _ClassVar[int]
    DIFFERENCES_FIELD_NUMBER: _ClassVar[int]
    start_seconds: float
    end_seconds: float
    text: str
    language: str
    notice: str
    confidence: float
    words: _containers.RepeatedCompositeFieldContainer[Word]
    differences: _containers.RepeatedCompositeFieldContainer[Confusion]
    def __init__(self, start_seconds: _Optional[float] = ..., end_seconds: _Optional[float] = ..., text: _Optional[str] = ..., language: _Optional[str] = ..., notice: _Optional[str] = ..., confidence: _Optional[float] = ..., words: _Optional[_Iterable[_Union[Word, _Mapping]]] = ..., differences: _Optional[_Iterable[_Union[Confusion, _Mapping]]] = ...) -> None: ...

class UpdateModelRequest(_message.Message):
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
