"""Models of the toy trainer that speak."""

import numpy as np
from safetensors.numpy import save_file


def reader_folder(folder, level=0.1, rate=8000):
    folder.mkdir(parents=True)
    save_file({"level": np.array(level), "rate": np.array(rate)}, folder / "reader.toy")
    return folder
