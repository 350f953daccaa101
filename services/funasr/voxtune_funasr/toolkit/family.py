"""What SenseVoice, Paraformer and Fun-ASR-Nano each provide, and the loading and exporting that they share."""

import abc
import copy
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import torch
from torch import Tensor, nn

from voxtune.v1.clips_pb2 import Clip
from voxtune_common.training.recipe import Batch, Example, Losses
from voxtune_common.training.weights import load_strictly, same_every_time
from voxtune_funasr.toolkit.checkpoints import ModelFolder, explained, read_weights
from voxtune_funasr.toolkit.config import store
from voxtune_funasr.toolkit.export import write_folder
from voxtune_funasr.toolkit.features import Frontend

Tensors = dict[str, Tensor]

TEXT_TOO_LONG = "its text is too long for its audio; check that the two belong together"


class Unusable(Exception):
    """A clip that cannot be trained on. The message follows "was left out: "."""


@dataclass(frozen=True)
class Style:
    """What a model is asked to write: in which language, if that is known, and whether as written or as spoken.

    Written text has punctuation and numerals. FunASR calls that ITN.
    """

    language: str
    written: bool


def is_written(clip: Clip) -> bool:
    if stated := clip.tags.get("style", "").lower():
        return stated != "woitn"
    marks = (unicodedata.category(character) for character in clip.text if character not in "'’-")
    return any(mark.startswith("P") or mark == "Nd" for mark in marks)


@dataclass(frozen=True)
class Hypothesis:
    text: str
    # Where the model tells it.
    language: str = ""


class Network(nn.Module, abc.ABC):
    """A family's network, with the official model's tensor names. A batch's "speech" is [batch, frames, features]."""

    # Whether "speech" is instead the output of the encoder, which is then frozen.
    takes_encoded = False

    @abc.abstractmethod
    def forward(self, batch: Batch) -> Losses: ...

    @abc.abstractmethod
    def recognise(self, batch: Batch) -> list[list[int]]:
        """The likeliest tokens of each row, as the official model gives them for that row alone."""

    @abc.abstractmethod
    def blocks(self) -> list[nn.Module]:
        """The layers that may be sharded or recomputed: those whose weights only their own forward reads."""

    def take_weights(self, weights: Mapping[str, Tensor], name: str) -> None:
        """Called on a network whose memory is not yet initialised."""
        load_strictly(self, weights, name)


class Family(abc.ABC):
    """A model folder, opened: how it turns clips into tensors and tokens into text."""

    lora_targets: ClassVar[tuple[str, ...]]
    # The encoder, and then whatever is trained only through it.
    encoder_parts: ClassVar[tuple[str, ...]]
    # Parts that LoRA leaves trainable.
    trained_with_lora: ClassVar[tuple[str, ...]] = ()

    def __init__(self, folder: ModelFolder) -> None:
        self.folder = folder
        self.config = folder.config
        self.frontend = Frontend(folder)

    @abc.abstractmethod
    def prompt(self, style: Style, frames: int) -> Tensors:
        """What `Network.recognise` needs besides the speech."""

    @abc.abstractmethod
    def labelled(self, clip: Clip, style: Style, frames: int, held_out: bool) -> Tensors:
        """The prompt and the targets. Raises Unusable, or InvalidInput for what the user must correct."""

    @abc.abstractmethod
    def synthetic(self, frames: int, tokens: int) -> Tensors:
        """Like `labelled`, with this many random tokens."""

    @abc.abstractmethod
    def read(self, tokens: Sequence[int]) -> Hypothesis: ...

    @abc.abstractmethod
    def network(self) -> Network:
        """With random weights."""

    def counts(self, examples: Sequence[Example]) -> Mapping[str, float]:
        return {}

    def remarks(self) -> Iterator[str]:
        """What the user should know about the clips that were labelled."""
        return iter(())

    def default_style(self) -> Style:
        return Style("", written=True)

    def load_network(self) -> Network:
        if (path := self.folder.weights) is None:
            with same_every_time():
                return self.network()
        weights = read_weights(path)
        # Drawing weights only to replace them would take longer than loading them.
        with explained("config.yaml"):
            with torch.device("meta"):
                network = self.network()
            network.to_empty(device="cpu")
        network.take_weights(weights, path.name)
        return network

    def export(self, state: Tensors, style: Style, target: Path, notify: Callable[[str], None]) -> None:
        config = copy.deepcopy(self.config)
        store(config, "frontend_conf.dither", 0.0)
        folder, state = self.prepare_export(replace(self.folder, config=config), state, style, notify)
        write_folder(folder, state, target)

    def prepare_export(
        self, folder: ModelFolder, state: Tensors, style: Style, notify: Callable[[str], None]
    ) -> tuple[ModelFolder, Tensors]:
        """May edit the folder's config, whose top-level keys `AutoModel.generate` takes as its defaults."""
        return folder, state
