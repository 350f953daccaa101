"""Runs the checks of `voxtune doctor --gpu` where Voxtune is not installed, with the same options."""

import argparse
import sys

from voxtune_hardware.selfcheck.checkout import TO_START, install_command


def main() -> int | str:
    if command := install_command(TO_START):
        return f"The checks lack a package. Run: {command}"
    from voxtune.errors import ERROR_PREFIX, VoxtuneError
    from voxtune_hardware.selfcheck.command import check_gpu

    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    parser.add_argument("--device", default="", metavar="D")
    parser.add_argument("--trainer", default="", metavar="NAME")
    parser.add_argument("--base", default="", metavar="NAME")
    parser.add_argument("--only", action="append", default=[], metavar="CHECK")
    parser.add_argument("--time-limit", type=int, metavar="SECONDS")
    parser.add_argument("--json", action="store_true", dest="as_json")
    try:
        return 0 if check_gpu(**vars(parser.parse_args())) else 1
    except (VoxtuneError, OSError) as error:
        return f"{ERROR_PREFIX}{error}"
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
