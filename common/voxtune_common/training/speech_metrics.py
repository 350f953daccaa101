"""What a trainer's `speech_metrics.score_speech(clips, source, device)` takes and returns.

It scores the speech that a job of any trainer generated. It also writes each take's own scores into the take.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from voxtune.internal.v1.samples_pb2 import Trial


@dataclass(frozen=True)
class SpokenClip:
    """A held-out clip with its WAV files, which last until the next one is asked for.

    `takes` has the keys of the trial's. `voice` is another recording of the speaker.
    """

    trial: Trial
    voice: Path
    takes: Mapping[str, Path]


@dataclass(frozen=True)
class SpeechMetrics:
    # Over all clips, by the key of their takes.
    scores: Mapping[str, Mapping[str, float]]
    deciding_score: str
    # The scores for which higher is better. For all others lower is.
    higher_is_better: Collection[str] = ()
