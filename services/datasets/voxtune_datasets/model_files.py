"""What models need of the service that reads archives and audio: a zip file's members, and a style's recording."""

import posixpath
import tempfile
from pathlib import Path

import numpy as np

from voxtune.errors import InvalidInput
from voxtune.internal.v1.corpus_pb2 import StoreStyleRequest, StoreStyleResponse, UnpackArchiveRequest
from voxtune.internal.v1.stored_pb2 import StoredFile
from voxtune.v1.clips_pb2 import PROBLEM_SEVERITY_ERROR
from voxtune_common.audio import decode_voice, encode_wav
from voxtune_common.storage.store import Store
from voxtune_common.storage.uploads import discarding_damaged_uploads
from voxtune_datasets.archives import Unpacker
from voxtune_datasets.inputs import uploaded_input
from voxtune_datasets.limits import GIB, Limits
from voxtune_datasets.problems import Problems

# Weights hardly shrink, so a model is not much larger than its archive.
MODEL_LIMITS = Limits(file_count=1000, expanded_bytes=64 * GIB, expansion_ratio=20)
SHORTEST_STYLE_SECONDS, LONGEST_STYLE_SECONDS = 1, 20
SILENT_PEAK = 10 ** (-60 / 20)


def unpack(store: Store, request: UnpackArchiveRequest, scratch: Path) -> list[StoredFile]:
    problems, name = Problems(), request.archive.file.path
    with _folder_in(scratch) as folder, discarding_damaged_uploads(store, [request.archive]):
        unpacker = Unpacker(Path(folder), MODEL_LIMITS, problems, lambda _: None)
        members = unpacker.unpack(uploaded_input(request.archive, store, Path(folder)))
        # A dataset can do without a member, and a model cannot.
        if lost := next((each for each in problems if each.severity == PROBLEM_SEVERITY_ERROR), None):
            raise InvalidInput(f"{lost.file}: {lost.message} {lost.remedy}")
        if not members:
            raise InvalidInput(f"{name} is empty. Pack the model's files in it.")
        root = posixpath.commonpath([posixpath.dirname(member.path) for member in members])
        stored = []
        for number, member in enumerate(members):
            with member.open() as file:
                path = posixpath.relpath(member.path, root)
                stored.append(store.put_file(f"{request.prefix}/{number}", Path(file.name), path))
        return stored


def store_style(store: Store, request: StoreStyleRequest, scratch: Path) -> StoreStyleResponse:
    with (
        _folder_in(scratch) as folder,
        discarding_damaged_uploads(store, [request.recording]),
        uploaded_input(request.recording, store, Path(folder)).open() as file,
    ):
        audio, _ = decode_voice(file, 10 * LONGEST_STYLE_SECONDS)
    if not SHORTEST_STYLE_SECONDS <= audio.seconds <= LONGEST_STYLE_SECONDS:
        raise InvalidInput(
            f"A style's recording must last {SHORTEST_STYLE_SECONDS} to {LONGEST_STYLE_SECONDS} s, and this one lasts "
            f"{audio.seconds:.1f} s. A sentence of 3 to 10 s is best."
        )
    if np.abs(audio.samples).max() < SILENT_PEAK:
        raise InvalidInput("The style's recording is silent. Use a few seconds of clear speech.")
    return StoreStyleResponse(wav=store.put(request.key, encode_wav(audio.samples, audio.rate)), seconds=audio.seconds)


def _folder_in(scratch: Path) -> "tempfile.TemporaryDirectory[str]":
    scratch.mkdir(parents=True, exist_ok=True)
    return tempfile.TemporaryDirectory(dir=scratch)
