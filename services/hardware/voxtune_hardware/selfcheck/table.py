"""The self-check as people read it. Each row is printed as its check ends."""

import shutil
import textwrap
from collections import Counter
from pathlib import Path

from voxtune.internal.v1 import selfcheck_pb2
from voxtune.internal.v1.selfcheck_pb2 import CheckResult, SelfCheckReport
from voxtune_common.hardware.machine import Machine, size_text

WORDS = {
    selfcheck_pb2.CHECK_VERDICT_OK: "ok",
    selfcheck_pb2.CHECK_VERDICT_WARNING: "warning",
    selfcheck_pb2.CHECK_VERDICT_FAILED: "FAILED",
    selfcheck_pb2.CHECK_VERDICT_NOT_RUN: "not run",
}
NARROWEST_FINDING = 40


def heading(machine: Machine, width: int) -> list[str]:
    card, driver = machine.devices[0], f", driver {machine.driver.version}" if machine.driver else ""
    memory = f"{size_text(card.free_bytes)} of {size_text(card.total_bytes)} free"
    title = f"{card.name} (cuda:{card.index}), {memory}, torch {machine.torch_version}{driver}"
    return [title, "", *_lines("CHECK", "RESULT", "TIME", "FINDING", width)]


def row(result: CheckResult, width: int) -> list[str]:
    seconds = f"{result.seconds:.0f} s" if result.seconds else ""
    return _lines(result.name, WORDS[result.verdict], seconds, result.finding, width)


def ending(report: SelfCheckReport, file: Path) -> list[str]:
    counts = Counter(result.verdict for result in report.checks)
    tally = ", ".join(f"{counts[verdict]} {word}" for verdict, word in WORDS.items() if counts[verdict])
    logs = ", with the last lines of each failed check" if counts[selfcheck_pb2.CHECK_VERDICT_FAILED] else ""
    lines = ["", f"{tally}, in {report.seconds:.0f} s. The figures are in {file}{logs}."]
    if any(result.HasField("peak") for result in report.checks):
        lines.append("Workers with that VOXTUNE_HOME now plan by the peaks that were measured.")
    return lines


def _lines(name: str, verdict: str, seconds: str, finding: str, width: int) -> list[str]:
    start = f"{name:<{max(width, len('CHECK'))}}  {verdict:<7}  {seconds:>5}  "
    columns = max(shutil.get_terminal_size((120, 0)).columns, len(start) + NARROWEST_FINDING)
    indent = " " * len(start)
    return textwrap.wrap(finding, columns, initial_indent=start, subsequent_indent=indent, break_on_hyphens=False)
