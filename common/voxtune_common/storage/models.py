"""What a user can do about a model whose stored files are damaged."""

import contextlib
from collections.abc import Iterator

from voxtune.errors import Damaged
from voxtune.v1.models_pb2 import Model


def model_remedy(model: Model) -> str:
    again = (
        f"export a checkpoint of {model.job_id} anew, or import a copy" if model.job_id else "import its files again"
    )
    return f"Run `voxtune models delete {model.id}`, then {again}."


@contextlib.contextmanager
def reading_model(model: Model) -> Iterator[None]:
    try:
        yield
    except Damaged as error:
        if not model.id:
            raise
        raise Damaged(f"The model {model.id} is damaged. {error} {model_remedy(model)}") from error
