"""Reads transcripts against audio files that exist only by name."""

import io
import tempfile
from functools import partial
from pathlib import Path

from tests.datasets.rig import brief
from voxtune.v1.clips_pb2 import PreparationOptions
from voxtune_datasets.files import InputFile
from voxtune_datasets.inputs import expand_inputs
from voxtune_datasets.limits import LIMITS
from voxtune_datasets.pairing import pair_files
from voxtune_datasets.problems import Problems


class Reading:
    def __init__(self, audio, transcripts, limits=LIMITS, **options):
        contents = dict.fromkeys(audio, b"") | {
            path: text.encode() if isinstance(text, str) else text for path, text in transcripts.items()
        }
        files = {path: InputFile(path, len(data), "", partial(io.BytesIO, data)) for path, data in contents.items()}
        problems = Problems()
        scratch = tempfile.TemporaryDirectory()
        files = expand_inputs(files.values(), Path(scratch.name), limits, problems, lambda _: None)
        recordings = pair_files(files, PreparationOptions(**options), limits, problems, lambda *_: None)
        scratch.cleanup()
        self.entries = [entry for recording in recordings for entry in recording.entries]
        self.texts = {recording.file.path: recording.entries[0].text for recording in recordings}
        self.problems = list(problems)
        self.brief = brief(self.problems)

    def column(self, *names):
        return [tuple(getattr(entry, name) for name in names) for entry in self.entries]
