"""Times each trainer's real loop against its baseline, at full size, with random weights and made-up clips.

    python -m benchmarks.steps --device cuda
    python -m benchmarks.steps --device cpu --small --only rvc --json

The two sides take turns. `ratio` is ours over the baseline's real audio seconds a second, in the median round.

Ours has the planner's settings for a job of 20,000 updates. On a GPU a baseline has its tool's usual precision: fp16
with a scaler, or fp32 with TF32 for FunASR. A turn there is a pass over 24 batches, and two passes are not timed. On a
CPU both sides are fp32 and repeat one batch, a turn is one update, and the first is not timed. A turn of sovits-flow is
a multiple of ten updates, since three in ten do more work. Both sides must fit in memory at once.

host_reads          Values read back for each update, in the part that a graph holds.
start_up_seconds    From the start of the process to the end of the first update.
warm_after_seconds  The same, to the end of the warm-up.
peak_bytes          What CUDA's allocator reserved, or on a CPU the resident memory.
waiting_share       On a GPU, the time in which no kernel ran. On a CPU, the time spent getting batches.
floor_share         The time that the products and convolutions would take at the device's best rate, over the time
                    that the update took. The rate is that of one large product, timed in the same run.
"""

import argparse
import json
import sys
from functools import partial

from benchmarks.steps.cases import CASES, ROUNDS, Job
from benchmarks.steps.sides import measure
from benchmarks.turns import Figures, ratio_in_words, ratios, take_turns


def compare(job: Job) -> Figures:
    ours, baseline = take_turns([partial(measure, job, side) for side in ("ours:run", job.case.baseline)], job.rounds)
    del baseline.last["device"]
    return {
        "name": job.case.name,
        **ratios(ours, baseline, "speed"),
        "rows": job.rows,
        **ours.last,
        "baseline": {"is": job.case.described, **baseline.last},
    }


def in_words(line: Figures) -> str:
    def side(figures: Figures) -> str:
        waits = "" if figures["waiting_share"] is None else f", waits {figures['waiting_share']:.1%}"
        return (
            f"{figures['audio_seconds_per_second']:.3g} audio s/s, first update after "
            f"{figures['start_up_seconds']:.0f} s, peak {figures['peak_bytes'] / 2**30:.1f} GiB{waits}"
        )

    return "\n  ".join(
        [
            f"{line['name']} ({line['device']}; {line['rows']} rows): {ratio_in_words(line)}",
            f"ours: {side(line)}, {line['floor_share']:.0%} of the floor, {line['host_reads']:g} host reads",
            f"{line['baseline']['is']}: {side(line['baseline'])}",
            *line["notices"],
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=("cpu", "cuda"), required=True)
    names = ", ".join(case.name for case in CASES)
    parser.add_argument("--only", action="append", metavar="NAME", help=f"a trainer or one of: {names}")
    parser.add_argument("--small", action="store_true", help="the same networks with fewer rows, for a CPU")
    parser.add_argument("--updates", type=int, help=f"to time, rounded up to whole turns; by default {ROUNDS} turns")
    parser.add_argument("--set", action="append", default=[], metavar="FIELD=VALUE", help="as for voxtune train")
    parser.add_argument("--json", action="store_true", help="a line of JSON for each step")
    options = parser.parse_args()
    for name in options.only or ():
        if not any(case.answers_to(name) for case in CASES):
            parser.error(f"no step is named {name!r}. Use a trainer or one of: {names}")
    if options.updates is not None and options.updates < 1:
        parser.error("--updates must be 1 or more")
    settings = dict(each.partition("=")[::2] for each in options.set)

    measured = 0
    for case in CASES:
        if options.only and not any(map(case.answers_to, options.only)):
            continue
        try:
            line = compare(Job(case, options.device, options.small, options.updates, settings))
        except ModuleNotFoundError as error:
            print(f"{case.name} is left out, since {error.name} is not installed.", file=sys.stderr)
            continue
        print(json.dumps(line) if options.json else in_words(line), flush=True)
        measured += 1
    return 0 if measured else 1


if __name__ == "__main__":
    sys.exit(main())
