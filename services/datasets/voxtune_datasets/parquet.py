"""The rows of a Parquet file, with the audio that Hugging Face's datasets embed in them."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from voxtune.v1.clips_pb2 import PROBLEM_KIND_AMBIGUOUS, PROBLEM_KIND_UNREADABLE
from voxtune_common.audio import encode_wav
from voxtune_common.corpus.text import shortened
from voxtune_datasets.files import is_audio
from voxtune_datasets.problems import UnusableInput
from voxtune_datasets.transcripts.fields import locate_fields

ROWS_AT_ONCE = 8
READ_BYTES = 1 << 20
LONGEST_NAME = 100
NOT_AUDIO = ("Image", "Pdf")
UNSAFE = re.compile(r"[\x00-\x1f]")


class Embedded(NamedTuple):
    # Unique within the file.
    name: str
    content: bytes


def is_parquet(path: str) -> bool:
    return path.lower().endswith(".parquet")


def parquet_rows(
    source: BinaryIO, check_size: Callable[[int], None]
) -> Iterator[tuple[dict[str, Any], Embedded | None]]:
    """Columns that preparation has no use for are not read, and are None, so that the report can name them."""
    import pyarrow
    from pyarrow import parquet

    try:
        file = parquet.ParquetFile(source, buffer_size=READ_BYTES, pre_buffer=False)
        check_size(sum(file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups)))
        schema = file.schema_arrow
        embedded = _audio_column(schema)
        others = [name for name in schema.names if name != embedded]
        wanted = [others[position] for position in locate_fields(others).values()]
        labels, number = _class_labels(schema), 0
        for batch in file.iter_batches(ROWS_AT_ONCE, columns=[*wanted, *filter(None, [embedded])], use_threads=False):
            for row in batch.to_pylist():
                number += 1
                audio = row.pop(embedded, None)
                record = dict.fromkeys(others) | {
                    name: _labelled(value, labels.get(name)) for name, value in row.items()
                }
                content, path = _content(audio)
                if content is None:
                    yield (record | {"audio_filepath": path} if path else record), None
                else:
                    record.pop("audio_filepath", None)
                    yield record, Embedded(_name(number, path), content)
    # pyarrow reports damage as a plain OSError too, but with no number.
    except (pyarrow.ArrowException, OSError, ValueError, TypeError, KeyError, OverflowError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        message = "The file is damaged, cut off, or not Parquet, so none of it was read."
        raise UnusableInput(
            PROBLEM_KIND_UNREADABLE, message, "Download it again; git alone gets only a pointer."
        ) from error


def _audio_column(schema: Any) -> str:
    """Images are embedded in the same way, and a corpus of translations has two recordings to a row."""
    from pyarrow import types

    def embeds(kind: Any) -> bool:
        if types.is_struct(kind):
            return not {"bytes", "array"}.isdisjoint(field.name for field in kind)
        return bool(types.is_binary(kind) or types.is_large_binary(kind))

    kinds = {name: each.get("_type") for name, each in _features(schema).items()}
    names = [field.name for field in schema if embeds(field.type) and kinds.get(field.name) not in NOT_AUDIO]
    if len(names) < 2:
        return "".join(names)
    # Beside another recording, the source is not the one that the text belongs to.
    if (named := locate_fields([name * (name != "source") for name in names]).get("audio")) is None:
        message = f"It is not clear which column holds the recordings of the texts: {shortened(', '.join(names))}."
        raise UnusableInput(PROBLEM_KIND_AMBIGUOUS, message, 'Name that one "audio", or remove the others.')
    return names[named]


def _content(audio: Any) -> tuple[bytes | None, str]:
    if not isinstance(audio, dict):
        return audio, ""
    path = str(audio.get("path") or "")
    if isinstance(audio.get("bytes"), bytes):
        return audio["bytes"], path
    if audio.get("array") and isinstance(rate := audio.get("sampling_rate"), int) and 0 < rate < 1 << 24:
        samples = np.asarray(audio["array"], np.float32)
        if samples.ndim == 1 and np.isfinite(samples).all():
            return encode_wav(samples / max(1, float(np.abs(samples).max())), rate, 24), path
    return None, path


def _name(number: int, path: str) -> str:
    name = UNSAFE.sub("", posixpath.basename(path.replace("\\", "/")))[-LONGEST_NAME:].strip()
    # Its content decides how it is decoded, but only a name of audio gets that far.
    return f"{number}-{name}" if is_audio(name) else f"{number}.wav"


def _features(schema: Any) -> dict[str, dict[str, Any]]:
    """What Hugging Face's library has noted of each column."""
    try:
        features = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
        return {name: each for name, each in features.items() if isinstance(each, dict)}
    except (TypeError, KeyError, ValueError, AttributeError):
        return {}


def _class_labels(schema: Any) -> dict[str, list[str]]:
    """Such a column holds numbers that stand for names."""
    return {name: each["names"] for name, each in _features(schema).items() if isinstance(each.get("names"), list)}


def _labelled(value: Any, names: list[str] | None) -> Any:
    if names is None or not isinstance(value, int):
        return value
    return names[value] if 0 <= value < len(names) else None
