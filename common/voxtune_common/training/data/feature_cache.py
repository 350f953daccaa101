"""Features on disk: computed once, then mapped into memory by every run that needs them."""

import contextlib
import json
import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

import numpy as np
import torch

from voxtune.v1.clips_pb2 import Clip
from voxtune_common.training.recipe import Example, Rejected

TENSORS_FILE, INDEX_FILE, DIGESTS_FILE = "tensors.bin", "index.json", "digests.txt"
ALIGNMENT = 64


def write_features(folder: Path, made: Iterable[Example | Rejected]) -> None:
    examples, rejected, digests = [], [], []
    with (folder / TENSORS_FILE).open("wb") as file:
        for item in made:
            clip_id = item.clip.id if item.clip else ""
            if isinstance(item, Rejected):
                rejected.append((clip_id, item.reason))
            elif not all(tensor.isfinite().all() for tensor in item.tensors.values()):
                rejected.append((clip_id, "its features are not finite numbers"))
            else:
                places = {}
                for name, tensor in item.tensors.items():
                    places[name] = (file.tell(), str(tensor.dtype).removeprefix("torch."), tensor.shape)
                    file.write(tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data)
                    file.write(bytes(-file.tell() % ALIGNMENT))
                examples.append((clip_id, item.seconds, places))
                digests.append(item.digest)
        # An empty file cannot be mapped.
        file.write(bytes(ALIGNMENT))
    (folder / INDEX_FILE).write_text(json.dumps({"examples": examples, "rejected": rejected}), encoding="utf-8")
    (folder / DIGESTS_FILE).write_text("\n".join(digests), encoding="utf-8")


class CachedExamples(Sequence[Example]):
    def __init__(self, folder: Path, clips: Mapping[str, Clip]) -> None:
        index = json.loads((folder / INDEX_FILE).read_text(encoding="utf-8"))
        self._path, self._clips, self._entries = folder / TENSORS_FILE, clips, index["examples"]
        self.rejected = [Rejected(clips[clip_id], reason) for clip_id, reason in index["rejected"] if clip_id in clips]

    @cached_property
    def _bytes(self) -> torch.Tensor:
        # Copy-on-write, so that no stray write can reach the cache.
        return torch.from_numpy(np.memmap(self._path, dtype=np.uint8, mode="c"))

    def __getstate__(self) -> dict[str, Any]:
        """A spawned loader process maps the file for itself."""
        return {name: value for name, value in vars(self).items() if name != "_bytes"}

    def __len__(self) -> int:
        return len(self._entries)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        clip_id, seconds, places = self._entries[index]
        tensors = {}
        for name, (offset, type_name, shape) in places.items():
            dtype = getattr(torch, type_name)
            tensors[name] = self._bytes[offset : offset + math.prod(shape) * dtype.itemsize].view(dtype).view(shape)
        return Example(tensors, seconds, self._clips.get(clip_id))


class EarlierExamples:
    """Finds examples by their digests in other folders of features. A folder is checked only once it has one."""

    def __init__(self, folders: Sequence[Path], is_whole: Callable[[Path], bool]) -> None:
        self._is_whole = is_whole
        self._opened: dict[Path, CachedExamples | None] = {}
        self._places: dict[str, tuple[Path, int]] = {}
        for folder in folders:
            with contextlib.suppress(OSError, ValueError):
                digests = (folder / DIGESTS_FILE).read_text(encoding="utf-8").split("\n")
                self._places |= {digest: (folder, place) for place, digest in enumerate(digests) if digest}

    def __call__(self, digest: str) -> Example | None:
        if digest not in self._places:
            return None
        folder, place = self._places[digest]
        if folder not in self._opened:
            self._opened[folder] = CachedExamples(folder, {}) if self._is_whole(folder) else None
        return examples[place] if (examples := self._opened[folder]) else None


class Joined(Sequence[Example]):
    """Several datasets' examples, one after another."""

    def __init__(self, parts: Sequence[Sequence[Example]]) -> None:
        self._parts = parts
        self._starts = [0, *accumulate(map(len, parts))]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: Any) -> Any:
        chosen = range(len(self))[index]
        if isinstance(chosen, range):
            return [self[place] for place in chosen]
        part = bisect_right(self._starts, chosen) - 1
        return self._parts[part][chosen - self._starts[part]]


class Subset(Sequence[Example]):
    def __init__(self, examples: Sequence[Example], places: Sequence[int]) -> None:
        self._examples, self._places = examples, places

    def __len__(self) -> int:
        return len(self._places)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self._examples[place] for place in self._places[index]]
        return self._examples[self._places[index]]
