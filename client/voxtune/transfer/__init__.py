"""Moves files between this machine and the server."""

from voxtune.transfer.downloads import Downloads
from voxtune.transfer.uploads import Upload

__all__ = ["Downloads", "Upload"]
