"""A model's card is a README.md, and so may be a file of the user's own in the folder that it goes to."""

import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import yaml

from voxtune.collecting import AUDIO_SUFFIXES
from voxtune.files import sha256_of
from voxtune.v1 import models_pb2
from voxtune.v1.models_pb2 import Base, Model

CARD, SPARE_NAME = "README.md", "MODEL_CARD.md"
PAGE = "report.html"
# What a model that speaks takes its voice from.
REFERENCE_CLIP = "reference.wav"
DOCUMENTS = (CARD, SPARE_NAME, PAGE)
DATA_SUFFIXES = {
    *AUDIO_SUFFIXES,
    *(".npy", ".npz", ".arrow", ".parquet"),
    *(".list", ".csv", ".tsv", ".jsonl", ".scp", ".lab", ".srt", ".vtt"),
    *(".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar"),
}
# The last line of every card.
SIGNATURE = "Written by Voxtune, which replaces this file at each download."
HUB_TASKS = {
    models_pb2.MODEL_USE_SYNTHESIZE: "text-to-speech",
    models_pb2.MODEL_USE_CONVERT: "audio-to-audio",
    models_pb2.MODEL_USE_TRANSCRIBE: "automatic-speech-recognition",
}
# The hub refuses a licence that is not on its list.
HUB_LICENCE = re.compile(r"(mit|apache-2\.0|cc-by(-nc)?(-sa)?-4\.0)( \([^;]*\))?")


def is_card(path: Path) -> bool:
    return path.is_file() and path.read_bytes().rstrip().endswith(SIGNATURE.encode())


def is_private(path: str) -> bool:
    """Whether it may hold training data, as the report does, and much else in a folder that was imported."""
    file = PurePosixPath(path.lower())
    if file.name == REFERENCE_CLIP or file.parent.name == "styles":
        return False
    # The original tools name a clip's features after it, as in a.wav.pt.
    is_feature = file.suffix == ".pt" and PurePosixPath(file.stem).suffix in {*AUDIO_SUFFIXES, ".spec"}
    is_list = file.name.startswith(("events.out.tfevents", "filelist", "2-name2text"))
    return is_feature or is_list or ".html" in file.suffixes or file.suffix in DATA_SUFFIXES


def name_for_card(folder: Path, sha256: str) -> str:
    present = folder / CARD
    return SPARE_NAME if present.is_file() and not is_card(present) and sha256_of(present) != sha256 else CARD


def hub_header(model: Model, bases: Sequence[Base], base: str = "", languages: Sequence[str] = ()) -> str:
    """The metadata by which the Hugging Face hub files a model. `bases` are those of its trainer."""
    licence = HUB_LICENCE.fullmatch(model.license.lower())
    metadata = {
        "pipeline_tag": HUB_TASKS.get(bases[0].use) if bases else None,
        "license": licence[1] if licence else "other" if model.license else "unknown",
        "base_model": next((each.repository for each in bases if each.name == base), None),
        "language": [code for code in languages if re.fullmatch("[a-z]{2,3}", code)],
        "tags": ["voxtune", model.trainer],
    }
    return f"---\n{yaml.safe_dump({name: value for name, value in metadata.items() if value}, sort_keys=False)}---\n\n"
