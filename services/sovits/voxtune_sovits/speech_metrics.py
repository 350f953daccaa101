"""Likeness: the cosine between the speaker network's vectors of generated speech and of the speaker's own."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean

import torch
from torch import Tensor
from torch.nn import functional as F

from voxtune_common.audio import decode
from voxtune_common.reporting import LIKENESS
from voxtune_common.training.recipe import Source
from voxtune_common.training.speech_metrics import SpeechMetrics, SpokenClip
from voxtune_sovits.frozen import load_speaker_network

# The network needs a few frames to take a spread over, and its memory grows with the length.
SHORTEST_SECONDS, LONGEST_SECONDS = 0.5, 20


def score_speech(clips: Iterable[SpokenClip], source: Source, device: torch.device) -> SpeechMetrics:
    """Every version has the same speaker network, so `source` makes no difference."""
    network = load_speaker_network(smoke=False).to(device)

    def identity(path: Path) -> Tensor:
        audio = decode(path)
        wave = torch.tensor(audio.samples[: LONGEST_SECONDS * audio.rate])
        return network.identity(F.pad(wave, (0, max(0, int(SHORTEST_SECONDS * audio.rate) - len(wave)))), audio.rate)

    cosines = defaultdict(list)
    for spoken in clips:
        voice = identity(spoken.voice)
        for role, path in spoken.takes.items():
            cosine = spoken.trial.takes[role].scores[LIKENESS] = float(F.cosine_similarity(identity(path), voice, 0))
            cosines[role].append(cosine)
    return SpeechMetrics(
        {role: {LIKENESS: fmean(values)} for role, values in cosines.items()}, LIKENESS, higher_is_better=[LIKENESS]
    )
