"""The inference child of a trainer service. It answers one call at a time, and keeps its last model loaded."""

import contextlib
import gc
import importlib
import queue
import random
import sys
import tempfile
from collections.abc import Callable, Iterator
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

from voxtune.errors import DoesNotFit, InvalidInput, VoxtuneError
from voxtune.files import files_under
from voxtune.internal.v1.inference_pb2 import InferRequest, InferResponse, Stems
from voxtune.internal.v1.stored_pb2 import ModelSource
from voxtune.local.services import SERVICES_GROUP
from voxtune_common.allocator import keep_fewer_kernels
from voxtune_common.audio import Audio
from voxtune_common.config import Config, load_config
from voxtune_common.runners import answers, songs
from voxtune_common.stage_kinds import CLEANER_SERVICE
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

        inference = _inference_module(request.source.trainer)
        cache = Cache(self._cache_root, request.project, self._notify)
        device = torch.device(devices.device_type(request.device.kind))
        with torch.no_grad(), devices.device_errors(), _checking_after_refusal(device):
            if request.inspect:
                if model := inference.inspect(sources.fetch_source(request.source, self._store, cache).folder):
                    yield InferResponse(model=model)
                return
            if request.HasField("blend"):
                both = [
                    sources.fetch_source(each, self._store, cache) for each in (request.source, request.blend.second)
                ]
                yield from self._blend(inference, both, request, scratch)
                return
            identity = sources.identity(request.source)
            # Weights may be mapped from the cache's files.
            if not (self._loaded and self._loaded.identity == identity and self._loaded.cache.is_unchanged()):
                self._loaded = None
                gc.collect()
                is_trainer = request.source.trainer != CLEANER_SERVICE
                source = sources.fetch_source(request.source, self._store, cache) if is_trainer else None
                reseed(0, device)
                self._loaded = Loaded(identity, inference.load(source, device), cache)
            seed = 0
            if request.HasField("synthesize"):
                given = request.synthesize.HasField("seed")
                seed = request.synthesize.seed if given else random.SystemRandom().getrandbits(31)
            reseed(seed, device)
            yield from self._run(self._loaded.model, request, scratch)

    def _run(self, model: Any, request: InferRequest, scratch: Path) -> Iterator[InferResponse]:
        from voxtune_common.training.loaded import Converter, Recogniser, Speaker, Splitter

        recording = None
        if request.HasField("audio"):
            recording = scratch / "recording"
            self._store.download(request.audio, recording)
        call = request.WhichOneof("call")
        if call == "transcribe" and recording and isinstance(model, Recogniser):
            yield from answers.transcript(model.transcribe(recording, request.transcribe), request.resume_from)
        elif call == "convert" and recording and isinstance(model, Converter):
            yield from answers.conversion(self._converted(model, recording, request, scratch), request.resume_from)
        elif call == "separate_into" and recording and isinstance(model, Splitter):
            stems = {name: scratch / name for name in ("vocals", "backing")}
            yield from (InferResponse(notice=notice) for notice in model.split(recording, **stems))
            put = {name: self._store.put_file(f"{request.separate_into}/{name}", path) for name, path in stems.items()}
            yield InferResponse(stems=Stems(**put))
        elif call == "synthesize" and isinstance(model, Speaker):
            pieces, rate = model.synthesize(recording, request.synthesize), request.synthesize.sample_rate
            yield from answers.speech(answers.at_rate(pieces, rate) if rate else pieces, request.resume_from)
        else:
            use = "transcribe" if isinstance(model, Recogniser) else "say" if isinstance(model, Speaker) else "convert"
            raise InvalidInput(f"A model of {request.source.trainer} cannot {call}. Run it with `voxtune {use}`.")

    def _converted(self, model: Any, recording: Path, request: InferRequest, scratch: Path) -> Iterator[Audio | str]:
        voice = model.convert(recording, request.convert)
        if request.HasField("backing"):
            self._store.download(request.backing, backing := scratch / "backing")
            yield from songs.mixed(voice, backing)
            return
        if songs.is_stereo(recording):
            yield songs.STEREO_NOTICE
        yield from voice

    def _blend(self, inference: Any, both: list[Any], request: InferRequest, folder: Path) -> Iterator[InferResponse]:
        if not hasattr(inference, "blend"):
            raise InvalidInput(f"Models of {request.source.trainer} cannot be blended.")
        yield from (InferResponse(notice=notice) for notice in inference.blend(*both, request.blend.ratio, folder))
        written = enumerate(files_under(folder).items())
        files = [
            self._store.put_file(f"{request.blend.prefix}/{number}", file, path) for number, (path, file) in written
        ]
        yield InferResponse(blended=ModelSource(model=inference.inspect(folder), files=files))


def _inference_module(service: str) -> ModuleType:
    """In the package of a trainer's plan, or of the cleaner's server."""
    from voxtune_common.training import sources

    if service != CLEANER_SERVICE:
        return sources.trainer_module(service, "inference")
    package = entry_points(group=SERVICES_GROUP)[service].module.partition(".")[0]
    return importlib.import_module(f"{package}.inference")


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
    keep_fewer_kernels()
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
