"""Turns clips into examples: their tokens, and their sound either as a log-mel or already encoded."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice

import torch
from torch import Tensor

from voxtune.v1.clips_pb2 import Clip
from voxtune_common.audio import Audio, resample
from voxtune_common.corpus.languages import language_code
from voxtune_common.training.recipe import Context, Earlier, Example, Rejected, digest_of, nothing_earlier
from voxtune_funasr.whisper.bases import SAMPLE_RATE, WINDOW_SECONDS
from voxtune_funasr.whisper.checkpoints import Pretrained
from voxtune_funasr.whisper.decoding import detect_language
from voxtune_funasr.whisper.features import encode, log_mel, packed_windows, stored_mel, window_features
from voxtune_funasr.whisper.long_form import JoinedWindow, Joiner, Utterance
from voxtune_funasr.whisper.losses import joined_labels
from voxtune_funasr.whisper.network import Whisper

# One word is too little to tell a language by, so it is detected once, in speech joined from this much of the data.
SURVEYED_SECONDS = 600
SURVEYED_WINDOWS = 2
# Sorting by length saves padding of the text, but among clips shorter than this it would only sort by word or speaker.
SHORTEST_BUCKET_SECONDS = 5
# Every window has one length, so encoding several at once changes nothing but the time.
SECONDS_ENCODED_AT_ONCE = 60
BUCKET_TOKENS, LABEL_BUCKETS = 32, 4


class ExampleMaker:
    def __init__(
        self,
        context: Context,
        base: Pretrained,
        window_seconds: int,
        presumed_language: str,
        earlier: Earlier = nothing_earlier,
    ) -> None:
        """Clips that state no language get `presumed_language`, or a detected one if that is empty."""
        self._context = context
        self._base, self._earlier = base, earlier
        self._window_seconds = window_seconds
        self._presumed_language = presumed_language

    @cached_property
    def _network(self) -> Whisper:
        return self._base.network(self._context.device)

    def examples(
        self, clips: Iterable[tuple[Clip, Audio]], kept_sound: Callable[[Tensor], dict[str, Tensor]], joining: bool
    ) -> Iterator[Example | Rejected]:
        """One for each clip and, if `joining`, those of the windows that are made of them."""
        sounds, joiner = self._with_language_settled(clips), Joiner(self._base)
        while group := list(islice(sounds, SECONDS_ENCODED_AT_ONCE // self._window_seconds)):
            labelled = [(self._labelled(clip, samples), samples) for clip, samples in group]
            known = {clip.id: self._earlier(digest_of(clip.id)) for clip, _ in group}
            new = [samples for each, samples in labelled if isinstance(each, Example) and not known[_id_of(each)]]
            features = iter(self._features(new))
            for each, samples in labelled:
                if isinstance(each, Rejected):
                    yield each
                    continue
                sound = before.tensors if (before := known[_id_of(each)]) else next(features) | kept_sound(samples)
                yield replace(each, tensors={**sound, **each.tensors}, digest=digest_of(_id_of(each)))
                if joining and each.clip:
                    language = self._base.vocabulary.language_of(each.tensors["tokens"].tolist())
                    utterance = Utterance(each.clip.text, language, samples.numpy(), each.clip.source)
                    yield from map(self._joined, joiner.add(utterance))
        yield from map(self._joined, joiner.finish())

    def _joined(self, window: JoinedWindow) -> Example:
        network = None if self._context.settings.funasr.train_encoder else self._network
        digest = digest_of(window.samples, window.pads_features)
        before = self._earlier(digest)
        features = before.tensors if before else window_features(window, self._base.size.num_mel_bins, network)
        # Where only the decoder runs, a window costs as much as its label is long, so those are what is bucketed.
        share = min(1, math.ceil(len(window.tokens) / BUCKET_TOKENS) / LABEL_BUCKETS) if network else 1
        return Example(
            {**features, **joined_labels(window, self._base.vocabulary)}, share * WINDOW_SECONDS, digest=digest
        )

    def _with_language_settled(self, clips: Iterable[tuple[Clip, Audio]]) -> Iterator[tuple[Clip, Tensor]]:
        sounds = ((clip, torch.tensor(resample(audio.samples, audio.rate, SAMPLE_RATE))) for clip, audio in clips)
        for first in sounds:
            waiting = [first]
            if not self._stated_language(first[0]) and not self._presumed_language:
                waiting = _survey(chain(waiting, sounds))
                self._detect([samples for clip, samples in waiting if not self._stated_language(clip)])
            yield from waiting

    def _stated_language(self, clip: Clip) -> str:
        return language_code(self._context.settings.funasr.language) or language_code(clip.language)

    def _detect(self, clips: list[Tensor]) -> None:
        audio = torch.cat([encode(self._network, window) for window in packed_windows(clips, SURVEYED_WINDOWS)])
        self._presumed_language = detect_language(self._network.decoder, self._base.vocabulary, audio)
        self._context.notify(
            f"Clips that state no language are taken as {self._presumed_language!r}, which Whisper detected. "
            "Set language if that is wrong."
        )

    def _labelled(self, clip: Clip, samples: Tensor) -> Example | Rejected:
        vocabulary, size, window = self._base.vocabulary, self._base.size, self._window_seconds
        stated = self._stated_language(clip) or self._presumed_language
        language = vocabulary.known(stated)
        if not clip.text.strip():
            return Rejected(clip, "it has no transcript")
        if not language:
            return Rejected(clip, f"this model does not know the language {stated!r}")
        # Resampling can add a sample to a clip that fills the window exactly.
        if len(samples) > window * SAMPLE_RATE + 1:
            return Rejected(clip, f"it is longer than Whisper's window of {window} s")
        tokens = vocabulary.sequence(clip.text, language)
        if len(tokens) > size.max_target_positions:
            return Rejected(clip, f"its transcript takes more than Whisper's {size.max_target_positions} tokens")
        seconds = min(window, max(clip.seconds, SHORTEST_BUCKET_SECONDS))
        return Example({"tokens": torch.tensor(tokens)}, seconds, clip)

    def _features(self, clips: list[Tensor]) -> list[dict[str, Tensor]]:
        bins, window = self._base.size.num_mel_bins, self._window_seconds
        if self._context.settings.funasr.train_encoder or not clips:
            return [stored_mel(samples, bins, window) for samples in clips]
        mels = torch.stack([log_mel(samples, bins, window) for samples in clips]).to(self._context.device)
        return [{"states": states} for states in self._network.encoder(mels).half().cpu()]


def _id_of(example: Example) -> str:
    return example.clip.id if example.clip else ""


def _survey(sounds: Iterator[tuple[Clip, Tensor]]) -> list[tuple[Clip, Tensor]]:
    taken, samples_taken = [], 0
    for clip, samples in sounds:
        taken.append((clip, samples))
        samples_taken += len(samples)
        if samples_taken >= SURVEYED_SECONDS * SAMPLE_RATE:
            break
    return taken
