"""Writes the trainers of the `Settings.trainer` oneof into the chart's schema and the Compose file."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from tools.protos import CHECKOUT, Protos

SCHEMA = "deploy/helm/voxtune/values.schema.json"
COMPOSE = "deploy/compose/compose.yaml"
# It runs on a device and reaches the hub, so it is deployed as a trainer is.
CLEANER = "cleaner"
# Each matches just the part that is generated.
SCHEMA_TRAINERS = re.compile(r'(?<="trainer": \{"enum": )\[[^\]]*\]')
COMPOSE_TRAINERS = re.compile(r"(?<=# BEGIN trainers\n).*?(?=  # END trainers\n)", re.S)
COMPOSE_SERVICES = """\
  TRAINER:
    <<: *cpu-trainer
    image: voxtune:local-TRAINER-cpu
    build: {context: ../.., dockerfile: Dockerfile.cpu, args: {SERVICE: TRAINER}}
    command: [serve, TRAINER]
    environment: {<<: *trainer-environment, VOXTUNE_ADVERTISE_ADDRESS: "TRAINER:50051"}

  TRAINER-gpu:
    <<: *gpu-trainer
    image: voxtune:local-TRAINER-${VOXTUNE_TORCH:-cu130}
    build: {context: ../.., dockerfile: Dockerfile.cuda, args: {SERVICE: TRAINER, TORCH: "${VOXTUNE_TORCH:-cu130}"}}
    command: [serve, TRAINER]
    environment: {<<: *trainer-environment, VOXTUNE_ADVERTISE_ADDRESS: "TRAINER-gpu:50051"}
"""


def outdated_files(checkout: Path, trainers: Sequence[str]) -> dict[Path, str]:
    """Each with the text that it should have."""
    workers = [*trainers, CLEANER]
    services = "\n".join(COMPOSE_SERVICES.replace("TRAINER", worker) for worker in workers)
    outdated = {}
    for name, pattern, part in ((SCHEMA, SCHEMA_TRAINERS, json.dumps(workers)), (COMPOSE, COMPOSE_TRAINERS, services)):
        present = (checkout / name).read_text(encoding="utf-8")
        wanted, count = pattern.subn(part, present)
        if count != 1:
            sys.exit(f"{name} must have one place for the trainers, which matches {pattern.pattern}. It has {count}.")
        if wanted != present:
            outdated[checkout / name] = wanted
    return outdated


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", nargs="?", type=Path, default=CHECKOUT)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file is out of date")
    arguments = parser.parse_args()
    outdated = outdated_files(arguments.checkout, list(Protos(arguments.checkout / "proto").trainers()))
    if arguments.check and outdated:
        sys.exit(f"The trainers are out of date in {', '.join(path.name for path in outdated)}. Run: make protos")
    for path, text in outdated.items():
        path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
