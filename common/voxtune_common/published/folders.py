"""The user's own copies: VOXTUNE_MODELS_DIR, and installations of the original tools."""

from collections.abc import Iterator
from pathlib import Path

from voxtune.errors import InvalidInput
from voxtune_common.config import Config
from voxtune_common.published.need import Found, Need


def in_folders(need: Need, config: Config) -> Found | None:
    return next((Found(need, folder) for folder in _candidates(need, config) if not need.lacking_in(folder)), None)


def folder_to_fill(need: Need, config: Config) -> Path:
    return (config.models_dir or Path("$VOXTUNE_MODELS_DIR")) / need.repository / need.folder


def _candidates(need: Need, config: Config) -> Iterator[Path]:
    if config.models_dir:
        yield folder_to_fill(need, config)
    for place in need.installed:
        for root in config.installations:
            if not root.is_dir():
                raise InvalidInput(f"VOXTUNE_INSTALLATIONS names {root}, which is not a folder. Correct or unset it.")
            yield root / place
        # A container has this one mount, so it may be an installation, or hold some.
        if config.models_dir:
            yield config.models_dir / place
            yield from sorted(config.models_dir.glob(f"*/{place}"))
