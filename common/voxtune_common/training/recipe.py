"""What a trainer gives the training loop. This file needs torch alone, so that steps can run on a bare GPU machine."""

from __future__ import annotations

import abc
import hashlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from voxtune_common.networks.cpu_linear import is_plain
from voxtune_common.training import schedules

if TYPE_CHECKING:
    from voxtune.internal.v1.samples_pb2 import Take
    from voxtune.v1.clips_pb2 import Clip
    from voxtune.v1.models_pb2 import EvaluateModelResponse, Model
    from voxtune.v1.settings_pb2 import Settings
    from voxtune_common.audio.signal import Audio

# Each tensor of the examples, stacked and padded at the end of every axis to its bucket's shape. For a tensor NAME
# with at least one axis, NAME_lengths holds the true sizes of its first axis.
Batch = dict[str, Tensor]
# Named scalar sums over a batch's real positions, each already weighted. The loop divides them by their counts.
Losses = dict[str, Tensor]
# The factor on each parameter group's learning rate, given the update (from 0) and the number of updates.
Schedule = schedules.Schedule


@dataclass(frozen=True)
class Source:
    """The weights to start from: a base of the catalogue, or a user's `model`, whose files are in `folder`."""

    name: str
    model: Model | None = None
    folder: Path | None = None


@dataclass(frozen=True)
class Context:
    stage: str
    # As planned, with the planner's choices filled in.
    settings: Settings
    source: Source
    device: torch.device
    # The training clips, without their audio.
    clips: Sequence[Clip] = ()
    # The audio of one of them, such as a reference clip to export.
    read_audio: Callable[[Clip], Audio] | None = None
    # Tells the user something.
    notify: Callable[[str], None] = print
    # Build the architecture but fetch and load no weights, as calibration and benchmarks do.
    random_weights: bool = False


@dataclass(frozen=True)
class Example:
    """One row of a batch. Cached tensors are views of a mapped file: never write to them."""

    tensors: Mapping[str, Tensor]
    # The audio that it stands for. Examples are bucketed and batched by this.
    seconds: float
    clip: Clip | None = None
    # From `digest_of`. With it, a later dataset's features can take this example instead of computing it again.
    digest: str = ""


def digest_of(*inputs: Any) -> str:
    """Of arrays and plain values: all that an example follows from, beside its recipe's feature key."""
    parts = (each.tobytes() if hasattr(each, "tobytes") else repr(each).encode() for each in inputs)
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()[:32]


# The example that an earlier dataset had for a digest.
Earlier = Callable[[str], Example | None]


def nothing_earlier(digest: str) -> None:
    return None


@dataclass(frozen=True)
class Rejected:
    """A clip that a trainer cannot use. `reason` follows "was left out: ", and should be alike for like cases."""

    clip: Clip
    reason: str


@dataclass(frozen=True)
class Sound:
    """What a model made of a held-out clip. If it stands for only a part of the clip, `recording` is that part."""

    clip: Clip | None
    audio: Audio
    recording: Audio | None = None


@dataclass(frozen=True)
class Companions:
    """A second set of examples, of which every update takes `rows` in a batch of their own, as for rehearsal.

    Their losses are normalised among themselves and added to the others.
    """

    examples: Sequence[Example]
    rows: int


@dataclass(frozen=True)
class Phase:
    """One optimizer's turn in a step. Every parameter of `module` that requires a gradient must get one."""

    name: str
    module: nn.Module
    # Takes what `Recipe.forward` returned, and runs under autocast. It must draw random numbers only from torch's
    # generator for the batch's device. Unless `Recipe.may_read`, it must read nothing back and branch on no data.
    losses: Callable[[Batch], Losses]
    # Of the AdamW that the loop builds; the rate and the weight decay come from the settings.
    betas: tuple[float, float] = (0.9, 0.999)
    eps: float = 1e-8
    # Factors on the learning rate, by the start of a parameter's name within `module`.
    rate_factors: Mapping[str, float] = field(default_factory=dict)
    # Builds another optimizer from the parameter groups. All its state must be tensors or numbers in
    # `optimizer.state[parameter]`. Unless it takes `grad_scale` and `found_inf` as torch's fused optimizers do, the
    # loop reads one value back to the host before each of its steps.
    optimizer: Callable[[list[dict[str, object]]], torch.optim.Optimizer] | None = None


class Recipe(abc.ABC):
    """One training stage. A trainer's `recipe.create(context)` returns it; constructing one should cost little.

    The loop calls `features` for what is not cached, then `build`, then steps and scores, and last `export`.
    With FSDP2 a second, unsharded instance does the scoring and exporting.
    """

    # The held-out score that picks the best checkpoint.
    deciding_score: str = "loss"
    # The held-out scores for which higher is better. For all others lower is, except that a recipe which lists none
    # has any further score whose name ends in "accuracy" shown as better when it rises.
    higher_is_better: Collection[str] = ()
    # What the `export_formats` setting may hold, for which `export` then writes a folder each.
    export_formats: Collection[str] = ()
    # While `features` runs: a cache folder for this base and dataset, where it may leave work for another stage.
    # Nothing checks those files for it.
    shared_folder: Path | None = None
    # While `features` runs: what the last few datasets had under the same feature key.
    earlier: Earlier = staticmethod(nothing_earlier)

    def __init__(self, context: Context) -> None:
        self.context = context

    @abc.abstractmethod
    def feature_key(self, held_out: bool) -> str:
        """Names everything that `features` depends on besides the clips that it is given and the source.

        That is a version, some settings, and anything drawn from `context.clips`, such as a numbering of speakers.
        Stages with the same key share their features.
        """

    @abc.abstractmethod
    def features(self, clips: Iterable[tuple[Clip, Audio]], held_out: bool) -> Iterator[Example | Rejected]:
        """Any number of examples for each clip, with `clip` set. Runs without gradients."""

    def unless_earlier(self, clip: Clip, make: Callable[[], Example]) -> Example:
        """For a clip's one example, if it follows from that clip alone. An edit then costs only its own clips."""
        digest = digest_of(clip.id, clip.text, clip.speaker, clip.language, sorted(clip.tags.items()))
        return replace(self.earlier(digest) or make(), clip=clip, digest=digest)

    def padding(self) -> Mapping[str, float]:
        """What pads each tensor of a batch, where that is not 0."""
        return {}

    @abc.abstractmethod
    def build(self) -> Sequence[Phase]:
        """Make the networks on the context's device, in fp32, with the source's weights; return the phases in order.

        The loop owns `train()` and `eval()` of the phases' modules, and saves their trainable parameters and buffers.
        """

    def blocks(self) -> Sequence[nn.Module]:
        """The repeated layers, which the loop may recompute, compile or shard one by one."""
        return ()

    def forward(self, batch: Batch) -> Batch:
        """Work that the phases share, such as a GAN's generator pass. Only the last phase may send gradients into it.

        When an update is split, this is run again for each phase with the same random draws.
        """
        return batch

    def may_read(self, tensor: Tensor) -> bool:
        """Whether a step may look at its data, to skip work. A CPU has no queue that this would hold up.

        Under FSDP2 every rank must still call the blocks equally often.
        """
        common = self.context.settings.common
        return is_plain(tensor) and not (common.cuda_graphs or common.compile_blocks)

    def counts(self, examples: Sequence[Example]) -> Mapping[str, float]:
        """What each loss of these examples is divided by, where that is not their number."""
        return {}

    def companions(self, examples: Sequence[Example]) -> Companions | None:
        """Called once after `build`, with the training examples."""
        return None

    def drawn_apart(self, examples: Sequence[Example]) -> tuple[Sequence[int], int]:
        """The places of training examples that are batched as companions are, and how many of them an update takes.

        They are cached with the others and keep their dataset's weight, but do not count toward an epoch.
        """
        return (), 0

    def schedule(self, updates_per_epoch: int, scores: Sequence[float]) -> Schedule:
        """By default the rate rises over the warm-up, then falls in a line.

        `scores` gains the deciding score at each scoring, negated if higher is better.
        """
        return schedules.linear(self.context.settings.common.warmup_steps)

    @abc.abstractmethod
    def score(self, examples: Sequence[Example], tick: Callable[[int], None]) -> dict[str, float]:
        """Score held-out examples, calling `tick` with how many are done.

        Runs in eval mode, without gradients or autocast, and with the same seed every time.
        """

    def samples(self, examples: Sequence[Example]) -> Mapping[str, Sound]:
        """Audio to listen to, by name, made from a few held-out examples under the same conditions as `score`."""
        return {}

    def readings(self) -> Iterable[tuple[Clip, Take]]:
        """A recogniser's reading of each clip in the latest call to `score`, in an order that never changes."""
        return ()

    def details(self) -> EvaluateModelResponse | None:
        """A recogniser's clips, confusions and terms in the latest call to `score`."""
        return None

    @abc.abstractmethod
    def export(self, folder: Path, examples: Sequence[Example], step: int, epoch: int) -> None:
        """Write the present weights as the original tool loads them. `examples` are the training examples.

        The folder already holds what the job's earlier stages wrote.
        """

    @abc.abstractmethod
    def synthetic_example(self, seconds: float) -> Example:
        """A random training example of a typical shape for its length, for calibration and benchmarks."""
