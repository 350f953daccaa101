"""Where the original tools' numbers are, and the seeded weights that they were produced with."""

import gzip
import json
import math
import zlib
from functools import lru_cache

import numpy as np
import torch

from tests.conftest import REFERENCE as REFERENCE


def read_shapes(folder, name):
    with gzip.open(folder / "shapes" / f"{name}.json.gz") as file:
        return {key: tuple(shape) for key, shape in json.load(file).items()}


# Most tensors are the same in every variant, and drawing them is most of these tests' time.
@lru_cache(maxsize=2000)
def seeded_tensor(key, shape):
    if key.endswith(".inited"):
        return torch.ones(shape)
    if key.endswith(".num_batches_tracked"):
        return torch.zeros(shape, dtype=torch.long)
    draw = np.random.RandomState(zlib.crc32(key.encode())).standard_normal(shape)
    if key.endswith(("weight_g", "gamma", "running_var")) or (len(shape) == 1 and key.endswith("weight")):
        values = 1 + 0.1 * draw
    elif len(shape) == 1:
        values = 0.1 * draw
    else:
        values = draw / math.sqrt(math.prod(shape[1:]))
    return torch.from_numpy(values.astype(np.float32))
