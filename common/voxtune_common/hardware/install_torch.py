"""Installs the build of torch that this machine's driver and cards need, into the Python that runs it.

`make setup` runs it before anything else is installed, so it may import only uv, nvidia-ml-py and psutil.
"""

import argparse
import subprocess
import sys
from collections.abc import Collection, Iterable
from importlib.metadata import distributions

from voxtune_common.hardware.host import probe_host
from voxtune_common.hardware.machine import Driver, System, Version
from voxtune_common.hardware.nvidia import read_nvidia
from voxtune_common.hardware.torch_build import (
    PUBLISHED_BUILDS,
    TORCH_VERSION,
    TorchBuild,
    best_build,
    by_this_python,
    installed_torch,
    why_unusable,
)

BUILDS = {build.name: build for build in (*PUBLISHED_BUILDS, TorchBuild(TORCH_VERSION))}
_USUAL_BUILD = {System.LINUX: "cu130", System.WINDOWS: "cpu", System.MACOS: "cpu"}


def needed_build(cards: Collection[Version], driver: Driver | None, installed: TorchBuild | None) -> TorchBuild | None:
    """None where no published build would run more of the cards than the installed one, as where there is no card."""
    if installed and installed.version.partition("+")[0] != TORCH_VERSION:
        installed = None
    kept = installed or BUILDS["cpu"]
    best = best_build(cards, driver, (kept, *PUBLISHED_BUILDS))
    return None if best is kept else best


def uv_arguments(build: TorchBuild, system: System, installed_packages: Iterable[str]) -> list[str]:
    # Any build satisfies torch==VERSION. NVIDIA's packages for CUDA 12 and 13 differ in name and share file names,
    # so one that is installed may since have been written over.
    libraries = [name for name in installed_packages if name.startswith("nvidia-")]
    return [
        *([] if build.name == _USUAL_BUILD[system] else [f"--torch-backend={build.name}"]),
        *(f"--reinstall-package={name}" for name in ("torch", "torchaudio", *libraries)),
        *(f"{name}=={TORCH_VERSION}" for name in ("torch", "torchaudio")),
    ]


def install(build: TorchBuild, system: System) -> None:
    print(f"Installing the {build.name} build of torch {TORCH_VERSION}.", flush=True)
    arguments = uv_arguments(build, system, (package.name for package in distributions()))
    if subprocess.run(
        [sys.executable, "-m", "uv", "pip", "install", "--python", sys.executable, *arguments]
    ).returncode:
        sys.exit(f"The {build.name} build of torch was not installed. The reason is above.")


def main() -> None:
    parser = argparse.ArgumentParser(f"python -m {__package__}.install_torch", description=__doc__.splitlines()[0])
    parser.add_argument("build", nargs="?", choices=BUILDS, help="this build, whatever the cards are")
    named = BUILDS.get(parser.parse_args().build)
    host = probe_host()
    if named and named.cuda and host.system is System.MACOS:
        parser.error("macOS has no CUDA. The cpu build runs on Apple's GPU too.")

    report = read_nvidia(host)
    cards = [device for card in report.cards for device in card.devices]
    capabilities = [card.capability for card in cards]
    installed = installed_torch()
    build = named or needed_build(capabilities, report.driver, installed)
    if build:
        install(build, host.system)
    elif report.fault and host.system is not System.MACOS:
        print(f"No build of torch was chosen for a GPU: {report.fault.as_sentences()}")
    for card in cards:
        if fault := why_unusable(card.capability, build or installed, report.driver, capabilities, by_this_python):
            print(f"{card.name} cannot be used: {fault.as_sentences()}")


if __name__ == "__main__":
    main()
