"""Times `say`, `convert` and `transcribe` at full size on the CPU, each against its baseline.

    python -m benchmarks.inference --only rvc --json

Whisper has its published weights, and the others random ones. Both sides have their model loaded, and take turns.
`ratio` is ours over the baseline's audio seconds a second. `difference` is the largest between their samples as a share
of the peak, or for Whisper the share of words that differ.
"""

import argparse
import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.inference.comparison import CASES, compare
from benchmarks.inference.inputs import Given
from benchmarks.turns import Figures, ratio_in_words


def in_words(line: Figures) -> str:
    sides = [
        f"{name}: {side['audio_seconds_per_second']:.3g} audio s/s, first after {side['first_sound_seconds']:.1f} s"
        for name, side in (("ours", line), (line["baseline"]["is"], line["baseline"]))
    ]
    apart = [] if line["difference"] is None else [f"They differ by {line['difference']:.2g}."]
    return "\n  ".join([f"{line['name']}: {ratio_in_words(line)}", *sides, *apart])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--only", action="append", choices=CASES)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--steps", type=int, default=4, help="of F5-TTS's solver. Each costs the same, and users take 32"
    )
    parser.add_argument("--json", action="store_true", help="a line of JSON for each case")
    options = parser.parse_args()
    if min(options.rounds, options.steps) < 1:
        parser.error("--rounds and --steps must be 1 or more")
    unlike = []
    for name in options.only or CASES:
        with TemporaryDirectory() as folder:
            given = Given(Path(folder), CASES[name].is_long, options.steps)
            os.environ["VOXTUNE_MODELS_DIR"] = str(given.published)
            line = compare(name, given, options.rounds)
        print(json.dumps(line) if options.json else in_words(line), flush=True)
        unlike += [name] * ((line["difference"] or 0) > CASES[name].tolerance)
    if unlike:
        raise SystemExit(f"The two sides did not make the same: {', '.join(unlike)}.")


if __name__ == "__main__":
    main()
