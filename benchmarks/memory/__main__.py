"""Records what a trainer's stages take of memory, in the memory.json beside its plan.py.

    python -m benchmarks.memory rvc                  every entry that a base or a choice of settings leads to
    python -m benchmarks.memory rvc --missing        only those not recorded yet
    python -m benchmarks.memory rvc --key v2-40k
    python -m benchmarks.memory rvc --check          plan for 4, 8, 12 and 24 GiB cards, and run each plan

With a GPU it measures, and --check caps the allocator at each card's size. Without one it counts under fake tensors,
and --check shows only how well the fitted curve follows that count. The count takes gradients to be present
throughout, which overstates an update that is not split by up to 4 bytes a parameter.
"""

import argparse
import sys
import time

import torch

from benchmarks.memory.cases import find_cases
from benchmarks.memory.check import CARD_GIB, check
from benchmarks.memory.meters import CountingMeter, CudaMeter
from benchmarks.memory.record import record
from voxtune.fields import TRAINERS
from voxtune_hardware.planning.registry import IN_CHECKOUT


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trainer", choices=TRAINERS)
    parser.add_argument("--key", action="append", help="only this entry; may be repeated")
    parser.add_argument("--missing", action="store_true", help="only entries that are not recorded yet")
    parser.add_argument("--check", action="store_true", help="run plans made from the figures, and record nothing")
    options = parser.parse_args()
    cases = find_cases(IN_CHECKOUT.named(options.trainer))
    if unknown := set(options.key or ()) - set(cases):
        parser.error(f"{options.trainer} has no entry {min(unknown)!r}. Use one of: {', '.join(cases)}")

    meter = CudaMeter() if torch.cuda.is_available() else CountingMeter()
    print(f"Measuring on {meter.gpu_name}." if meter.gpu_name else "Counting under fake tensors, as there is no GPU.")
    passed = True
    for key in options.key or cases:
        if options.check:
            for gib in CARD_GIB:
                good, outcome = check(cases[key], gib, meter)
                passed &= good
                print(f"{key} on {gib} GiB: {outcome}{'' if good else '  FAILED'}", flush=True)
        elif not (options.missing and cases[key].memory.figures()):
            start = time.process_time()
            print(f"{key}: {record(cases[key], meter)} ({time.process_time() - start:.0f} s)", flush=True)
    if isinstance(meter, CountingMeter) and meter.saw_unfused_attention:
        print("Some attention had no fused kernel on the CPU, so a GPU may take less than was counted.")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
