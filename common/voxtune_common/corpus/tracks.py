"""Where a clip lies: in which channel of which recording, and when."""

from voxtune.internal.v1.manifest_pb2 import Script
from voxtune.v1.clips_pb2 import Clip

Track = tuple[str, int]


def track_of(clip: Clip | Script) -> Track:
    return clip.source, clip.channel if clip.HasField("channel") else -1


def end_of(clip: Clip) -> float:
    return clip.start_seconds + clip.seconds
