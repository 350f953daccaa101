"""Values as people read them."""

import re
from collections.abc import Mapping
from typing import Any

ERROR_RATES = ("wer", "cer", "joined_wer", "joined_cer", "mean_wer", "mean_cer")
SHARES = (*ERROR_RATES, "term_recall")


def printable(text: str) -> str:
    """As one line. Users' text must not be able to steer a terminal, turn the rest around, or pose as another line."""
    steering = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
    return re.sub(steering, "\N{REPLACEMENT CHARACTER}", re.sub(r"\r?\n|[\u2028\u2029]", " ", text))


def lines_of(message: str) -> list[str]:
    """A message lists its causes on indented lines. Any other break came with a name, and is not one of ours."""
    return re.split(r"\n(?=  )", message)


def size(size_bytes: float) -> str:
    if size_bytes >= 2**30:
        return f"{size_bytes / 2**30:.1f} GiB"
    return f"{size_bytes / 2**20:.1f} MiB" if size_bytes >= 2**20 else f"{size_bytes / 2**10:.1f} KiB"


def duration(seconds: float) -> str:
    if seconds >= 5400:
        return f"{seconds / 3600:.1f} h"
    return f"{seconds / 60:.1f} min" if seconds >= 90 else f"{seconds:.0f} s"


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def score_name(name: str) -> str:
    if name in ERROR_RATES:
        return name[:-3].replace("_", " ") + name[-3:].upper()
    return name.replace("_", " ") if name in SHARES else name


def score(name: str, value: float) -> str:
    return f"{value:.1%}" if name in SHARES else f"{value:.4g}"


def scores(values: Mapping[str, float]) -> str:
    return ", ".join(f"{score_name(name)} {score(name, values[name])}" for name in score_order(values))


def score_order(values: Mapping[str, float]) -> list[str]:
    return sorted(values, key=lambda name: (name != "wer", name != "cer", name != "loss", name))


def set_name(job: Any, key: str) -> str:
    """An evaluation set that was given no name is known to programs by its dataset's id."""
    name = job.dataset_names.get(key)
    alike = [each for each in job.spec.evaluation_sets if job.dataset_names.get(each.dataset_id) == name]
    return key if not name else f"{name} ({key})" if len(alike) > 1 else str(name)


def word(message: Any, field: str) -> str:
    """An enum field's value, such as "running"."""
    from voxtune.fields import enum_word

    return enum_word(message.DESCRIPTOR.fields_by_name[field], getattr(message, field))


def when(timestamp: Any) -> str:
    from datetime import datetime

    return datetime.fromtimestamp(timestamp.seconds).strftime("%Y-%m-%d %H:%M")
