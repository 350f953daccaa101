import ctypes
import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from ctypes.util import find_library
from dataclasses import replace

import pynvml
import pytest

from tests.deploy.images import runtime_variables
from tests.stand_in_driver import CARDS, StandInCard, StandInDriver
from voxtune_common.hardware.machine import GIB, MIB, DeviceKind, Driver, GpuFault, Host, System, Version
from voxtune_common.hardware.probe import mac_machine, nvidia_machine, probe
from voxtune_common.hardware.torch_build import PUBLISHED_BUILDS, TorchBuild

HOST = Host("box", System.LINUX, 8, 120 * GIB, 100 * GIB, 8 * GIB)
CUDA_13, _, CUDA_126 = PUBLISHED_BUILDS
T4, RTX_3090, A100 = CARDS["Tesla T4"], CARDS["NVIDIA GeForce RTX 3090"], CARDS["NVIDIA A100-SXM4-80GB"]
SLICE = StandInCard("NVIDIA A100-SXM4-80GB MIG 1g.10gb", "8.0", 9728, used_mib=13)


@pytest.fixture(scope="module")
def driver(tmp_path_factory):
    return StandInDriver(tmp_path_factory.mktemp("driver") / "lib")


@pytest.fixture(scope="module")
def see(driver):
    """Probes in a child, since a process cannot unload the stand-in once it has it."""
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, initializer=ctypes.CDLL, initargs=(str(driver.library),)) as child:
        yield lambda torch=CUDA_13, **environment: child.submit(nvidia_machine, HOST, torch, environment).result()


def gpu_ids(machine):
    return [device.id for device in machine.devices if device.kind is DeviceKind.CUDA]


@pytest.mark.parametrize("card", CARDS.values(), ids=CARDS)
def test_card_is_reported_as_the_driver_describes_it(driver, see, card):
    driver.install(replace(card, used_mib=700, utilization=35))
    machine = see()
    gpu, cpu = machine.devices
    assert (gpu.id, gpu.name, str(gpu.capability)) == (driver.uuid(0), card.name, card.capability)
    assert (gpu.total_bytes, gpu.free_bytes) == (card.total_mib * MIB, (card.total_mib - 700) * MIB)
    assert gpu.utilization == 0.35
    assert bool(gpu.unusable) == (float(card.capability) < 7.5)
    assert (cpu.kind, cpu.free_bytes) == (DeviceKind.CPU, 100 * GIB)
    assert (machine.driver, machine.notes) == (Driver("580.95.05", Version(13, 0)), ())


@pytest.mark.parametrize(
    ("status", "reason"),
    [
        (pynvml.NVML_ERROR_DRIVER_NOT_LOADED, "not loaded"),
        (pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH, "does not match the loaded driver"),
        (pynvml.NVML_ERROR_NO_PERMISSION, "permissions"),
        (pynvml.NVML_ERROR_UNKNOWN, "Unknown Error"),
    ],
)
def test_broken_driver_means_cpu_with_the_reason(driver, see, status, reason):
    driver.install(T4, status=status)
    machine = see()
    assert [device.kind for device in machine.devices] == [DeviceKind.CPU]
    assert reason in machine.notes[0]


def test_missing_driver_means_cpu_with_the_reason():
    if sys.platform != "linux" or find_library("nvidia-ml"):
        pytest.skip("Needs a Linux machine without the NVIDIA driver")
    machine = probe()
    assert [device.kind for device in machine.devices] == [DeviceKind.CPU]
    assert "no NVIDIA driver" in machine.notes[0]


def test_driver_without_cards_says_so(driver, see):
    driver.install()
    assert see().notes == ("NVIDIA driver 580.95.05 sees no card",)


def test_lost_card_neither_hides_nor_renumbers_the_others(driver, see):
    driver.install(replace(T4, status=pynvml.NVML_ERROR_GPU_IS_LOST), T4)
    assert gpu_ids(see()) == gpu_ids(see(CUDA_VISIBLE_DEVICES="1")) == [driver.uuid(1)]
    assert "GPU 0 does not answer (GPU is lost)" in see().notes[0]


def test_container_with_a_mig_slice_asks_the_slice_for_its_memory(driver, see):
    foreign = replace(SLICE, status=pynvml.NVML_ERROR_NO_PERMISSION)
    driver.install(replace(A100, memory_status=pynvml.NVML_ERROR_NO_PERMISSION, slices=(None, foreign, SLICE)))
    part, _ = see().devices
    assert (part.id, part.mig_slice, part.capability) == (driver.uuid(0, 2), True, (8, 0))
    assert (part.free_bytes, part.utilization) == (9715 * MIB, None)


def test_card_in_mig_mode_without_slices_is_not_offered(driver, see):
    driver.install(replace(A100, slices=()))
    machine = see()
    assert gpu_ids(machine) == []
    assert machine.notes == ("GPU 0 is in MIG mode and has no slice; create one, or turn MIG off",)
    assert machine.faults == (GpuFault("GPU 0 is in MIG mode and has no slice", "create one, or turn MIG off"),)


def test_unified_memory_card_draws_on_system_memory(driver, see):
    driver.install(StandInCard("NVIDIA GB10", "12.1", 0, memory_status=pynvml.NVML_ERROR_NOT_SUPPORTED))
    gpu, _ = see().devices
    assert (gpu.total_bytes, gpu.free_bytes, gpu.unified_memory, gpu.unusable) == (120 * GIB, 100 * GIB, True, "")


@pytest.mark.parametrize(
    ("value", "expected", "note"),
    [
        ("2,0", [2, 0], None),
        (" 1, 2,", [1, 2], None),
        ("1gpu,2", [1, 2], None),
        ("", [], "hides every GPU"),
        ("-1", [], "hides every GPU"),
        ("0,2,-1,1", [0, 2], "ends at '-1'"),
        ("0,7,1", [0], "ends at '7'"),
        ("all", [], "ends at 'all'"),
        ("1,1", [], "twice"),
        ("{2},{0}", [2, 0], None),
        ("{1:.12}", [1], None),
        ("GPU-", [], "exactly one"),
        ("{0},GPU-none,{1}", [0], "ends at 'GPU-none'"),
    ],
)
def test_cuda_visible_devices_is_read_as_cuda_reads_it(driver, see, value, expected, note):
    driver.install(T4, T4, T4)
    machine = see(CUDA_VISIBLE_DEVICES=value.format(*map(driver.uuid, range(3))))
    assert gpu_ids(machine) == [driver.uuid(index) for index in expected]
    assert note in machine.notes[0] if note else machine.notes == ()


def test_cuda_visible_devices_names_slices_singly_or_by_their_card(driver, see):
    driver.install(T4, replace(A100, slices=(SLICE, SLICE)))
    assert gpu_ids(see(CUDA_VISIBLE_DEVICES=driver.uuid(1, 1))) == [driver.uuid(1, 1)]
    assert gpu_ids(see(CUDA_VISIBLE_DEVICES="1")) == [driver.uuid(1, 0), driver.uuid(1, 1)]


def test_index_among_unlike_cards_comes_with_a_note_on_the_order(driver, see):
    driver.install(T4, RTX_3090)
    assert "nvidia-smi's order" in see(CUDA_VISIBLE_DEVICES="0").notes[0]
    assert see(CUDA_VISIBLE_DEVICES="0", CUDA_DEVICE_ORDER="PCI_BUS_ID").notes == ()
    assert see(CUDA_VISIBLE_DEVICES=driver.uuid(0)).notes == ()


@pytest.mark.parametrize(
    ("name", "torch", "cuda", "cause", "remedy"),
    [
        ("Tesla P40", CUDA_13, 13000, "no kernels for compute capability 6.1", "Install the CUDA 12.6 build"),
        ("Tesla V100-SXM2-16GB", CUDA_13, 13000, "no kernels", "Install the CUDA 12.6 build"),
        ("NVIDIA GeForce RTX 5090", CUDA_126, 12080, "no kernels", "Install the CUDA 12.8 build"),
        ("Tesla T4", CUDA_13, 12040, "needs CUDA 13", "Install the CUDA 12.8 build"),
        ("Tesla T4", CUDA_126, 11080, "needs CUDA 12", "Update the NVIDIA driver"),
        ("Tesla T4", TorchBuild("2.11.0+cpu"), 13000, "built without CUDA", "Install the CUDA 13.0 build"),
        ("Tesla T4", None, 13000, "not installed", "Install the CUDA 13.0 build"),
    ],
)
def test_card_that_torch_cannot_use_is_listed_with_the_remedy(driver, see, name, torch, cuda, cause, remedy):
    driver.install(CARDS[name], cuda=cuda)
    gpu, _ = see(torch).devices
    assert cause in gpu.fault.cause
    assert remedy in gpu.fault.remedy_sentence
    assert gpu.unusable == f"{gpu.fault.cause}. {gpu.fault.remedy_sentence}"


def test_unlike_cards_are_given_one_remedy_that_serves_both(driver, see):
    driver.install(T4, CARDS["Tesla P40"], version="550.54.15", cuda=12040)
    first, second, _ = see().devices
    assert first.fault.remedy == second.fault.remedy
    assert first.fault.remedy.endswith(" -m voxtune_common.hardware.install_torch cu126`")


def test_a_remedy_says_which_card_it_would_cost(driver, see):
    driver.install(CARDS["Tesla P40"], CARDS["NVIDIA GeForce RTX 5090"])
    assert see().devices[0].fault.remedy.endswith("cu126`, which gives up the card of compute capability 12.0")


def test_in_an_image_the_remedy_is_to_build_another(driver, see):
    driver.install(CARDS["Tesla P40"])
    assert "`--build-arg TORCH=cu126`" in see(**runtime_variables("Dockerfile.cuda")).devices[0].fault.remedy


def test_pascal_is_usable_with_the_cuda_126_build_on_an_older_minor_driver(driver, see):
    driver.install(CARDS["Tesla P40"], version="535.183.01", cuda=12020)
    assert see(CUDA_126).devices[0].unusable == ""


def test_probe_finds_the_library_on_the_search_path_and_never_imports_torch(driver):
    driver.install(T4, RTX_3090)
    script = (
        "import sys; from voxtune_common.hardware.probe import probe;"
        "print([device.name for device in probe().devices], 'torch' in sys.modules)"
    )
    environment = os.environ | driver.environment | {"CUDA_VISIBLE_DEVICES": "0"}
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert output.strip() == "['Tesla T4', 'CPU'] False"


@pytest.mark.parametrize("release", ["15.1", "15.3.1", "15.10", "26.0", "26"])
def test_apple_silicon_offers_two_thirds_of_its_memory(release):
    mac = Host("mac", System.MACOS, 8, 24 * GIB, 20 * GIB)
    gpu, _ = mac_machine(mac, TorchBuild("2.11.0"), "arm64", release).devices
    assert (gpu.kind, gpu.total_bytes, gpu.free_bytes) == (DeviceKind.MPS, 16 * GIB, 16 * GIB)


@pytest.mark.parametrize(
    ("processor", "release", "reason"),
    [("x86_64", "15.1", "arm64"), *(("arm64", old, "needs macOS 15.1") for old in ("13.6", "14.7.1", "15", "15.0.1"))],
)
def test_mac_without_mps_means_cpu_with_the_reason(processor, release, reason):
    machine = mac_machine(replace(HOST, system=System.MACOS), TorchBuild("2.11.0"), processor, release)
    assert [device.kind for device in machine.devices] == [DeviceKind.CPU]
    assert reason in machine.notes[0]
