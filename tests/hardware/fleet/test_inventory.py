from dataclasses import replace

from tests.hardware.made_up import HOST, RTX_3090, gpu, worker
from voxtune.internal.v1.fleet_pb2 import WorkerReport
from voxtune_common.hardware.machine import GIB, Driver, Version
from voxtune_common.hardware.messages import machine_from, machine_message
from voxtune_hardware.fleet.inventory import Inventory


def report(service, free_gib=24, busy=False):
    card = gpu(RTX_3090, free_bytes=free_gib * GIB)
    message = machine_message(worker(card).machine)
    message.id = message.service = service
    return WorkerReport(worker=message, busy_device_ids=[card.id] if busy else [])


def free_gib(inventory, now):
    return {each.machine.devices[0].free_bytes / GIB for each in inventory.workers(now)}


def test_machine_survives_the_trip_through_a_report():
    cards = gpu(RTX_3090, 3, utilization=0.0, mig_slice=True), gpu(RTX_3090, unified_memory=True, unusable="no")
    machine = replace(
        worker(*cards, notes=("a note",)).machine, torch_version="2.11", driver=Driver("580", Version(13, 0))
    )
    for each in (machine, worker(host=replace(HOST, shared_memory_bytes=None)).machine):
        assert machine_from(machine_message(each)) == each


def test_silent_worker_expires_and_one_that_reports_stays():
    inventory = Inventory(expiry_seconds=10)
    inventory.record(report("f5"), now=0)
    inventory.record(report("rvc"), now=0)
    inventory.record(report("rvc"), now=8)
    assert [each.id for each in inventory.workers(now=10)] == ["f5", "rvc"]
    assert [each.worker.id for each in inventory.reports(now=11)] == ["rvc"]
    inventory.remove("rvc")
    assert inventory.workers(now=11) == []


def test_memory_held_by_our_own_child_counts_as_free_for_every_service():
    inventory = Inventory()
    inventory.record(report("f5", 23), now=0)
    inventory.record(report("rvc", 20), now=1)  # It sees f5's child before f5 has said that it has one.
    inventory.record(report("f5", 18, busy=True), now=2)
    for now in range(3, 60):
        inventory.record(report("rvc", 2), now)
        inventory.record(report("f5", 2, busy=True), now)
    assert free_gib(inventory, 60) == {23}
    assert inventory.reports(60)[0].worker.devices[0].free_bytes == 2 * GIB


def test_memory_taken_by_another_program_does_not():
    inventory = Inventory()
    inventory.record(report("f5", 23), now=0)
    inventory.record(report("f5", 5), now=2)
    assert free_gib(inventory, 2) == {5}


def test_every_service_learns_at_once_that_a_card_is_free():
    inventory = Inventory()
    inventory.record(report("f5", 2), now=0)
    inventory.record(report("rvc", 2), now=1)
    kinds = [each.kind for each in inventory.reports(1)]
    inventory.record(report("f5", 23), now=2)
    assert free_gib(inventory, 2) == {23}
    assert not {each.kind for each in inventory.reports(2)} & set(kinds)
