"""Where Voxtune keeps its things on one machine."""

import errno
import os
from pathlib import Path

from voxtune.errors import InvalidInput


def default_home() -> Path:
    return real_folder(Path(os.environ.get("VOXTUNE_HOME") or "~/.voxtune"))


def real_folder(path: Path) -> Path:
    """It need not exist yet."""
    real = Path(os.path.realpath(path.expanduser()))
    try:
        real.stat()
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise InvalidInput(f"{path} is a loop of symbolic links. Mend the link, or name another folder.") from None
    return real
