"""Hands a model's downloaded files to others: as a zip file, or on the Hugging Face hub."""

import zipfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from voxtune.cards import CARD, PAGE, hub_header
from voxtune.errors import InvalidInput, PermissionDenied, Unauthenticated, Unavailable
from voxtune.files import files_under
from voxtune.outputs import Notify, new_output
from voxtune.v1.models_pb2 import Base, Model


def write_zip(folder: Path, target: Path, notify: Notify) -> None:
    with new_output(target, notify) as staged, zipfile.ZipFile(staged, "w", strict_timestamps=False) as archive:
        for name, path in files_under(folder).items():
            archive.write(path, name)


def require_hub(repository: str) -> None:
    """Before the model is downloaded."""
    if not find_spec("huggingface_hub"):
        raise InvalidInput("Pushing needs Voxtune's [hub] extra. Install that.")
    from huggingface_hub import get_token
    from huggingface_hub.errors import HFValidationError
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(repository)
    except HFValidationError:
        raise InvalidInput(f"{repository!r} is not a repository's name. Write it as OWNER/NAME.") from None
    if not get_token():
        raise Unauthenticated("Pushing needs a token of the hub that may write. Run `hf auth login`, or set HF_TOKEN.")


def push(folder: Path, model: Model, bases: Sequence[Base], repository: str, public: bool, notify: Notify) -> str:
    """Returns the repository's address."""
    import httpx
    from huggingface_hub import HfApi
    from huggingface_hub.errors import HfHubHTTPError

    # An imported model may have no card, and one that an earlier release stored has no metadata.
    card = (folder / CARD).read_bytes() if (folder / CARD).is_file() else b""
    if not card.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"---"):
        (folder / CARD).write_bytes(hub_header(model, bases).encode() + card)
    hub = HfApi()
    try:
        address = hub.create_repo(repository, private=not public, exist_ok=True)
        if (is_private := hub.repo_info(address.repo_id).private) is False and not public:
            raise InvalidInput(f"{address.repo_id} exists, and anyone can see it. To push there, give --public.")
        if is_private and public:
            notify(f"{address.repo_id} exists, and stays private. Its settings on the hub can change that.")
        if not (folder / PAGE).exists() and hub.file_exists(address.repo_id, PAGE):
            notify(f"{PAGE} is removed from {address.repo_id}, but the repository's history still has it.")
        hub.upload_folder(
            repo_id=address.repo_id,
            folder_path=folder,
            commit_message="Upload a model from Voxtune",
            delete_patterns=[PAGE, "styles/*"],
        )
    except HfHubHTTPError as error:
        status, cause = error.response.status_code, error.server_message or error.response.reason_phrase
        kind = {401: Unauthenticated, 403: PermissionDenied}.get(status, InvalidInput if status < 429 else Unavailable)
        raise kind(f"The hub refused to store {repository}: {cause.rstrip('.')}.") from None
    except httpx.TransportError as error:
        raise Unavailable(f"The hub cannot be reached: {error}. Try again; what has arrived is kept.") from None
    except ValueError as error:
        raise InvalidInput(f"The hub does not accept this model: {error}") from None
    return str(address)
