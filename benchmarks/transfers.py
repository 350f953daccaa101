"""Slow, large and stalled transfers, through a local stack on a real S3 server.

    python -m benchmarks.transfers [slow] [large] [stalled]

`large` needs 30 GB of disk.
"""

import contextlib
import os
import re
import signal
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import grpc
import psutil

from benchmarks.stacks import peak_bytes
from harness.programs import find_program
from harness.servers import S3
from harness.slow_link import SlowLink
from voxtune import Client
from voxtune.files import MESSAGE_BYTES, sha256_of
from voxtune.local.record import RunFolder, StackRecord
from voxtune.rpc import bearer
from voxtune.smoke_inputs import write_recordings
from voxtune.v1.datasets_pb2 import UploadFileRequest
from voxtune.v1.datasets_pb2_grpc import DatasetServiceStub
from voxtune.v1.models_pb2 import DownloadModelRequest
from voxtune.v1.models_pb2_grpc import ModelServiceStub
from voxtune_orchestrator.api.uploading import PART_BYTES

BALLAST = "ballast.bin"
SLOW_SECONDS = 150
LARGE_BYTES = 5 * 2**30 + 2**28
STALLED_UPLOADS, UNREAD_STREAMS = 40, 10


@dataclass(frozen=True)
class Bench:
    folder: Path
    client: Client
    record: StackRecord
    link: SlowLink

    @property
    def orchestrator(self) -> psutil.Process:
        return next(each for each in psutil.Process(self.record.pid).children() if each.cmdline()[-1] == "orchestrator")

    def imported(self, size_bytes: int) -> str:
        """A real model, with one more file of that size."""
        with (self.folder / "model" / BALLAST).open("wb") as file:
            file.writelines(os.urandom(2**20) for _ in range(size_bytes // 2**20))
        return self.client.import_model(self.folder / "model").id

    def seconds_to_download(self, model_id: str) -> float:
        began = time.monotonic()
        self.client.download_model(model_id, self.folder / "out")
        seconds = time.monotonic() - began
        assert sha256_of(self.folder / "out" / BALLAST) == sha256_of(self.folder / "model" / BALLAST)
        return seconds


def slow(bench: Bench) -> str:
    model_id = bench.imported(size := 2**25)
    bench.link.bytes_per_second = size / SLOW_SECONDS
    seconds = bench.seconds_to_download(model_id)
    return f"A file of {size / 2**20:.0f} MiB came whole in {seconds:.0f} s."


def large(bench: Bench) -> str:
    lengths, copies = [0], list[bytes]()

    def note_headers(data: bytes) -> None:
        if data.startswith((b"PUT ", b"POST ")):
            headers = data.partition(b"\r\n\r\n")[0].lower()
            lengths.extend(map(int, re.findall(rb"content-length: (\d+)", headers)))
            copies.extend(re.findall(b"x-amz-copy-source", headers))

    bench.link.on_sent, began = note_headers, time.monotonic()
    model_id = bench.imported(LARGE_BYTES)
    return (
        f"A file of {LARGE_BYTES / 2**30} GiB was written and imported in {time.monotonic() - began:.0f} s, in "
        f"{len(lengths) - 1:,} writes of at most {max(lengths) / 2**20:.0f} MiB and {len(copies)} copies. It came back "
        f"whole in {bench.seconds_to_download(model_id):.0f} s. The orchestrator's peak was {_peak_mb(bench):.0f} MB."
    )


def stalled(bench: Bench) -> str:
    model_id, key, ended = bench.imported(2**28), bearer(bench.record.token), threading.Event()
    all_sent = threading.Semaphore(0)

    def almost_a_part(number: int) -> Iterator[UploadFileRequest]:
        yield UploadFileRequest(sha256=f"{number:064x}", size_bytes=2**30)
        for _ in range(2 * PART_BYTES // MESSAGE_BYTES - 1):
            yield UploadFileRequest(data=os.urandom(MESSAGE_BYTES))
        all_sent.release()
        ended.wait()

    with contextlib.ExitStack() as held:
        held.callback(ended.set)

        def channel() -> grpc.Channel:
            return held.enter_context(
                grpc.insecure_channel(bench.record.address, [("grpc.use_local_subchannel_pool", 1)])
            )

        calls = [
            DatasetServiceStub(channel()).UploadFile.future(almost_a_part(number), metadata=key)
            for number in range(STALLED_UPLOADS)
        ]
        for _ in range(UNREAD_STREAMS):
            calls.append(ModelServiceStub(channel()).DownloadModel(DownloadModelRequest(id=model_id), metadata=key))
            next(calls[-1])
        for _ in range(STALLED_UPLOADS):
            all_sent.acquire()
        time.sleep(10)
        other, began = held.enter_context(Client(bench.record.address, "other-key")), time.monotonic()
        other.export_dataset(other.add_dataset(bench.folder / "recordings").id, bench.folder / "export")
        seconds = time.monotonic() - began
        return (
            f"With {sum(not call.done() for call in calls)} calls stalled, the orchestrator's peak was "
            f"{_peak_mb(bench):.0f} MB. Another project added and exported a dataset in {seconds:.1f} s."
        )


def _peak_mb(bench: Bench) -> float:
    return peak_bytes(bench.orchestrator.pid) / 1e6


@contextlib.contextmanager
def _new_bench() -> Iterator[Bench]:
    with (
        tempfile.TemporaryDirectory() as name,
        S3(find_program("weed")) as s3,
        SlowLink(s3.endpoint.removeprefix("http://")) as link,
    ):
        folder = Path(name)
        os.environ.pop("VOXTUNE_ADDRESS", None)
        os.environ |= s3.new_store() | {
            "AWS_ENDPOINT": f"http://{link.address}",
            "VOXTUNE_HOME": str(folder / "home"),
            "VOXTUNE_API_KEYS": '{"other": ["other-key"]}',
        }
        with Client() as client:
            record = RunFolder(folder / "home").read()
            assert record
            try:
                write_recordings(folder / "recordings")
                job = client.train("f5", folder / "recordings", base="smoke", settings={"steps": 2, "sample_count": 0})
                client.download_model(job.model_id, folder / "model")
                yield Bench(folder, client, record, link)
            finally:
                os.kill(record.pid, signal.SIGTERM)
                psutil.Process(record.pid).wait()


def main() -> None:
    cases = {each.__name__: each for each in (slow, large, stalled)}
    for name in sys.argv[1:] or cases:
        with _new_bench() as bench:
            print(f"{name}: {cases[name](bench)}", flush=True)


if __name__ == "__main__":
    main()
