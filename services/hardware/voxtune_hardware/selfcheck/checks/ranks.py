"""Two ranks, under DDP and under FSDP2, must learn what one card does. Each rank runs this."""

import torch

from voxtune.internal.v1.selfcheck_pb2 import CheckResult
from voxtune.v1.settings_pb2 import PARALLELISM_DDP, PARALLELISM_FSDP
from voxtune_common.training import devices
from voxtune_common.training.distributed import join_ranks
from voxtune_hardware.planning.rules import weakest
from voxtune_hardware.selfcheck.bench import Bench, CheckFailed, passed
from voxtune_hardware.selfcheck.runs import difference_between
from voxtune_hardware.selfcheck.small_recipe import small_run

UPDATES = range(4)


def run(bench: Bench) -> CheckResult:
    ranks, device = join_ranks(bench.device.type, bench.scratch / "ranks")
    devices.tune(device, 0)
    # A row in each pass draws the same numbers on any number of ranks, and has each of two accumulate.
    card = weakest(bench.cards)
    alone = small_run(card, device, micro_batch_size=1).train(UPDATES)
    for name, parallelism in {"DDP": PARALLELISM_DDP, "FSDP2": PARALLELISM_FSDP}.items():
        shared = small_run(card, device, ranks=ranks, micro_batch_size=1, parallelism=parallelism).train(UPDATES)
        first, *others = ranks.gather(shared.sampled_weights())
        if not all(torch.allclose(first, other) for other in others):
            raise CheckFailed(f"Under {name} the ranks ended with different weights.")
        if fault := max(ranks.gather(difference_between(shared, alone))):
            raise CheckFailed(f"Under {name}, against one card, {fault}.")
    names = " and ".join(each.name for each in bench.cards)
    return passed(f"Under DDP and under FSDP2, {names} together learned what one does.")
