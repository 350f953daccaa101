"""v2Pro on two short clauses. A random first stage never ends, so each is as long as its phonemes allow."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from benchmarks.inference.inputs import Given, Piece, Run, phrases, sounds
from voxtune.v1.models_pb2 import SynthesizeRequest
from voxtune_common.networks.hubert import build_hubert
from voxtune_common.training.recipe import Source
from voxtune_sovits import bases, frozen, inference
from voxtune_sovits.architecture import END_TOKEN, SAMPLE_RATE
from voxtune_sovits.export import export_stage1, export_stage2
from voxtune_sovits.features import Extractor
from voxtune_sovits.networks.prior import whole
from voxtune_sovits.networks.sampling import Sampling, draw_tokens
from voxtune_sovits.networks.speaker import SpeakerConfig, SpeakerNetwork
from voxtune_sovits.reference import Reference
from voxtune_sovits.sources import Weights
from voxtune_sovits.text.phonemes import phonemize_sentence

CPU = torch.device("cpu")
PAUSE = round(inference.PAUSE_SECONDS * SAMPLE_RATE)


def prepare(given: Given) -> None:
    torch.manual_seed(0)
    hubert, weights = build_hubert({}), Weights(Source("v2Pro"), random=True)
    hubert.config.to_json_file(given.place_of(bases.HUBERT, "config.json"))
    torch.save(hubert.state_dict(), given.place_of(bases.HUBERT, "pytorch_model.bin"))
    torch.save(SpeakerNetwork(SpeakerConfig()).state_dict(), given.place_of(bases.need_of(), bases.SPEAKER_NETWORK))
    model = weights.token_model()
    model.ar_predict_layer.weight.data[END_TOKEN] = 0
    export_stage1(given.model, model, weights.version, 0)
    export_stage2(given.model, weights.gan(to_train=False), 0, 0)
    Reference(*given.record(4), "en").write(given.model)


def clauses(number: int) -> list[str]:
    return [each + mark for each, mark in zip(phrases(number, 2, 3), ",.", strict=True)]


def ours(given: Given) -> Run:
    speaker = inference.load(Source("model", folder=given.model), CPU)
    return lambda number: sounds(speaker.synthesize(None, SynthesizeRequest(text=" ".join(clauses(number)))))


class PlainExtractor(Extractor):
    @cached_property
    def hubert(self) -> nn.Module:
        return frozen.load_hubert(smoke=False)


def baseline(given: Given) -> Run:
    """As its API does, it keeps the reference's tokens between calls, and takes its style again for each text."""
    weights, reference = Weights(Source("model", folder=given.model)), Reference.find(given.model)
    extractor, wave = PlainExtractor(weights, CPU), inference.reference_wave(reference.audio)
    model, network = weights.token_model().eval(), weights.gan(to_train=False).eval()
    prompt = extractor.tokens(F.pad(wave, (0, int(inference.PROMPT_SILENCE_SECONDS * SAMPLE_RATE))))
    said = phonemize_sentence(reference.text, "en", weights.version).ids

    def run(number: int) -> Iterator[Piece]:
        spectrogram, parts = extractor.spectrogram(wave), []
        style = network.style(spectrogram, whole(spectrogram), extractor.speaker(wave)[None])
        for clause in clauses(number):
            own = phonemize_sentence(clause, "en", weights.version).ids
            ids = torch.tensor([*said, *own])
            bert, limit = torch.zeros(len(ids), model.config.bert_width), inference.token_limit(len(own))
            tokens = torch.tensor([draw.token for draw in draw_tokens(model, ids, bert, prompt, Sampling(), limit)])
            parts.append(F.pad(network.speak(tokens, torch.tensor(own), style), (PAUSE * bool(parts), 0)).numpy())
        yield Piece(sum(map(len, parts)) / SAMPLE_RATE, np.concatenate(parts))

    return run
