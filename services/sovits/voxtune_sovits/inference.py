"""Tells what a user's GPT-SoVITS files are, and speaks with them."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from voxtune.errors import InvalidInput
from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.models_pb2 import Model, SynthesizeRequest
from voxtune.v1.sovits_pb2 import SovitsSplit, SovitsSynthesisOptions
from voxtune_common.audio import Audio
from voxtune_common.networks.cpu_linear import halve_linears
from voxtune_common.trainer import SMOKE
from voxtune_common.training.hub import prepare
from voxtune_common.training.recipe import Source
from voxtune_common.training.weights import same_every_time
from voxtune_sovits import bases
from voxtune_sovits.architecture import SAMPLE_RATE, SLOWEST_SPEECH, TOKENS_PER_SECOND
from voxtune_sovits.features import Extractor, Unusable, wave_of
from voxtune_sovits.model_folder import read_folder
from voxtune_sovits.networks.sampling import Sampling, draw_tokens
from voxtune_sovits.published import loading_needs
from voxtune_sovits.reference import LONGEST_SECONDS, SHORTEST_SECONDS, Reference
from voxtune_sovits.sources import Weights
from voxtune_sovits.synthesis import Decode, Decoder, FlowDecoder, GanDecoder
from voxtune_sovits.text.languages import NothingToSay
from voxtune_sovits.text.phonemes import Phonemes, phonemize_sentence
from voxtune_sovits.text.splitting import SplitMethod, split_text
from voxtune_sovits.traits import SovitsTraits

MOST_TOKENS = 1500
PAUSE_SECONDS = 0.3
# The published models expect this much silence after the reference, so that what follows starts afresh.
PROMPT_SILENCE_SECONDS = 0.6
SHORTEST_VOICE_SECONDS = 0.5
REFERENCES_KEPT = 8


def inspect(folder: Path) -> Model | None:
    files = read_folder(folder)
    if files is None:
        return None
    version = files.version
    rank = files.stage2.content.lora_rank if files.stage2 else None
    traits = SovitsTraits(smoke=files.has_smoke_sizes, has_stage2=files.stage2 is not None, lora_rank=rank or 0)
    named = {name: file for name, file in ((bases.GPT, files.stage1), (bases.SOVITS, files.stage2)) if file}
    details = {"stages": ", ".join(named), "symbols": version.symbols}
    for name, file in named.items():
        details[name] = ", ".join(filter(None, (file.path.name, file.content.info)))
    if traits.lora_rank:
        details["lora_rank"] = str(traits.lora_rank)
    if not files.stage2 and version.symbols == "v2":
        details["fits"] = "v2 and every later version"
    if files.has_smoke_sizes:
        details["size"] = SMOKE
    return Model(
        trainer="sovits",
        version=version.value,
        sample_rate=version.sample_rate,
        traits=traits.to_struct(),
        details=details,
    )


def load(source: Source, device: torch.device) -> "SovitsSpeaker":
    weights = Weights(source)
    prepare(loading_needs(weights))
    return SovitsSpeaker(weights, Reference.find(source.folder) if source.folder else None, device)


def token_limit(phoneme_count: int) -> int:
    """Where stage 1 is taken to have run away: speech slower than any that it is trained on."""
    return min(MOST_TOKENS, TOKENS_PER_SECOND * phoneme_count // SLOWEST_SPEECH)


def sampling_of(options: SovitsSynthesisOptions) -> Sampling:
    given = {field.name: value for field, value in options.ListFields()}
    return Sampling(**{field.name: given[field.name] for field in fields(Sampling) if field.name in given})


def split_method(options: SovitsSynthesisOptions) -> SplitMethod:
    split = options.split or SovitsSplit.SOVITS_SPLIT_PUNCTUATION
    return SplitMethod[SovitsSplit.Name(split).removeprefix("SOVITS_SPLIT_")]


class SovitsSpeaker:
    def __init__(self, weights: Weights, reference: Reference | None, device: torch.device) -> None:
        self._version = weights.version
        self._reference = reference
        self._device = device
        self._extractor = Extractor(weights, device)
        self._token_model = weights.token_model().eval().to(device)
        self._token_model.split_off_projections()
        halve_linears(self._token_model)
        # A book is spoken a sentence to a call, in the same few styles.
        self._conditioned = lru_cache(REFERENCES_KEPT)(self._condition)
        self._decoder: Decoder = (FlowDecoder if weights.version.is_flow else GanDecoder)(
            weights, self._extractor, device
        )

    def synthesize(self, voice: Path | None, request: SynthesizeRequest) -> Iterator[Audio | str]:
        """One piece of the text at a time. All of it is read first, so that a fault in it costs no synthesis."""
        options, rate = request.sovits, self._version.sample_rate
        pieces = self._read(request)
        reference = self._reference_for(voice, request)
        sound = reference_wave(reference.audio).numpy().tobytes()
        prompt_ids, prompt_bert, prompt, decode = self._conditioned(sound, reference.text, reference.language)
        pause = round(rate * (options.pause_seconds if options.HasField("pause_seconds") else PAUSE_SECONDS))

        yield from reference.notices
        if voice and not SHORTEST_SECONDS <= reference.audio.seconds <= LONGEST_SECONDS:
            yield f"The voice's recording lasts {reference.audio.seconds:.1f} s. GPT-SoVITS does best with 3 to 10 s."
        for index, piece in enumerate(pieces):
            ids = prompt_ids.new_tensor(piece.ids)
            text = torch.cat([prompt_ids, ids]), torch.cat([prompt_bert, self._extractor.bert(piece)])
            limit = token_limit(len(ids))
            tokens = [draw.token for draw in draw_tokens(self._token_model, *text, prompt, sampling_of(options), limit)]
            if len(tokens) == limit:
                yield (
                    f"Piece {index + 1} of {len(pieces)} did not end by itself, and was cut off after "
                    f"{limit / TOKENS_PER_SECOND:.0f} s. Try another seed or reference clip, or shorter pieces."
                )
            samples = decode(ids.new_tensor(tokens), ids, request)
            yield Audio(F.pad(within_full_scale(samples), (pause if index else 0, 0)).cpu().numpy(), rate)

    def set_options(self, request: SynthesizeRequest, clip: Clip, voice: Clip) -> None:
        # The script does not always tell the language.
        request.sovits.voice_language = voice.language

    def _read(self, request: SynthesizeRequest) -> list[Phonemes]:
        # Han characters alone could be Mandarin, Cantonese or Japanese, so the voice's own language is the best guess.
        language = request.language or (self._reference.language if self._reference else "")
        pieces = []
        for text in split_text(request.text, split_method(request.sovits)):
            with suppress(NothingToSay):
                pieces.append(phonemize_sentence(text, language, self._version))
        if not pieces:
            raise InvalidInput(f"There is nothing that {self._version} can pronounce in {request.text[:60]!r}.")
        return pieces

    def _reference_for(self, voice: Path | None, request: SynthesizeRequest) -> Reference:
        if voice:
            return Reference.from_recording(voice, request.voice_text, request.sovits.voice_language)
        if self._reference is None:
            raise InvalidInput("This model has no reference clip. Give a voice: 3 to 10 s of speech, and its text.")
        if request.voice_text:
            return Reference(self._reference.audio, request.voice_text, request.sovits.voice_language)
        return self._reference

    # HuBERT draws numbers, and a seed must give the same whether or not the reference was kept.
    @same_every_time()
    def _condition(self, sound: bytes, text: str, language: str) -> tuple[Tensor, Tensor, Tensor, Decode]:
        wave = torch.frombuffer(bytearray(sound), dtype=torch.float32)
        ids, bert, tokens = self._prompt(wave, text, language)
        return ids, bert, tokens, self._decoder.conditioned_on(wave, tokens, ids)

    def _prompt(self, wave: Tensor, text: str, language: str) -> tuple[Tensor, Tensor, Tensor]:
        """The phonemes, BERT features and tokens that stage 1 continues from. Without the words there are none."""
        none = torch.zeros(0, dtype=torch.long, device=self._device)
        if not text:
            return none, torch.zeros(0, self._token_model.config.bert_width, device=self._device), none
        phonemes = phonemize_sentence(text, language, self._version)
        tokens = self._extractor.tokens(F.pad(wave, (0, int(PROMPT_SILENCE_SECONDS * SAMPLE_RATE))))
        return none.new_tensor(phonemes.ids), self._extractor.bert(phonemes), tokens


def within_full_scale(wave: Tensor) -> Tensor:
    return wave / wave.abs().max().clamp(min=1)


def reference_wave(audio: Audio) -> Tensor:
    try:
        if audio.seconds < SHORTEST_VOICE_SECONDS:
            raise Unusable(f"it lasts {audio.seconds:.2f} s")
        return within_full_scale(wave_of(audio))
    except Unusable as error:
        raise InvalidInput(f"The voice's recording cannot be used: {error}. Give 3 to 10 s of speech.") from error
