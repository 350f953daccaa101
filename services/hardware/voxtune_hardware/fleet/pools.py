"""A declared pool as the worker that it would start."""

from dataclasses import replace

from voxtune.errors import InvalidInput
from voxtune.internal.v1.fleet_pb2 import DeclaredPool
from voxtune.v1.hardware_pb2 import DescribedGpu
from voxtune_common.config import Pool
from voxtune_common.hardware.machine import GIB, GpuFault, Host, Machine, System
from voxtune_common.hardware.probe import cpu_device
from voxtune_hardware.fleet.described import described_device
from voxtune_hardware.fleet.inventory import WorkerInfo


def declared_worker(pool: Pool) -> WorkerInfo:
    memory = round(pool.memory_gib * GIB)
    host = Host(f"the pool {pool.name}", System.LINUX, max(1, int(pool.cpus)), memory, memory)
    cards = []
    if pool.gpu:
        try:
            card = described_device(DescribedGpu(**pool.gpu.model_dump()))
        except InvalidInput as error:
            raise InvalidInput(f"The GPU of the pool {pool.name} in VOXTUNE_POOLS is not valid. {error}") from None
        cards = [replace(card, id=f"{pool.name}-{n}", index=n, total_bytes=card.free_bytes) for n in range(pool.gpus)]
    faults = [] if cards else [GpuFault(f"the pool {pool.name} has none")]
    machine = Machine(host, (*cards, cpu_device(host))).with_faults(faults)
    return WorkerInfo(host.name, pool.service, machine, declared_pool=pool.name)


def pool_message(pool: Pool) -> DeclaredPool:
    devices = max(1, pool.gpus if pool.gpu else 0)
    return DeclaredPool(
        name=pool.name,
        service=pool.service,
        device_count=devices,
        most_workers=pool.most_workers,
        cpu_only=not (pool.gpu and pool.gpus),
    )
