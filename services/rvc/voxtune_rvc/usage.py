"""How Applio loads an export."""

import shlex
from pathlib import Path

from voxtune.v1.models_pb2 import Model
from voxtune_common.trainer import SMOKE
from voxtune_rvc.bases import CONTENT_MODELS, CONTENTVEC
from voxtune_rvc.traits import traits_of

PACKAGES = ("transformers",)


def usage(folder: Path, model: Model) -> tuple[str, str]:
    content = traits_of(model).content_model or CONTENTVEC
    # A blend has no index, and Applio takes an empty path for none.
    indexed = next(folder.glob("*.index"), None)
    voice = shlex.quote(f"{(indexed or next(folder.glob('*.pth'))).stem}.pth")
    index = f'"$MODEL"/{shlex.quote(indexed.name)}' if indexed else '""'
    lines = [
        "python core.py infer --input-path input.wav --output-path output.wav",
        f'--pth-path "$MODEL"/{voice} --index-path {index}',
    ]
    variables = "MODEL set to the model's folder"
    if content in CONTENT_MODELS:
        lines.append(f"--embedder-model {content}")
    elif content != SMOKE:
        lines.append('--embedder-model custom --embedder-model-custom "$CONTENT"')
        variables += " and CONTENT to that of the content model that it was trained with"
    return f"To convert a recording in Applio, run this in Applio's folder, with {variables}:", " \\\n  ".join(lines)
