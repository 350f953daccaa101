"""Writes the segments of one recording, talk.wav, in each form that gives timings. Each returns files by path."""

import csv
import gzip
import io
import json
from typing import NamedTuple

import openpyxl
import pyarrow
import xlwt
from pyarrow import parquet


class Said(NamedTuple):
    start: float
    end: float
    speaker: str
    text: str


def clock(seconds, digits=3, point=".", hours=2):
    whole = int(seconds)
    fraction = f"{seconds - whole:.{digits}f}"[2:]
    return f"{whole // 3600:0{hours}}:{whole // 60 % 60:02}:{whole % 60:02}{point}{fraction}"


def rows_of(said):
    return [["file", "start", "end", "speaker", "text"], *(["talk.wav", *each] for each in said)]


def records_of(said):
    return [{"audio": "talk.wav", **each._asdict()} for each in said]


def table(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def json_lines(records):
    return "\n".join(json.dumps(each, ensure_ascii=False) for each in records)


def gzipped(text):
    return gzip.compress(text.encode(), mtime=0)


def xlsx(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def xls(rows):
    book, file = xlwt.Workbook(), io.BytesIO()
    sheet = book.add_sheet("clips")
    for number, row in enumerate(rows):
        for column, cell in enumerate(row):
            sheet.write(number, column, cell)
    book.save(file)
    return file.getvalue()


def parquet_of(records, features=None, **options):
    file, rows = io.BytesIO(), pyarrow.Table.from_pylist(records)
    metadata = features and {"huggingface": json.dumps({"info": {"features": features}})}
    parquet.write_table(rows.replace_schema_metadata(metadata), file, **options)
    return file.getvalue()


def textgrid(tiers, short=False):
    """tiers: (start, end, label) by name. The gaps are filled with empty intervals, as Praat has them."""
    end = max(each[1] for intervals in tiers.values() for each in intervals) + 1
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]

    def add(name, value=None):
        shown = '"' + value.replace('"', '""') + '"' if isinstance(value, str) else value
        if value is not None or not short:
            lines.append(f"{shown}" if short else name if value is None else f"{name} = {shown} ")

    add("xmin", 0), add("xmax", end)
    lines.append("<exists>" if short else "tiers? <exists> ")
    add("size", len(tiers)), add("item []: ")
    for number, (name, labelled) in enumerate(tiers.items(), 1):
        intervals, reached = [], 0
        for interval in [*labelled, (end, end, "")]:
            intervals += [(reached, interval[0], "")] * (interval[0] > reached) + [interval]
            reached = interval[1]
        add(f"item [{number}]:"), add("class", "IntervalTier"), add("name", name), add("xmin", 0), add("xmax", end)
        add("intervals: size", len(intervals) - 1)
        for count, (start, stop, label) in enumerate(intervals[:-1], 1):
            add(f"intervals [{count}]:"), add("xmin", start), add("xmax", stop), add("text", label)
    return "\n".join(lines) + "\n"


def tiers_of(said):
    speakers = dict.fromkeys(each.speaker for each in said)
    return {name: [(each.start, each.end, each.text) for each in said if each.speaker == name] for name in speakers}


def substation(said):
    head = "[Script Info]\nScriptType: v4.00+\n\n[Events]\n"
    head += "Format: Layer, Start, End, Style, Name, MarginL, MarginR, MarginV, Effect, Text\n"
    times = (",".join(clock(moment, 2, hours=1) for moment in each[:2]) for each in said)
    return head + "\n".join(
        f"Dialogue: 0,{span},Default,{each.speaker},0,0,0,,{{\\i1}}{each.text}"
        for span, each in zip(times, said, strict=True)
    )


LHOTSE_RECORDING = {"id": "rec-1", "sources": [{"type": "file", "channels": [0], "source": "/data/talk.wav"}]}


def supervisions(said, offset=0):
    return [
        {"id": f"s{number}", "recording_id": "rec-1", "start": each.start - offset, "duration": each.end - each.start}
        | {"channel": 0, "text": each.text, "speaker": each.speaker}
        for number, each in enumerate(said)
    ]


def cuts(said):
    return [
        {"id": "cut", "start": each.start / 3, "duration": 9, "channel": 0, "type": "MonoCut"}
        | {"supervisions": supervisions([each], each.start / 3), "recording": LHOTSE_RECORDING}
        for each in said
    ]


def kaldi(said):
    def lines(value):
        return "\n".join(f"u{number} {value(each)}" for number, each in enumerate(said))

    return {
        "wav.scp": "rec talk.wav",
        "segments": lines(lambda each: f"rec {each.start} {each.end}"),
        "text": lines(lambda each: each.text),
        "utt2spk": lines(lambda each: each.speaker),
    }


def milliseconds(each):
    return round(each.start * 1000), round(each.end * 1000)


WITH_SPEAKERS = {
    "csv": lambda said: {"metadata.csv": table(rows_of(said))},
    "csv in milliseconds": lambda said: {
        "segments.csv": table(
            [["path", "Start (ms)", "end_ms", "spk", "sentence"], *(["talk", *milliseconds(e), *e[2:]] for e in said)],
            ";",
        )
    },
    "gzipped tsv": lambda said: {"train.tsv.gz": gzipped(table(rows_of(said), "\t"))},
    "table beside it": lambda said: {"talk.csv": table(row[1:] for row in rows_of(said))},
    "xlsx": lambda said: {"clips.xlsx": xlsx(clips=rows_of(said))},
    "xls": lambda said: {"clips.xls": xls(rows_of(said))},
    "jsonl": lambda said: {"train.jsonl": json_lines(records_of(said))},
    "json on one line": lambda said: {"train.json": json.dumps(records_of(said))},
    "parquet": lambda said: {"metadata.parquet": parquet_of(records_of(said))},
    "kaldi": kaldi,
    "lhotse": lambda said: {
        "recordings.jsonl.gz": gzipped(json_lines([LHOTSE_RECORDING])),
        "supervisions.jsonl.gz": gzipped(json_lines(supervisions(said))),
    },
    "lhotse cuts": lambda said: {"cuts.jsonl": json_lines(cuts(said))},
    "whisperx": lambda said: {"talk.json": json.dumps({"segments": [each._asdict() for each in said]})},
    "textgrid": lambda said: {"talk.TextGrid": textgrid(tiers_of(said)).encode("utf-16")},
    "short textgrid": lambda said: {"talk.TextGrid": textgrid(tiers_of(said), short=True)},
    "ass": lambda said: {"talk.ass": substation(said)},
    "vtt": lambda said: {
        "talk.vtt": "WEBVTT\n\n"
        + "\n\n".join(f"{clock(e.start)} --> {clock(e.end)}\n<v {e.speaker}>{e.text}" for e in said)
    },
}
WITHOUT_SPEAKERS = {
    "srt": lambda said: {
        "talk.srt": "\n\n".join(
            f"{n}\n{clock(e.start, point=',')} --> {clock(e.end, point=',')}\n{e.text}" for n, e in enumerate(said, 1)
        )
    },
    "sbv": lambda said: {
        "talk.sbv": "\n\n".join(f"{clock(e.start, hours=1)},{clock(e.end, hours=1)}\n{e.text}" for e in said)
    },
    "audacity": lambda said: {"talk.txt": "\n".join(f"{e.start:.6f}\t{e.end:.6f}\t{e.text}" for e in said)},
    "whisper's console": lambda said: {
        "talk.txt": "\n".join(f"[{clock(e.start)[3:]} --> {clock(e.end)[3:]}]  {e.text}" for e in said)
    },
    "whisper's tsv": lambda said: {
        "talk.tsv": "\n".join(["start\tend\ttext", *("{}\t{}\t{}".format(*milliseconds(e), e.text) for e in said)])
    },
    "whisper's json": lambda said: {
        "talk.json": json.dumps(
            {
                "text": " ".join(each.text for each in said),
                "segments": [
                    {"id": n, "start": e.start, "end": e.end, "text": f" {e.text}"} for n, e in enumerate(said)
                ],
            }
        )
    },
    "whisper.cpp": lambda said: {
        "talk.wav.json": json.dumps(
            {
                "transcription": [
                    {"offsets": dict(zip(("from", "to"), milliseconds(e), strict=True)), "text": e.text} for e in said
                ]
            },
            indent=1,
        )
    },
    "transformers": lambda said: {
        "talk.json": json.dumps({"chunks": [{"timestamp": e[:2], "text": e.text} for e in said]})
    },
}
TIMED_FORMS = WITH_SPEAKERS | WITHOUT_SPEAKERS
