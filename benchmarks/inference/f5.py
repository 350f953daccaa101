"""F5TTS_v1_Base with Vocos, against the functions that f5-tts's own command calls."""

from collections.abc import Iterator
from importlib.resources import files

import torch
import yaml

from benchmarks.inference.inputs import Given, Piece, Run, phrases, sounds
from voxtune.v1.models_pb2 import SynthesizeRequest
from voxtune_common.training.recipe import Source
from voxtune_f5 import export, inference
from voxtune_f5.architecture import HOP, MEL_BANDS, SAMPLE_RATE, WINDOW
from voxtune_f5.bases import DEFAULT_BASE
from voxtune_f5.published import VOCOS
from voxtune_f5.reference import example_voice
from voxtune_orchestrator.api.narration.script import pieces_of

VOCOS_CONFIG = {
    "feature_extractor": {"class_path": "vocos.feature_extractors.MelSpectrogramFeatures", "init_args": {}},
    "backbone": {
        "class_path": "vocos.models.VocosBackbone",
        "init_args": {"input_channels": MEL_BANDS, "dim": 512, "intermediate_dim": 1536, "num_layers": 8},
    },
    "head": {
        "class_path": "vocos.heads.ISTFTHead",
        "init_args": {"dim": 512, "n_fft": WINDOW, "hop_length": HOP, "padding": "center"},
    },
}


def prepare(given: Given) -> None:
    from vocos import Vocos

    from voxtune_f5.flow import FlowMatching
    from voxtune_f5.sources import open_source

    torch.manual_seed(0)
    (config := given.place_of(VOCOS, "config.yaml")).write_text(yaml.safe_dump(VOCOS_CONFIG))
    torch.save(Vocos.from_hparams(str(config)).state_dict(), given.place_of(VOCOS, "pytorch_model.bin"))
    base = open_source(Source(DEFAULT_BASE))
    network = FlowMatching(base.architecture, len(base.vocabulary))
    # A new DiT's gates and head are zero, so that its blocks would have no bearing on the sound.
    for parameter in network.parameters():
        if not parameter.any():
            parameter.data.normal_(std=0.01)
    export.write_model(given.model, network, base.architecture, base.vocabulary, example_voice(), base.license)


def _text(given: Given, number: int) -> str:
    return " ".join(f"{each.capitalize()}." for each in phrases(number, 3 if given.is_long else 1, 10))


def ours(given: Given) -> Run:
    """A sentence to a call, as `voxtune say` asks for them."""
    speaker = inference.load(Source("model", folder=given.model), torch.device("cpu"))

    def run(number: int) -> Iterator[Piece]:
        for each in pieces_of(_text(given, number)):
            yield from sounds(speaker.synthesize(None, SynthesizeRequest(text=each.text, f5={"steps": given.steps})))

    return run


def baseline(given: Given) -> Run:
    from f5_tts.infer import utils_infer as official
    from f5_tts.model import DiT

    from voxtune_f5.speaker import own_voice

    config = yaml.safe_load((files("f5_tts") / "configs" / f"{DEFAULT_BASE}.yaml").read_text())["model"]["arch"]
    weights, vocabulary = (str(given.model / name) for name in (export.WEIGHTS_FILE, export.VOCABULARY_FILE))
    model = official.load_model(DiT, config, weights, vocab_file=vocabulary, device="cpu")
    vocoder = official.load_vocoder("vocos", True, str(given.place_of(VOCOS, "config.yaml").parent), "cpu")
    voice = own_voice(given.model)
    audio, said = (torch.from_numpy(voice.audio.samples)[None], SAMPLE_RATE), f"{voice.text} "
    room = int(len(said.encode()) / voice.audio.seconds * (22 - voice.audio.seconds))

    def run(number: int) -> Iterator[Piece]:
        chunks = official.chunk_text(_text(given, number), room)
        options = {"nfe_step": given.steps, "device": "cpu"}
        wave, rate, _ = next(official.infer_batch_process(audio, said, chunks, model, vocoder, **options))
        yield Piece(len(wave) / rate, wave)

    return run
