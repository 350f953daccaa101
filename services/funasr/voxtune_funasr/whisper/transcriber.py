"""Reads windows with Whisper, on either engine."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import chain, islice

import torch

from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import TranscribeRequest
from voxtune_common.audio import Samples
from voxtune_common.corpus.languages import language_code
from voxtune_funasr.transcription.reading import Reading, Token, Word, timed_words
from voxtune_funasr.transcription.transcriber import Transcriber
from voxtune_funasr.transcription.windows import Limits, Window
from voxtune_funasr.whisper.bases import SAMPLE_RATE, WINDOW_SECONDS
from voxtune_funasr.whisper.checkpoints import Pretrained
from voxtune_funasr.whisper.decoding import token_limit
from voxtune_funasr.whisper.engine import POSITION_SECONDS, Decoded, Engine
from voxtune_funasr.whisper.features import log_mel

LOOK_AHEAD_SECONDS = 2.0
MOST_PROMPT_TOKENS = 200
# OpenAI's rule: a window is empty if the model both thinks so and is unsure of what it wrote.
NO_SPEECH_PROBABILITY, UNSURE_LOG_PROBABILITY = 0.6, -1.0
# The detector takes some plucked notes for words. So little speech needs a surer reading.
BRIEF_SECONDS, BRIEF_LOG_PROBABILITY = 1.2, -0.3


class WhisperTranscriber(Transcriber):
    def __init__(self, base: Pretrained, engine: Engine) -> None:
        super().__init__(base.is_smoke)
        self._base, self._engine = base, engine

    def limits(self, request: TranscribeRequest) -> Limits:
        longest = request.max_segment_seconds or WINDOW_SECONDS
        return Limits(longest, longest, LOOK_AHEAD_SECONDS, WINDOW_SECONDS)

    def reader(self, request: TranscribeRequest) -> "WhisperReader":
        return WhisperReader(self._base, self._engine, request)

    def likelihoods(self, samples: Samples, texts: Sequence[str], language: str) -> list[float]:
        vocabulary, size = self._base.vocabulary, self._base.size
        each = [vocabulary.encode(text) for text in texts]
        tokens, known = list(chain.from_iterable(each)), vocabulary.known(language)
        if not known or len(tokens) > size.max_target_positions // 2:
            return super().likelihoods(samples, texts, language)
        (encoded,) = self._engine.encode([log_mel(torch.from_numpy(samples), size.num_mel_bins)])
        positions = int(min(WINDOW_SECONDS, len(samples) / SAMPLE_RATE) / POSITION_SECONDS)
        shares = iter(self._engine.align(encoded, known, tokens, positions).probabilities)
        return [min(islice(shares, len(own)), default=0) for own in each]


class WhisperReader:
    def __init__(self, base: Pretrained, engine: Engine, request: TranscribeRequest) -> None:
        self._size, self._vocabulary, self._engine = base.size, base.vocabulary, engine
        self._beams = request.beam_size or 1
        self._language = self._known(request.language)
        hot_words = ", ".join(filter(None, map(str.strip, request.hot_words)))
        earlier = f"{hot_words}{'.' * bool(hot_words)} {request.prompt}".strip()
        self._earlier = self._vocabulary.encode(earlier) if earlier else []
        if len(self._earlier) > (most := min(MOST_PROMPT_TOKENS, self._size.max_target_positions // 2)):
            raise InvalidInput(
                f"The prompt and the hot words take {len(self._earlier)} tokens, and Whisper has room for {most}. "
                "Shorten them."
            )

    def _known(self, asked: str) -> str:
        """Empty if it is to be detected."""
        if not asked:
            return self._vocabulary.tuned_language
        language = self._vocabulary.known(asked)
        if language_code(asked) and not language:
            known = ", ".join(sorted(self._vocabulary.languages or {"en"}))
            raise InvalidInput(f"This model does not know the language {asked!r}. Use auto, or one of: {known}.")
        return language

    def read(self, windows: Sequence[Window]) -> list[Reading]:
        vocabulary, engine = self._vocabulary, self._engine
        encoded = engine.encode([log_mel(torch.from_numpy(w.samples), self._size.num_mel_bins) for w in windows])
        if not self._language:
            # Once, and in the most speech, since a word or two is too little to tell a language by.
            fullest = sorted(range(len(windows)), key=lambda row: -windows[row].speech_seconds)[:2]
            self._language = engine.detect_language([encoded[row] for row in fullest])
        prompt = vocabulary.prompt(self._language, earlier=self._earlier)
        # An alignment puts the end token after the text.
        room = self._size.max_target_positions - len(prompt) - 1
        decoded = engine.decode(encoded, prompt, [token_limit(w.heard_seconds, room) for w in windows], self._beams)

        return list(map(self._reading, decoded, encoded, windows))

    def _reading(self, decoded: Decoded, encoded: object, window: Window) -> Reading:
        tokens = [token for token in decoded.tokens if token < self._vocabulary.end]
        if not tokens or _is_empty(decoded, window):
            return Reading("", self._language)
        text, confidence = self._vocabulary.decode(tokens), math.exp(decoded.log_probability)
        return Reading(
            text, self._language, confidence, decoded.overran, align=partial(self._words, tokens, encoded, window)
        )

    def _words(self, tokens: list[int], encoded: object, window: Window) -> list[Word]:
        positions = max(1, int(window.heard_seconds / POSITION_SECONDS))
        alignment = self._engine.align(encoded, self._language, tokens, positions)
        times = [position * POSITION_SECONDS for position in alignment.positions]
        timed = list(map(Token, tokens, times, times[1:], alignment.probabilities))
        return timed_words(timed, self._vocabulary.decode, window)


def _is_empty(decoded: Decoded, window: Window) -> bool:
    brief = window.detected and window.speech_seconds < BRIEF_SECONDS
    unsure = BRIEF_LOG_PROBABILITY if brief else UNSURE_LOG_PROBABILITY
    return decoded.no_speech_probability > NO_SPEECH_PROBABILITY and decoded.log_probability < unsure
