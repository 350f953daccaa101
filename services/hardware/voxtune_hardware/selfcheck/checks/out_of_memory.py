"""An update under a cap that leaves it no room must fail in the way that makes a job shrink, and do no harm."""

import contextlib
import gc

import torch
from torch import Tensor

from voxtune.internal.v1.selfcheck_pb2 import CheckResult
from voxtune_common.hardware.machine import MIB, size_text
from voxtune_common.training import devices
from voxtune_hardware.selfcheck.bench import Bench, CheckFailed, passed
from voxtune_hardware.selfcheck.runs import difference_between
from voxtune_hardware.selfcheck.small_recipe import small_run

UPDATES = range(3)
ROOM_BYTES = 64 * MIB
BALLAST_SIZES = (16 * MIB, MIB, MIB // 16)


def run(bench: Bench) -> CheckResult:
    card, device = bench.cards[0], bench.device
    devices.tune(device, card.total_bytes)
    before, doomed = small_run(card, device).train(UPDATES), small_run(card, device)
    torch.cuda.empty_cache()
    cap = torch.cuda.memory_reserved() + ROOM_BYTES
    devices.tune(device, cap)
    try:
        ballast = _fill(cap, device)
        with devices.device_errors():
            doomed.train(UPDATES)
    except MemoryError:
        del ballast, doomed
    else:
        raise CheckFailed(f"An update ran although all {size_text(cap)} of the cap was taken.")
    finally:
        devices.tune(device, card.total_bytes)
    gc.collect()
    torch.cuda.empty_cache()
    if fault := difference_between(small_run(card, device).train(UPDATES), before):
        raise CheckFailed(f"After running out of memory, {fault}.")
    finding = f"A cap of {size_text(cap)} held, its error is one that shrinks a job, and training then went as before."
    return passed(finding, cap_bytes=cap)


def _fill(cap: int, device: torch.device) -> list[Tensor]:
    ballast: list[Tensor] = []
    for size in BALLAST_SIZES:
        with contextlib.suppress(torch.OutOfMemoryError):
            while sum(each.nbytes for each in ballast) <= cap:
                ballast.append(torch.empty(size, dtype=torch.uint8, device=device))
            raise CheckFailed(f"A cap of {size_text(cap)} does not hold, so a job could take others' memory.")
    return ballast
