"""The file that `voxtune doctor --gpu` writes, and that a worker takes its measured peaks from."""

from pathlib import Path

from google.protobuf import json_format

from voxtune import durable
from voxtune.internal.v1.selfcheck_pb2 import MeasuredPeak, MeasuredPeaks, SelfCheckReport

REPORT_FILE = "gpu-check.json"


def report_text(report: SelfCheckReport) -> str:
    return json_format.MessageToJson(report, preserving_proto_field_name=True, sort_keys=True)


def write_report(home: Path, report: SelfCheckReport) -> None:
    durable.make_folder(home)
    with durable.writing(home / REPORT_FILE) as file:
        file.write(f"{report_text(report)}\n".encode())


def stored_peaks(home: Path) -> list[MeasuredPeak] | None:
    """None if the file cannot be read."""
    try:
        text = (home / REPORT_FILE).read_text(encoding="utf-8")
        return list(json_format.Parse(text, SelfCheckReport(), ignore_unknown_fields=True).peaks)
    except FileNotFoundError:
        return []
    except (OSError, ValueError, json_format.ParseError):
        return None


def measured_peaks(home: Path, trainer: str) -> MeasuredPeaks:
    peaks = stored_peaks(home)
    return MeasuredPeaks(peaks=[each for each in peaks or () if each.trainer == trainer], damaged=peaks is None)
