import csv
import hashlib
import io

from hypothesis import given
from hypothesis import strategies as st

from tests.datasets.rig import Prepared, prepared, wav, wavs
from voxtune.v1.clips_pb2 import PROBLEM_SEVERITY_NOTE
from voxtune.v1.common_pb2 import DownloadPosition
from voxtune_common.corpus.transcribed import with_transcripts
from voxtune_datasets.export import export
from voxtune_datasets.spreadsheet import escape_cell, unescape_cell

TEXTS = ["=1+1", "+44", "- Yes", "@ann", "007", "3 May", "TRUE", "'Tis", "'=x", '"A", b|c; d', "#1", "你好", ""]


def exported(result):
    files, stated = {}, {}
    for chunk in export(result.corpus, DownloadPosition()):
        if chunk.HasField("file"):
            path = chunk.file.path
            stated[path] = (chunk.file.sha256, chunk.file.size_bytes)
        files[path] = files.get(path, b"") + chunk.data
    assert stated == {path: (hashlib.sha256(data).hexdigest(), len(data)) for path, data in files.items()}
    return files


def rows_of(files):
    return list(csv.DictReader(io.StringIO(files["metadata.csv"].decode("utf-8-sig"))))


def saved(rows, delimiter):
    table = io.StringIO()
    writer = csv.DictWriter(table, rows[0], delimiter=delimiter)
    writer.writeheader()
    writer.writerows(rows)
    return table.getvalue()


def labels(result):
    return [
        (c.id, c.text, c.speaker, c.language, dict(c.tags), c.machine_transcribed, c.held_out) for c in result.clips
    ]


def test_no_cell_is_a_formula_and_every_text_comes_back_unchanged(tmp_path):
    rows = [
        {"file": f"={n:02}.wav", "text": text, "speaker": "=cmd", "language": "en", "emotion": "SAD"}
        for n, text in enumerate(TEXTS)
    ]
    first = prepared(tmp_path, wavs(*(row["file"] for row in rows)) | {"m.csv": saved(rows, ",")})
    assert [clip.text for clip in first.clips] == TEXTS
    files = exported(first)
    assert not [cell for row in rows_of(files) for cell in row.values() if cell.startswith(tuple("=+-@0123456789"))]
    assert labels(prepared(tmp_path, files)) == labels(first)
    assert labels(prepared(tmp_path, files | {"metadata.csv": saved(rows_of(files), ";")})) == labels(first)


def test_a_corrected_text_is_no_longer_machine_made_and_a_deleted_row_drops_its_clip(tmp_path):
    plain = prepared(tmp_path, wavs("1.wav", "2.wav", "3.wav"))
    texts = {clip.id: ("wreck a nice beach", "en") for clip in plain.clips}
    files = exported(Prepared(plain.store, with_transcripts(plain.store, plain.dataset, texts, "transcribed")))
    rows = rows_of(files)
    rows[0]["text"] = "recognise speech"
    result = prepared(tmp_path, files | {"metadata.csv": saved(rows[:2], ",")})
    assert [(clip.text, clip.machine_transcribed) for clip in result.clips] == [
        ("recognise speech", False),
        ("wreck a nice beach", True),
    ]
    assert result.brief == [("UNLISTED", rows[2]["file_name"], 0)]
    del files[rows[2]["file_name"]]
    for dropped in (result, prepared(tmp_path, files)):
        assert (len(dropped.clips), dropped.problems[-1].severity) == (2, PROBLEM_SEVERITY_NOTE)


def test_clips_of_one_recording_stay_together_in_the_split_after_an_export(tmp_path):
    first = prepared(tmp_path, {f"{n}.wav": wav(str(n), 7) for n in range(12)}, max_clip_seconds=5)
    assert first.summary.held_out_count > 1
    assert labels(prepared(tmp_path, exported(first))) == labels(first)


@given(st.text("'=+-@ a1"))
def test_guarding_is_undone_exactly(cell):
    assert unescape_cell(escape_cell(cell)) == cell
    assert not escape_cell(cell).lstrip().startswith(tuple("=+-@"))
