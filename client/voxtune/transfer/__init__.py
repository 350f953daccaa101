"""Moves files between this machine and the server."""

from voxtune.transfer.downloads import download
from voxtune.transfer.uploads import upload

__all__ = ["download", "upload"]
