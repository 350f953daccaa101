"""What SenseVoice, Paraformer and Fun-ASR-Nano each provide, and the loading and exporting that they share."""

import abc
import copy
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, cast

import torch
from torch import Tensor, nn

from voxtune.v1.clips_pb2 import Clip
from voxtune_common.training.batches import collate, moved
from voxtune_common.training.recipe import Batch, Example, Losses
from voxtune_common.training.weights import load_strictly, same_every_time
from voxtune_funasr.toolkit.bases import WINDOW_SECONDS
from voxtune_funasr.toolkit.checkpoints import ModelFolder, explained, read_weights
from voxtune_funasr.toolkit.config import lookup, store
from voxtune_funasr.toolkit.encoder import SanmEncoder
from voxtune_funasr.toolkit.export import write_folder
from voxtune_funasr.toolkit.features import Frontend

Tensors = dict[str, Tensor]

TEXT_TOO_LONG = "its text is too long for its audio; check that the two belong together"
# Any less would cut through words.
SHORTEST_WINDOW_SECONDS = 1.0


class Unusable(Exception):
    """A clip that cannot be trained on. The message follows "was left out: "."""


@dataclass(frozen=True)
class Style:
    """What a model is asked to write: in which language, if that is known, and whether as written or as spoken.

    Written text has punctuation and numerals. FunASR calls that ITN.
    """

    language: str
    written: bool
    hot_words: Sequence[str] = ()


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


@dataclass(frozen=True)
class Recognised:
    tokens: list[int]
    # For each token, where the model tells them: the frame of speech at which it was heard, and its probability.
    frames: Sequence[int] = ()
    probabilities: Sequence[float] = ()
    overran: bool = False


@dataclass(frozen=True)
class Lengths:
    """Of the clips that a model was tuned on, in seconds. Nine in ten are at most `usual`."""

    usual: float
    longest: float

    @classmethod
    def of(cls, seconds: Sequence[float]) -> "Lengths":
        return cls.within_reason(sorted(seconds)[9 * len(seconds) // 10], max(seconds))

    @classmethod
    def within_reason(cls, usual: float, longest: float) -> "Lengths":
        longest = min(max(longest, SHORTEST_WINDOW_SECONDS), WINDOW_SECONDS)
        return cls(round(min(max(usual, SHORTEST_WINDOW_SECONDS / 2), longest), 2), round(longest, 2))


class Network(nn.Module, abc.ABC):
    """A family's network, with the official model's tensor names. A batch's "speech" is [batch, frames, features]."""

    # Whether "speech" is instead the output of the encoder, which is then frozen.
    takes_encoded = False

    @abc.abstractmethod
    def forward(self, batch: Batch) -> Losses: ...

    @abc.abstractmethod
    def recognise(self, batch: Batch, beams: int = 1) -> list[Recognised]:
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
    # Whether it writes token by token after a prompt, and so can take beams and hot words.
    generates: ClassVar[bool] = False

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

    def window_lengths(self) -> Lengths:
        """Given more than it was tuned on, a model writes a part of it. The published ones had up to 20 s."""
        stated = (lookup(self.config, f"dataset_conf.{name}_seconds") for name in ("usual", "longest"))
        seconds = (each if isinstance(each, int | float) and each > 0 else WINDOW_SECONDS for each in stated)
        return Lengths.within_reason(*seconds)

    def encoder_of(self, network: Network) -> SanmEncoder:
        return cast(SanmEncoder, network.get_submodule(self.encoder_parts[0]))

    def encoded(self, network: Network, speech: Tensor) -> Tensor:
        """One clip's features as a network that `takes_encoded` wants them."""
        batch = moved(collate([Example({"speech": speech}, 0)], {}), next(network.parameters()).device)
        encoded: Tensor = self.encoder_of(network).eval()(batch["speech"], batch["speech_lengths"])[0]
        return encoded.cpu()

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

    def export(
        self, state: Tensors, style: Style, lengths: Lengths, target: Path, notify: Callable[[str], None]
    ) -> None:
        config = copy.deepcopy(self.config)
        store(config, "dataset_conf.usual_seconds", lengths.usual)
        store(config, "dataset_conf.longest_seconds", lengths.longest)
        store(config, "frontend_conf.dither", 0.0)
        folder, state = self.prepare_export(replace(self.folder, config=config), state, style, notify)
        write_folder(folder, state, target)

    def prepare_export(
        self, folder: ModelFolder, state: Tensors, style: Style, notify: Callable[[str], None]
    ) -> tuple[ModelFolder, Tensors]:
        """May edit the folder's config, whose top-level keys `AutoModel.generate` takes as its defaults."""
        return folder, state
