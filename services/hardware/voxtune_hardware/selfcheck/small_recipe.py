"""A small network for the checks that are of the loop's own parts, so that they need no trainer."""

from collections.abc import Sequence
from typing import NoReturn

import torch
from torch import Tensor, nn

from voxtune.v1.settings_pb2 import CommonSettings, Settings
from voxtune_common.hardware.machine import Device
from voxtune_common.hardware.precision import choose_precision
from voxtune_common.training.distributed import Ranks
from voxtune_common.training.recipe import Batch, Context, Example, Losses, Phase, Recipe, Source
from voxtune_common.training.seeds import reseed
from voxtune_common.training.step.graph_cache import GraphCapture
from voxtune_hardware.selfcheck.runs import Run

# With its moments, the state is then large enough to be written in the background.
WIDTH, BLOCKS = 704, 2
ROWS, FRAMES_PER_SECOND = 4, 8
LENGTHS = (1.0,) * 3 * ROWS


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convolution, self.dropout = nn.Conv1d(WIDTH, WIDTH, 3, padding=1), nn.Dropout(0.1)

    def forward(self, frames: Tensor) -> Tensor:
        return frames + self.dropout(self.convolution(frames.mT).mT.tanh())


class Denoiser(Recipe):
    """It can only be stepped."""

    def build(self) -> Sequence[Phase]:
        self._network = nn.Sequential(*(Block() for _ in range(BLOCKS)), nn.Linear(WIDTH, WIDTH))
        return [Phase("denoiser", self._network.to(self.context.device), self._losses)]

    def blocks(self) -> Sequence[nn.Module]:
        return list(self._network)[:BLOCKS]

    def synthetic_example(self, seconds: float) -> Example:
        # Rows differ in loudness, so that the loss tells which ones an update had.
        return Example({"frames": torch.randn(round(FRAMES_PER_SECOND * seconds), WIDTH) * 2 * torch.rand(())}, seconds)

    def _losses(self, batch: Batch) -> Losses:
        frames = batch["frames"]
        errors = self._network(frames + 0.1 * torch.randn_like(frames)).float() - frames
        return {"error": errors.square().mean((1, 2)).sum()}

    def _has_no_data(self, *_: object, **__: object) -> NoReturn:
        raise TypeError("This recipe has no clips to read, score or export.")

    feature_key = features = score = export = _has_no_data


def small_run(
    card: Device,
    device: torch.device,
    *,
    ranks: Ranks = Ranks(),  # noqa: B008
    capture: GraphCapture | None = None,
    **settings: object,
) -> Run:
    """In the card's own precision. Each begins with the same weights."""
    common = CommonSettings(batch_size=ROWS, learning_rate=1e-3, precision=choose_precision(card).value)
    for name, value in settings.items():
        setattr(common, name, value)
    reseed(0, device)
    return Run(Denoiser(Context("check", Settings(common=common), Source(""), device)), LENGTHS, ranks, capture)
