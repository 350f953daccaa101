"""The checks behind `voxtune doctor`. Each says what it found and, if that is not well, what to do."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import httpx
from socksio import SOCKSError

from voxtune.v1.hardware_pb2 import VERDICT_OK, VERDICT_PROBLEM, VERDICT_WARNING, Check, Verdict, Worker
from voxtune_common.hardware.machine import GIB, Device, DeviceKind, Machine, size_text
from voxtune_common.hardware.messages import machine_from
from voxtune_common.hardware.precision import choose_precision, precision_name
from voxtune_hardware.fleet import release_0_1_0
from voxtune_hardware.planning.rules import MORE_SHARED_MEMORY, MOST_LOADER_WORKERS, shared_memory_places

DEFAULT_HUB = "https://huggingface.co"
HUB_TIMEOUT_SECONDS = 5
# A 336 M parameter model has 1.3 GiB of weights, and 5 GiB in each of two checkpoints and a third being written.
AMPLE_DISK_BYTES = 20 * GIB
LEAST_DISK_BYTES = 2 * GIB
MISSING_GPU_REMEDY = "If there should be a GPU, see that nvidia-smi lists it, and in Docker add --gpus all."


def check_fleet(workers: Sequence[Worker], trainers: Sequence[str]) -> list[Check]:
    checks = [_check_services(workers, trainers)]
    said = set()
    for worker in workers:
        machine = machine_from(worker)
        found = [("disk", _check_disk(worker.host.free_disk_bytes))]
        if worker.service in trainers:
            found = [*_check_gpus(machine), ("shared memory", _check_shared_memory(machine)), *found]
        for about, check in found:
            # The services of one machine mostly find the same.
            if (key := (machine.host.name, about, check.verdict)) not in said:
                said.add(key)
                check.host = machine.host.name
                checks.append(check)
    return checks


def _check(subject: str, verdict: Verdict, finding: str, remedy: str = "") -> Check:
    return Check(subject=subject, verdict=verdict, finding=f"{finding}.", remedy=remedy)


def _check_services(workers: Sequence[Worker], trainers: Sequence[str]) -> Check:
    services = {worker.service for worker in workers}
    missing = [name for name in ("datasets", *trainers) if name not in services]
    if not missing:
        return _check("workers", VERDICT_OK, f"Every service has a worker: {', '.join(sorted(services))}")
    remedy = f"Jobs that need one will wait. Install voxtune[{','.join(missing)}], and see that the service starts."
    return _check("workers", VERDICT_WARNING, f"No worker is up for {', '.join(missing)}", remedy)


def _check_gpus(machine: Machine) -> Iterator[tuple[str, Check]]:
    if machine.torch_version:
        driver = machine.driver
        with_driver = f", on NVIDIA driver {driver.version} (up to CUDA {driver.cuda})" if driver else ""
        yield machine.torch_version, _check("torch", VERDICT_OK, f"torch {machine.torch_version}{with_driver}")
    else:
        yield "", _check("torch", VERDICT_PROBLEM, "torch is not installed", "Install the trainer's extra of voxtune.")
    gpus = [device for device in machine.devices if device.kind is not DeviceKind.CPU]
    for device in gpus:
        yield device.id, _check_gpu(device)
    outcome = "Not every GPU may be as expected" if gpus else "Jobs run on the CPU"
    for fault in machine.faults or map(release_0_1_0.fault_in_note, machine.notes):
        remedy = fault.remedy_sentence or MISSING_GPU_REMEDY
        yield fault.cause, _check("gpu", VERDICT_WARNING, f"{outcome}: {fault.cause}", remedy)


def _check_gpu(device: Device) -> Check:
    if device.unusable:
        fault = device.fault or release_0_1_0.fault_in_unusable(device.unusable)
        return _check("gpu", VERDICT_PROBLEM, f"{device.name} cannot be used: {fault.cause}", fault.remedy_sentence)
    memory = f"{size_text(device.free_bytes)} of {size_text(device.total_bytes)} free"
    return _check(
        "gpu", VERDICT_OK, f"{device.name} trains in {precision_name(choose_precision(device).value)}; {memory}"
    )


def _check_shared_memory(machine: Machine) -> Check:
    places = shared_memory_places(machine.host)
    if places is None:
        return _check("shared memory", VERDICT_OK, "This system sets no limit")
    finding = f"/dev/shm has {size_text(machine.host.shared_memory_bytes or 0)}"
    if places >= min(MOST_LOADER_WORKERS, machine.host.cpus):
        return _check("shared memory", VERDICT_OK, finding)
    effect = f"room for {places} loader processes" if places > 1 else "too little for loader processes or several GPUs"
    return _check("shared memory", VERDICT_WARNING, f"{finding}, which is {effect}", MORE_SHARED_MEMORY)


def _check_disk(free_bytes: int) -> Check:
    finding = f"{size_text(free_bytes)} is free under VOXTUNE_HOME"
    if free_bytes >= AMPLE_DISK_BYTES:
        return _check("disk", VERDICT_OK, finding)
    return _check(
        "disk",
        VERDICT_WARNING if free_bytes >= LEAST_DISK_BYTES else VERDICT_PROBLEM,
        f"{finding}, and the checkpoints of a large model take about {size_text(AMPLE_DISK_BYTES)}",
        "Delete old jobs, datasets and models, or set VOXTUNE_HOME to a folder on a larger disk.",
    )


def check_hub(environment: Mapping[str, str], models_dir: Path | None, installations: Sequence[Path] = ()) -> Check:
    """Asks the hub's front page, and so may block for a few seconds."""
    folders = dict.fromkeys(installations, "VOXTUNE_INSTALLATIONS")
    folders |= {models_dir: "VOXTUNE_MODELS_DIR"} if models_dir else {}
    for folder, variable in folders.items():
        if not folder.is_dir():
            finding = f"{variable} names {folder}, which is not a folder"
            return _check("model hub", VERDICT_PROBLEM, finding, "Create it, or correct the variable.")
    endpoint = environment.get("HF_ENDPOINT") or DEFAULT_HUB
    if environment.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
        fault, remedy = "HF_HUB_OFFLINE is set", "Unset it"
    elif cause := _why_unreachable(endpoint):
        fault, remedy = f"The hub cannot be reached ({cause})", "Check the network, or set HTTPS_PROXY or HF_ENDPOINT"
    else:
        return _check("model hub", VERDICT_OK, "The hub answers")
    if folders:
        places = ", ".join(map(str, folders))
        return _check("model hub", VERDICT_OK, f"{fault}, so bases come from {places} and the hub's cache")
    finding = f"{fault}, so only bases that were downloaded before can be used"
    return _check("model hub", VERDICT_WARNING, finding, f"{remedy}, or put the weights under VOXTUNE_MODELS_DIR.")


def _why_unreachable(endpoint: str) -> str:
    if not endpoint.startswith(("http://", "https://")):
        return "HF_ENDPOINT does not begin with https://"
    try:
        # The hub's own client uses httpx, so the same proxy variables apply.
        status = httpx.head(endpoint, timeout=HUB_TIMEOUT_SECONDS, follow_redirects=True).status_code
    except (httpx.HTTPError, httpx.InvalidURL, SOCKSError, OSError, ValueError) as error:
        return str(error) or type(error).__name__
    # A mirror need not have a front page.
    return f"HTTP {status}" if status >= 500 or status == httpx.codes.PROXY_AUTHENTICATION_REQUIRED else ""
