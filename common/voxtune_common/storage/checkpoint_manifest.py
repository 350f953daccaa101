"""The list of a checkpoint's files, which lie beside it."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from voxtune.errors import WrongState
from voxtune.internal.v1.stored_pb2 import StoredCheckpoint, StoredFile
from voxtune.v1.common_pb2 import File

FORMAT_VERSION = 1


def folder_of(stored: StoredCheckpoint) -> str:
    """Weights that are kept both as best and as spaced have one folder, which is named after the spaced."""
    return stored.manifest.key.rpartition("/")[0]


def encode_manifest(files: Sequence[File], state: Mapping[str, Any]) -> bytes:
    hashes = {file.path: file.sha256 for file in files}
    return json.dumps({"version": FORMAT_VERSION, "files": hashes, "state": state}).encode()


def decode_manifest(stored: StoredCheckpoint, content: bytes) -> tuple[list[StoredFile], dict[str, Any]]:
    """Its files, whose sizes are not known, and its state."""
    manifest = json.loads(content)
    if manifest["version"] > FORMAT_VERSION:
        raise WrongState(
            f"The checkpoint {stored.checkpoint.id} was written by a newer Voxtune, and is kept. Upgrade this one."
        )
    files = [
        StoredFile(key=f"{folder_of(stored)}/{path}", file=File(path=path, sha256=sha256))
        for path, sha256 in manifest["files"].items()
    ]
    return files, manifest["state"]
