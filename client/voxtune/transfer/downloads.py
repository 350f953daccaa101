"""Downloads that are checked, go on where they were cut, and appear whole or not at all."""

import contextlib
import hashlib
import tempfile
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from voxtune import durable
from voxtune.cards import CARD, SPARE_NAME, is_card, is_private, name_for_card
from voxtune.connection import Connection
from voxtune.errors import Damaged, Unavailable, VoxtuneError
from voxtune.files import CHUNK_BYTES, inside
from voxtune.outputs import Notify, move_in
from voxtune.transfer.progress import OUTAGE_SECONDS, OnProgress
from voxtune.transfer.staging import Stage
from voxtune.v1.common_pb2 import Progress
from voxtune.v1.datasets_pb2 import ExportDatasetRequest
from voxtune.v1.jobs_pb2 import DownloadArtifactsRequest
from voxtune.v1.models_pb2 import DownloadModelRequest

MOST_FRESH_STARTS = 3


@dataclass(frozen=True)
class Downloads:
    connection: Connection
    on_progress: OnProgress
    on_notice: Notify

    def model(self, model_id: str, folder: Path) -> list[Path]:
        request = DownloadModelRequest(id=model_id)
        with self._staged(self.connection.models.DownloadModel, request, folder, model_id) as stage:
            names = {f.path: name_for_card(folder, f.sha256) if f.path == CARD else f.path for f in stage.files}
            staged = {names[path]: source for path, source in stage.paths.items()}
            hashes = {names[file.path]: file.sha256 for file in stage.files}
            cards = [name for name in (CARD, SPARE_NAME) if is_card(folder / name)]
            return move_in(folder, staged, hashes, self.on_notice, replace=cards, model_id=model_id)

    @contextlib.contextmanager
    def model_to_share(self, model_id: str, beside: Path, with_report: bool) -> Iterator[Path]:
        """A folder of its files, for the length of the block."""
        request = DownloadModelRequest(id=model_id, without_report=not with_report)
        durable.make_folder(beside)
        with (
            tempfile.TemporaryDirectory(prefix=".sharing-", dir=beside) as scratch,
            self._staged(self.connection.models.DownloadModel, request, folder := Path(scratch), model_id) as stage,
        ):
            for path, source in stage.paths.items():
                # A server of release 0.1.0 sends the report in any case.
                if with_report or not is_private(path):
                    source.replace(inside(folder / "model", path))
            yield folder / "model"

    def dataset(self, dataset_id: str, folder: Path) -> list[Path]:
        """To an empty folder. The files are there to be edited, so from now on they are the user's."""
        request = ExportDatasetRequest(id=dataset_id)
        with self._staged(self.connection.datasets.ExportDataset, request, folder, dataset_id) as stage:
            written = [source.replace(inside(folder, path)) for path, source in stage.paths.items()]
            for parent in {path.parent for path in written}:
                durable.sync(parent)
            return written

    def artifacts(self, job_id: str, path_prefix: str, folder: Path) -> list[Path]:
        request = DownloadArtifactsRequest(job_id=job_id, path_prefix=path_prefix)
        # A job adds to them, so a later command does not go on with this download.
        with self._staged(self.connection.jobs.DownloadArtifacts, request, folder, "") as stage:
            return move_in(folder, stage.paths, {file.path: file.sha256 for file in stage.files}, self.on_notice)

    @contextlib.contextmanager
    def _staged(self, method: Callable[..., Any], request: Any, folder: Path, source_id: str) -> Iterator[Stage]:
        stage, keep = Stage(folder, hashlib.sha256(source_id.encode()).hexdigest()[:12]), False
        try:
            stage.adopt_abandoned()
            if not source_id:
                stage.start_over()
            adopted = bool(stage.files)
            try:
                self._fetch(method, request, stage)
            except Damaged:
                if not adopted:
                    raise
                stage.start_over()  # What the earlier try left may be at fault.
                self._fetch(method, request, stage)
            yield stage
        except (Unavailable, KeyboardInterrupt):
            keep = bool(source_id)
            raise
        finally:
            stage.close(keep=keep)

    def _fetch(self, method: Callable[..., Any], request: Any, stage: Stage) -> None:
        fresh_starts = 0

        def attempt() -> Generator[None, None, None]:
            nonlocal fresh_starts
            request.resume.CopyFrom(asked := stage.position)
            going_on = asked.HasField("file")
            for chunk in self.connection.stream(method, request):
                if chunk.notice:
                    self.on_notice(chunk.notice)
                if going_on and (chunk.file, chunk.offset) != (asked.file, asked.offset):
                    # The files have changed, or the server is from before downloads could go on.
                    if (fresh_starts := fresh_starts + 1) > MOST_FRESH_STARTS:
                        raise VoxtuneError("The download keeps being cut, and the server cannot go on with it.")
                    stage.start_over()
                    going_on = False
                if chunk.HasField("file") and not going_on:
                    stage.begin(chunk.file)
                going_on = False
                if chunk.data:
                    stage.write(chunk.data)
                    if (now := stage.position).file.size_bytes > CHUNK_BYTES:
                        self.on_progress(Progress(activity="downloading", done=now.offset, total=now.file.size_bytes))
                    yield

        for _ in self.connection.reconnecting(attempt, outage_seconds=OUTAGE_SECONDS):
            pass
        stage.finish_file()
