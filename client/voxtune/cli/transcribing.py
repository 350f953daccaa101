"""`voxtune transcribe`."""

import enum
import json
from pathlib import Path
from typing import Annotated, Any

import typer

from voxtune.cli import options
from voxtune.errors import InvalidInput


class Format(enum.StrEnum):
    TEXT = "text"
    JSON = "json"
    SRT = "srt"
    VTT = "vtt"


def transcribe(
    model: options.Model,
    recordings: Annotated[list[Path], typer.Argument(metavar="FILE...")],
    language: options.Language = "",
    form: Annotated[Format, typer.Option("--format", case_sensitive=False, help="What to write.")] = Format.TEXT,
    segment_seconds: Annotated[
        float | None,
        typer.Option(metavar="N", help="The longest segment and cue. Default: the model's window, and 7."),
    ] = None,
    beams: Annotated[int | None, typer.Option(metavar="N", help="Readings to weigh at once. Default 1.")] = None,
    prompt: Annotated[str, typer.Option(metavar="TEXT", help="Text whose spelling and style to follow.")] = "",
    hot_words: Annotated[
        str, typer.Option(metavar="FILE|A,B", help="Names and terms to expect: a file of lines, or a list.")
    ] = "",
    voice_activity: Annotated[
        bool | None, typer.Option(help="Pass over what is not speech. Turn it off for singing.", show_default=False)
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write a file for each recording here.")] = None,
    device: options.InferenceDevice = "",
    as_json: options.Json = False,
) -> None:
    """Write down recordings of any length, as text or subtitles.

    A recording that cannot be read is reported, and the others are still done.
    """
    from voxtune import subtitles
    from voxtune.cli.results import joined
    from voxtune.cli.session import as_dict
    from voxtune.outputs import write_output

    writers = {Format.SRT: subtitles.srt, Format.VTT: subtitles.vtt}
    if form in writers and len(recordings) > 1 and not out:
        raise InvalidInput("Subtitles for several recordings need a file each. Give --out DIR.")
    if out and len({each.stem for each in recordings}) < len(recordings):
        raise InvalidInput("Two recordings have the same name, so their transcripts would too. Do them apart.")
    how: dict[str, Any] = {"language": language, "max_segment_seconds": segment_seconds, "device": device}
    how |= {"beam_size": beams, "prompt": prompt, "hot_words": options.word_list(hot_words)}
    how |= {"voice_activity": voice_activity, "word_times": as_json or form is not Format.TEXT}
    longest_cue = min(segment_seconds or subtitles.LONGEST_SECONDS, subtitles.LONGEST_SECONDS)
    with options.session(as_json or (form is Format.JSON and not out)) as session:
        model, transcripts = session.model(model), []
        for recording in recordings:
            try:
                segments = list(session.client.transcribe(model, recording, **how))
            except InvalidInput as error:
                session.display.say(f"Error: {recording}: {error}")
                continue
            words = joined(segments)
            transcripts.append({"file": str(recording), "text": words, "segments": [*map(as_dict, segments)]})
            line = json.dumps(transcripts[-1], ensure_ascii=False) if form is Format.JSON else words
            if form in writers:
                line = writers[form](subtitles.cues(segments, longest_cue))
            if out:
                target = out / f"{recording.stem}.{'txt' if form is Format.TEXT else form}"
                write_output(target, f"{line}\n".encode(errors="replace"), session.display.notice)
            if not session.as_json:
                shown = [f"{recording}: {line}"] if len(recordings) > 1 else line.split("\n")
                session.result({}, [str(target)] if out else shown)
        session.result({"transcripts": transcripts})
    if len(transcripts) < len(recordings):
        raise typer.Exit(1)
