"""Listens to a dataset's clips for its cleaning: to transcribe them, to time their words, or to check their texts."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import cast

import numpy as np
import torch

from voxtune.errors import InvalidInput
from voxtune.internal.v1.cleaning_pb2 import Hearing
from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.models_pb2 import TranscribeRequest
from voxtune_common.audio import Audio, Samples, resample
from voxtune_common.corpus.text import UNSPACED_CHARACTER, joined
from voxtune_common.training.recipe import Source
from voxtune_funasr import inference
from voxtune_funasr.scores.alignment import aligned
from voxtune_funasr.transcription.transcriber import Transcriber
from voxtune_funasr.transcription.windows import SAMPLE_RATE

# A shorter clip is too little to tell a language by, and is often misheard on its own.
SHORT_SECONDS = 2.5
PAUSE = np.zeros(int(0.6 * SAMPLE_RATE), np.float32)
WINDOW_SAMPLES, WINDOW_CLIPS = 20 * SAMPLE_RATE, 15
# The model learns the style of a window's texts from its first ones, so those are there for nothing else.
LEADING_CLIPS = 2
LIKELY = 0.1
PROMPT_CHARACTERS = 60


def load(source: Source, device: torch.device, clips: Sequence[Clip]) -> "Listener":
    return Listener(cast(Transcriber, inference.load(source, device)), clips)


class Listener:
    def __init__(self, transcriber: Transcriber, clips: Sequence[Clip]) -> None:
        self._transcriber = transcriber
        self._short_texts: dict[str, Counter[str]] = defaultdict(Counter)
        self._unspaced: dict[str, list[str]] = defaultdict(list)
        for clip in (clip for clip in clips if clip.text):
            if clip.seconds < SHORT_SECONDS:
                self._short_texts[clip.language][clip.text] += 1
            if UNSPACED_CHARACTER.search(clip.text) and len(self._unspaced[clip.language]) < 2:
                self._unspaced[clip.language].append(clip.text)

    def hear(self, clips: Sequence[tuple[Clip, Audio]], timed: Collection[str]) -> list[Hearing]:
        sounds = {clip.id: _levelled(resample(audio.samples, audio.rate, SAMPLE_RATE)) for clip, audio in clips}
        unstated = [clip for clip, _ in clips if not clip.language]
        usual = self._language_of(unstated, sounds) if any(clip.seconds < SHORT_SECONDS for clip in unstated) else ""
        languages = {clip.id: clip.language or usual * (clip.seconds < SHORT_SECONDS) for clip, _ in clips}
        short = defaultdict(list)
        for clip in (clip for clip, _ in clips if clip.text and clip.seconds < SHORT_SECONDS):
            short[languages[clip.id]].append(clip)
        confirmed = {each for language, alike in short.items() for each in self._confirmed(alike, sounds, language)}
        return [
            Hearing(clip_id=clip.id, confirmed=True)
            if clip.id in confirmed
            else self._heard(clip, sounds[clip.id], languages[clip.id], clip.id in timed)
            for clip, _ in clips
        ]

    def _language_of(self, clips: Sequence[Clip], sounds: dict[str, Samples]) -> str:
        samples = _with_pauses([sounds[clip.id] for clip in clips])[:WINDOW_SAMPLES]
        segments = self._transcriber.segments([samples], TranscribeRequest(voice_activity=False))
        return next((segment.language for segment in segments if segment.language), "")

    def _confirmed(self, clips: Sequence[Clip], sounds: dict[str, Samples], language: str) -> Iterator[str]:
        """Many short texts are weighed in one window. That is quicker, and surer than a guess at each word alone."""
        windows: list[list[Clip]] = [[]]
        for clip in clips:
            length = sum(len(sounds[each.id]) + len(PAUSE) for each in (*windows[-1], clip))
            if length > WINDOW_SAMPLES or len(windows[-1]) == WINDOW_CLIPS:
                windows.append([])
            windows[-1].append(clip)
        for window in windows:
            heard = [*window[-LEADING_CLIPS - 1 : -1], *window] if len(window) > 2 * LEADING_CLIPS else window
            samples = _with_pauses([sounds[clip.id] for clip in heard])
            likelihoods = self._transcriber.likelihoods(samples, [clip.text for clip in heard], language)
            yield from (
                clip.id for clip, each in zip(window, likelihoods[-len(window) :], strict=True) if each > LIKELY
            )

    def _heard(self, clip: Clip, samples: Samples, language: str, timed: bool) -> Hearing:
        # Cleaning has found the speech already, and a clip with text is taken to be speech.
        request = TranscribeRequest(language=language, word_times=timed, prompt=self._prompt(clip))
        if clip.text or timed:
            request.voice_activity = False
        try:
            segments = [each for each in self._transcriber.segments([samples], request) if each.text]
        except InvalidInput as error:
            print(f"The clip {clip.id} was not heard. {error}")
            return Hearing(clip_id=clip.id)
        language = next((segment.language for segment in segments if segment.language), language)
        hearing = Hearing(clip_id=clip.id, text=joined(each.text.strip() for each in segments), language=language)
        hearing.words.extend(word for segment in segments for word in segment.words)
        if clip.text:
            hearing.reading.extend(aligned(clip.text, hearing.text, language).reading)
        return hearing

    def _prompt(self, clip: Clip) -> str:
        """Other texts of the dataset tell which words to expect, and which of its scripts Chinese is written in."""
        if not clip.text:
            return ""
        if clip.seconds < SHORT_SECONDS:
            # A text that is this clip's alone would only put its words in the model's mouth.
            common = self._short_texts[clip.language].most_common(PROMPT_CHARACTERS)
            texts = [text for text, count in common if count > 1]
        else:
            texts = [text for text in self._unspaced[clip.language] if text != clip.text][:1]
        return " ".join(texts)[:PROMPT_CHARACTERS]


def _levelled(samples: Samples) -> Samples:
    return samples * np.float32(0.5 / max(float(np.abs(samples).max()), 1e-4))


def _with_pauses(sounds: Sequence[Samples]) -> Samples:
    return np.concatenate([each for samples in sounds for each in (samples, PAUSE)])
