"""The inference child of a trainer service. It answers one call at a time, and keeps its last model loaded."""

import contextlib
import gc
import queue
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from voxtune.errors import DoesNotFit, InvalidInput, VoxtuneError
from voxtune.internal.v1.inference_pb2 import InferRequest, InferResponse
from voxtune_common.config import Config, load_config
from voxtune_common.runners import answers
from voxtune_common.storage.cache import Cache
from voxtune_common.storage.store import Store
from voxtune_common.storage.uploads import discarding_damaged_uploads
from voxtune_common.training import hub
from voxtune_common.worker import pipes
from voxtune_common.worker.attempt import failure_of

if TYPE_CHECKING:
    import torch


class Loaded(NamedTuple):
    identity: object
    model: Any
    cache: Cache


class InferenceRunner:
    def __init__(self, config: Config, scratch: Path, notify: Callable[[str], None]) -> None:
        self._store, self._cache_root, self._scratch = Store(config.store_location), config.cache, scratch
        self._notify = notify
        self._loaded: Loaded | None = None

    @property
    def has_model(self) -> bool:
        return self._loaded is not None

    def answer(self, request: InferRequest) -> Iterator[InferResponse]:
        # The worker's other processes share the scratch folder, and a user may have deleted it.
        self._scratch.mkdir(parents=True, exist_ok=True)
        with (
            tempfile.TemporaryDirectory(dir=self._scratch, ignore_cleanup_errors=True) as scratch,
            discarding_damaged_uploads(self._store, [request.audio, *request.source.files]),
            hub.told_in_notices(self._notify),
        ):
            yield from self._answer(request, Path(scratch))

    def _answer(self, request: InferRequest, scratch: Path) -> Iterator[InferResponse]:
        import torch

        from voxtune_common.training import devices, sources
        from voxtune_common.training.seeds import reseed

        inference = sources.trainer_module(request.source.trainer, "inference")
        cache = Cache(self._cache_root, request.project, self._notify)
        device = torch.device(devices.device_type(request.device.kind))
        with torch.no_grad(), devices.device_errors(), _checking_after_refusal(device):
            if request.inspect:
                if model := inference.inspect(sources.fetch_source(request.source, self._store, cache).folder):
                    yield InferResponse(model=model)
                return
            identity = sources.identity(request.source)
            # Weights may be mapped from the cache's files.
            if not (self._loaded and self._loaded.identity == identity and self._loaded.cache.is_unchanged()):
                self._loaded = None
                gc.collect()
                source = sources.fetch_source(request.source, self._store, cache)
                reseed(0, device)
                self._loaded = Loaded(identity, inference.load(source, device), cache)
            seed = 0
            if request.HasField("synthesize"):
                given = request.synthesize.HasField("seed")
                seed = request.synthesize.seed if given else random.SystemRandom().getrandbits(31)
            reseed(seed, device)
            yield from self._run(self._loaded.model, request, scratch)

    def _run(self, model: Any, request: InferRequest, scratch: Path) -> Iterator[InferResponse]:
        from voxtune_common.training.loaded import Converter, Recogniser, Speaker

        recording = None
        if request.HasField("audio"):
            recording = scratch / "recording"
            self._store.download(request.audio, recording)
        call = request.WhichOneof("call")
        if call == "transcribe" and recording and isinstance(model, Recogniser):
            yield from answers.transcript(model.transcribe(recording, request.transcribe), request.resume_from)
        elif call == "convert" and recording and isinstance(model, Converter):
            yield from answers.conversion(model.convert(recording, request.convert), request.resume_from)
        elif call == "synthesize" and isinstance(model, Speaker):
            yield from answers.speech(model.synthesize(recording, request.synthesize), request.resume_from)
        else:
            use = "transcribe" if isinstance(model, Recogniser) else "say" if isinstance(model, Speaker) else "convert"
            raise InvalidInput(f"A model of {request.source.trainer} cannot {call}. Run it with `voxtune {use}`.")


@contextlib.contextmanager
def _checking_after_refusal(device: "torch.device") -> Iterator[None]:
    """CUDA reports an error late, so one can hide behind a refusal, and would then fail the next call."""
    import torch

    try:
        yield
    except VoxtuneError:
        torch.ones(1, device=device).item()
        raise


def main() -> None:
    lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    worker = pipes.WorkerPipes(on_line=lines.put)
    runner = InferenceRunner(load_config(), Path(sys.argv[1]), lambda text: worker.send(InferResponse(notice=text)))
    while True:
        request = pipes.decode(lines.get(), InferRequest)
        try:
            for response in runner.answer(request):
                worker.send(response)
            worker.send(InferResponse(done=True))
        except MemoryError:
            too_large = DoesNotFit(f"{request.device.name} ran out of memory. Try a shorter input or a smaller model.")
            worker.send(InferResponse(failure=failure_of(too_large), while_loading=not runner.has_model))
        except Exception as error:
            worker.send(InferResponse(failure=failure_of(error)))


if __name__ == "__main__":
    main()
