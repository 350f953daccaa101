"""A check's process that does what its kind says."""

import os
import signal
import sys
import threading
from pathlib import Path

from voxtune.internal.v1.selfcheck_pb2 import CHECK_VERDICT_OK, CheckOrder, CheckResult
from voxtune_common.worker.pipes import WorkerPipes
from voxtune_hardware.selfcheck.supervisor import ORDER_FILE

supervisor = WorkerPipes(on_line=lambda _: None)
order = CheckOrder.FromString((Path(sys.argv[1]) / ORDER_FILE).read_bytes())
print("last words", file=sys.stderr, flush=True)
if order.kind == "crash":
    os.kill(os.getpid(), signal.SIGABRT)
if order.kind == "hang":
    threading.Event().wait()
facts = [os.environ[name] for name in ("CUDA_VISIBLE_DEVICES", "HF_HUB_OFFLINE", "VOXTUNE_HOME")]
supervisor.send(CheckResult(verdict=CHECK_VERDICT_OK, finding="|".join(facts)))
os._exit(0)
