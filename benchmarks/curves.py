"""Whether the tuned path learns as the eager one does: mean losses over 200 updates of each recipe's smoke size.

    python -m benchmarks.curves --device cpu|cuda [--only NAME]

The tuned path has compiled blocks, data on the device and, on a GPU, graphs. A second eager run, with another seed for
its draws and its order of data, shows the noise.
"""

import argparse
import json

from harness.short_runs import RECIPES, STEPS, WINDOWS, trained
from voxtune_common.speedups import SPEEDUPS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", choices=("cpu", "cuda"), required=True)
    parser.add_argument("--only", action="append", choices=RECIPES)
    options = parser.parse_args()
    for name in options.only or RECIPES:
        line: dict[str, object] = {"name": name}
        for path, settings in {"eager": {}, "other_seed": {"seed": 1}, "tuned": dict.fromkeys(SPEEDUPS, True)}.items():
            run = trained(name, STEPS, device=options.device, **settings)
            line |= {path: [float(f"{run.mean_loss(window):.4g}") for window in WINDOWS], "notices": run.notices}
        print(json.dumps(line), flush=True)


if __name__ == "__main__":
    main()
