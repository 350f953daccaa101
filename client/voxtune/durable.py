"""Gives a file its name only once it is on the disk, so that a power cut leaves the old content or the new."""

import contextlib
import errno
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO


def sync(path: Path) -> None:
    """Write a file's content, or a folder's list of names, through to the disk."""
    if os.name == "nt" and path.is_dir():
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        # Some network file systems cannot sync a folder.
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def make_folder(folder: Path) -> None:
    """With its parents, each synced into the one above it."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync(folder.parent)


def partial_beside(target: Path) -> Path:
    # A folder store lists no name that ends in "#" and digits.
    return target.with_name(f".partial#{secrets.randbits(63)}")


@contextlib.contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """A path to make a file at. If the block ends well, the file is synced and becomes `target`."""
    partial = partial_beside(target)
    try:
        yield partial
        sync(partial)
        partial.replace(target)
        sync(target.parent)
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def writing(target: Path) -> Iterator[BinaryIO]:
    """As `replacing`, with the file open."""
    with replacing(target) as partial, partial.open("xb") as file:
        yield file
