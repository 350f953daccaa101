import os
import re
import subprocess
import sys
import tomllib
import zipfile

import pytest

from tests.deploy.chart import CHECKOUT
from tests.stand_in_driver import CARDS, StandInDriver
from voxtune_common.hardware.install_torch import BUILDS, needed_build, uv_arguments
from voxtune_common.hardware.machine import Driver, System, Version
from voxtune_common.hardware.torch_build import TORCH_VERSION, TorchBuild

CONSTRAINTS = CHECKOUT / "constraints.txt"


@pytest.mark.parametrize(
    ("cards", "driver", "installed", "expected"),
    [
        ("", None, None, None),
        ("", "13.0", "cu126", None),
        ("8.9", "13.0", None, "cu130"),
        ("8.9", "13.2", "cpu", "cu130"),
        ("7.5", "12.2", None, "cu128"),
        ("12.0", "12.8", "cu130", "cu128"),
        ("12.0", "13.0", "cu126", "cu130"),
        ("6.1", "13.0", None, "cu126"),
        ("7.0", "12.4", "cu130", "cu126"),
        ("6.1 8.9", "13.0", "cu130", "cu126"),
        ("6.1 6.1 12.0", "13.0", None, "cu130"),
        # What runs every card is left alone.
        ("8.9", "13.0", "cu126", None),
        # No build runs on this driver, so it is the one that will after an update.
        ("6.1", "11.4", None, "cu126"),
        ("3.7", "11.4", None, None),
    ],
)
def test_the_build_follows_from_the_cards_and_the_driver(cards, driver, installed, expected):
    capabilities = [Version.parse(card) for card in cards.split()]
    build = needed_build(capabilities, driver and Driver("", Version.parse(driver)), BUILDS.get(installed))
    assert build is BUILDS.get(expected)


def test_another_release_of_torch_is_replaced_by_the_right_build_and_not_by_the_usual_one():
    old = TorchBuild("2.10.0+cu126", Version(12, 6), BUILDS["cu126"].kernels)
    assert needed_build([Version(6, 1)], None, old) is BUILDS["cu126"]


@pytest.mark.parametrize(
    ("system", "name", "own_index"),
    [
        (System.LINUX, "cu130", False),
        (System.LINUX, "cu126", True),
        (System.LINUX, "cpu", True),
        (System.WINDOWS, "cu130", True),
        (System.WINDOWS, "cpu", False),
        (System.MACOS, "cpu", False),
    ],
)
def test_only_the_usual_build_of_a_system_comes_from_the_usual_index(system, name, own_index):
    assert (f"--torch-backend={name}" in uv_arguments(BUILDS[name], system, [])) == own_index


def test_it_installs_the_release_that_the_project_requires():
    extras = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert {f"torch=={TORCH_VERSION}", f"torchaudio=={TORCH_VERSION}"} <= set(extras["training"])


def uv(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "uv", "--quiet", *map(str, arguments)], check=True, **options)


@pytest.mark.slow
@pytest.mark.parametrize("release", ["12.6.3", "12.8.1"])
def test_the_constraints_admit_the_libraries_of_cuda_12(release):
    wanted = f"cuda-toolkit[cublas,cudart]=={release}\ncuda-bindings>=12.9,<13"
    command = "pip", "compile", "-", "--python-platform=x86_64-manylinux_2_28", "--constraint", CONSTRAINTS
    assert "nvidia-cublas-cu12==" in uv(*command, input=wanted, stdout=subprocess.PIPE, text=True).stdout


def write_wheel(folder, name, version, files, requires=""):
    info = f"{name}-{version}.dist-info"
    files = files | {
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name.replace('_', '-')}\nVersion: {version}\n{requires}",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)


def write_build(folder, name):
    """As the published builds do, it requires a library whose files have the same names for every CUDA."""
    cuda, version = BUILDS[name].cuda, f"{TORCH_VERSION}+{name}"
    library = f"nvidia_cudnn_cu{cuda.major}"
    torch = {"torch/__init__.py": "", "torch/version.py": f"__version__ = '{version}'\ncuda = '{cuda}'\n"}
    folder.mkdir()
    write_wheel(folder, "torch", version, torch, f"Requires-Dist: {library}\n")
    write_wheel(folder, "torchaudio", version, {})
    write_wheel(folder, library, "1", {"nvidia/cudnn.so": name})


@pytest.mark.slow
def test_a_new_environment_gets_its_cards_build_and_the_remedy_changes_it_when_pasted(tmp_path):
    environment, driver = tmp_path / "Ann's venv", StandInDriver(tmp_path / "driver")
    first = re.search(r"\$\(INSTALL\) ([\w -]+)\n", (CHECKOUT / "Makefile").read_text())[1].split()
    uv("venv", "--python", sys.executable, environment)
    uv("pip", "install", "--python", environment, "--constraint", CONSTRAINTS, "uv", *first)
    (site,) = environment.glob("lib/*/site-packages")
    for name in ("cu130", "cu126"):
        write_build(tmp_path / name, name)

    def run(command, offered="."):
        offline = {"UV_OFFLINE": "1", "UV_CONFIG_FILE": str(tmp_path / "uv.toml")}
        (tmp_path / "uv.toml").write_text(f'no-index = true\nno-cache = true\nfind-links = ["{offered}"]\n')
        variables = driver.environment | offline | {"PATH": os.defpath, "PYTHONPATH": str(CHECKOUT / "common")}
        return subprocess.run(command, shell=True, cwd=tmp_path, env=variables, capture_output=True, text=True)

    def installed():
        return [path.name for path in site.glob("torch-*")], (site / "nvidia/cudnn.so").read_text()

    python = f'"{environment}/bin/python"'
    setup = f"{python} -m voxtune_common.hardware.install_torch"
    driver.install()
    assert "sees no card" in run(setup).stdout
    assert not (site / "torch").exists()

    driver.install(CARDS["Tesla T4"])
    assert run(setup, "cu130").returncode == 0
    assert installed() == (["torch-2.11.0+cu130.dist-info"], "cu130")

    driver.install(CARDS["Tesla P40"])
    fault = run(f"{python} -c 'from voxtune_common.hardware.probe import probe; print(probe().devices[0].unusable)'")
    remedy = fault.stdout.split("`")[1]
    failed = run(remedy)
    assert (failed.returncode, "cu126 build of torch was not installed" in failed.stderr) == (1, True)
    assert installed() == (["torch-2.11.0+cu130.dist-info"], "cu130")
    assert run(remedy, "cu126").returncode == 0
    assert installed() == (["torch-2.11.0+cu126.dist-info"], "cu126")

    assert "Tesla P40 cannot be used" in run(f"{setup} cu130", "cu130").stdout
    assert installed() == (["torch-2.11.0+cu130.dist-info"], "cu130")
    assert "invalid choice: '12.6'" in run(f"{setup} 12.6").stderr
