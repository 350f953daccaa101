"""The self-check from end to end: it finds the cards, runs the checks, prints the table and writes the file."""

import sys
import time
from collections.abc import Sequence
from datetime import UTC, datetime

from voxtune.errors import InvalidInput
from voxtune.home import default_home
from voxtune.internal.v1.selfcheck_pb2 import CHECK_VERDICT_FAILED, MeasuredPeak, SelfCheckReport
from voxtune_common.hardware.check_report import REPORT_FILE, report_text, stored_peaks, write_report
from voxtune_common.hardware.messages import machine_message
from voxtune_hardware.selfcheck import table
from voxtune_hardware.selfcheck.cards import find_machine, idle_cards
from voxtune_hardware.selfcheck.schedule import USUAL_SECONDS, choose_checks, list_checks
from voxtune_hardware.selfcheck.supervisor import run_checks


def check_gpu(
    *,
    device: str = "",
    trainer: str = "",
    base: str = "",
    only: Sequence[str] = (),
    time_limit: int | None = None,
    as_json: bool = False,
) -> bool:
    """False if any check failed."""
    began, limit = time.monotonic(), USUAL_SECONDS if time_limit is None else time_limit
    if limit < 1:
        raise InvalidInput(f"--time-limit is in seconds, and cannot be {limit}. Without it, it is {USUAL_SECONDS}.")
    checks = choose_checks(list_checks(trainer, base), only)
    machine = idle_cards(find_machine(), device)
    home = default_home()
    report = SelfCheckReport(machine=machine_message(machine), began=datetime.now(UTC).isoformat(timespec="seconds"))

    def save(*measured: MeasuredPeak) -> None:
        # Read anew, since the containers of several trainers may share the file.
        peaks = {_subject(each): each for each in (*(stored_peaks(home) or ()), *measured)}
        del report.peaks[:]
        report.peaks.extend(peaks.values())
        report.seconds = round(time.monotonic() - began, 1)
        write_report(home, report)

    def show(lines: Sequence[str]) -> None:
        print("\n".join(lines), file=sys.stderr if as_json else sys.stdout, flush=True)

    # A folder that cannot be written is found now, and not after ten minutes.
    save()
    width = max(len(check.name) for check in checks)
    show(table.heading(machine, width))
    for result in run_checks(checks, machine, began + limit, patience=max(1, limit / USUAL_SECONDS)):
        show(table.row(result, width))
        report.checks.append(result)
        save(*(each.peak for each in report.checks if each.HasField("peak")))
    show(table.ending(report, home / REPORT_FILE))
    if as_json:
        print(report_text(report))
    return all(result.verdict != CHECK_VERDICT_FAILED for result in report.checks)


def _subject(peak: MeasuredPeak) -> tuple[object, ...]:
    return peak.trainer, peak.key, peak.card, peak.half
