"""Which cards the installed torch can run on, read from its files: importing it costs seconds and 400 MB."""

import importlib.util
import re
import runpy
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from voxtune_common.hardware.machine import Driver, GpuFault, Version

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
    return TorchBuild("2.11", Version.parse(cuda), frozenset(map(Version.parse, kernels.split())))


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


def why_unusable(capability: Version, build: TorchBuild | None, driver: Driver | None = None) -> GpuFault | None:
    """Why this torch cannot run on such a card and what would, or None if it can."""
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
    return GpuFault(cause, _remedy(capability, driver))


def _remedy(capability: Version, driver: Driver | None) -> str:
    builds = [build for build in PUBLISHED_BUILDS if build.has_kernels_for(capability)]
    if not builds:
        return "no published build of torch supports this card"
    if ready := next((build for build in builds if build.runs_on(driver)), None):
        return f"install the CUDA {ready.cuda} build of torch and torchaudio"
    return f"update the NVIDIA driver and use the CUDA {builds[0].cuda} build of torch and torchaudio"
