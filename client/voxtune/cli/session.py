"""What one command has at hand: a client, a place for progress, and a place for its result."""

import contextlib
import json
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Any

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from rich.table import Table

from voxtune.bases import bases_named
from voxtune.cards import DOCUMENTS
from voxtune.cli.display import Display, plain_console
from voxtune.cli.text import printable
from voxtune.client import Client, is_id
from voxtune.collecting import AUDIO_SUFFIXES, SIDECAR_SUFFIXES, collect_model, name_of
from voxtune.errors import InvalidInput, NotFound
from voxtune.files import sha256_of
from voxtune.local.services import require_service

RECORDING_SUFFIXES = {*AUDIO_SUFFIXES, *map(str.lower, SIDECAR_SUFFIXES), ".list"}


class Session:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        self.display = Display()

    @cached_property
    def client(self) -> Client:
        return Client(on_progress=self.display.show, on_notice=self.display.notice)

    def close(self) -> None:
        self.display.clear()
        if "client" in vars(self):
            self.client.close()

    def result(self, message: Message | dict[str, Any], lines: Iterable[str] = ()) -> None:
        """The message for scripts, or else the lines for people."""
        self.display.clear()
        if self.as_json:
            print(json.dumps(message if isinstance(message, dict) else as_dict(message), indent=2))
        else:
            for line in lines:
                print(printable(line))

    def table(
        self, message: Message | dict[str, Any], headers: Sequence[str], rows: Iterable[Sequence[str]], empty: str
    ) -> None:
        table = Table(box=None, pad_edge=False)
        for place, header in enumerate(headers):
            # An id must stay whole, to be copied.
            table.add_column(header, no_wrap=place == 0, overflow="fold")
        for row in rows:
            table.add_row(*map(printable, row))
        if self.as_json or not table.rows:
            self.result(message, [empty])
            return
        self.display.clear()
        console = plain_console(stderr=False)
        with console.capture() as captured:
            console.print(table)
        print("\n".join(line.rstrip() for line in captured.get().splitlines()))

    def require_trainer(self, trainer: str) -> None:
        """A cluster may start a worker for a waiting job, but a local stack never will."""
        if not os.environ.get("VOXTUNE_ADDRESS") and self.client:
            require_service(trainer)

    @cached_property
    def transcribing_service(self) -> str:
        return next((base.trainer for base in self.client.list_bases() if base.is_default_transcriber), "")

    def recogniser(self, name: str) -> str:
        return name and self.model(name, self.transcribing_service)

    def model(self, name: str, trainer: str = "") -> str:
        """An id or a base's name as it is; a path is imported first; and anything else is a model's name."""
        if not name or is_id(name, "model-"):
            return name
        bases = self.client.list_bases(trainer)
        if bases_named(bases, name):
            return name.rpartition("/")[2] if trainer else name
        if (path := Path(name).expanduser()).exists():
            return (
                self._stored_instead_of(path, name)
                or self.client.import_model(path, trainer=trainer, name=name_of(path), reuse=True).id
            )
        with contextlib.suppress(NotFound):
            return self.client.get_model(name).id
        known = f"Use one of: {', '.join(base.name for base in bases)}" if trainer else "See `voxtune models bases`"
        raise InvalidInput(
            f"{name!r} is not a base{f' of {trainer}' if trainer else ''}, a model's id or name, or a path. {known}."
        )

    def _stored_instead_of(self, path: Path, typed: str) -> str:
        """`train --out alice` makes a folder and a model of that name, and the recordings may be in a third."""
        try:
            model = self.client.get_model(name_of(path))
        except (NotFound, InvalidInput):
            return ""
        files = collect_model([path])
        if typed == path.name and all(file.suffix.lower() in RECORDING_SUFFIXES for file in files.values()):
            return model.id
        styles = {f"styles/{style.name}{suffix}" for style in model.styles for suffix in (".wav", ".txt")}
        own = {file.path: file.sha256 for file in model.files if file.path not in DOCUMENTS}
        # What the model has said may have been saved beside it.
        results = {name for name in files.keys() - own.keys() if _may_be_result(PurePosixPath(name))}
        is_copy = files.keys() - {*DOCUMENTS, *styles, *results} == own.keys()
        return model.id if is_copy and all(sha256_of(files[each]) == own[each] for each in own) else ""


def _may_be_result(file: PurePosixPath) -> bool:
    return file.suffix.lower() in RECORDING_SUFFIXES and file.stem != "reference" and file.parent.name != "styles"


def as_dict(message: Message) -> dict[str, Any]:
    return MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
