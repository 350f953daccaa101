"""Puts what queued work waits for into words."""

from voxtune.v1 import common_pb2 as pb
from voxtune_common.hardware.machine import size_text


def waiting_for(wait: pb.Wait) -> str:
    """The words that follow "waiting for"."""
    devices, several = " or ".join(wait.devices), wait.worker_count > 1
    workers = f"{wait.worker_count} workers" if several else "a worker"
    match wait.reason:
        case pb.WAIT_REASON_NO_WORKER:
            return f"a worker of the {wait.service} service"
        case pb.WAIT_REASON_NO_SUITABLE_DEVICE:
            return f"a device that can run it. {wait.refusal.rstrip('.')}"
        case pb.WAIT_REASON_TOO_FEW_WORKERS:
            return f"{workers} with {devices}"
        case pb.WAIT_REASON_POOL_STARTING:
            return f"{workers} of the pool {wait.pool} ({devices}) to start"
        case pb.WAIT_REASON_DEVICES_BUSY:
            return f"{f'{workers} with ' * several}{devices}, in use by another job"
        case pb.WAIT_REASON_DEVICES_RESERVED:
            return f"a job ahead in the queue, for which {devices} is being kept"
        case pb.WAIT_REASON_MEMORY_IN_USE:
            return f"{size_text(wait.memory_bytes)} of free memory on {devices}, which another program is using"
        case pb.WAIT_REASON_OVER_QUOTA:
            return f"room in the project's quota {wait.quota}, which is {wait.quota_limit}"
    # A hardware service of release 0.1.0 gives only the words.
    return wait.refusal
