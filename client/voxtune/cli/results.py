"""Tells of what models make: sound files and text."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from voxtune.audio_files import Written
from voxtune.cli.session import Session
from voxtune.subtitles import UNSPACED_LANGUAGES
from voxtune.v1.models_pb2 import TranscriptSegment


def audio_facts(path: Path, written: Written) -> dict[str, Any]:
    return {"file": str(path), **written._asdict()}


def audio_line(path: Path, written: Written) -> str:
    return f"Wrote {path}: {written.seconds:.1f} s at {written.sample_rate / 1000:g} kHz."


def report_audio(session: Session, path: Path, written: Written) -> None:
    session.result(audio_facts(path, written), [audio_line(path, written)])


def joined(segments: Sequence[TranscriptSegment]) -> str:
    return "".join(
        ("" if s.language in UNSPACED_LANGUAGES else " ") + " ".join(s.text.split()) for s in segments
    ).strip()
