"""Which cards the installed torch can run on, read from its files: importing it costs seconds and 400 MB."""

import importlib.util
import re
import runpy
import shlex
import subprocess
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from voxtune_common.hardware.machine import Driver, GpuFault, Version

TORCH_VERSION = "2.11.0"

# Jetson parts run only kernels made for them, and no other card runs theirs.
_JETSON = frozenset({Version(5, 3), Version(6, 2), Version(7, 2), Version(8, 7), Version(10, 1)})


@dataclass(frozen=True)
class TorchBuild:
    version: str
    cuda: Version | None = None
    kernels: frozenset[Version] = frozenset()
    """The capabilities that it has machine code for."""
    portable_kernels: frozenset[Version] = frozenset()
    """The capabilities that it has PTX for, which the driver compiles for any later card."""

    @property
    def name(self) -> str:
        """As PyTorch and uv call it."""
        return f"cu{self.cuda.major}{self.cuda.minor}" if self.cuda else "cpu"

    def has_kernels_for(self, capability: Version) -> bool:
        if capability in self.kernels or any(ptx <= capability for ptx in self.portable_kernels):
            return True
        if capability in _JETSON:
            return False
        return any(code.major == capability.major and code <= capability for code in self.kernels - _JETSON)

    def runs_on(self, driver: Driver | None) -> bool:
        """Within one major release, CUDA runs on an older driver too."""
        return self.cuda is not None and (driver is None or driver.cuda.major >= self.cuda.major)


def _release(cuda: str, kernels: str) -> TorchBuild:
    return TorchBuild(TORCH_VERSION, Version.parse(cuda), frozenset(map(Version.parse, kernels.split())))


PUBLISHED_BUILDS = (
    _release("13.0", "7.5 8.0 8.6 9.0 10.0 11.0 12.0"),
    _release("12.8", "7.5 8.0 8.6 9.0 10.0 12.0"),
    _release("12.6", "5.0 6.0 7.0 7.5 8.0 8.6 9.0"),
)


@cache
def installed_torch() -> TorchBuild | None:
    spec = importlib.util.find_spec("torch")
    return read_torch_build(Path(spec.origin).parent) if spec and spec.origin else None


def read_torch_build(package: Path) -> TorchBuild:
    constants = runpy.run_path(str(package / "version.py"))
    version = constants["__version__"]
    if not constants.get("cuda"):
        return TorchBuild(version)
    cuda = Version.parse(constants["cuda"])
    header = package / "include/ATen/cuda/CUDAConfig.h"
    if not header.is_file():  # Slimmed images drop the headers.
        published = next((build for build in PUBLISHED_BUILDS if build.cuda and build.cuda <= cuda), None)
        return TorchBuild(version, cuda, (published or PUBLISHED_BUILDS[-1]).kernels)
    targets = re.findall(r"code=(sm|compute)_(\d+)(\d)", header.read_text(encoding="utf-8"))

    def capabilities(form: str) -> frozenset[Version]:
        return frozenset(Version(int(major), int(minor)) for kind, major, minor in targets if kind == form)

    return TorchBuild(version, cuda, capabilities("sm"), capabilities("compute"))


def best_build(
    cards: Collection[Version], driver: Driver | None, builds: Sequence[TorchBuild] = PUBLISHED_BUILDS
) -> TorchBuild:
    """The first that runs the newest card and most of the others or, failing that, would after a driver update."""

    def merit(build: TorchBuild) -> tuple[list[Version], list[Version]]:
        served = sorted(filter(build.has_kernels_for, cards), reverse=True)
        return served if build.runs_on(driver) else [], served

    return max(builds, key=merit)


def by_make(build: TorchBuild) -> str:
    return f"with `make setup TORCH={build.name}`"


def by_rebuilding_the_image(build: TorchBuild) -> str:
    return f"by building the image from Dockerfile.cuda with `--build-arg TORCH={build.name}`"


def by_this_python(build: TorchBuild) -> str:
    join = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return f"with `{join([sys.executable, '-m', f'{__package__}.install_torch', build.name])}`"


def why_unusable(
    capability: Version,
    build: TorchBuild | None,
    driver: Driver | None = None,
    beside: Collection[Version] = (),
    how_to_install: Callable[[TorchBuild], str] = by_make,
) -> GpuFault | None:
    """Why this torch cannot run on such a card and what would, or None if it can. `beside` are the machine's cards."""
    if build is None:
        cause = "torch is not installed"
    elif build.cuda is None:
        cause = f"torch {build.version} was built without CUDA"
    elif not build.has_kernels_for(capability):
        cause = f"torch {build.version} has no kernels for compute capability {capability}"
    elif driver and not build.runs_on(driver):
        cause = f"torch {build.version} needs CUDA {build.cuda.major}, and driver {driver.version} has {driver.cuda}"
    else:
        return None

    fitting = [each for each in PUBLISHED_BUILDS if each.has_kernels_for(capability)]
    if not fitting:
        return GpuFault(cause, "no published build of torch supports this card")
    wanted = best_build([capability, *beside], driver, fitting)
    remedy = f"install the CUDA {wanted.cuda} build of torch and torchaudio {how_to_install(wanted)}"
    if not wanted.runs_on(driver):
        if build and build.cuda and build.has_kernels_for(capability):
            return GpuFault(cause, _driver_update(build.cuda))
        remedy = f"{_driver_update(wanted.cuda)}, and {remedy}"
    if lost := [card for card in beside if build and build.has_kernels_for(card) and not wanted.has_kernels_for(card)]:
        remedy = f"{remedy}, which gives up the card of compute capability {max(lost)}"
    return GpuFault(cause, remedy)


def _driver_update(cuda: Version | None) -> str:
    assert cuda is not None
    return f"update the NVIDIA driver to one for CUDA {cuda.major} or later"
