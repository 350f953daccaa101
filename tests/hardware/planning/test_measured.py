"""Plans by the peaks that the GPU check has stored."""

from dataclasses import replace

import pytest

from tests.hardware.made_up import A100, T4, demand, gpu, note, plan, settings_of, worker
from voxtune.internal.v1.selfcheck_pb2 import MeasuredPeak, SelfCheckReport
from voxtune_common.hardware.check_report import REPORT_FILE, measured_peaks, write_report
from voxtune_common.hardware.memory import MemoryModel

PLAIN = demand(micro_batch_size=2, cuda_graphs=False, data_on_device=False)


def store(home, **changes):
    facts = {"trainer": "f5", "key": "medium", "figures_digest": MemoryModel("tests.hardware", "medium").digest}
    facts |= {"card": T4, "torch_version": "2.11.0", "half": True, "counted_bytes": 100, "taken_bytes": 110}
    write_report(home, SelfCheckReport(peaks=[MeasuredPeak(**facts | changes)]))


def planned(home, wanted=PLAIN):
    serving = worker(gpu(T4))
    machine = replace(serving.machine, torch_version="2.11.0")
    return plan(wanted, replace(serving, machine=machine, measured=measured_peaks(home, "f5")))


@pytest.mark.parametrize(("taken", "factor"), [(110, 1.1 * 1.05), (150, 1.5 * 1.05), (60, 1.05)])
def test_a_measured_peak_takes_the_place_of_the_guess_but_never_goes_under_the_count(tmp_path, taken, factor):
    counted = planned(tmp_path).estimated_peak_bytes / 1.25
    store(tmp_path, taken_bytes=taken)
    assert planned(tmp_path).estimated_peak_bytes == pytest.approx(counted * factor)
    assert "measured on this card" in note(planned(tmp_path), "memory")


def test_the_batch_is_split_by_what_was_measured(tmp_path):
    sizes = []
    for taken in (100, 200):
        store(tmp_path, taken_bytes=taken)
        sizes.append(settings_of(planned(tmp_path, demand())).micro_batch_size)
    assert sizes[0] > sizes[1]


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"card": A100}, "another card"),
        ({"half": False}, "another precision"),
        ({"torch_version": "2.10.0"}, "another torch"),
        ({"figures_digest": "earlier"}, "figures have changed"),
        ({"taken_bytes": 401}, "not credible"),
        ({"counted_bytes": 0}, "not credible"),
    ],
)
def test_a_peak_of_something_else_is_ignored_and_the_plan_says_why(tmp_path, changes, why):
    guess = planned(tmp_path).estimated_peak_bytes
    store(tmp_path, **changes)
    assert planned(tmp_path).estimated_peak_bytes == guess
    assert why in note(planned(tmp_path), "memory")


@pytest.mark.parametrize("content", [b"", b'{"peaks": [{"key', b"\xff\xfe", b"[1]", b'{"peaks": 3}'])
def test_a_damaged_file_costs_no_plan(tmp_path, content):
    (tmp_path / REPORT_FILE).write_bytes(content)
    assert "its file is damaged" in note(planned(tmp_path), "memory")
