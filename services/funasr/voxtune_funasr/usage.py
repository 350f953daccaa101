"""How transformers or FunASR loads an export."""

from pathlib import Path

from voxtune.v1.models_pb2 import Model
from voxtune_funasr.traits import traits_of
from voxtune_funasr.whisper.bases import VERSION

PACKAGES = ("transformers", "funasr")

WHISPER = """\
python -c 'from transformers import pipeline
print(pipeline("automatic-speech-recognition", model=".")("recording.wav"{})["text"])'"""
# FunASR's own detector has to be downloaded, and does not keep to short windows.
TOOLKIT = """\
python -c 'import librosa, silero_vad, torch
from funasr import AutoModel
model, (sound, _) = AutoModel(model=".", disable_update=True), librosa.load("recording.wav", sr=16000)
spans = silero_vad.get_speech_timestamps(torch.tensor(sound), silero_vad.load_silero_vad(), max_speech_duration_s={})
print(*(model.generate(torch.tensor(sound[each["start"] : each["end"]]))[0]["text"] for each in spans))'"""


def usage(folder: Path, model: Model) -> tuple[str, str]:
    if model.version == VERSION:
        # transformers goes past the first 30 s by timestamps. A smoke model has none, and is cut at fixed lengths.
        long_audio = "chunk_length_s=30" if traits_of(model).smoke else "return_timestamps=True"
        tool, command = "transformers, which needs ffmpeg to read a file", WHISPER.format(f", {long_audio}")
    else:
        tool, command = "FunASR, with silero-vad to cut long audio", TOOLKIT.format(model.details["window_seconds"])
    return f"To transcribe with it in {tool}, run this in the model's folder:", command
