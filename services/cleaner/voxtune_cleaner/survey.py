"""Measures half a minute of a recording at a time, restores it if it needs that, and finds its phrases and voices."""

import threading
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

import numpy as np
import torch

from voxtune.internal.v1.cleaning_pb2 import SurveyedBatch, SurveyedPiece
from voxtune.internal.v1.manifest_pb2 import StoredClip
from voxtune.v1.cleaning_pb2 import CleaningOptions
from voxtune_cleaner.activity import activity
from voxtune_cleaner.background import music_in, snr_db
from voxtune_cleaner.batches import seconds_of
from voxtune_cleaner.models.denoiser import denoised
from voxtune_cleaner.models.lazy import Lazy
from voxtune_cleaner.models.separator import Separator
from voxtune_cleaner.models.voice_encoder import RATE, WINDOW_SECONDS, VoiceEncoder
from voxtune_cleaner.spans import Span, unbroken_runs
from voxtune_common.audio import Audio, Samples, resample
from voxtune_common.corpus.cleaning import is_on
from voxtune_common.corpus.draft import recut
from voxtune_common.corpus.layout import CorpusFolder
from voxtune_common.corpus.shards import ShardReader
from voxtune_common.corpus.writer import ShardWriter

PIECE_SECONDS = 30
# Above this the denoiser harms the voice more than it helps.
NOISY_DB = 15
# Up to this, voices are told from a denoised copy. Noise near NOISY_DB would otherwise make two speakers of one:
# that of the pieces that were denoised, and that of the rest.
AUDIBLE_NOISE_DB = 25
LEAST_SPEECH_SHARE = 0.1
# If the denoiser leaves less than this share of the power that is not noise, it has taken the voice for noise too.
LEAST_KEPT_POWER = 0.35
PART_SECONDS = 0.8

# Clips of one recording, in order.
Piece = Sequence[StoredClip]


class Surveyor:
    def __init__(self, options: CleaningOptions, separator: Lazy[Separator], encoder: VoiceEncoder | None) -> None:
        self._options, self._separator, self._encoder = options, separator, encoder
        self._separating, self._cores = threading.Lock(), torch.get_num_threads()

    def batch(self, pieces: Sequence[Piece], reader: ShardReader, folder: CorpusFolder) -> SurveyedBatch:
        """Restored audio goes to `folder`."""
        shards, surveyed = ShardWriter(folder), []
        for clips in pieces:
            parts, rate = list(reader.samples(clips)), clips[0].clip.sample_rate
            piece, audio = self.restored(given := Audio(np.concatenate(parts), rate))
            has_music = piece.music and piece.denoised and not piece.separated
            parts = np.split(audio.samples, list(accumulate(map(len, parts)))[:-1])
            restored = [
                recut(stored, stored.clip.start_seconds, Audio(part, rate), shards, exact=False)
                for stored, part in zip(clips, parts, strict=True)
                if piece.separated or piece.denoised
            ]
            with_music = resample(given.samples, rate, RATE) if has_music else None
            self._place_in_time(piece, clips, self._for_listening(piece, audio), with_music)
            surveyed.append((piece, restored))
        shards.flush()
        for piece, restored in surveyed:
            piece.restored.extend(restored)
        return SurveyedBatch(pieces=[piece for piece, _ in surveyed], shards=shards.shards)

    def restored(self, audio: Audio) -> tuple[SurveyedPiece, Audio]:
        options, narrow = self._options, resample(audio.samples, audio.rate, RATE)
        piece = SurveyedPiece(seconds=audio.seconds, music=[span.message() for span in music_in(narrow)])
        if (options.separate or (piece.music and is_on(options, "separate"))) and (model := self._separator.get()):
            audio, piece.separated = Audio(self._vocals(model, audio), audio.rate), True
            narrow = resample(audio.samples, audio.rate, RATE)
        if (snr := snr_db(narrow)) is not None:
            piece.snr_db = snr
        if options.denoise:
            audio, piece.denoised = Audio(denoised(audio), audio.rate), True
        elif snr is not None and snr < NOISY_DB and is_on(options, "denoise"):
            clean = _denoised_if_speech(audio, narrow, snr)
            piece.denoised, piece.spared, audio = clean is not None, clean is None, clean or audio
        return piece, audio

    def voice_of(self, audio: Audio) -> np.ndarray | None:
        """The mean embedding of a sample. None if it holds no speech."""
        assert self._encoder
        narrow = self._for_listening(*self.restored(audio))
        windows = [window for _, window in _parts(activity(narrow)[0], narrow)]
        return np.average(self._encoder.embed(windows), 0, list(map(len, windows))) if windows else None

    def _for_listening(self, piece: SurveyedPiece, audio: Audio) -> Samples:
        narrow = resample(audio.samples, audio.rate, RATE)
        near = piece.HasField("snr_db") and NOISY_DB <= piece.snr_db < AUDIBLE_NOISE_DB and not piece.denoised
        wanted = self._encoder and near and is_on(self._options, "denoise")
        clean = _denoised_if_speech(audio, narrow, piece.snr_db) if wanted else None
        return resample(clean.samples, clean.rate, RATE) if clean else narrow

    def _vocals(self, model: Separator, audio: Audio) -> Samples:
        """One at a time, with every core, since each takes gigabytes."""
        own = torch.get_num_threads()
        with self._separating:
            torch.set_num_threads(self._cores)
            try:
                return model.vocals(audio)
            finally:
                torch.set_num_threads(own)

    def _place_in_time(self, piece: SurveyedPiece, clips: Piece, narrow: Samples, with_music: Samples | None) -> None:
        """The piece was heard without the gaps between its clips. Its times are to be the recording's."""
        runs, music = unbroken_runs(clips), [Span(each.start, each.end) for each in piece.music]
        piece.ClearField("music")
        windows = []
        for run, (start, end) in zip(runs, pairwise(accumulate(map(seconds_of, runs), initial=0.0)), strict=True):
            own = slice(round(start * RATE), round(end * RATE))
            samples, shift = narrow[own], run[0].clip.start_seconds
            phrases, others = activity(samples, None if with_music is None else with_music[own])
            piece.phrases.extend(span.message(shift) for span in phrases)
            piece.other_sounds.extend(span.message(shift) for span in others)
            within = (Span(max(start, span.start), min(end, span.end)) for span in music)
            piece.music.extend(span.message(shift - start) for span in within if span.seconds > 0)
            for part, window in _parts(phrases, samples):
                piece.parts.append(part.message(shift))
                windows.append(window)
        if self._encoder:
            piece.voices = self._encoder.embed(windows).astype(np.float16).tobytes()


def _denoised_if_speech(audio: Audio, narrow: Samples, snr: float) -> Audio | None:
    if sum(span.seconds for span in activity(narrow)[0]) < LEAST_SPEECH_SHARE * audio.seconds:
        return None
    clean = denoised(audio)
    # The measured background is that of the quietest moments, so under music it counts too little as noise.
    not_noise = float(narrow.var()) / (1 + 4 * 10 ** (-snr / 10))
    return Audio(clean, audio.rate) if clean.var() > LEAST_KEPT_POWER * not_noise else None


def _parts(phrases: Sequence[Span], narrow: Samples) -> Iterator[tuple[Span, Samples]]:
    """Each with the sound around it, which stays within its phrase, since the next may be someone else's."""
    for phrase in phrases:
        count = round(phrase.seconds / PART_SECONDS) if phrase.seconds > WINDOW_SECONDS else 1
        for part in map(Span._make, pairwise(np.linspace(phrase.start, phrase.end, count + 1).tolist())):
            start = max(phrase.start, min(part.middle - WINDOW_SECONDS / 2, phrase.end - WINDOW_SECONDS))
            yield part, narrow[round(start * RATE) : round(min(phrase.end, start + WINDOW_SECONDS) * RATE)]
