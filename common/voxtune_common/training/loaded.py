"""What a trainer's `inference.load(source, device)` returns: a model that does one of three things.

`load` is strict, since a job succeeds only if it accepts the export. Beside it, `inference.inspect(folder)` returns a
`Model` with version, sample rate, licence, `traits` for its plan and `details` for display; None for another trainer's
files; or raises InvalidInput for files of its own kind that it cannot use. Every call runs without gradients. A string
among the audio is a notice for the user. A trainer may also have `inference.blend(first, second, ratio, folder)`, which
writes a model to the folder and returns notices.

A call that fails on a GPU is run again on the CPU, and what was sent is left out. So the number of a transcript's
segments, of a speaker's pieces and of a conversion's samples must not depend on the device.
"""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from voxtune.internal.v1.cleaning_pb2 import Hearing
from voxtune.v1.clips_pb2 import Clip
from voxtune.v1.models_pb2 import ConvertRequest, SynthesizeRequest, TranscribeRequest, TranscriptSegment
from voxtune_common.audio.signal import Audio


@runtime_checkable
class Recogniser(Protocol):
    def transcribe(self, recording: Path, request: TranscribeRequest) -> Iterator[TranscriptSegment]: ...


class ClipListener(Protocol):
    """What `hearing.load(source, device, clips)` returns, in the trainer that transcribes."""

    def hear(self, clips: Sequence[tuple[Clip, Audio]], timed: Collection[str]) -> list[Hearing]:
        """One for each clip. Those whose ids are in `timed` need the times of their words."""


@runtime_checkable
class Speaker(Protocol):
    def synthesize(self, voice: Path | None, request: SynthesizeRequest) -> Iterator[Audio | str]:
        """torch's generators have been seeded from the request."""


@runtime_checkable
class Converter(Protocol):
    def convert(self, recording: Path, request: ConvertRequest) -> Iterator[Audio | str]: ...


@runtime_checkable
class Splitter(Protocol):
    """What the cleaner's `inference.load` returns."""

    def split(self, song: Path, vocals: Path, backing: Path) -> list[str]:
        """Writes the two files of `Stems`, and returns notices."""


@runtime_checkable
class OptionSetter(Protocol):
    """A speaker or a converter may have this too."""

    def set_options(self, request: Any, clip: Clip, voice: Clip) -> None:
        """Set the trainer's own options in a request for a held-out `clip`, of whose speaker `voice` is another."""
