"""A v2 voice at 40 kHz with ContentVec, RMVPE and an index, on about 15 s of speech."""

import math
from collections.abc import Iterator

import numpy as np
import soxr
import torch
from torch import Tensor

from benchmarks.inference.inputs import Given, Piece, Run, sounds
from voxtune.v1.models_pb2 import ConvertRequest
from voxtune_common.audio import decode
from voxtune_common.networks.hubert import build_hubert
from voxtune_common.training.recipe import Source
from voxtune_rvc import inference
from voxtune_rvc.architecture import CONTENT_RATE, Variant, full_size
from voxtune_rvc.bases import CONTENTVEC
from voxtune_rvc.checkpoints import Metadata
from voxtune_rvc.conversion import ConversionPipeline, Options
from voxtune_rvc.disk_buffer import disk_buffer
from voxtune_rvc.export import write_voice
from voxtune_rvc.frozen import pitch_tracker
from voxtune_rvc.model_folder import read_source
from voxtune_rvc.networks.content import load_content_model
from voxtune_rvc.networks.generator import Conditioning, Noise, Voice
from voxtune_rvc.networks.rmvpe import Rmvpe
from voxtune_rvc.published import RMVPE, content_source
from voxtune_rvc.retrieval import build_index, read_index
from voxtune_rvc.windows import choose_windows

CPU, VARIANT = torch.device("cpu"), Variant("v2", 40_000, True)
# As two minutes of recordings give.
INDEX_ROWS = 6000


def prepare(given: Given) -> None:
    torch.manual_seed(0)
    given.record(15)
    hubert, need = build_hubert({}), content_source(CONTENTVEC)
    hubert.config.to_json_file(given.place_of(need, "config.json"))
    torch.save(hubert.state_dict(), given.place_of(need, "pytorch_model.bin"))
    torch.save(Rmvpe().state_dict(), given.place_of(RMVPE, "rmvpe.pt"))
    write_voice(given.model / "voice.pth", Voice(full_size(VARIANT)), Metadata(CONTENTVEC, "rmvpe"), step=0, epoch=0)
    (given.model / "voice.index").write_bytes(build_index([torch.randn(INDEX_ROWS, 768).numpy()]))


def ours(given: Given) -> Run:
    converter = inference.load(Source("model", folder=given.model), CPU)
    return lambda number: sounds(converter.convert(given.shortened(number), ConvertRequest()))


class WholeWindowVoice(Voice):
    """It decodes a window at once, padding and all, with its weight norms in place."""

    def speak(self, conditioning: Conditioning, noise: Noise, margin: int = 0) -> Tensor:
        latent, source = self.latent(conditioning, noise.latent), self.dec.source(conditioning.f0, noise.source)
        audio = self.dec.render(latent, self.speaker_vector(conditioning.speaker), source, noise.like)
        return audio[..., margin * self.size.hop :]


def baseline(given: Given) -> Run:
    """Applio also reads its index and its pitch network from disk for each file. Here they stay loaded."""
    files, voice = read_source("model", given.model), WholeWindowVoice(full_size(VARIANT)).eval()
    voice.load_state_dict(files.voice.voice().state_dict())
    content = load_content_model(given.place_of(content_source(CONTENTVEC), "config.json").parent, VARIANT.version)
    parts = voice, content, pitch_tracker("rmvpe", CPU), read_index(files.index), choose_windows(False, 2**34)

    def run(number: int) -> Iterator[Piece]:
        audio, draws = decode(given.shortened(number)), torch.Generator().manual_seed(0)
        pipeline = ConversionPipeline(*parts, lambda frames: voice.draw_noise(1, frames, draws))
        with disk_buffer() as buffer:
            samples = soxr.resample(audio.samples, audio.rate, CONTENT_RATE, "VHQ")
            buffer.append(
                np.pad(samples, (0, math.ceil(len(audio.samples) * (CONTENT_RATE / audio.rate)) - len(samples)))
            )
            blocks = list(pipeline.convert(buffer, round(audio.seconds * VARIANT.sample_rate), Options()))
        yield Piece(audio.seconds, np.concatenate(blocks))

    return run
