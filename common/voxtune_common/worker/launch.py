"""How a child is started: its command and its environment, as pure functions of the system and the devices."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from voxtune.addresses import is_loopback
from voxtune.errors import DoesNotFit
from voxtune.internal.v1.work_pb2 import Team
from voxtune.v1.hardware_pb2 import DEVICE_KIND_CUDA, Device
from voxtune_common.hardware.machine import System

# A child needs the object store and the model hub, and no other credential.
SECRETS = (
    "VOXTUNE_API_KEY",
    "VOXTUNE_API_KEYS",
    "VOXTUNE_API_KEYS_FILE",
    "VOXTUNE_WEBHOOKS",
    "VOXTUNE_SERVICE_KEY",
    "VOXTUNE_TLS_KEY",
    "VOXTUNE_DATABASE_URL",
    "PGPASSWORD",
)


def child_command(module: str, scratch: Path, ranks: int, system: System, gang: Team | None = None) -> list[str]:
    """`ranks` is the number of processes on this worker."""
    python = [sys.executable, "-m"]
    if ranks <= 1 and not gang:
        return [*python, module, str(scratch)]
    if system is not System.LINUX:
        raise DoesNotFit("A job on several devices needs Linux. Use one device here.")
    if gang:
        rendezvous = ["--rdzv-backend=static", f"--rdzv-endpoint={gang.rendezvous}", "--rdzv-conf=timeout=300"]
        rendezvous += [f"--nnodes={gang.size}", f"--node-rank={gang.place}"]
    else:
        # Meeting through a file keeps torchrun from listening on every interface.
        rendezvous = ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", f"--rdzv-endpoint={scratch / 'rendezvous'}"]
        rendezvous += ["--nnodes=1", "--local-addr=127.0.0.1"]
    ranks_here = [f"--nproc-per-node={ranks}", "--max-restarts=0"]
    return [*python, "torch.distributed.run", *ranks_here, *rendezvous, "-m", module, str(scratch)]


def child_environment(
    inherited: Mapping[str, str], devices: Sequence[Device], cpus: int, ranks: int, gang: Team | None = None
) -> dict[str, str]:
    defaults = {
        "OMP_NUM_THREADS": str(max(1, cpus // max(1, ranks))),
        # OpenMP's threads spin for milliseconds while they wait, which on a busy machine slows a run tenfold.
        "GOMP_SPINCOUNT": "10000",
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "ORT_DISABLE_TELEMETRY": "1",
        "TOKENIZERS_PARALLELISM": "false",
        "PYTORCH_ENABLE_MPS_FALLBACK": "1",
    }
    if ranks > 1 and not gang:
        defaults["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"
    if is_loopback(gang.rendezvous) if gang else ranks > 1:
        defaults |= {"GLOO_SOCKET_IFNAME": "lo", "NCCL_SOCKET_IFNAME": "lo"}
    required = {
        "CUDA_VISIBLE_DEVICES": ",".join(device.id for device in devices if device.kind == DEVICE_KIND_CUDA),
        "PYTHONUNBUFFERED": "1",
        "PYTHONUTF8": "1",
        # Keeps the working folder, which may hold a user's files, off the import path.
        "PYTHONSAFEPATH": "1",
    }
    return defaults | {name: value for name, value in inherited.items() if name.upper() not in SECRETS} | required
