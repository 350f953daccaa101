"""Runs each check in a process of its own and against the clock, so that a crash or a hang costs one row."""

import asyncio
import contextlib
import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from voxtune.errors import DoesNotFit
from voxtune.internal.v1.selfcheck_pb2 import (
    CHECK_VERDICT_FAILED,
    CHECK_VERDICT_NOT_RUN,
    CHECK_VERDICT_WARNING,
    CheckResult,
)
from voxtune_common.hardware.machine import Machine
from voxtune_common.hardware.messages import device_message
from voxtune_common.worker import pipes
from voxtune_common.worker.child import EXIT_SECONDS, Child
from voxtune_common.worker.launch import child_command, child_environment
from voxtune_hardware.planning.rules import check_device_count
from voxtune_hardware.planning.target import Target
from voxtune_hardware.selfcheck.cards import CARD_ORDER
from voxtune_hardware.selfcheck.schedule import Check

ORDER_FILE = "order.pb"
CHECK_MODULE = f"{__package__}.check_process"
LOG_LINES = 60


def run_checks(
    checks: Iterable[Check], machine: Machine, deadline: float, patience: float = 1, module: str = CHECK_MODULE
) -> Iterator[CheckResult]:
    """`deadline` is on the monotonic clock, and `patience` is a factor on each check's own limit."""
    for check in checks:
        began = time.monotonic()
        if obstacle := check.obstacle or _lack_of_cards(check, machine):
            result = CheckResult(verdict=CHECK_VERDICT_NOT_RUN, finding=obstacle)
        elif began >= deadline:
            finding = f"The time was up. To run it, add --only {check.name}"
            result = CheckResult(verdict=CHECK_VERDICT_NOT_RUN, finding=finding)
        else:
            with TemporaryDirectory(prefix="voxtune-check-", ignore_cleanup_errors=True) as scratch:
                result = asyncio.run(_run(check, machine, module, Path(scratch), check.seconds * patience, deadline))
            result.seconds = round(time.monotonic() - began, 1)
        result.name = check.name
        yield result


def _lack_of_cards(check: Check, machine: Machine) -> str:
    if len(machine.devices) < check.cards:
        return f"It needs {check.cards} idle cards."
    try:
        for device in machine.devices[: check.cards]:
            check_device_count(Target(machine.host, device, check.cards))
    except DoesNotFit as refusal:
        return str(refusal)
    return ""


async def _run(
    check: Check, machine: Machine, module: str, scratch: Path, seconds: float, deadline: float
) -> CheckResult:
    order, host, log = check.order, machine.host, deque[str](maxlen=LOG_LINES)
    order.devices.extend(map(device_message, machine.devices[: check.cards]))
    (scratch / ORDER_FILE).write_bytes(order.SerializeToString())
    apart = {"VOXTUNE_HOME": str(scratch), "VOXTUNE_STORE_URL": (scratch / "store").as_uri(), "HF_HUB_OFFLINE": "1"}
    environment = child_environment(os.environ | apart | CARD_ORDER, order.devices, host.cpus, check.processes)
    child = await Child.start(child_command(module, scratch, check.processes, host.system), environment, log.append)
    left, result, ending = deadline - time.monotonic(), None, "could not be ended"
    try:
        result = await asyncio.wait_for(_result_of(child), min(seconds, left))
    except TimeoutError:
        if left < seconds:
            finding = f"The time was up after {left:.0f} s of it. To see whether it hangs, add --only {check.name}"
            result = CheckResult(verdict=CHECK_VERDICT_WARNING, finding=finding)
        else:
            finding = f"It had not ended after {seconds:.0f} s. If this machine is only slow, raise --time-limit."
            result = CheckResult(verdict=CHECK_VERDICT_FAILED, finding=finding)
    finally:
        # A process that is stuck in the driver outlasts being killed.
        with contextlib.suppress(TimeoutError):
            ending = await asyncio.wait_for(child.end(), 3 * EXIT_SECONDS)
    if result is None:
        last_words = f" Its last line: {log[-1]}" if log else ""
        result = CheckResult(verdict=CHECK_VERDICT_FAILED, finding=f"Its process {ending}.{last_words}")
    if result.verdict in (CHECK_VERDICT_FAILED, CHECK_VERDICT_WARNING):
        result.log.extend(log)
    return result


async def _result_of(child: Child) -> CheckResult | None:
    async for line in child.lines():
        return pipes.decode(line, CheckResult)
    return None
