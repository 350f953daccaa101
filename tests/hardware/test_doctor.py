import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.hardware.made_up import HOST, PASCAL, T4, gpu, worker
from voxtune.v1.hardware_pb2 import VERDICT_OK, VERDICT_PROBLEM, VERDICT_WARNING
from voxtune_common.hardware.machine import GIB, MIB, Driver, GpuFault, Version
from voxtune_common.hardware.messages import machine_from, machine_message
from voxtune_common.hardware.torch_build import PUBLISHED_BUILDS, why_unusable
from voxtune_hardware.doctor import check_fleet, check_hub


def checks(*gpus, services=("datasets", "f5", "rvc"), disk=100 * GIB, torch="2.11.0", faults=(), **machine):
    reports, found = [], replace(worker(*gpus, **machine).machine, torch_version=torch)
    for number, service in enumerate(services):
        report = machine_message(found.with_faults(faults) if faults else found)
        report.service, report.host.free_disk_bytes = service, disk - number * 200 * MIB
        reports.append(report)
    return check_fleet(reports, ["f5", "rvc"])


def fault(found):
    (check,) = [each for each in found if each.verdict != VERDICT_OK]
    return check


def test_healthy_machine_is_reported_once_for_all_its_services():
    found = checks(gpu(T4), gpu(T4, 1))
    assert sorted(check.subject for check in found) == ["disk", "gpu", "gpu", "shared memory", "torch", "workers"]
    assert {(check.verdict, check.remedy) for check in found} == {(VERDICT_OK, "")}


def test_driver_too_old_for_the_torch_build_names_the_build_to_install():
    reason = why_unusable(Version(7, 5), PUBLISHED_BUILDS[0], Driver("550.54.15", Version(12, 4)))
    check = fault(checks(gpu(T4).with_fault(reason)))
    assert (check.verdict, check.host) == (VERDICT_PROBLEM, "box")
    assert "driver 550.54.15 has 12.4" in check.finding
    assert check.remedy == "Install the CUDA 12.8 build of torch and torchaudio with `make setup TORCH=cu128`."


def test_punctuation_within_a_cause_does_not_end_it():
    hidden = fault(checks(faults=[GpuFault("CUDA_VISIBLE_DEVICES ends at 'a; b'", "correct it")]))
    assert (hidden.finding, hidden.remedy) == (
        "Jobs run on the CPU: CUDA_VISIBLE_DEVICES ends at 'a; b'.",
        "Correct it.",
    )
    unusable = fault(checks(gpu(T4).with_fault(GpuFault("torch 2. dev has no kernels", "install another"))))
    assert unusable.finding == "Tesla T4 cannot be used: torch 2. dev has no kernels."
    assert unusable.remedy == "Install another."


def test_a_report_has_each_fault_typed_and_as_text():
    card = gpu(T4).with_fault(GpuFault("torch is not installed", "install it"))
    machine = worker(card).machine.with_faults([GpuFault("GPU 1 is lost", "restart"), GpuFault("GPU 2 is hidden")])
    report = machine_message(machine)
    assert report.devices[0].unusable == "torch is not installed. Install it."
    assert report.notes == ["GPU 1 is lost; restart", "GPU 2 is hidden"]
    assert machine_from(report) == machine


def test_a_worker_of_release_0_1_0_that_sends_only_text_gets_the_same_checks():
    cause, remedy = "torch 2.11.0+cpu was built without CUDA", "the CUDA 13.0 build of torch and torchaudio"
    typed = checks(
        gpu(T4).with_fault(GpuFault(cause, f"install {remedy}")),
        faults=[GpuFault("GPU 1 is in MIG mode and has no slice", "create one, or turn MIG off")],
    )
    text = checks(
        gpu(T4, unusable=f"{cause}. Install {remedy}."),
        notes=("GPU 1 is in MIG mode and has no slice; create one, or turn MIG off",),
    )
    assert text == typed
    assert [(check.finding, check.remedy) for check in text if check.subject == "gpu"] == [
        (f"Tesla T4 cannot be used: {cause}.", f"Install {remedy}."),
        ("Not every GPU may be as expected: GPU 1 is in MIG mode and has no slice.", "Create one, or turn MIG off."),
    ]


@pytest.mark.parametrize(
    ("found", "subject", "verdict", "remedy"),
    [
        (
            checks(notes=("the driver is not loaded; restart the machine",)),
            "gpu",
            VERDICT_WARNING,
            "Restart the machine.",
        ),
        (checks(notes=("no NVIDIA driver is installed",)), "gpu", VERDICT_WARNING, "--gpus all"),
        (
            checks(gpu(PASCAL), host=replace(HOST, shared_memory_bytes=64 * MIB)),
            "shared memory",
            VERDICT_WARNING,
            "--shm",
        ),
        (checks(disk=10 * GIB), "disk", VERDICT_WARNING, "VOXTUNE_HOME"),
        (checks(disk=GIB), "disk", VERDICT_PROBLEM, "VOXTUNE_HOME"),
        (checks(torch=""), "torch", VERDICT_PROBLEM, "Install"),
        (checks(services=("datasets", "f5")), "workers", VERDICT_WARNING, "voxtune[rvc]"),
    ],
)
def test_each_fault_comes_with_what_to_do(found, subject, verdict, remedy):
    check = fault(found)
    assert (check.subject, check.verdict) == (subject, verdict)
    assert remedy in check.remedy


class StatusFromPath(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.send_response(int(self.path.strip("/")))
        self.end_headers()


@pytest.mark.parametrize(("status", "verdict"), [(200, VERDICT_OK), (404, VERDICT_OK), (503, VERDICT_WARNING)])
def test_hub_counts_as_there_unless_it_fails(status, verdict):
    with HTTPServer(("127.0.0.1", 0), StatusFromPath) as hub:
        threading.Thread(target=hub.handle_request, daemon=True).start()
        assert check_hub({"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}/{status}"}, None).verdict == verdict


def test_unreachable_hub_matters_only_without_a_folder_of_models(tmp_path):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        environment = {"HF_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}"}
        check = check_hub(environment, None)
        assert (check.verdict, "refused" in check.finding) == (VERDICT_WARNING, True)
        assert "VOXTUNE_MODELS_DIR" in check.remedy
        assert check_hub(environment, tmp_path).verdict == VERDICT_OK
        assert check_hub(environment, tmp_path / "missing").verdict == VERDICT_PROBLEM
        assert check_hub(environment, None, [tmp_path]).verdict == VERDICT_OK
        assert "VOXTUNE_INSTALLATIONS" in check_hub(environment, tmp_path, [tmp_path / "mistyped"]).finding
        assert "HF_HUB_OFFLINE" in check_hub(environment | {"HF_HUB_OFFLINE": "1"}, None).finding
