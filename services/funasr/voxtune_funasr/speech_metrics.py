"""Intelligibility: a recogniser's error rate on generated speech."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import torch

from voxtune.errors import InvalidInput
from voxtune.v1.models_pb2 import TranscribeRequest
from voxtune_common.reporting import RECORDING, TUNED
from voxtune_common.training.loaded import Recogniser
from voxtune_common.training.recipe import Source
from voxtune_common.training.speech_metrics import SpeechMetrics, SpokenClip
from voxtune_funasr.inference import load
from voxtune_funasr.scores.alignment import aligned
from voxtune_funasr.scores.error_rates import error_rates, headline
from voxtune_funasr.scores.normalising import normalise


def score_speech(clips: Iterable[SpokenClip], source: Source, device: torch.device) -> SpeechMetrics:
    """A clip without a transcript is taken to say what the recogniser hears in its recording."""
    recogniser = load(source, device)
    rows: dict[str, list[tuple[str, str, str]]] = defaultdict(list)
    for spoken in clips:
        clip, takes = spoken.trial.clip, spoken.trial.takes
        # The recording settles the language, since poor speech is easily taken for another.
        in_recording, language = _transcribe(recogniser, spoken.takes[RECORDING], clip.language)
        if not normalise(said := clip.text or in_recording, language):
            continue
        for role, path in spoken.takes.items():
            # A recogniser's agreement with itself says nothing.
            if role == RECORDING and (not clip.text or clip.machine_transcribed):
                continue
            heard = in_recording if role == RECORDING else _transcribe(recogniser, path, language)[0]
            takes[role].MergeFrom(aligned(said, heard, language))
            rows[role].append((said, heard, language))
        clip.text, clip.machine_transcribed = said, clip.machine_transcribed or not clip.text
    if not rows:
        raise InvalidInput("The held-out clips have no transcripts, and the recogniser hears no words in them.")
    whole = {role: each for role, each in rows.items() if len(each) == len(rows[TUNED])}
    scores = {role: error_rates(*zip(*each, strict=True)) for role, each in whole.items()}
    return SpeechMetrics(scores, headline(said for said, _, _ in rows[TUNED]))


def _transcribe(recogniser: Recogniser, recording: Path, language: str) -> tuple[str, str]:
    segments = list(recogniser.transcribe(recording, TranscribeRequest(language=language)))
    found = next((segment.language for segment in segments if segment.language), language)
    return " ".join(segment.text.strip() for segment in segments), found
